"""What of a report is compared. The time of recording is not."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ldscope.api.results import LibraryInfo, ProcessInfo, ReportAnswer

Key = tuple[str, str]
"""A kind of fact, and a name."""


@dataclass(frozen=True)
class Value:
    text: str
    path: str | None = None


Facts = dict[Key, tuple[Value, ...]]


def facts_of(answer: ReportAnswer, name_processes: bool) -> Facts:
    found: dict[Key, set[Value]] = {}
    for key, value in _facts(answer, name_processes):
        found.setdefault(key, set()).add(value)
    return {key: tuple(sorted(values, key=repr)) for key, values in found.items()}


def path_entries(answer: ReportAnswer, name: str) -> list[str]:
    """The entries of a variable that lists paths; none for any other, or if it is not set."""
    value = answer.variables.get(name, _variables(answer).get(name))
    if value is None or not name.upper().endswith(("PATH", "LD_PRELOAD")):
        return []
    return value.split(";" if _is_windows(answer) else ":")


def _is_windows(answer: ReportAnswer) -> bool:
    return any(process.platform.startswith("Windows") for process in answer.processes)


def _variables(answer: ReportAnswer) -> dict[str, str]:
    if _is_windows(answer):
        return {name.upper(): value for name, value in answer.variables.items()}
    return answer.variables


def _facts(answer: ReportAnswer, name_processes: bool) -> Iterator[tuple[Key, Value]]:
    suffixes: dict[int | None, str] = {
        process.id: f" ({', '.join(process.targets)})" * name_processes * bool(process.targets)
        for process in answer.processes
    }
    for finding in answer.findings:
        name = f"{finding.severity}[{finding.code}]{suffixes.get(finding.process, '')}"
        yield ("finding", name), Value(finding.summary)
    for process in answer.processes:
        yield from _process_facts(process)
    for library in answer.libraries:
        # A module asked for by its path is the same module in another environment.
        name = library.name.replace("\\", "/").rpartition("/")[2]
        name = name.lower() if _is_windows(answer) else name
        kind = "driver" if library.family == "cuda" else "library"
        yield (kind, name + suffixes[library.process]), _winner(library)
    for name, text in _variables(answer).items():
        yield ("variable", name), Value(text)
    for name, text in answer.packages.items():
        yield ("package", name.lower().replace("_", "-")), Value(text)


def _process_facts(process: ProcessInfo) -> Iterator[tuple[Key, Value]]:
    yield ("system", "platform"), Value(process.platform)
    yield ("system", "Python"), Value(process.python_version, process.python)
    yield ("system", "checked by"), Value("loading" if process.loaded else "prediction alone")
    if process.compute_capabilities:
        yield ("driver", "GPUs"), Value("compute " + ", ".join(process.compute_capabilities))
    for target in process.details:
        yield ("framework", target.title), Value(target.version or "version unknown")


def _winner(library: LibraryInfo) -> Value:
    path = library.load.path if library.load and library.load.path else library.path
    if not path:
        return Value("not found")
    owner = f"{library.owner} {library.owner.version}" if library.owner else None
    notes = [library.version, library.rule and f"by {library.rule}", owner]
    # A library that only waits on another's fault is itself unchanged.
    notes.append(library.reason if library.verdict == "fault" else None)
    return Value(", ".join(filter(None, notes)), path)
