"""Only another major version of the library is installed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ldscope.analysis.compatibility import is_other_major
from ldscope.analysis.process import Problem
from ldscope.codes import Code
from ldscope.diagnosis import evidence
from ldscope.diagnosis.faults import Fault
from ldscope.diagnosis.fixes.install import other_versions
from ldscope.diagnosis.library_draft import library_draft
from ldscope.diagnosis.rule import Context, Draft, Rule
from ldscope.inventory.copies import Copy
from ldscope.inventory.real_version import own_name


def diagnose(context: Context) -> Iterator[Draft]:
    for faults in context.claim(_explain):
        found = [
            evidence.file_row(context.machine, "found", copy.path, "another major version")
            for fault in faults
            for copy in evidence.distinct(fault, _other_majors(fault))
        ]
        yield library_draft(
            context,
            faults,
            Code.WRONG_MAJOR,
            f"{faults.asker} needs {faults.names}, and only another major version is installed",
            [*evidence.usual(faults, *found), *evidence.unread_folders(context.session)],
            advice=partial(other_versions, faults),
        )


def _explain(fault: Fault) -> Fault | None:
    library = fault.library
    if fault.problem is Problem.INCOMPATIBLE and library.file:
        return fault if is_other_major(fault.analysis.machine, library, library.file) else None
    return fault if fault.problem is Problem.NOT_FOUND and _other_majors(fault) else None


def _other_majors(fault: Fault) -> list[Copy]:
    """Those that were meant for this environment. A file under its own soname comes first."""
    machine = fault.analysis.machine
    found = [
        copy
        for copy in fault.copies.incompatible
        if copy.location.is_near and not machine.files.binary(copy.path).defect
        if _names_another(own_name(machine, copy.path).suffix, fault.library.parsed.suffix)
    ]
    return sorted(found, key=lambda copy: copy.name != machine.files.binary(copy.path).soname)


def _names_another(suffix: str, wanted: str) -> bool:
    """A wheel's renamed copy has its whole version in its name: 12.6.85 is a 12.6."""
    return bool(suffix) and not f"{suffix}.".startswith(f"{wanted}.")


RULE = Rule("other major versions", diagnose, about_libraries=True)
