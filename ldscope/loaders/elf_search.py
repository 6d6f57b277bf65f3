"""The parts of a search that glibc and musl have in common."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import cast

from ldscope.formats.elf.file import Elf
from ldscope.loaders.process import Module, Outcome, Step
from ldscope.machine.disk import Kind
from ldscope.machine.files import Files, Node

OPEN_ERRORS = {
    Kind.LOOP: "Too many levels of symbolic links",
    Kind.DENIED: "Permission denied",
    Kind.NOT_A_FOLDER: "Not a directory",
}
NO_SUCH_FILE = "No such file or directory"

Folders = list[tuple[int, str]]
"""Each with its position in the list as written, from 1."""


def elf(module: Module) -> Elf:
    return cast(Elf, module.binary)


def why_not_opened(node: Node) -> Outcome:
    absent = Outcome.DANGLING if node.is_dangling else Outcome.ABSENT
    return {Kind.LOOP: Outcome.LOOP, Kind.DENIED: Outcome.UNREADABLE}.get(node.kind, absent)


def open_error(files: Files, step: Step) -> str:
    """The errno text that a failed try leaves, in glibc's words."""
    if step.outcome is Outcome.UNREADABLE:
        return OPEN_ERRORS[Kind.DENIED]
    return OPEN_ERRORS.get(files.node(step.path).kind, NO_SUCH_FILE) if step.path else NO_SUCH_FILE


def inherited_note(holder: Module, requester: Module) -> str:
    return "" if holder is requester else f"of {holder.path.rpartition('/')[2]}"


class RpathHolders:
    """Which of a module and its ancestors pass on folders to search, nearest first.

    One whose folders a nearer one repeats can add nothing. Leaving it out, and building on the
    parent's answer, keeps a deep chain from costing the square of its length.
    """

    def __init__(self, folders_of: Callable[[Module], Folders]) -> None:
        self._folders_of = folders_of
        self._known: dict[Module | None, dict[Hashable, Module]] = {None: {}}

    def of(self, module: Module) -> list[Module]:
        unknown = []
        for ancestor in module.lineage():
            if ancestor in self._known:
                break
            unknown.append(ancestor)
        for ancestor in reversed(unknown):
            holders = self._known[ancestor.parent]
            if folders := tuple(self._folders_of(ancestor)):
                holders = {folders: ancestor, **holders}
                holders[folders] = ancestor
            self._known[ancestor] = holders
        return list(self._known[module].values())
