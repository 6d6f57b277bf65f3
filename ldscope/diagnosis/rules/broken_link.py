"""A name that is a dangling or looping link, or a file that lacks its link name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ldscope.analysis.process import Problem
from ldscope.codes import Code
from ldscope.diagnosis import evidence
from ldscope.diagnosis.faults import Copies, Fault, Faults
from ldscope.diagnosis.fixes.candidates import CandidateFix, Changes
from ldscope.diagnosis.fixes.install import install, repair
from ldscope.diagnosis.fixes.shells import users_shell
from ldscope.diagnosis.library_draft import library_draft
from ldscope.diagnosis.rule import Context, Draft, Rule
from ldscope.findings import Evidence
from ldscope.inventory.owners import owner_of_entry
from ldscope.loaders.process import Outcome
from ldscope.machine.disk import Kind
from ldscope.machine.machine import Change, Machine
from ldscope.steps import Link


def diagnose(context: Context) -> Iterator[Draft]:
    for faults in context.claim(_explain):
        yield _draft(context, faults)


def _explain(fault: Fault) -> Fault | None:
    has_own_copy = any(copy.location.is_near for copy in fault.copies.compatible)
    if fault.problem is Problem.INCOMPATIBLE and not has_own_copy:
        return _blaming_a_link_before_it(fault)
    if fault.problem is not Problem.NOT_FOUND:
        return None
    fault = replace(fault, copies=_without_borrowed(fault))
    if fault.skipped:
        return fault.blaming_skipped(Outcome.DANGLING, Outcome.LOOP)
    files, copies = fault.analysis.machine.files, fault.copies
    searched = [
        step.folder or "."
        for step in fault.library.lookup.steps
        if step.folder is not None and step.outcome is not Outcome.IGNORED
    ]
    in_reach = [
        copy
        for copy in copies.misnamed
        if any(files.same(copy.folder, folder) for folder in searched)
    ]
    if in_reach:
        return replace(fault, culprit=in_reach[0].path, copies=copies._replace(misnamed=in_reach))
    if copies.misnamed and not copies.compatible:
        return replace(fault, culprit=copies.misnamed[0].path)
    return None


def _blaming_a_link_before_it(fault: Fault) -> Fault | None:
    """The search passes over a broken link, and so may end at the system's older copy."""
    for step in fault.library.lookup.steps:
        if step.outcome is Outcome.WINS:
            break
        if step.outcome in (Outcome.DANGLING, Outcome.LOOP) and step.path:
            return replace(fault, culprit=fault.analysis.machine.files.tidy(step.path))
    return None


def _without_borrowed(fault: Fault) -> Copies:
    """A link to a copy that was meant for this environment outlasts one from another's."""
    copies, name = fault.copies, fault.analysis.machine.path_style.name(fault.library.name)
    own = [
        copy
        for copy in copies.misnamed
        if copy.location.is_near and copy.name.startswith(f"{name}.")
    ]
    if own and not any(copy.location.is_near for copy in copies.compatible):
        return copies._replace(compatible=(), misnamed=own)
    return copies


def _draft(context: Context, faults: Faults) -> Draft:
    machine, paths = context.machine, [path for _, path in evidence.culprits(faults)]
    if machine.files.is_file(paths[0]):
        summary = (
            f"{faults.titles} {faults.are} there, but not under the name that "
            f"{faults.asker} asks for"
        )
    else:
        summary = f"{faults.names} {faults.choose('is a broken link', 'are broken links')}"

    def candidates(changes: Changes) -> Iterator[CandidateFix]:
        yield from changes.load_in_another_order(faults)
        yield from _relink(changes.machine, faults)
        yield from changes.edit_search_path(faults)

    return library_draft(
        context,
        faults,
        Code.BROKEN_LINK,
        summary,
        [
            *evidence.needs(faults),
            *(_row(machine, path) for path in paths),
            *evidence.better_copies(faults),
            *evidence.outcome(faults),
        ],
        candidates=candidates,
        advice=lambda: [repair(faults) or install(faults.analysis, faults.libraries)],
    )


def _row(machine: Machine, path: str) -> Evidence:
    node = machine.files.node(path)
    if node.kind is Kind.FILE:
        return evidence.file_row(machine, "found", path)
    ending = "a loop" if node.kind is Kind.LOOP else "which does not exist"
    return Evidence("link", f"-> {' -> '.join(node.links)}, {ending}", path)


def _relink(machine: Machine, faults: Faults) -> Iterator[CandidateFix]:
    """The one fault where a link is right: to the same library, in its own folder."""
    files, path_style, shell = machine.files, machine.path_style, users_shell(machine)
    links, undo = {}, []
    for fault in faults:
        if machine.system == "windows" or fault.culprit is None:
            return
        folder = path_style.parent(fault.culprit)
        beside = [copy for copy in fault.copies.misnamed if files.same(copy.folder, folder)]
        link = path_style.join(folder, path_style.name(fault.library.name))
        if (
            not beside
            or owner_of_entry(machine, files.locate(link))
            or not files.is_writable(folder)
        ):
            return
        links[link] = min(beside, key=lambda copy: len(files.node(copy.path).links)).name
        old = files.node(link).links
        undo.append(shell.link(old[0], link) if old else shell.remove(link))
    steps = [Link(target, link) for link, target in links.items()]
    yield CandidateFix(
        "link the name to the real file", Change(links=links), steps=steps, undo=undo
    )


RULE = Rule("links", diagnose, about_libraries=True)
