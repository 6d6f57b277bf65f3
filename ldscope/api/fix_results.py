"""The typed answer of `fix`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ldscope.api import serialise
from ldscope.api.results import Answer

Outcome = Literal["unchanged", "planned", "applied", "failed", "undone"]


@dataclass(frozen=True)
class Action:
    """One step that `fix` takes, or would take."""

    summary: str
    details: list[str]
    """The commands that it runs, or the files that it writes."""
    finding: int | None = None
    """In a plan, the position of the finding that it cures."""


@dataclass(frozen=True)
class PackageChange:
    """A package's version before and after; None where it is not installed."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, repr=False)
class FixAnswer(Answer):
    """Its findings are those of the last check. An undo makes no check, so it has none."""

    environment: str
    is_undo: bool
    outcome: Outcome
    done: list[Action]
    planned: list[Action]
    """What would be done next, if it were allowed."""
    packages: list[PackageChange]
    needs_activation: bool
    """Some cure reaches only a Python that is started from the activated environment."""
    failure: str | None
    """Why a plan was taken back."""

    @property
    def ok(self) -> bool:
        """Whether no error is left or, for an undo, nothing is left to undo."""
        return not self.planned if self.is_undo else super().ok

    def to_dict(self) -> dict[str, Any]:
        return serialise.fix(self)
