"""Findings and fixes, as users and programs receive them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ldscope.codes import Code
from ldscope.enums import StrEnum
from ldscope.steps import Step


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


SEVERITIES = tuple(Severity)
"""The gravest first."""
Role = Literal[
    "asked",
    "binds",
    "chain",
    "changed",
    "effect",
    "entry",
    "expect",
    "found",
    "has",
    "hidden",
    "ignore",
    "kernel",
    "layer",
    "limit",
    "link",
    "loader",
    "loads",
    "machine",
    "model",
    "mount",
    "needs",
    "not to",
    "note",
    "now",
    "picks",
    "says",
    "set in",
    "skipped",
    "then",
    "unread",
    "why",
    "with",
]
"""The label of a row of evidence."""


@dataclass(frozen=True)
class Evidence:
    """One fact behind a finding: a sentence, a file, or both."""

    role: Role
    text: str = ""
    path: str | None = None
    version: str | None = None


@dataclass(frozen=True)
class Fix:
    """Run `commands`, then set `env` (None unsets). `paste` is both, spelt for `shell`."""

    summary: str
    env: dict[str, str | None] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    shell: str = "sh"
    tested: Literal["loaded", "simulated"] | None = None
    paste: list[str] = field(default_factory=list)
    result: str | None = None
    """What the trial showed."""
    caution: str | None = None
    undo: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    """Python lines to put before the imports."""
    import_order: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    """Commands that make `env` hold whenever this one environment is activated."""
    steps: tuple[Step, ...] = field(default=(), repr=False)
    """`commands` and `env` as data. There are none if pasting them is no cure."""
    prelude: tuple[str, ...] = field(default=(), repr=False)
    """`code` as data: the files that it loads, and the folders that it adds."""
    applied_by: str | None = field(default=None, compare=False)
    """In a check, the `ldscope fix` command that would apply it."""


@dataclass(frozen=True)
class Finding:
    """One error, warning or note, with its evidence and its fixes."""

    code: Code
    severity: Severity
    summary: str
    libraries: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    fixes: list[Fix] = field(default_factory=list)
    process: int | None = 0
    ignored: bool = False
    """It is a note, and has no fix, because the user asked to ignore it."""
    also_in: list[int] = field(default_factory=list)
    """The other processes that the same cause affects."""
    is_about_process: bool = True
    """False if it is about a package that has no process, and is only listed with this one."""


@dataclass(frozen=True)
class Plan:
    """One fix for each finding, joined so that all can be applied at once."""

    fixes: dict[int, Fix]
    """The chosen fixes, by the position of their finding in the answer."""
    left: list[int]
    """The positions of the errors and warnings that it does not cure."""
    steps: tuple[Step, ...] = field(repr=False)
    shell: str
    commands: list[str]
    env: dict[str, str | None]
    paste: list[str]
    keep: list[str]
