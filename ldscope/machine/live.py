"""Makes a Machine of the computer that ldscope runs on."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import cast

from ldscope import compiled
from ldscope.machine.choose_python import default_python, named_python
from ldscope.machine.describe import describe
from ldscope.machine.files import Files
from ldscope.machine.live_disk import LiveDisk
from ldscope.machine.live_host import LiveHost
from ldscope.machine.machine import (
    Interpreter,
    Machine,
    System,
    former_path,
    with_variables,
)
from ldscope.machine.own_start import SET_ASIDE
from ldscope.machine.path_style import POSIX, WINDOWS
from ldscope.machine.probe import start_seconds

# Any other platform keeps its own name, for which no loader model is found.
SYSTEM = cast(System, {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform))
SHELL_SYNTAX = {"csh": "csh", "tcsh": "csh", "bsd-csh": "csh", "fish": "fish"}
SHELL_SYNTAX |= dict.fromkeys(("bash", "zsh", "ksh"), "sh")
"""Plain `sh` is absent, since the wrappers that start ldscope are written in it."""


def variables_at_start() -> dict[str, str] | None:
    """glibc reads its variables once, so later edits to os.environ do not count."""
    with suppress(OSError), open("/proc/self/environ", "rb") as file:
        pairs = (os.fsdecode(pair).partition("=") for pair in file.read().split(b"\0"))
        variables = {name: value for name, _, value in pairs if name}
        if SET_ASIDE in variables:
            variables["LD_LIBRARY_PATH"] = variables.pop(SET_ASIDE)
        return variables if SYSTEM == "linux" else None
    return None


@contextmanager
def live_machine(
    python: str | None,
    changes: Mapping[str, str | None],
    *,
    calling_interpreter: bool,
    seconds_per_load: float,
    shell: str | None = None,
    pid: int | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[tuple[Machine, str]]:
    """Yields the machine, and how its interpreter was chosen. See `describe` for `meanwhile`."""
    own = started_with = variables_at_start() or os.environ
    variables = with_variables(own, changes, SYSTEM)
    mapped: list[str] = []
    cwd = _current_folder()
    if pid is not None:
        compiled.require("psutil", "--pid")
        from ldscope.machine.processes import running_python

        (_, python, started_with, cwd), mapped = running_python(pid)
        variables, reason = with_variables(started_with, changes, SYSTEM), f"of process {pid}"
    elif python is not None:
        python, reason = named_python(python, variables), "named by --python"
    elif calling_interpreter:
        python, reason = sys.executable, "the calling interpreter"
    else:
        python, reason = default_python(variables)
    found = describe(python, variables, SYSTEM, start_seconds(seconds_per_load), meanwhile)
    with machine_of(found.interpreter, found.variables, seconds_per_load, cwd) as machine:
        machine = replace(
            machine,
            shell=shell or guess_shell(SYSTEM, own),
            mapped=tuple(mapped or found.mapped),
            preloads=found.preloads,
            wrapper=found.wrapper,
            former_path=former_path(started_with, changes, SYSTEM),
        )
        yield machine, reason


@contextmanager
def machine_of(
    python: Interpreter,
    variables: Mapping[str, str],
    seconds_per_load: float,
    cwd: str | None = None,
) -> Iterator[Machine]:
    """For an interpreter that has been described already."""
    disk = LiveDisk()
    files = Files(disk, WINDOWS if SYSTEM == "windows" else POSIX, cwd or _current_folder())
    try:
        host, shell = LiveHost(seconds_per_load), guess_shell(SYSTEM, variables)
        yield Machine(SYSTEM, files, variables, python, host, shell)
    finally:
        disk.close()


def variables_for_a_command(changes: Mapping[str, str | None]) -> dict[str, str]:
    """A new process does get later edits of os.environ, but not the locale that Python adds."""
    at_start, own = variables_at_start(), dict(os.environ)
    if at_start is not None and "LC_CTYPE" not in at_start:
        own.pop("LC_CTYPE", None)
    return with_variables(own, changes, SYSTEM)


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return os.sep


def guess_shell(system: str, variables: Mapping[str, str]) -> str:
    """The shell that started ldscope, or else the login shell.

    On Windows, cmd sets PROMPT, and PowerShell adds the user's own folder to PSModulePath.
    """
    if system != "windows":
        names = [_name_of_parent(), os.path.basename(variables.get("SHELL", ""))]
        return next((SHELL_SYNTAX[name] for name in names if name in SHELL_SYNTAX), "sh")
    profile = variables.get("USERPROFILE", "").lower()
    is_powershell = bool(profile) and profile in variables.get("PSMODULEPATH", "").lower()
    return "powershell" if is_powershell and "PROMPT" not in variables else "cmd"


def _name_of_parent() -> str:
    with suppress(OSError), open(f"/proc/{os.getppid()}/comm", "rb") as file:
        return os.fsdecode(file.read()).strip()
    return ""
