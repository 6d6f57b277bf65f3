"""What differs between reports: of two days, or of the nodes of a cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ldscope.api.diff_facts import Facts, Key, Value, facts_of, path_entries
from ldscope.api.report import report
from ldscope.api.results import Answer, ReportAnswer
from ldscope.errors import LdscopeError

KINDS = ("finding", "framework", "driver", "library", "variable", "system", "package", "location")
"""The most telling first. A `location` is a library of which only the path differs."""


@dataclass(frozen=True)
class Difference:
    kind: str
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
    """Variables with another value in each of many reports, which so set none of them apart."""


def diff(*reports: object) -> DiffAnswer:
    """Compares stored reports, each named by its path."""
    _require_two(len(reports))
    named: dict[str, ReportAnswer] = {}
    for position, path in enumerate(map(str, reports), 1):
        named[f"{path} (#{position})" if path in named else path] = report(from_report=path)
    return compare(named)


def compare(named: Mapping[str, ReportAnswer]) -> DiffAnswer:
    _require_two(len(named))
    name_processes = any(answer.processes[1:] for answer in named.values())
    facts = {name: facts_of(answer, name_processes) for name, answer in named.items()}
    per_report = {
        key[1]: {name: own.pop(key)[0].text for name, own in facts.items()}
        for key in _never_alike(list(facts.values()))
    }
    alike: dict[object, list[str]] = {}
    for name, own in facts.items():
        alike.setdefault(frozenset(own.items()), []).append(name)
    members = sorted(alike.values(), key=len, reverse=True)
    usual, usual_facts = named[members[0][0]], facts[members[0][0]]
    groups = [
        Group(names, _differences(usual, usual_facts, named[names[0]], facts[names[0]]))
        for names in members
    ]
    return DiffAnswer(usual.processes, usual.libraries, usual.findings, None, groups, per_report)


def _never_alike(facts: list[Facts]) -> list[Key]:
    """A job's number or a scratch folder would make every node an odd one."""
    return [
        key
        for key in facts[0]
        if key[0] == "variable" and 2 < len(facts) == len({own[key] for own in facts if key in own})
    ]


def _differences(
    first: ReportAnswer, first_facts: Facts, other: ReportAnswer, other_facts: Facts
) -> list[Difference]:
    found = []
    for key in {**first_facts, **other_facts}:
        (kind, name), before, after = key, first_facts.get(key, ()), other_facts.get(key, ())
        if before == after:
            continue
        if kind == "library" and [v.text for v in before] == [v.text for v in after]:
            kind = "location"
        is_edited = kind == "variable" and before and after
        old, new = (path_entries(answer, name) if is_edited else [] for answer in (first, other))
        changes = _entry_changes(old, new)
        found.append(Difference(kind, name, list(before), list(after), *changes))
    at_fault = [name for a in (first, other) for f in a.findings for name in f.libraries]
    gpu = [k.name for answer in (first, other) for k in answer.libraries if k.family]

    def rank(difference: Difference) -> tuple[object, ...]:
        name = difference.name.partition(" (")[0]
        return KINDS.index(difference.kind), name not in at_fault, name not in gpu, name

    return sorted(found, key=rank)


def _entry_changes(old: list[str], new: list[str]) -> tuple[list[str], list[str], bool]:
    # Only an entry's first place in the list counts in a search.
    before, after = dict.fromkeys(old), dict.fromkeys(new)
    added = [entry for entry in after if entry not in before]
    removed = [entry for entry in before if entry not in after]
    return added, removed, [e for e in before if e in after] != [e for e in after if e in before]


def _require_two(given: int) -> None:
    if given < 2:
        raise LdscopeError("usage", "diff needs at least two reports: ldscope diff REPORT REPORT")
