"""Two conda packages install one link, and the one that came last points it at a wrong file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ldscope.analysis.process import Problem
from ldscope.codes import Code
from ldscope.diagnosis import evidence
from ldscope.diagnosis.faults import Copies, Fault, Faults
from ldscope.diagnosis.fixes.install import reinstall
from ldscope.diagnosis.library_draft import library_draft
from ldscope.diagnosis.rule import Context, Draft, Rule, nothing
from ldscope.findings import Fix
from ldscope.inventory.owners import conda_records, owner_of


def diagnose(context: Context) -> Iterator[Draft]:
    for faults in context.claim(_explain, root=lambda fault: fault.library):
        machine, fault = faults.machine, faults[0]
        right = fault.copies.misnamed[0].path
        owners = (owner_of(machine, path) for path in (fault.culprit or "", right))
        present, lost = (owner.name if owner else "another package" for owner in owners)
        yield library_draft(
            context,
            faults,
            Code.OVERWRITTEN,
            f"{present} has overwritten the {faults.names} of {lost}",
            evidence.usual(faults, evidence.file_row(machine, "found", right)),
            candidates=nothing,
            last_resorts=nothing,
            advice=partial(_advice, faults),
        )


def _explain(fault: Fault) -> Fault | None:
    """The right file is still there, and its package's record has the name that leads elsewhere."""
    machine, path = fault.analysis.machine, fault.library.file
    if fault.problem is not Problem.INCOMPATIBLE or path is None or not fault.copies.misnamed:
        return None
    files, prefix = machine.files, machine.files.real(machine.python.prefix)
    link = machine.path_style.below(prefix, files.locate(path))
    for record in conda_records(files, prefix) if link else ():
        for copy in fault.copies.misnamed:
            own = machine.path_style.below(prefix, files.locate(copy.path))
            if link in record.binaries and own in record.binaries:
                return replace(fault, copies=Copies(misnamed=[copy]))
    return None


def _advice(faults: Faults) -> Iterator[Fix | None]:
    yield reinstall(faults.machine, faults[0].copies.misnamed[0].path)


RULE = Rule("links that conda packages share", diagnose, about_libraries=True)
