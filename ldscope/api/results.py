"""The typed answers. `serialise` turns them into JSON, and `render` draws them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ldscope.api import drawing, serialise
from ldscope.findings import Finding, Plan, Severity

# These bring in the engine, which would double the time of a triage.
if TYPE_CHECKING:
    from ldscope.analysis.copy_roles import CopyState
    from ldscope.frameworks.build import Fact
    from ldscope.inventory.owners import Owner
    from ldscope.loaders.process import Observation

LibraryVerdict = Literal["ok", "fault", "blocked", "absent"]
"""`blocked` is by another library's fault; `absent` is of a library that is not required."""
StepOutcome = Literal[
    "wins",
    "hidden",
    "absent",
    "no-folder",
    "ignored",
    "dangling",
    "loop",
    "unreadable",
    "foreign",
    "fatal",
]
WINDOWS_PATH = re.compile(r"[A-Za-z]:|\\\\")


@dataclass(frozen=True)
class TargetInfo:
    """A framework, package or file that was examined."""

    name: str
    title: str
    version: str | None
    path: str
    facts: list[Fact]


@dataclass(frozen=True)
class PackageInfo:
    """An installed package, as its installer names it."""

    name: str
    version: str


@dataclass(frozen=True)
class DeclaredDriver:
    """A driver that was described to ldscope, and not found by it."""

    version: str | None
    cuda: str | None
    """The newest release that it supports."""


@dataclass(frozen=True)
class ProcessInfo:
    """One process and its targets. The `process` of other results is its `id`."""

    id: int
    targets: list[str]
    python: str
    python_version: str
    python_chosen_as: str
    executable: str
    is_program: bool
    """The process is a program named as the target, not the interpreter."""
    platform: str
    site_packages: str | None
    loaded: bool
    """Whether the real loader was asked."""
    details: list[TargetInfo]
    caveats: list[str]
    imports: list[str]
    """Each stage of a real import, with its outcome."""
    compute_capabilities: list[str]
    traced: bool = False
    """Its loads were recorded in a real run of a command."""
    declared: DeclaredDriver | None = None
    """That of the machine that it was judged for, if that is not the inspected one."""
    package: PackageInfo | None = None
    """The installed package that it stands for, if ldscope chose that itself."""

    @property
    def is_windows(self) -> bool:
        return WINDOWS_PATH.match(self.python) is not None


@dataclass(frozen=True)
class NeededSymbol:
    """A symbol that is wanted from a library."""

    name: str
    via: str
    needed_by: list[str]
    exported: bool | None
    """By the file that wins; None if there is none."""


@dataclass(frozen=True)
class LibraryInfo:
    """A library that a process asks for, and the file that it gets."""

    process: int
    name: str
    path: str | None
    rule: str | None
    required: bool
    needed_by: list[str]
    version: str | None
    owner: Owner | None
    load: Observation | None
    family: str | None
    expected: bool
    """Not required, but part of a sound install."""
    linked: bool
    source: str
    """How ldscope knows that it is asked for."""
    version_source: str | None
    demand: str | None
    verdict: LibraryVerdict
    """`ok`, `fault`, `blocked` by another library's fault, or `absent` and not required."""
    reason: str | None

    @property
    def winning_path(self) -> str | None:
        """The file that the real loader chose, or else the predicted one."""
        if self.load and self.load.path:
            return self.load.path
        return self.path


@dataclass(frozen=True)
class NeededLibrary(LibraryInfo):
    """A library, with the symbols that are wanted from it."""

    symbols: list[NeededSymbol]


@dataclass(frozen=True)
class GpuCode:
    """A file that holds GPU kernels."""

    process: int
    path: str
    architectures: list[str]
    """Machine code as "sm_90a", and PTX as "compute_90"."""


@dataclass(frozen=True)
class CopyInfo:
    """One copy of a library on disk, whether or not it is loaded."""

    path: str
    real_path: str | None
    version: str | None
    owner: Owner | None
    state: CopyState
    version_source: str | None
    links: list[str]
    aliases: list[str]
    """Other links and hard links to the same file."""
    note: str


@dataclass(frozen=True)
class SymbolInfo:
    """Who asks for a symbol, and which file should supply it."""

    process: int
    name: str
    library: str | None
    path: str | None
    exported: bool
    via: str | None
    needed_by: list[str]
    resolved: bool | None
    """By a real dlsym; None if none was made."""


@dataclass(frozen=True)
class SearchStep:
    """One place that the loader tries, and what it finds there."""

    rule: str
    outcome: StepOutcome
    folder: str | None
    path: str | None
    version: str | None
    note: str


@dataclass(frozen=True)
class Search:
    """The loader's search for one library, in order."""

    process: int
    name: str
    chain: list[str]
    how: str
    steps: list[SearchStep]
    elsewhere: list[CopyInfo]


@dataclass(frozen=True)
class Edge:
    """One name asked for by one module. `parent` indexes the edge that loaded that module."""

    process: int
    parent: int | None
    name: str
    path: str | None
    rule: str | None
    linked: bool
    reused: bool
    library: int
    """An index into `libraries`."""


@dataclass(frozen=True, repr=False)
class Answer:
    """What all answers share. An answer prints as the command's own output."""

    processes: list[ProcessInfo]
    libraries: list[LibraryInfo]
    findings: list[Finding]
    home: str | None = field(compare=False)
    """Only for shortening paths on screen."""
    strict: bool

    @property
    def ok(self) -> bool:
        """Whether no finding is an error or, if the answer is `strict`, a warning."""
        failing = (Severity.ERROR, Severity.WARNING) if self.strict else (Severity.ERROR,)
        return all(finding.severity not in failing for finding in self.findings)

    @property
    def plan(self) -> Plan | None:
        """The fixes of all errors and warnings as one; None if none of them can be pasted."""
        from ldscope.diagnosis.fixes.placeholders import for_the_reporter
        from ldscope.diagnosis.fixes.plan import make_plan

        plan = make_plan(self.findings)
        return plan and for_the_reporter(plan, self.home)

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        return serialise.common(self)

    def __repr__(self) -> str:
        return drawing.as_text(self)

    def _repr_html_(self) -> str:
        return drawing.as_html(self)


@dataclass(frozen=True)
class WheelInfo:
    """A wheel file that was named as a target, and whether it fits the machine."""

    path: str
    name: str
    version: str
    process: int
    fits: bool | None
    """None if ldscope could not tell."""
    reason: str
    unmet: list[str]
    """Its requirements that the environment does not meet."""


@dataclass(frozen=True, repr=False)
class CheckAnswer(Answer):
    """What is wrong, and the fix."""

    copies: list[CopyInfo]
    """With no framework installed, the GPU libraries that can be seen."""
    wheels: list[WheelInfo] = field(default_factory=list)
    """Those that were named as targets."""

    def to_dict(self) -> dict[str, Any]:
        return serialise.check(self)

    @property
    def plan(self) -> Plan | None:
        """The fixes for rival builds are no one plan."""
        return None if self.wheels and len(self.processes) > 1 else super().plan


@dataclass(frozen=True)
class CommandInfo:
    """The command that `run` watched, and how it ended."""

    argv: list[str]
    status: int
    """As a shell gives it: 128 + N if signal N killed the command."""
    process_count: int
    """Without helpers such as sh, which load only the system's libraries."""
    library_count: int
    """How many different files they loaded."""
    examined: bool
    """False if nothing that it loaded could be seen."""


@dataclass(frozen=True, repr=False)
class RunAnswer(Answer):
    """What a command really loaded, and what went wrong."""

    command: CommandInfo
    report: dict[str, Any] | None = field(default=None, compare=False)
    """With `report=True`, the redacted report, which `from_report` accepts."""

    @property
    def exit_status(self) -> int:
        """The command's if that is not 0; else 1 if a finding is an error."""
        return self.command.status or int(not self.ok)

    def to_dict(self) -> dict[str, Any]:
        return serialise.run(self)


@dataclass(frozen=True, repr=False)
class WhyAnswer(Answer):
    """Who asks for a symbol or library, and which file wins."""

    summary: str
    symbols: list[SymbolInfo]
    searches: list[Search]
    other_errors: int

    def to_dict(self) -> dict[str, Any]:
        return serialise.why(self)


@dataclass(frozen=True, repr=False)
class NeedsAnswer(Answer):
    """The libraries and symbols that the targets need."""

    libraries: list[NeededLibrary]  # type: ignore[assignment]
    all_libraries: bool
    gpu_code: list[GpuCode] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return serialise.needs(self)


@dataclass(frozen=True, repr=False)
class FindAnswer(Answer):
    """Every copy of a library, and whether it wins."""

    pattern: str
    copies: list[CopyInfo]
    unreadable: list[str]

    def to_dict(self) -> dict[str, Any]:
        return serialise.find(self)


@dataclass(frozen=True, repr=False)
class TreeAnswer(Answer):
    """The load graph, as a list of its edges."""

    edges: list[Edge]

    def to_dict(self) -> dict[str, Any]:
        return serialise.tree(self)


@dataclass(frozen=True, repr=False)
class ReportAnswer(Answer):
    """Everything in one answer, as a report shows it: after redaction."""

    edges: list[Edge]
    searches: list[Search]
    """One for each GPU library, and for each other library at fault."""
    copies: list[CopyInfo]
    """Every GPU library on disk."""
    variables: dict[str, str]
    packages: dict[str, str]
    """Installed wheels, with their versions."""
    recorded_at: str
    """In ISO 8601, UTC."""
    kept: list[str]
    """What the report holds, in sentences."""
    replaced: list[str]
    """What was replaced or left out, in sentences."""

    def to_dict(self) -> dict[str, Any]:
        return serialise.report(self)
