"""What the wheels' records say of the packages that an import reaches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Set
from typing import NamedTuple

from packaging.utils import canonicalize_name

from ldscope.frameworks.imports.marks import CFFI_BACKEND
from ldscope.inventory.copies import Inventory
from ldscope.inventory.import_names import import_names
from ldscope.inventory.owners import Distribution, claims, distributions
from ldscope.inventory.places import LocationKind, usual_places
from ldscope.machine.machine import Machine
from ldscope.nvidia.names import is_nvidia_wheel

TESTS = frozenset({"test", "tests", "testing", "examples"})


class Emptied(NamedTuple):
    folder: str
    lost_binary: str


def _top_level_names(record: bytes) -> Set[bytes]:
    return frozenset(re.findall(rb"^\w+(?=/__init__\.py,|\.py,)", record, re.MULTILINE))


def distributions_of(machine: Machine, top: str) -> Iterator[Distribution]:
    """Those that installed a top-level module."""
    files = machine.files
    for site in machine.python.import_path:
        for distribution in distributions(files, site):
            record = machine.path_style.join(distribution.record_folder, "RECORD")
            if top.encode() in files.parsed(record, _top_level_names):
                yield distribution


def requires(machine: Machine, top: str, module: str) -> bool:
    """Whether a package declares that it needs a wheel that is named after this module."""
    wanted = canonicalize_name("cffi" if module == CFFI_BACKEND else module)
    return any(
        canonicalize_name(requirement.name) in (wanted, f"py{wanted}", f"python-{wanted}")
        for distribution in distributions_of(machine, top)
        for requirement in distribution.requirements(machine.files)
    )


def required_packages(machine: Machine, top: str) -> Iterator[str]:
    """The top-level modules of the pure wheels that a package requires on every system."""
    files = machine.files
    for distribution in _required(machine, top, lambda marker: marker is None):
        if not distribution.binaries(files):
            record = machine.path_style.join(distribution.record_folder, "RECORD")
            yield from sorted(map(bytes.decode, files.parsed(record, _top_level_names)))


def required_native_packages(machine: Machine, top: str) -> Iterator[str]:
    """The import names of the wheels with binaries that a package requires, without its extras."""
    for distribution in _required(machine, top, lambda marker: "extra" not in str(marker)):
        if distribution.binaries(machine.files) and not is_nvidia_wheel(distribution.name):
            yield from import_names(machine.files, distribution)


def _required(machine: Machine, top: str, applies: Callable[[object], bool]) -> list[Distribution]:
    """The installed wheels that a package requires. `applies` judges a requirement's marker."""
    wanted = {
        canonicalize_name(requirement.name)
        for distribution in distributions_of(machine, top)
        for requirement in distribution.requirements(machine.files)
        if applies(requirement.marker)
    }
    return [distribution for _, distribution in _installed_among(machine, wanted)]


def binaries_required_by(machine: Machine, path: str) -> Iterator[str]:
    """Those of the wheels that a binary's own wheel requires, for any system or extra."""
    files = machine.files
    wanted = {
        canonicalize_name(requirement.name)
        for owner, _ in claims(files, path)
        for requirement in owner.requirements(files)
    }
    for site, distribution in _installed_among(machine, wanted):
        yield from (machine.path_style.join(site, name) for name in distribution.binaries(files))


def _installed_among(machine: Machine, names: Set[str]) -> Iterator[tuple[str, Distribution]]:
    """Each distribution of one of these names, with the folder that it is installed in."""
    for site in machine.python.import_path if names else ():
        for distribution in distributions(machine.files, site):
            if distribution.name in names:
                yield site, distribution


def library_names(machine: Machine) -> Set[str]:
    """Of the libraries in this environment, whether or not the loader would look there."""

    def walk() -> Set[str]:
        places = usual_places(machine, searched=[])
        own = [place for place in places if place.kind is LocationKind.ENVIRONMENT]
        return {copy.name for copy in Inventory(machine, own, lambda _: None).libraries}

    return machine.files.remember(("library names", machine.python.import_path), walk)


def lost_binaries(machine: Machine, packages: Set[str]) -> Iterator[tuple[str, str]]:
    """The recorded binaries of these packages that are gone: the path, and a module's name."""
    files = machine.files
    for site in machine.python.import_path:
        for distribution in distributions(files, site):
            for name in distribution.binaries(files):
                folder, _, file = name.rpartition("/")
                if folder and folder.partition("/")[0] not in packages:
                    continue
                if not files.is_file(path := machine.path_style.join(site, name)):
                    yield path, ".".join(filter(None, [*folder.split("/"), file.partition(".")[0]]))


def emptied_package(machine: Machine, top: str) -> Emptied | None:
    """A package that a wheel still records, and that has lost its `__init__.py` and a binary.

    Two wheels may share a package, as OpenCV's do. Uninstalling one then empties the other.
    """
    files, join = machine.files, machine.path_style.join
    for site in machine.python.import_path:
        for distribution in distributions(files, site):
            names = [name for name in distribution.binaries(files) if name.startswith(f"{top}/")]
            if names and not files.is_file(join(site, f"{top}/__init__.py")):
                lost = [path for name in names if not files.is_file(path := join(site, name))]
                if lost and not distribution.is_repackaged(files):
                    return Emptied(join(site, top), lost[0])
    return None


def may_be_missed(machine: Machine, module: str) -> bool:
    """Whether a lost binary is a sign of damage.

    Slim images drop tests, and conda splits a wheel into packages that keep its whole record.
    """
    top, *rest = module.split(".")
    owners = distributions_of(machine, top)
    return TESTS.isdisjoint(rest) and not any(o.is_repackaged(machine.files) for o in owners)
