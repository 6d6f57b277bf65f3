"""What every binary format has in common."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple, Protocol

from ldscope.formats.machine_code import constants_moved_to_result, sole_constant

CHUNK = 1 << 20
LONGEST_MATCH = 2048


class Source(Protocol):
    """A file that is read in pieces. A read past the end, or of a lost file, comes back short."""

    size: int

    def read(self, offset: int, size: int) -> bytes: ...


class Defect(Enum):
    """Why a file is no usable binary. Each value completes "the file is ..."."""

    EMPTY = "empty"
    NOT_A_BINARY = "not a library"
    FOLDER = "a folder"
    SPECIAL = "a device, pipe or socket"
    UNREADABLE = "not readable"
    CUT_IN_HEADERS = "cut short inside its headers"
    CUT_IN_SEGMENT = "cut short"
    MALFORMED = "malformed"


class Import(NamedTuple):
    name: str
    library: str | None = None
    """The library that must supply it, where the format records one."""
    version: str | None = None
    weak: bool = False


class Binary:
    """The facts about one file. This base class stands for a file of no known format."""

    format = "unknown"
    cpu = "unknown"
    bits = 0
    identity: str | None = None
    """The name that the file gives itself."""
    needed: tuple[str, ...] = ()
    is_program = False

    def __init__(self, size: int, defect: Defect | None) -> None:
        self.size = size
        self.defect = defect

    def imports(self) -> Sequence[Import]:
        return ()

    def delayed(self) -> Sequence[str]:
        """Libraries that it names, but loads only at their first call."""
        return ()

    def stated_version(self) -> tuple[int, ...]:
        return ()

    def exports(self, name: str) -> bool:
        return False

    def satisfies(self, wanted: Import) -> bool:
        return self.exports(wanted.name)

    def exported_names(self, pattern: str) -> list[str]:
        """The exports whose whole name matches a regular expression."""
        return []

    def strings(self, pattern: str) -> list[str]:
        """The strings in read-only data that end in a match of a regular expression."""
        return []

    def _code(self, function: str) -> bytes:
        """The machine code of an exported function, or its start where the end is unknown."""
        return b""

    def returned_constant(self, function: str) -> int | None:
        return sole_constant(self.cpu, self._code(function))

    def possible_results(self, function: str) -> list[int]:
        return sorted(constants_moved_to_result(self.cpu, self._code(function)))

    def string_returned_by(self, function: str) -> str | None:
        return None


def decode(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def scan_strings(source: Source, start: int, end: int, pattern: str) -> Iterator[str]:
    """Matches of `pattern` that run up to a NUL, read a chunk at a time."""
    expression = re.compile(b"(?:" + encode(pattern) + b")(?=\0)")
    end = min(end, source.size)
    resume = start
    for offset in range(start, end, CHUNK):
        chunk = source.read(offset, min(CHUNK + LONGEST_MATCH, end - offset))
        for match in expression.finditer(chunk, max(resume - offset, 0)):
            if match.start() < CHUNK:
                resume = offset + match.end()
                yield decode(match.group())


def read_string(source: Source, offset: int) -> bytes:
    """The NUL-terminated string at `offset`."""
    size = 256
    while True:
        data = source.read(offset, size)
        end = data.find(b"\0")
        if end >= 0:
            return data[:end]
        if len(data) < size or size >= CHUNK:
            return data
        size *= 16
