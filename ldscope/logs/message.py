"""The records of the catalogue: a message, and what it means."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Union

from ldscope.codes import Code
from ldscope.findings import Severity
from ldscope.logs.clues import Clues
from ldscope.logs.template import Template

Suspects = tuple[Code, ...]
Advice = Union[str, Callable[[Sequence[str]], str]]
"""Commands stand in backticks. A function gets the names of all the finding's libraries."""
ANY_FAULT = frozenset(Code) - {Code.NOT_LOADER}
ANY_FAILURE = frozenset(Code)
ABSENT = (Code.MISSING, Code.UNREACHABLE, Code.WRONG_MAJOR)
LIKELY_UNREACHABLE = (Code.UNREACHABLE, Code.WRONG_MAJOR, Code.MISSING)


@dataclass(frozen=True)
class Cause:
    codes: Suspects
    """Up to three finding codes, likeliest first."""
    summary: str
    """`{libs}` stands for the libraries at fault. Messages with one summary are one finding."""
    advice: Advice = ""
    blames: tuple[str, ...] = ("lib",)
    """The template's slots that hold the libraries at fault."""
    files: tuple[str, ...] = ()
    """The files at fault, where the message has no slot for them."""
    severity: Severity = Severity.ERROR
    follows: frozenset[Code] = frozenset()
    """It is only a symptom if the log also has an error with one of these codes."""
    vagueness: int = 0
    """Among findings of one severity, the vaguer come later."""
    family: str | None = None
    """The NVIDIA family concerned, where the message names no file."""


def symptom(codes: Suspects, summary: str, advice: Advice = "", *, vagueness: int = 2) -> Cause:
    """A cause that counts only if no other library's fault in the log explains it."""
    return Cause(codes, summary, advice, follows=ANY_FAULT, vagueness=vagueness)


def noise(summary: str, advice: str = "") -> Cause:
    return Cause((Code.HARMLESS,), summary, advice, blames=(), severity=Severity.NOTE)


def not_loader(summary: str, advice: str, *, vagueness: int = 0) -> Cause:
    return Cause((Code.NOT_LOADER,), summary, advice, blames=(), vagueness=vagueness)


Meaning = Union[Cause, Callable[[Clues], Union[Cause, None]], None]
"""None is for a message that only says something about the process."""


class Message(NamedTuple):
    template: Template
    meaning: Meaning
    framework: str | None
    """The import name of the only package that prints it."""

    def cause(self, clues: Clues) -> Cause | None:
        return self.meaning(clues) if callable(self.meaning) else self.meaning


def means(meaning: Meaning, *templates: str, by: str | None = None) -> list[Message]:
    return [Message(Template(text), meaning, by) for text in templates]


class Hit(NamedTuple):
    """One occurrence of a message in a log."""

    message: Message
    clues: Clues
    cause: Cause | None
    was_raised: bool
    """It is the text of an exception."""
    was_only_logged: bool
    """Its line is marked as a warning or less, so the program went on."""

    @property
    def words(self) -> str:
        """The message, rebuilt without line prefixes and wraps."""
        return " ".join(self.message.template.fill(self.clues.fields).split())
