"""What a package is assumed to load first, where the code that would do so could not be read."""

from __future__ import annotations

from collections.abc import Sequence

from ldscope.frameworks.imports.installed import binaries_required_by
from ldscope.frameworks.loads import Loader, optional
from ldscope.frameworks.package.contents import binaries_below
from ldscope.loaders.process import LoadCall, Reason


def not_found(call: LoadCall) -> set[str]:
    return {
        failure.lookup.name
        for failure in call.failures
        if failure.lookup and failure.reason is Reason.NOT_FOUND
    }


def preload_from(load: Loader, folder: str, call: LoadCall) -> list[LoadCall]:
    """A library of a package's own that no search finds is one that its Python code loads first."""
    files, absent = load.machine.files, not_found(call)
    paths = binaries_below(load.machine, folder) if absent else ()
    own = {name: path for path in paths if (name := files.binary(path).soname) and name in absent}
    package = load.machine.path_style.name(folder)
    return [load.ctypes(path, optional(f"a library inside {package}")) for path in own.values()]


def preload_from_requirements(load: Loader, call: LoadCall) -> list[LoadCall]:
    """Loads, from the wheels that the package requires, what a failed call did not find."""
    machine, absent = load.machine, not_found(call)
    paths: list[str] = []
    with machine.unknowns.skipping("what the packages require"):
        paths += binaries_required_by(machine, call.name) if absent else ()
    found = {name: path for path in paths if (name := machine.path_style.name(path)) in absent}
    return [load.ctypes(path, optional("a wheel that it requires")) for path in found.values()]


def preload_from_environment(load: Loader, builds: Sequence[str]) -> list[LoadCall]:
    """To pick a build, an import hook opens its library, which a wheel may put in PREFIX/lib."""
    files, join = load.machine.files, load.machine.path_style.join
    needed = dict.fromkeys(name for path in builds for name in files.binary(path).needed)
    paths = (join(load.machine.python.prefix, "lib", name) for name in needed)
    return [load.ctypes(path, optional("an import hook")) for path in paths if files.is_file(path)]


def mention_preloads(load: Loader, preloads: list[LoadCall]) -> None:
    if names := ", ".join(load.machine.path_style.name(call.name) for call in preloads):
        load.caveat(f"{load.target.name} is assumed to load these itself first: {names}.")
