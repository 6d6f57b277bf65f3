"""What every loader model records: modules, searches, and why a load failed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from ldscope.formats.binary import Binary, Import
from ldscope.machine.machine import Machine
from ldscope.machine.probe_steps import Open, ProbeStep, ProbeUnavailable, Reply

BY_PATH = "path"
ALREADY_LOADED = "loaded"
LoadStatus = Literal["loaded", "not-found", "failed", "crashed", "timeout"]


class Outcome(Enum):
    WINS = "wins"
    HIDDEN = "hidden"
    ABSENT = "absent"
    NO_FOLDER = "no-folder"
    IGNORED = "ignored"
    DANGLING = "dangling"
    LOOP = "loop"
    UNREADABLE = "unreadable"
    FOREIGN = "foreign"
    FATAL = "fatal"


class Step(NamedTuple):
    """One place in a search."""

    rule: str
    outcome: Outcome
    folder: str | None = None
    path: str | None = None
    entry: int | None = None
    """The place's position in its path variable, from 1."""
    note: str = ""


@dataclass(eq=False)
class Module:
    """A file mapped into the process."""

    path: str
    """As the loader spelt it."""
    binary: Binary
    file_id: object = None
    parent: Module | None = None
    lookup: Lookup | None = None
    dependencies: list[Module] = field(default_factory=list)
    scope: Sequence[Module] = ()
    """Where its symbols are looked up, in order, on a loader that has such a thing."""

    def lineage(self) -> Iterator[Module]:
        """Itself, then the module that pulled it in, and so on."""
        module: Module | None = self
        while module:
            yield module
            module = module.parent


@dataclass(eq=False)
class Lookup:
    """One name asked for by one module."""

    name: str
    requester: Module | None
    linked: bool
    steps: list[Step] = field(default_factory=list)
    path: str | None = None
    """The file that the search selects, even if it cannot be loaded."""
    rule: str | None = None
    module: Module | None = None

    @property
    def is_reuse(self) -> bool:
        return self.module is not None and self.module.lookup is not self

    @property
    def winning_step(self) -> Step | None:
        return next((s for s in self.steps if s.outcome in (Outcome.WINS, Outcome.FATAL)), None)


class Reason(Enum):
    NOT_FOUND = "not-found"
    BAD_FILE = "bad-file"
    VERSION = "version"
    SYMBOL = "symbol"
    STATIC_TLS = "static-tls"
    EXECUTABLE_STACK = "executable-stack"


@dataclass(frozen=True, eq=False)
class Failure:
    """Why a load fails, or a later call into what it loaded."""

    reason: Reason
    message: str
    """The loader's own words, as far as they can be foreseen."""
    lookup: Lookup | None
    """The library at fault, where the format ties the failure to one."""
    referrer: Module | None = None
    wanted: tuple[Import, ...] = ()
    """Missing symbols. A missing symbol version is an import with no name."""
    when_called: bool = False
    """The symbol is bound lazily, so the load succeeds and the first call kills the process."""


@dataclass(eq=False)
class LoadCall:
    """The start of the process, or one call to the loader.

    The real loader stops at the first failure. The model goes on, to find the others.
    """

    name: str
    caller: Module | None
    flags: int
    lookups: list[Lookup] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    warnings: list[Failure] = field(default_factory=list)
    """Those that the loader carries on from: of a preload, or of an auxiliary filtee."""
    lazy_failures: list[Failure] = field(default_factory=list)
    """One for each lazily bound function that could not be called right after this load."""
    unbound: list[Failure] = field(default_factory=list)
    """Undefined symbols that a library which could not be mapped might have supplied."""
    modules: list[Module] = field(default_factory=list)
    """The newly mapped ones."""
    needs_host: bool = False
    """Its start-up code calls into a running framework, so alone it crashes though sound."""

    @property
    def module(self) -> Module | None:
        return None if self.failures else self.lookups[0].module


@dataclass(frozen=True)
class Observation:
    """What the real loader did with one name."""

    status: LoadStatus
    path: str | None = None
    error: str | None = None


def load_status(reply: Reply) -> LoadStatus:
    if reply.status == "crashed" or reply.status == "timeout":
        return reply.status
    return "loaded" if reply.status == "ok" else "failed"


def breadth_first(roots: Iterable[Module]) -> list[Module]:
    order = list(dict.fromkeys(roots))
    seen = set(order)
    for module in order:
        for dependency in module.dependencies:
            if dependency not in seen:
                seen.add(dependency)
                order.append(dependency)
    return order


def with_dependents(modules: Iterable[Module], among: Sequence[Module]) -> set[Module]:
    """`modules`, and each of `among` that needs one of them, however indirectly."""
    users: dict[Module, list[Module]] = {}
    for user in among:
        for dependency in user.dependencies:
            users.setdefault(dependency, []).append(user)
    found = set(modules)
    waiting = list(found)
    while waiting:
        new = set(users.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


class Process(ABC):
    """A simulated process. It has state because the real one has."""

    path_variable: str
    platform: str
    """The system in words, for a heading."""

    def __init__(self, machine: Machine, executable: Module) -> None:
        self.machine = machine
        self.executable = executable
        self.modules: list[Module] = []
        self.start = LoadCall(executable.path, None, 0)
        self.history: list[LoadCall | ProbeStep] = []
        """The calls made after the start, in order."""
        self.caveats: list[str] = []
        self.binds_symbols = True
        """May be turned off for a call that is known to succeed, which saves most of the work."""

    @property
    def calls(self) -> list[LoadCall]:
        return [self.start, *(event for event in self.history if isinstance(event, LoadCall))]

    @abstractmethod
    def open(self, name: str, caller: Module | None, flags: int) -> LoadCall:
        """dlopen or LoadLibraryEx. With no caller, the interpreter calls."""

    @abstractmethod
    def import_extension(self, path: str, global_scope: bool = False) -> LoadCall: ...

    @abstractmethod
    def open_with_ctypes(self, name: str, global_scope: bool = False) -> LoadCall: ...

    @abstractmethod
    def dlopen(self, name: str, caller: Module | None, lazy: bool = False) -> LoadCall:
        """The plain call that native code makes on this system."""

    @abstractmethod
    def provider(self, wanted: Import, referrer: Module) -> Module | None:
        """The module that supplies one of `referrer`'s imports."""

    @abstractmethod
    def split_path(self, value: str | None) -> list[str]:
        """The path variable, split as the loader splits it."""

    def path_entries(self) -> list[str]:
        return self.split_path(self.machine.variable(self.path_variable))

    @abstractmethod
    def affects_others(self, folder: str, removed: bool) -> list[str]:
        """What other programs would gain or lose if the path changed so."""

    @abstractmethod
    def system_folders(self) -> list[str]:
        """The folders that the system makes available to every program."""

    @abstractmethod
    def replay(self, call: LoadCall, stubbed: frozenset[Module]) -> Open:
        """The probe step that makes the same call. `stubbed` modules need not really load."""

    @abstractmethod
    def replay_alone(self, lookup: Lookup, call: LoadCall) -> Sequence[ProbeStep]:
        """Steps, ending in an Open, that ask for one dependency of a failed call."""

    @abstractmethod
    def is_not_found(self, name: str, reply: Reply) -> bool:
        """Whether a failed load says that `name` itself was not found."""

    def edit_path(self, editor: str, before: Sequence[str] = (), after: Sequence[str] = ()) -> None:  # noqa: B027
        """An import's edit of os.environ["PATH"]. This and the next two matter only on Windows."""

    def add_dll_folder(self, folder: str) -> None:  # noqa: B027
        """os.add_dll_directory"""

    def remove_dll_folder(self, folder: str) -> None:  # noqa: B027
        """The closing of what os.add_dll_directory returned."""

    def set_dll_folder(self, folder: str) -> None:  # noqa: B027
        """SetDllDirectory"""

    def unload(self, modules: Iterable[Module]) -> None:  # noqa: B027
        """What a dlclose removed. Only a trace of glibc tells of that."""

    def look_at(self, folder: str) -> None:  # noqa: B027
        """Reads what a search of this folder would, other than libraries, for a report to hold."""

    def needs_of(self, path: str, binary: Binary) -> Sequence[str]:
        """The names that loading this file would make the model search for."""
        return binary.needed

    def system_copies(self, name: str) -> Sequence[str]:
        """Files that the system offers for a name without a search of folders."""
        return ()

    def may_stub(self) -> bool:
        """Whether the probe can ask as a module would without loading that module."""
        return True

    def load_disproves(self, failure: Failure) -> bool:
        """Whether a real load that succeeds shows the predicted failure to be wrong."""
        return True

    def observe_program(self) -> Mapping[Lookup, Observation]:
        """Asks the real loader about the start of a program that must not be run."""
        raise ProbeUnavailable("this loader cannot map a program without running it")
