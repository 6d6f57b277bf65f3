"""No compatible copy of the library is anywhere on the disk."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ldscope.analysis.library import Library
from ldscope.analysis.process import Problem
from ldscope.codes import Code
from ldscope.diagnosis import evidence
from ldscope.diagnosis.faults import Fault, Faults, having
from ldscope.diagnosis.fixes.install import install
from ldscope.diagnosis.fixes.installers import pip_command, untried
from ldscope.diagnosis.fixes.system_install import search, system_of
from ldscope.diagnosis.library_draft import library_draft
from ldscope.diagnosis.rule import Context, Draft, Rule
from ldscope.diagnosis.suppliers import askers, is_named_like
from ldscope.findings import Evidence, Fix
from ldscope.inventory.system_packages.tables import split_soname
from ldscope.nvidia.names import is_nvidia

MAX_SEARCHES = 3
MAX_EXTRAS = 4


def diagnose(context: Context) -> Iterator[Draft]:
    for faults in context.claim(having(Problem.NOT_FOUND)):
        if any(fault.copies.incompatible for fault in faults):
            summary = faults.choose(
                f"no compatible {faults.names} was found",
                f"no compatible copies of {faults.names} were found",
            )
        else:
            summary = f"{faults.names} {faults.are} not installed"
        rows = [row for fault in faults for row in _incompatible_namesake(fault)]
        yield library_draft(
            context,
            faults,
            Code.MISSING,
            summary,
            [*evidence.usual(faults, *rows), *evidence.unread_folders(context.session)],
            advice=partial(ways_to_get, faults),
        )


def ways_to_get(faults: Faults) -> Iterator[Fix | None]:
    yield install(faults.analysis, faults.libraries)
    machine = faults.machine
    with machine.unknowns.skipping("what the packages require"):
        yield from _extras(faults[0])
    names = [_search_word(library) for library in faults.libraries if _may_be_packaged(library)]
    if names and machine.system == "linux":
        yield search(machine, system_of(machine), names[:MAX_SEARCHES])


def _extras(fault: Fault) -> Iterator[Fix]:
    """mlx has its library in mlx-cpu or in mlx-cuda, and only an extra installs one."""
    machine, name = fault.analysis.machine, fault.library.name
    for owner in () if is_nvidia(name) else askers(fault):
        # Reading requirements takes an import that a sound check can do without.
        from ldscope.inventory.unmet_needs import needs_of_extras

        needs = needs_of_extras(machine, owner) if owner.manager == "pip" else ()
        extras = {wheel: extra for extra, wheel in needs if is_named_like(wheel, name)}
        for wheel, extra in list(extras.items())[:MAX_EXTRAS]:
            command = pip_command(machine, "install", f"{owner.name}[{extra}]=={owner.version}")
            summary = f"install the extra that brings {wheel}, if that is the build that you want"
            yield untried(machine, summary, command, is_cure=len(extras) == 1)


def _search_word(library: Library) -> str:
    """Code that asks find_library often tries several names, such as enchant and enchant-2."""
    return library.name.removesuffix(".so") if library.need.any_version else library.name


def _may_be_packaged(library: Library) -> bool:
    """A wheel's own libraries are linked, under a name with a hash or with no version."""
    soname = split_soname(library.name)
    if soname is None or is_nvidia(library.name) or soname.stem.startswith("python"):
        return False
    has_hash = soname.stem.lower() != library.parsed.stem
    is_opened_by_name = library.need.any_version or not library.lookup.linked
    return is_opened_by_name or (bool(soname.suffix) and not has_hash)


def _incompatible_namesake(fault: Fault) -> Iterator[Evidence]:
    near = (
        copy
        for copy in fault.copies.incompatible
        if copy.name == fault.library.name and copy.location.is_near
    )
    for copy in evidence.distinct(fault, near, limit=1):
        yield evidence.file_row(fault.analysis.machine, "found", copy.path, "incompatible")


RULE = Rule("missing libraries", diagnose, about_libraries=True)
