"""The inspected computer, as everything above this layer sees it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from ldscope.formats.binary import Binary
from ldscope.machine.files import Files
from ldscope.machine.path_style import PathStyle
from ldscope.machine.probe_steps import ProbeStep, Reply
from ldscope.machine.unknowns import Unknowns, glob_for, is_covered

System = Literal["linux", "windows", "macos"]
DOCKERFILE = "dockerfile"
"""The shell of a machine whose fixes go into the file that builds it."""


@dataclass(frozen=True)
class WindowsSettings:
    """What steers the search for a DLL, besides PATH."""

    windows_folder: str
    known_dlls: tuple[str, ...] = ()
    safe_search: bool = True
    is_packaged: bool = False
    dll_folders: tuple[str, ...] | None = None
    """Those that Python's start-up added, in search order; None if Windows would not say."""


@dataclass(frozen=True)
class Interpreter:
    """The inspected Python, which need not be the one that runs ldscope."""

    executable: str
    version: tuple[int, ...]
    prefix: str
    base_prefix: str
    import_path: tuple[str, ...]
    image: str | None = None
    """The real program, where `executable` only launches it, as in a venv on Windows."""
    windows: WindowsSettings | None = None
    address_space_limit: int | None = None
    has_avx: bool | None = None
    extension_suffixes: tuple[str, ...] = ()
    """Empty for Python 2, and for a Python that was not run."""

    @property
    def implementation(self) -> str:
        """As `platform.python_implementation` spells it."""
        return "PyPy" if ".pypy" in "".join(self.extension_suffixes) else "CPython"

    @property
    def is_free_threaded(self) -> bool:
        names = self.extension_suffixes[:1] or (self.program, *self.import_path)
        return any(re.search(r"(?:python-?|\.cp)3\.?[0-9]+td?\b", name) for name in names)

    @property
    def program(self) -> str:
        return self.image or self.executable


@dataclass(frozen=True)
class LoaderSettings:
    """What is built into one ld.so, or chosen by it for this CPU."""

    default_folders: tuple[str, ...]
    subfolders: tuple[str, ...]
    """Tried inside each folder before the folder itself, best first."""
    lib_token: str
    platform_token: str | None


class Host(Protocol):
    """What can be learnt only by running something."""

    def loader_settings(self, machine: Machine, loader: str) -> LoaderSettings | None: ...

    def rpm_owner(self, path: str) -> tuple[str, str] | None: ...

    def kernels(self, machine: Machine) -> dict[int, Mapping[str, str]]:
        """The variables of each running notebook kernel of this interpreter, by process id."""
        ...

    def probe(self, machine: Machine, steps: Sequence[ProbeStep]) -> list[Reply]:
        """One reply a step. Raises ProbeUnavailable if nothing can be tried.

        From a report, the replies to Execute steps end before the first that was not recorded.
        """
        ...

    def trace_program(self, machine: Machine, loader: str, program: str) -> Reply:
        """Has the system's loader map a program's libraries without running it."""
        ...


class Image(Protocol):
    """How a container image was built."""

    @property
    def user(self) -> str:
        """Whom its containers, and further lines of its Dockerfile, run as."""
        ...

    def origin_of_file(self, path: str) -> str | None:
        """The layer that brought a file, with its command."""
        ...

    def origin_of_entry(self, variable: str, entry: str) -> str | None:
        """The line that put an entry in a variable or, with no entry, set it."""
        ...


@dataclass(frozen=True)
class Declared:
    """The driver and GPUs of the machine on which this environment will run."""

    driver: str | None
    driver_api: tuple[int, ...]
    """The newest release of the GPU's API that the driver supports; empty if it is not known."""
    gpus: tuple[tuple[int, ...], ...]
    """The compute capability of each."""
    is_data_centre: bool
    """Whether they are known to be GPUs for data centres."""


@dataclass(frozen=True)
class Change:
    """Variables to set (None unsets), and links to make by their path ("" removes a file)."""

    variables: Mapping[str, str | None] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    prelude: tuple[str, ...] = ()
    """What the user's script does first: a folder goes to add_dll_directory, a file to ctypes."""


@dataclass(frozen=True)
class Wrapper:
    """A script that was run in the interpreter's place, and that steers the loader itself."""

    path: str
    variables: tuple[str, ...]
    """Those that it sets. A change to them in the shell does not reach the interpreter."""


@dataclass(frozen=True)
class Machine:
    """All that the engine may know of a computer: this one, a report or an image."""

    system: System
    files: Files
    variables: Mapping[str, str]
    python: Interpreter
    host: Host
    shell: str = "sh"
    prelude: tuple[str, ...] = ()
    mapped: tuple[str, ...] = ()
    """The files that the process has mapped already: at its start or, with --pid, since."""
    preloads: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The files that the start-up file of `ldscope fix` loads when a package is imported."""
    wrapper: Wrapper | None = None
    caveats: tuple[str, ...] = ()
    former_path: tuple[str, ...] = ()
    """The search path before --env or --unset changed it. What lies there is still on disk."""
    unknowns: Unknowns = field(default_factory=Unknowns)
    variables_covered: tuple[str, ...] | None = None
    """For a report, globs of the variables that it can speak for. None means all."""
    image: Image | None = None
    declared: Declared | None = None

    @property
    def path_style(self) -> PathStyle:
        return self.files.path_style

    @property
    def home(self) -> str | None:
        return self.variable("USERPROFILE" if self.system == "windows" else "HOME") or None

    def is_placeholder(self, path: str) -> bool:
        """Whether the file only stands for a library of the declared machine."""
        return bool(self.declared) and isinstance(self.files.node(path).file_id, Binary)

    def variable(self, name: str) -> str | None:
        """One that a report left out reads as unset, and the answer gets a caveat."""
        name = self._spelt(name)
        value, covered = self.variables.get(name), self.variables_covered
        if value is None and covered is not None and not is_covered(name, covered):
            self.unknowns.note(f"the variable {name}")
        return value

    def _spelt(self, variable: str) -> str:
        return variable.upper() if self.system == "windows" else variable

    def changed(self, change: Change) -> Machine:
        variables = with_variables(self.variables, change.variables, self.system)
        files = self.files.with_links(change.links) if change.links else self.files
        covered = self.variables_covered
        if covered is not None:
            covered += tuple(glob_for(self._spelt(name)) for name in change.variables)
        return replace(
            self,
            variables=variables,
            variables_covered=covered,
            files=files,
            prelude=self.prelude + change.prelude,
        )


def former_path(
    variables: Mapping[str, str], changes: Mapping[str, str | None], system: str
) -> tuple[str, ...]:
    name, separator = ("PATH", ";") if system == "windows" else ("LD_LIBRARY_PATH", ":")
    before, after = (with_variables(variables, c, system).get(name, "") for c in ({}, changes))
    return tuple(filter(None, before.split(separator))) if before != after else ()


def with_variables(
    variables: Mapping[str, str], changes: Mapping[str, str | None], system: str
) -> dict[str, str]:
    spell = str.upper if system == "windows" else str
    merged = {spell(name): value for name, value in (*variables.items(), *changes.items())}
    return {name: value for name, value in merged.items() if value is not None}
