"""Which packages ask for a faulty library, and which package would supply it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ldscope.analysis.process import Problem
from ldscope.diagnosis.faults import Fault
from ldscope.inventory.owners import Owner, owner_of, owner_of_entry
from ldscope.inventory.places import site_folders
from ldscope.inventory.system_packages.naming import Wanted, conda_spec
from ldscope.inventory.system_packages.tables import is_known
from ldscope.nvidia.names import parse_name

VAGUE_WORDS = frozenset({"python", "cuda", "core", "gpu"})


def askers(fault: Fault) -> list[Owner]:
    """The environment's packages that link to the library, or own a broken link to it."""
    machine, skipped = fault.analysis.machine, fault.skipped
    files, below = machine.files, machine.path_style.below
    paths = [failure.referrer.path for failure in fault.library.failures if failure.referrer]
    paths += [skipped.path] if skipped and skipped.path else []
    folders = [files.real(folder) for folder in (machine.python.prefix, *site_folders(machine))]
    own = (path for path in map(files.locate, paths) if any(below(f, path) for f in folders))
    owners = filter(None, (owner_of_entry(machine, path) for path in own))
    return [owner for owner in dict.fromkeys(owners) if owner.manager in ("pip", "conda")]


def would_supply(package: str, fault: Fault) -> bool:
    analysis, library, skipped = fault.analysis, fault.library, fault.skipped
    referrers = filter(None, (failure.referrer for failure in library.failures))
    linked = [lookup for module in referrers for lookup in analysis.dependencies_of(module)]
    if fault.problem is Problem.FAILED:
        # The library itself is what lacks a symbol, so the supplier is one that it links to.
        return _owns_any(package, fault, (lookup.path for lookup in linked))
    copies = (copy.path for kind in fault.copies for copy in kind)
    if _owns_any(package, fault, (library.file, *copies)):
        return True
    if (conda_spec(Wanted(library.name)) or "").partition("=")[0] == package:
        return True
    names = [library.name]
    if skipped and skipped.path:
        machine = analysis.machine
        names += map(machine.path_style.name, machine.files.node(skipped.path).links)
    if not library.file and not is_known(library.name):
        # What no distribution has most likely comes with the others that are missing.
        names += (lookup.name for lookup in linked if not lookup.path)
    return any(is_named_like(package, name) for name in names)


def _owns_any(package: str, fault: Fault, paths: Iterable[str | None]) -> bool:
    owners = (owner_of(fault.analysis.machine, path) for path in paths if path)
    return any(owner and owner.name == package for owner in owners)


def is_named_like(package: str, library: str) -> bool:
    """libgfortran5 has libgfortran.so.5, and PyQt6-Qt6 has libQt6Core.so.6."""
    words = {word.removeprefix("lib") for word in package.split("-")} - VAGUE_WORDS
    starts = {*words, *(re.sub("[0-9]+$", "", word) for word in words)}
    stem = parse_name(library).stem.lower()
    return any(stem.startswith(start) for start in starts if len(start) > 2)
