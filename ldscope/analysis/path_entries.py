"""Entries of the path variable that cannot work as they were meant to."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ldscope.analysis.process import ProcessAnalysis
from ldscope.machine.disk import Kind
from ldscope.machine.machine import Machine

UNEXPANDED = {
    "linux": re.compile(r"\$(?!\{?(?:ORIGIN|LIB|PLATFORM)\b)(?:\{(\w+)\}|(\w+))"),
    "windows": re.compile(r"%(\w+)%()"),
}
QUOTES = re.compile("^['\"\u201c\u2018]+|['\"\u201d\u2019]+$")
LIBRARY_FOLDERS = {"linux": ("lib64", "lib", "lib/*-linux-gnu"), "windows": ("bin", "bin/*")}


@dataclass(frozen=True)
class BadEntry:
    """An entry of the search path that does not do what was meant."""

    position: int
    text: str
    fault: str
    """Completes "the entry ..."."""
    meant: str | None
    """The folder that was probably meant, where one exists."""


def bad_entries(analysis: ProcessAnalysis) -> Iterator[BadEntry]:
    machine, entries = analysis.machine, analysis.process.path_entries()
    sought = {library.name for library in analysis.libraries if library.family}
    for position, text in enumerate(entries, 1):
        if found := inspect_entry(machine, text, sought):
            fault, meant = found
            is_new = meant and not any(
                machine.files.same(meant, entry) for entry in entries if entry
            )
            yield BadEntry(position, text, fault, meant if is_new else None)


def inspect_entry(
    machine: Machine, text: str, sought: Collection[str]
) -> tuple[str, str | None] | None:
    files, path_style = machine.files, machine.path_style
    if not text:
        is_harmless = machine.system == "windows"
        return None if is_harmless else ("is empty, which means the current folder", None)
    kind = files.node(text).kind
    if kind is Kind.FILE:
        return "is a file, and only folders are searched", path_style.parent(text)
    if kind is Kind.DENIED or (kind is Kind.FOLDER and _cannot_enter(machine, text)):
        return "cannot be read: permission denied", None
    if kind is Kind.FOLDER:

        def holds_any(folder: str) -> bool:
            return any(files.is_file(path_style.join(folder, name)) for name in sought)

        patterns = () if holds_any(text) else LIBRARY_FOLDERS[machine.system]
        inner = (folder for pattern in patterns for folder in files.glob(text, pattern))
        meant = next(filter(holds_any, inner), None)
        return ("is the parent of the folder with the libraries", meant) if meant else None
    # A folder that merely does not exist is normal: images list some just in case.
    faults, meant = _misspellings(machine, text)
    if not faults:
        return None
    return faults[0], meant if meant and files.is_folder(meant) else None


def _cannot_enter(machine: Machine, folder: str) -> bool:
    return machine.files.node(machine.path_style.join(folder, "any name")).kind is Kind.DENIED


def _misspellings(machine: Machine, text: str) -> tuple[list[str], str]:
    """What is wrong with the entry, and the entry as a shell would have read it."""
    unexpanded = UNEXPANDED[machine.system]

    def value(match: re.Match[str]) -> str:
        return machine.variable(match[1] or match[2]) or match[0]

    faults = []
    if text != text.strip():
        faults.append("has white space around it")
        text = text.strip()
    if QUOTES.search(text):
        faults.append("holds quotes, which are taken literally")
        text = QUOTES.sub("", text)
    if re.match(r"~(?:[/\\]|$)", text):
        faults.append("starts with ~, which is taken literally")
        text = (machine.home or "~") + text[1:]
    if unexpanded.search(text):
        faults.append("holds a variable that was never expanded")
        text = unexpanded.sub(value, text)
    if machine.system != "windows" and "\\" in text:
        faults.append("holds a backslash")
        text = text.replace("\\", "").strip()
    return faults, text
