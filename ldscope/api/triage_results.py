"""The typed answer of `triage`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ldscope.api import serialise
from ldscope.api.results import Answer
from ldscope.codes import Code
from ldscope.findings import Finding

Settled = Literal["confirmed", "ruled-out", "open"]
RUN_IT = "ldscope run -- YOUR_COMMAND"
"""The next command, where the log does not say which package failed."""


@dataclass(frozen=True)
class TriageFinding(Finding):
    """A failure that a log shows, with its likely causes."""

    suspects: list[Code] = field(default_factory=list)
    """At most three codes, likeliest first. More than one means that the log cannot tell."""
    advice: str = ""
    """The usual cure, which has not been tried. Commands stand in backticks."""
    family: str | None = None
    logs: list[str] = field(default_factory=list)
    settled: Settled | None = None
    """What a check of the machine made of it; None if there was no check."""


@dataclass(frozen=True)
class LogInfo:
    """What one log tells of the machine that it came from."""

    name: str
    frameworks: list[str]
    system: Literal["linux", "wsl", "windows", "macos"] | None
    versions: dict[str, str]
    loaded: list[str]
    """The GPU libraries that an LD_DEBUG trace shows."""
    unexplained: str | None
    """The first exception that no finding accounts for."""


@dataclass(frozen=True, repr=False)
class TriageAnswer(Answer):
    """What pasted logs mean, and what to run next."""

    findings: list[TriageFinding]  # type: ignore[assignment]
    logs: list[LogInfo]
    skipped: list[str]
    """Why each unread file of a folder or an archive, or a check, was left out."""
    next_command: str | None

    def to_dict(self) -> dict[str, Any]:
        return serialise.triage(self)
