"""The binaries that a package holds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ldscope.formats.binary import Defect
from ldscope.frameworks.imports.suffixes import fits_python
from ldscope.inventory.owners import distribution_named
from ldscope.inventory.system_packages.tables import DEBIAN_SUITES, is_known, namesakes
from ldscope.machine.machine import Machine

BINARY_NAME = re.compile(r"\.(?:so(?:\.[0-9.]+)?|pyd|dll)$", re.IGNORECASE)
FOR_SOME_PYTHON = re.compile(r"\.(?:cpython-|cp3|pypy)")
ENTRY_PREFIXES = ("PyInit_", "PyModExport_", "init")
"""Of the function that makes a file a module: in Python 3, also from 3.15, and in Python 2."""
NOT_IMPORTED = frozenset({"__pycache__", "include", "tests", "test", "plugins", "qml"})
TEST_LIBRARY = re.compile(r"_tests?\.(?:so|dll)$")
"""Left in a wheel by its build. It may need a test runner's symbols, and nothing loads it."""
MAX_BINARIES = 600
MAX_DEPTH = 12


class Contents(NamedTuple):
    binaries: Sequence[str]
    extensions: Sequence[str]
    libraries: Sequence[str]
    """The binaries that nothing of its own links to, so that only its Python code can load them."""
    needed: Sequence[str]
    left_out: int
    """How many binaries were over the limit."""


def read_contents(machine: Machine, name: str, place: str) -> Contents:
    files = machine.files
    if files.is_file(place):
        found = [place] if BINARY_NAME.search(place) else []
    else:
        # Plug-ins are loaded on demand, and so are left out unless they are all that it has.
        found = list(binaries_below(machine, place)) or list(
            binaries_below(machine, machine.path_style.join(place, "plugins"))
        )
    found = list(dict.fromkeys([*found, *_installed_beside(machine, name, place)]))
    binaries = found[:MAX_BINARIES]
    extensions = [path for path in binaries if _is_extension(machine, path)]
    needed = [name for path in binaries for name in files.binary(path).needed]
    libraries = _unlinked_libraries(machine, binaries, set(extensions), set(needed))
    return Contents(binaries, extensions, libraries, needed, len(found) - len(binaries))


def binaries_below(machine: Machine, folder: str, depth: int = 0) -> Iterator[str]:
    files, join = machine.files, machine.path_style.join
    listing = files.listing(folder)
    links, folders = set(listing.links), list(listing.folders)
    for name in listing.files:
        path = join(folder, name)
        if BINARY_NAME.search(name):
            if name not in links or not _is_alias(machine, path):
                yield path
        elif name in links and "." not in name and _is_other_folder(machine, path):
            folders.append(name)
    for name in folders:
        if name not in NOT_IMPORTED and not name.startswith(".") and depth < MAX_DEPTH:
            yield from binaries_below(machine, join(folder, name), depth + 1)


def sources_below(machine: Machine, folder: str, depth: int = 0) -> Iterator[str]:
    files, join = machine.files, machine.path_style.join
    yield from files.glob(folder, "*.py")
    for name in files.listing(folder).folders:
        if name not in NOT_IMPORTED and name.isidentifier() and depth < MAX_DEPTH:
            yield from sources_below(machine, join(folder, name), depth + 1)


def builds_of_one_module(machine: Machine, binaries: Sequence[str]) -> list[list[str]]:
    """An import hook picks among these, as mpi4py's does for MPI.mpich.* and MPI.openmpi.*.

    If none loads, the user is told of the first, so that is one whose libraries can be installed.
    """
    builds: dict[tuple[str, str], list[str]] = {}
    for path in binaries:
        module, _, rest = machine.path_style.name(path).partition(".")
        suffix = "." + rest.partition(".")[2]
        if FOR_SOME_PYTHON.match(suffix) and fits_python(machine, suffix):
            builds.setdefault((machine.path_style.parent(path), module), []).append(path)
    return [sorted(paths, key=partial(_needs_a_rare_version, machine)) for paths in builds.values()]


def _needs_a_rare_version(machine: Machine, path: str) -> bool:
    """Of a library that distributions package, under a soname that some releases lack."""
    known = filter(is_known, machine.files.binary(path).needed)
    return any(len(namesakes(name).get(name, ())) < len(DEBIAN_SUITES) for name in known)


def _is_other_folder(machine: Machine, link: str) -> bool:
    """A link back up the tree would bring the same files again."""
    files = machine.files
    return files.is_folder(link) and not machine.path_style.below(
        files.real(link), files.locate(link)
    )


def _is_alias(machine: Machine, link: str) -> bool:
    """A second name for a neighbour. In an install made of links, the others lead elsewhere."""
    node = machine.files.node(link)
    return any(machine.path_style.name(target) == target for target in node.links)


def _installed_beside(machine: Machine, name: str, place: str) -> list[str]:
    """flash_attn's binary is a top-level module of the same wheel."""
    files, site = machine.files, machine.path_style.parent(place)
    distribution = distribution_named(files, site, name)
    if distribution is None:
        return []
    top_level = (file for file in distribution.binaries(files) if "/" not in file)
    return list(filter(files.is_file, (machine.path_style.join(site, file) for file in top_level)))


def _is_extension(machine: Machine, path: str) -> bool:
    stem, dot, rest = machine.path_style.name(path).partition(".")
    if not fits_python(machine, dot + rest):
        return False
    binary = machine.files.binary(path)
    if binary.defect:
        return not stem.startswith("lib") or rest != "so"
    return any(binary.exports(prefix + stem) for prefix in ENTRY_PREFIXES)


def _unlinked_libraries(
    machine: Machine, binaries: Sequence[str], extensions: set[str], needed: set[str]
) -> list[str]:
    # A wheel cannot hold links, so it may hold one library under several names.
    by_soname: dict[str, str] = {}
    for path in binaries:
        binary = machine.files.binary(path)
        is_module = path in extensions or FOR_SOME_PYTHON.search(machine.path_style.name(path))
        if is_module or binary.is_program or binary.soname in needed or _is_foreign(machine, path):
            continue
        if TEST_LIBRARY.search(path):
            continue
        own = machine.path_style.join(machine.path_style.parent(path), binary.soname or path)
        by_soname[own] = own if own in binaries else path
    return list(by_soname.values())


def _is_foreign(machine: Machine, path: str) -> bool:
    """Some wheels hold a build for every system, and a few hold linker scripts."""
    binary, python = machine.files.binary(path), machine.files.binary(machine.python.program)
    if binary.defect:
        return binary.defect is Defect.NOT_A_BINARY
    return (binary.format, binary.cpu) != (python.format, python.cpu)
