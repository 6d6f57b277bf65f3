"""The real loader did something else than the model."""

from __future__ import annotations

from collections.abc import Iterator

from ldscope.analysis.library import Library
from ldscope.analysis.process import ProcessAnalysis
from ldscope.codes import Code
from ldscope.diagnosis.rule import Context, Draft, Rule
from ldscope.findings import Evidence, Severity

IN_A_PROBE = (
    "the real loader did not do what ldscope predicted. Unless a library opened another as it "
    "started, that is a bug in ldscope: please report it. The other findings follow the real loader"
)
# A program can do much that a trace does not show, such as unload a library or change folder.
IN_A_RUN = "the run loaded other files than the model would. The findings follow the run"


def diagnose(context: Context) -> Iterator[Draft]:
    analysis = context.analysis
    differing = [
        library
        for library in analysis.libraries
        if context.about is None or library in context.about
        if _differs(analysis, library)
    ]
    if not differing:
        return
    rows = []
    for library in differing:
        failures = library.call.failures
        rows.append(Evidence("model", failures[0].message if failures else "", library.path))
        rows.append(
            Evidence("loader", "" if library.file else f"{library.name} not found", library.file)
        )
    yield Draft(
        Code.PREDICTION_DIFFERS,
        Severity.NOTE if analysis.replay else Severity.WARNING,
        IN_A_RUN if analysis.replay else IN_A_PROBE,
        libraries=[library.name for library in differing],
        paths=[row.path for row in rows if row.path],
        evidence=rows,
    )


def _differs(analysis: ProcessAnalysis, library: Library) -> bool:
    is_same_file = analysis.machine.files.same(library.file, library.path)
    if analysis.replay:
        request = None if is_same_file else analysis.request_for(library)
        return request is not None and request.kind != "search"
    if not is_same_file:
        return True
    call = library.call
    return library.lookup is call.lookups[0] and analysis.standing_failures(call) != call.failures


RULE = Rule("what the real loader did", diagnose, about_libraries=True)
