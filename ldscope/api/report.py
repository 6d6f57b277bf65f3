"""A record of this machine, to attach to a bug."""

from __future__ import annotations

from typing import Any

from ldscope.api.copies import Roles
from ldscope.api.describe import common_fields
from ldscope.api.options import Inquiry, Options, open_inquiry
from ldscope.api.results import ReportAnswer
from ldscope.api.searches import searches_for
from ldscope.api.tree import edges_of
from ldscope.api.why_subject import Subject
from ldscope.diagnosis.installers import installed
from ldscope.nvidia.names import parse_name


def report(*targets: object, **options: Any) -> ReportAnswer:
    """Everything at once."""
    with open_inquiry(targets, Options(**options)) as inquiry:
        return _everything(inquiry)


def _everything(inquiry: Inquiry) -> ReportAnswer:
    investigation = inquiry.investigation
    inquiry.confirm()
    findings, cases = investigation.findings(), investigation.cases
    at_fault = {name for finding in findings for name in finding.libraries}
    subjects = [
        Subject(case, k) for case in cases for k in case.libraries if k.family or k.name in at_fault
    ]
    copies = [copy for copy in investigation.inventory.libraries if parse_name(copy.name).family]
    return ReportAnswer(
        **common_fields(inquiry, findings),
        edges=edges_of(cases),
        searches=[
            search for subject in subjects for search in searches_for(investigation, subject)
        ],
        copies=Roles(cases).describe(copies),
        variables={
            name: value for name, value in investigation.machine.variables.items() if "PATH" in name
        },
        packages={found.name: found.version for found in installed(investigation.machine)},
        recorded_at="",
        kept=[],
        replaced=[],
    )
