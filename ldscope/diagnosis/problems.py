"""What is wrong with each library. This needs no look at the rest of the disk."""

from __future__ import annotations

from enum import Enum

from ldscope.diagnosis.case import Case
from ldscope.diagnosis.fitness import is_renamed, unmet_demand
from ldscope.diagnosis.library import Library
from ldscope.formats.binary import Import
from ldscope.loaders.process import Reason, breadth_first


class Problem(Enum):
    NOT_FOUND = "not found"
    BAD_FILE = "cannot be loaded"
    RENAMED = "renamed"
    UNFIT = "unfit"
    FAILED = "failed"


def find_problems(case: Case) -> dict[Library, Problem]:
    problems = {
        library: problem for library in case.libraries if (problem := _problem(case, library))
    }
    for library in _unexplained_failures(case):
        problems.setdefault(library, Problem.FAILED)
    return problems


def lacked_symbols(case: Case, library: Library) -> list[Import]:
    lacked = [wanted for failure in library.failures for wanted in failure.wanted]
    if library.file and library.is_front:
        binary = case.machine.files.binary(library.file)
        called = (name for demand in library.demands for name in demand.symbols)
        lacked += [Import(name) for name in called if not binary.exports(name)]
    return list(dict.fromkeys(lacked))


def _problem(case: Case, library: Library) -> Problem | None:
    reasons = {failure.reason for failure in library.failures}
    was_loaded = library.observation is not None and library.observation.status == "loaded"
    if library.file is None:
        return Problem.NOT_FOUND
    if Reason.BAD_FILE in reasons and not was_loaded:
        return Problem.BAD_FILE
    own_symbols = any(
        f.referrer and case.library_of(f.referrer) is library for f in library.failures
    )
    lacks = bool(lacked_symbols(case, library)) and not own_symbols
    if (library.family or lacks) and is_renamed(case, library, library.file):
        return Problem.RENAMED
    if lacks or (library.is_front and unmet_demand(library, library.version)):
        return Problem.UNFIT
    if reasons - {Reason.NOT_FOUND, Reason.BAD_FILE}:
        return Problem.FAILED
    return None


def _unexplained_failures(case: Case) -> list[Library]:
    """Real failures that the model did not foresee. The deepest library that fails is blamed."""
    blamed = []
    for opening in case.process.openings:
        if opening.failures or opening in case.run.passed_over:
            continue
        libraries = [case.by_lookup[k] for k in opening.lookups if k in case.by_lookup]
        failed = [
            library
            for library in libraries
            if library.observation and library.observation.status != "loaded"
            if library.opening is opening and not _lacks_a_part(case, library)
        ]
        blamed += failed[-1:]
    return blamed


def _lacks_a_part(case: Case, front: Library) -> bool:
    """cuDNN aborts in its version call when a part cannot be opened, which is the part's fault."""
    return any(
        opening.failures and opening.caller is front.lookup.module
        for opening, (_, need) in case.run.needs.items()
        if need.required and opening not in case.run.passed_over
    )


def blockers(case: Case, library: Library, problems: dict[Library, Problem]) -> list[Library]:
    """The libraries whose faults keep this one from loading."""
    below = breadth_first([library.lookup.module] if library.lookup.module else [])
    return [
        faulty
        for faulty in problems
        if faulty is not library
        if any(
            failure.referrer in below and (failure.lookup is None or failure.lookup.linked)
            for failure in faulty.failures
        )
    ]
