"""The typed answer of `diff`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ldscope.api import serialise
from ldscope.api.results import Answer

Kind = Literal[
    "finding", "framework", "driver", "library", "variable", "system", "package", "location"
]
"""The most telling first. A `location` is a library of which only the path differs."""


@dataclass(frozen=True)
class Value:
    """What a group of reports has for a fact, and the file that it concerns."""

    text: str
    path: str | None = None


@dataclass(frozen=True)
class Difference:
    """A fact on which a group of reports differs from the first group."""

    kind: Kind
    name: str
    before: list[Value]
    """In the first group. Empty if it is not there."""
    after: list[Value]
    added: list[str]
    """This and the next two are for a variable that lists paths."""
    removed: list[str]
    reordered: bool


@dataclass(frozen=True)
class Group:
    """Reports that agree with each other."""

    reports: list[str]
    differences: list[Difference]
    """From the first group."""


@dataclass(frozen=True, repr=False)
class DiffAnswer(Answer):
    """Its processes, libraries and findings are those of the first group."""

    groups: list[Group]
    """The largest first; among equals, in the order given."""
    per_report: dict[str, dict[str, str]]
    """Variables that have a different value in every report, and so set none of them apart."""

    def to_dict(self) -> dict[str, Any]:
        return serialise.diff(self)
