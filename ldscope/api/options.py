"""The options that every question shares, and the inquiry that they open."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ldscope.diagnosis.investigation import Investigation
from ldscope.diagnosis.shells import SHELLS
from ldscope.errors import LdscopeError
from ldscope.inventory.copies import Progress
from ldscope.machine.live import live_machine


def _silent(message: str) -> None:
    pass


@dataclass(frozen=True)
class Options:
    python: Any = None
    """An interpreter or an environment's folder, as a string or a path."""
    env: Mapping[str, str] = field(default_factory=dict)
    unset: Sequence[str] = ()
    load: bool = True
    run_imports: bool = False
    """Also really import the targets in a child and, with a GPU, run a small convolution."""
    pid: int | None = None
    """A running Python process, whose interpreter, variables and libraries then count."""
    assume_driver: bool = False
    timeout: float = 30.0
    """Seconds allowed for each real load."""
    shell: str | None = None
    """`sh`, `cmd` or `powershell`: how to spell fixes. By default, the one that seems in use."""
    calling_interpreter: bool = True
    """With no `python`: this interpreter, or else the one that `python` means in the shell."""
    progress: Progress = _silent

    def changes(self) -> dict[str, str | None]:
        unset = [self.unset] if isinstance(self.unset, str) else self.unset
        changes: dict[str, str | None] = dict.fromkeys(unset)
        changes.update({name: str(value) for name, value in self.env.items()})
        for name, value in changes.items():
            if not name or "=" in name or "\0" in name + (value or ""):
                raise LdscopeError("usage", f"{name!r} cannot be set as a variable")
        return changes


@dataclass(frozen=True)
class Inquiry:
    investigation: Investigation
    options: Options
    python_chosen_as: str

    def confirm(self) -> None:
        if self.options.load:
            self.investigation.confirm(self.options.run_imports)


@contextmanager
def open_inquiry(targets: Sequence[object], options: Options) -> Iterator[Inquiry]:
    if not 0 < options.timeout <= 86400:
        raise LdscopeError("usage", "the timeout must be above 0 seconds, and at most a day")
    if options.pid is not None and options.python is not None:
        raise LdscopeError("usage", "--pid already says which Python; leave --python out")
    if options.run_imports and not options.load:
        raise LdscopeError("usage", "--import loads the libraries, so it cannot go with --no-load")
    if options.shell not in (None, *SHELLS):
        raise LdscopeError("usage", f"the shell must be one of {', '.join(SHELLS)}")
    with live_machine(
        None if options.python is None else str(options.python),
        options.changes(),
        calling_interpreter=options.calling_interpreter,
        seconds_per_load=options.timeout,
        shell=options.shell,
        pid=options.pid,
    ) as (machine, chosen_as):
        names = [str(target) for target in targets]
        investigation = Investigation(machine, names, options.assume_driver, options.progress)
        yield Inquiry(investigation, options, chosen_as)
