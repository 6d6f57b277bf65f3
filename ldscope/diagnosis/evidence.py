"""The rows of evidence that findings about faulty libraries are made of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ldscope.analysis.describe import chain_to, how_found
from ldscope.analysis.library import Library
from ldscope.analysis.problems import lacked_symbols
from ldscope.analysis.process import Problem, ProcessAnalysis
from ldscope.analysis.session import Session
from ldscope.diagnosis.faults import Fault, Faults
from ldscope.diagnosis.origins import where_set
from ldscope.findings import Evidence, Role
from ldscope.inventory.copies import Copy
from ldscope.inventory.owners import owner_of
from ldscope.inventory.places import FAR_PLACES
from ldscope.inventory.real_version import real_version
from ldscope.loaders.process import Outcome
from ldscope.machine.machine import Machine
from ldscope.words import and_more, join_words

MAX_COPIES_SHOWN = 3
MAX_CULPRITS_SHOWN = 4


def usual(faults: Faults, *extra: Evidence) -> list[Evidence]:
    """What is needed, the files that win, `extra`, the better copies, and what comes of it."""
    return [*needs(faults), *winners(faults), *extra, *better_copies(faults), *outcome(faults)]


def file_row(machine: Machine, role: Role, path: str, *notes: str) -> Evidence:
    version, owner = real_version(machine, path), owner_of(machine, path)
    text = "; ".join(filter(None, [*notes, str(owner) if owner else None]))
    return Evidence(role, text, path, str(version) if version else None)


def culprits(faults: Faults) -> Iterator[tuple[Fault, str]]:
    """The first few, each with its path."""
    return ((fault, fault.culprit) for fault in faults[:MAX_CULPRITS_SHOWN] if fault.culprit)


def needs(faults: Faults) -> Iterator[Evidence]:
    analysis = faults.analysis
    if len(faults) > 2:
        yield Evidence("needs", ", ".join(library.name for library in faults.libraries))
    for fault in faults:
        yield from _needed_version(fault)
        if fault.problem in (Problem.INCOMPATIBLE, Problem.FAILED, Problem.RENAMED):
            yield from _needed_symbols(faults.machine, fault.library)
    for library in faults.libraries:
        asker = analysis.library_of(library.lookup.requester)
        if library.lookup.linked or (asker and asker.family):
            yield Evidence("chain", " -> ".join(chain_to(analysis, library)))
            return


def _needed_version(fault: Fault) -> Iterator[Evidence]:
    """The name of a toolkit library tells its version already."""
    library = fault.library
    if not library.family or library.family.in_toolkit or not library.is_main_library:
        return
    if fault.problem is Problem.INCOMPATIBLE or not (fault.copies.compatible or library.file):
        yield from requirement_rows(library)


def requirement_rows(library: Library) -> Iterator[Evidence]:
    for requirement in library.requirements:
        yield Evidence("needs", f"{library.title} {requirement} (from {requirement.source})")


def _needed_symbols(machine: Machine, library: Library) -> Iterator[Evidence]:
    lacked = [
        symbol.name or f"version {symbol.version}" for symbol in lacked_symbols(machine, library)
    ]
    referrers = (each.referrer for each in library.failures if each.referrer and each.wanted)
    names = list(dict.fromkeys(machine.path_style.name(module.path) for module in referrers))
    users = and_more(names) if len(names) > MAX_CULPRITS_SHOWN else join_words(names)
    if lacked:
        yield Evidence("needs", and_more(lacked) + (f", for {users}" if users else ""))


def winners(faults: Faults) -> Iterator[Evidence]:
    return (winner(fault, path) for fault, path in culprits(faults))


def winner(fault: Fault, path: str, note: str = "") -> Evidence:
    machine, library = fault.analysis.machine, fault.library
    how = (
        how_found(fault.analysis, library.lookup) if machine.files.same(path, library.path) else ""
    )
    version = library.version if machine.files.same(path, library.file) else None
    guess = f"version from {version.source}" if version and version.is_guess else ""
    row = file_row(machine, "loads", path, note, how, guess)
    return replace(row, version=str(version) if version else None)


def distinct(fault: Fault, copies: Iterable[Copy], limit: int = MAX_COPIES_SHOWN) -> list[Copy]:
    """One for each file, and none that is the culprit."""
    files = fault.analysis.machine.files
    by_file: dict[object, Copy] = {}
    for copy in copies:
        if not files.same(copy.path, fault.culprit):
            by_file.setdefault(files.node(copy.path).file_id, copy)
    return list(by_file.values())[:limit]


def better_copies(faults: Faults) -> Iterator[Evidence]:
    """The best copy of each library, and why the loader does not take it."""
    for fault in faults[:MAX_CULPRITS_SHOWN] if faults[0].culprit else faults:
        yield from best_copy(fault)
    yield from ignored_folder(faults[0])


def best_copy(fault: Fault) -> Iterator[Evidence]:
    machine = fault.analysis.machine
    hidden = {
        machine.files.node(step.path).file_id: step.rule
        for step in fault.library.lookup.steps
        if step.outcome is Outcome.HIDDEN and step.path
    }
    for copy in distinct(fault, fault.copies.compatible or fault.copies.misnamed, limit=1):
        if rule := hidden.get(machine.files.node(copy.path).file_id):
            yield file_row(machine, "hidden", copy.path, rule)
        else:
            place = FAR_PLACES.get(copy.location)
            yield file_row(machine, "found", copy.path, f"in {place}" if place else "")


def better_folders(faults: Faults) -> Iterator[Evidence]:
    """As `better_copies`, but for many libraries that all have one, a row for each folder."""
    if len(faults) <= 2:
        yield from better_copies(faults)
        return
    by_folder: dict[str, list[Fault]] = {}
    for fault in faults:
        by_folder.setdefault(fault.copies.compatible[0].folder, []).append(fault)
    for folder, held in by_folder.items():
        owners = (owner_of(faults.machine, fault.copies.compatible[0].path) for fault in held)
        packages = join_words(f"{owner} {owner.version}" for owner in owners if owner)
        which = (
            "all of them"
            if len(held) == len(faults)
            else join_words(fault.library.name for fault in held)
        )
        yield Evidence("found", "; ".join(filter(None, [which, packages])), folder)
    yield from ignored_folder(faults[0])


def ignored_folder(fault: Fault) -> Iterator[Evidence]:
    machine, lookup = fault.analysis.machine, fault.library.lookup
    if fault.library.file:
        return
    caller = machine.path_style.name(lookup.requester.path) if lookup.requester else "the caller"
    for step in lookup.steps:
        if step.outcome is not Outcome.IGNORED or not step.folder:
            continue
        if any(machine.files.same(step.folder, copy.folder) for copy in fault.copies.compatible):
            note = step.note.replace("the caller", caller)
            yield Evidence("why", f"that folder is in {step.rule}, which is ignored: {note}")
            return


def outcome(faults: Faults) -> Iterator[Evidence]:
    """Where the bad setting was made, what the user sees, and what the loader says."""
    yield from _origin(faults[0])
    yield from effect(faults)


def _origin(fault: Fault) -> Iterator[Evidence]:
    analysis, lookup = fault.analysis, fault.library.lookup
    step, variable = lookup.winning_step, analysis.process.path_variable
    preloaded = [
        each.module for each in analysis.process.start.lookups if each.rule == "LD_PRELOAD"
    ]
    if fault.copies.compatible and step and step.rule == variable and step.entry:
        yield from where_set(analysis.machine, variable, step.folder or "")
    elif lookup.module in preloaded:
        yield from where_set(analysis.machine, "LD_PRELOAD")


def effect(faults: Faults) -> Iterator[Evidence]:
    fault, library = faults[0], faults[0].library
    unmet = (
        library.unmet_requirement(library.version)
        if fault.problem is Problem.INCOMPATIBLE
        else None
    )
    if library.fails_only_when_called:
        yield Evidence("effect", f"{library.asker} starts, and dies at the first such call")
    elif text := (unmet.effect if unmet and not library.failures else library.need.effect):
        yield Evidence("effect", text)
    if said := fault.loader_error or _error_of_its_call(faults.analysis, library):
        yield Evidence("says", said)
    elif library.failures:
        yield Evidence("expect", library.failures[0].message)


def _error_of_its_call(analysis: ProcessAnalysis, library: Library) -> str | None:
    for failure in library.failures:
        for call in analysis.process.calls:
            observation = analysis.confirmation.observed.get(call.lookups[0])
            if call.failures[:1] == [failure] and observation and observation.error:
                return observation.error
    return None


def unread_folders(session: Session) -> Iterator[Evidence]:
    """For a finding that says that no better copy exists."""
    for folder in session.inventory.unreadable[:MAX_COPIES_SHOWN]:
        yield Evidence("unread", "permission denied, so a copy there would not be seen", folder)
