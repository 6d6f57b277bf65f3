"""Findings that do not start from one library's problem."""

from __future__ import annotations

from collections.abc import Iterator

from ldscope.diagnosis.case import Case
from ldscope.diagnosis.finding import WARNING, Evidence, Finding
from ldscope.diagnosis.library import Library


def prediction_differs(case: Case, about: set[Library] | None) -> Iterator[Finding]:
    files = case.machine.files
    differing = [
        library
        for library in case.libraries
        if about is None or library in about
        if not files.same(library.file, library.path)
        or (
            library.lookup is library.opening.lookups[0]
            and library.opening.failures
            and case.really_loaded(library.opening)
        )
    ]
    evidence = []
    for library in differing:
        failure = library.opening.failures[0].message if library.opening.failures else ""
        evidence.append(Evidence("model", failure or "", library.path))
        evidence.append(
            Evidence("loader", "" if library.file else f"{library.name} not found", library.file)
        )
    if differing:
        yield Finding(
            "prediction-differs",
            WARNING,
            "the real loader did not do what ldscope predicted. This is a bug in ldscope: please "
            "report it. The other findings follow the real loader",
            [library.name for library in differing],
            [row.path for row in evidence if row.path],
            evidence,
        )


def unsupported_build(case: Case, assume_driver: bool) -> Iterator[Finding]:
    for target in case.targets:
        if target.cpu_only:
            yield Finding("unsupported-build", WARNING, target.cpu_only, paths=[target.folder])
