"""What the probe can be asked to do with the real loader, and what it answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Union

CallStyle = Literal["result", "status", "pointer", "pair", "property", "table"]
"""The function's shape. `result`: the value is `f()`. `status`: `f(0)`. `pointer`: `f(&value)`.
`pair`: `f(&first, &second)`. `property`: `f(index, &value)` for three indices. `table`:
`f(&value, selector, row)` for each selector, in each of 16 rows."""
ReplyStatus = Literal["ok", "failed", "crashed", "timeout", "skipped", "unrecorded"]
"""`skipped` means that there was nothing to act on. `unrecorded` comes only from a report, for a
load that it cannot speak for."""


class ProbeUnavailable(Exception):
    """Nothing can be loaded here; the text says why."""


@dataclass(frozen=True)
class StandIn:
    """An empty ELF library with the search rules, and perhaps the needs, of a real one."""

    needed: tuple[str | StandIn, ...] = ()
    rpath: str | None = None
    runpath: str | None = None
    skips_default_folders: bool = False


@dataclass(frozen=True)
class Open:
    """Loads a library with dlopen or LoadLibraryEx."""

    name: str | StandIn
    flags: int
    caller: StandIn | None = None
    watch: tuple[str, ...] = ()
    """Dependencies whose files should be reported too."""


@dataclass(frozen=True)
class Call:
    """Calls a function of a library that an earlier step opened or watched."""

    library: str
    function: str
    style: CallStyle
    selectors: tuple[int, ...] = ()


@dataclass(frozen=True)
class Resolve:
    """Looks up symbols in a loaded library."""

    library: str
    symbols: tuple[str, ...]


@dataclass(frozen=True)
class SetPath:
    """Sets PATH in the running process."""

    value: str


@dataclass(frozen=True)
class AddDllFolder:
    """Calls AddDllDirectory."""

    folder: str


@dataclass(frozen=True)
class SetDllFolder:
    """Calls SetDllDirectory."""

    folder: str


@dataclass(frozen=True)
class Execute:
    """A stage of a real import. It is traced, and a report keeps it with the probe's steps.

    The reply has `count` if the code sets that. The last stage that ran has every loaded file.
    """

    name: str
    """Reports keep the reply under this name, such as "import:json"."""
    code: str


ProbeStep = Union[Open, Call, Resolve, Execute, SetPath, AddDllFolder, SetDllFolder]


@dataclass(frozen=True)
class Reply:
    """How one step went."""

    status: ReplyStatus
    error: str | None = None
    code: int = 0
    """A called function's status, or a failed load's Windows error."""
    paths: Mapping[str, str] = field(default_factory=dict)
    """The file of each library name, or of each symbol, that the step asked about."""
    values: tuple[int, ...] = ()
