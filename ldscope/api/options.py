"""The options that every question shares, and the inquiry that they open."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from ldscope.analysis.library import Library
from ldscope.analysis.real_import import RealImport
from ldscope.analysis.session import Session, silent
from ldscope.api.targets import resolve_targets
from ldscope.diagnosis.fixes.shells import SHELLS
from ldscope.diagnosis.ignoring import Ignore, parse_ignore
from ldscope.errors import LdscopeError
from ldscope.findings import Finding
from ldscope.frameworks.discovery import installed_frameworks, locate
from ldscope.frameworks.selection import CheckScope, packages_in
from ldscope.inventory.copies import Progress
from ldscope.machine.live import live_machine
from ldscope.machine.machine import Change, Machine, former_path
from ldscope.machine.probe_steps import Execute
from ldscope.words import join_words

if TYPE_CHECKING:
    from ldscope.reports.records import Report

IMPORTS_TAKE_LONGER = 10


@dataclass(frozen=True)
class Options:
    """The keywords that the public functions share."""

    python: Any = None
    """An interpreter or an environment's folder, as a string or a path."""
    env: Mapping[str, str] = field(default_factory=dict)
    unset: Sequence[str] = ()
    load: bool = True
    run_imports: bool = False
    """Also really import the targets in a child and, with a GPU, run a small convolution."""
    pid: int | None = None
    """A running Python process, whose interpreter, variables and libraries then count."""
    from_report: Any = None
    """The path of a report, or its JSON as a dict, to answer from in place of this machine."""
    root: Any = None
    """An image, packed or unpacked, or a mounted drive, to inspect in place of this machine."""
    assume_driver: bool = False
    driver: Any = None
    gpu: Any = ()
    """A compute capability or a GPU's name, or several."""
    node: Any = None
    """The report of the machine whose driver and GPUs count."""
    strict: bool = False
    ignore: Sequence[str] = ()
    """Each is CODE or CODE:NAME."""
    timeout: float = 30.0
    """Seconds allowed for each real load."""
    shell: str | None = None
    """`sh`, `csh`, `fish`, `cmd` or `powershell`. By default, fixes are for the one in use."""
    calling_interpreter: bool = True
    """With no `python`: this interpreter, or else the one that `python` means in the shell."""
    progress: Progress = silent

    @property
    def gpus(self) -> list[str]:
        return list(map(str, self.gpu if isinstance(self.gpu, (list, tuple)) else [self.gpu]))

    @property
    def declares_a_machine(self) -> bool:
        return self.driver is not None or self.node is not None or bool(self.gpus)

    def ignores(self) -> list[Ignore]:
        texts = [self.ignore] if isinstance(self.ignore, str) else self.ignore
        return [parse_ignore(str(text)) for text in texts]

    def changes(self) -> dict[str, str | None]:
        unset = [self.unset] if isinstance(self.unset, str) else self.unset
        changes: dict[str, str | None] = dict.fromkeys(unset)
        changes.update({name: str(value) for name, value in self.env.items()})
        for name, value in changes.items():
            if not name or "=" in name or "\0" in name + (value or ""):
                raise LdscopeError("usage", f"{name!r} cannot be set as a variable")
        return changes


class Place(NamedTuple):
    """Where a question is asked."""

    machine: Machine
    chosen_as: str
    report: Report | None


@dataclass(frozen=True)
class Inquiry:
    """One question's session, with the options that it was asked with."""

    session: Session
    options: Options
    python_chosen_as: str

    def confirm(self) -> None:
        if self.options.load:
            self.session.confirm(self.options.run_imports)

    def findings(self, about: Set[Library] | None = None) -> list[Finding]:
        from ldscope.diagnosis.engine import diagnose  # See `open_machine`.

        ignores = self.options.ignores()
        assume_driver = self.options.assume_driver or self.options.declares_a_machine
        findings = diagnose(self.session, assume_driver, about, ignores)
        idle = {ignore.code for ignore in ignores} - {finding.code for finding in findings}
        if idle and about is None:
            self.session.analyses[0].caveats.append(
                f"No finding has the code {join_words(sorted(idle), 'or')}, which --ignore names."
            )
        return findings


def read_report(source: object) -> dict[str, Any]:
    """The JSON of a report. `source` is a path, or that JSON."""
    from ldscope.machine.own_files import read_given
    from ldscope.reports.document import MAX_REPORT_BYTES, decode_report

    if isinstance(source, dict):
        return source
    return decode_report(read_given(str(source), MAX_REPORT_BYTES), str(source))


def load_report(source: object) -> Report:
    """`source` is a path, a report's JSON, or a report that has been loaded already."""
    from ldscope.reports.document import as_report
    from ldscope.reports.records import Report

    if isinstance(source, Report):
        return source
    return as_report(read_report(source), report_name(source))


def report_name(source: object) -> str:
    return "the report" if isinstance(source, dict) else str(source)


def check_options(options: Options) -> None:
    options.ignores()
    if not 0 < options.timeout <= 86400:
        raise LdscopeError("usage", "the timeout must be above 0 seconds, and at most a day")
    if sum(given is not None for given in (options.python, options.pid, options.from_report)) > 1:
        raise LdscopeError("usage", "--python, --pid and --from each say what to inspect: give one")
    if options.root is not None and (options.pid, options.from_report, options.run_imports) != (
        None,
        None,
        False,
    ):
        raise LdscopeError("usage", "--root cannot go with --pid, --from or --import")
    if options.run_imports and not options.load:
        raise LdscopeError("usage", "--import loads the libraries, so it cannot go with --no-load")
    if options.declares_a_machine and (options.run_imports or options.pid is not None):
        raise LdscopeError("usage", "--driver, --gpu and --node cannot go with --import or --pid")
    if options.shell not in (None, *SHELLS):
        raise LdscopeError("usage", f"the shell must be one of {', '.join(SHELLS)}")


def _open_report(options: Options) -> tuple[Machine, str]:
    from ldscope.reports.replay import recorded_machine

    report, changes = load_report(options.from_report), options.changes()
    recorded = recorded_machine(report)
    machine = replace(
        recorded.changed(Change(changes)),
        shell=options.shell or recorded.shell,
        former_path=former_path(recorded.variables, changes, recorded.system),
    )
    return machine, "in the report"


def _has(names: Sequence[str], machine: Machine) -> bool:
    """Whether this is a Python that the question could be about."""
    return any(locate(machine, name) for name in names) or (
        not any(name.isidentifier() for name in names) and bool(installed_frameworks(machine))
    )


@contextmanager
def open_machine(options: Options, names: Sequence[str] = ()) -> Iterator[tuple[Machine, str]]:
    """Yields the machine, and how its Python was chosen."""
    check_options(options)
    if options.from_report is not None:
        yield _open_report(options)
        return
    python = None if options.python is None else str(options.python)
    if options.root is not None:
        from ldscope.machine.rooted import rooted_machine

        rooted = rooted_machine(
            str(options.root), python, options.changes(), partial(_has, names), options.progress
        )
        with rooted as (machine, chosen_as):
            yield replace(machine, shell=options.shell or machine.shell), chosen_as
        return
    with live_machine(
        python,
        options.changes(),
        calling_interpreter=options.calling_interpreter,
        seconds_per_load=options.timeout,
        shell=options.shell,
        pid=options.pid,
        # The rules take about as long to import as the inspected Python takes to start.
        meanwhile=partial(import_module, "ldscope.diagnosis.engine"),
    ) as (machine, chosen_as):
        yield machine, chosen_as


@contextmanager
def open_place(given: Sequence[str], options: Options) -> Iterator[Place]:
    check_options(options)
    if any(map(is_wheel, given)) and (options.run_imports or options.pid is not None):
        raise LdscopeError("usage", "a wheel is only read, so it cannot go with --import or --pid")
    report = None if options.from_report is None else load_report(options.from_report)
    with open_machine(replace(options, from_report=report), given) as (machine, chosen_as):
        if options.declares_a_machine:
            machine = _as_declared(machine, options)
        yield Place(machine, chosen_as, report)


def is_wheel(target: str) -> bool:
    return target.lower().endswith(".whl")


@contextmanager
def open_inquiry(
    targets: Sequence[object], options: Options, scope: CheckScope = CheckScope.FRAMEWORKS
) -> Iterator[Inquiry]:
    """`scope` says what the question is about if no target is named."""
    given = list(map(str, targets))
    with ExitStack() as stack:
        place = stack.enter_context(open_place(given, options))
        if any(map(is_wheel, given)):
            from ldscope.api.wheel_targets import one_set

            machine, given = one_set(place.machine, given, stack)
            place = place._replace(machine=machine)
        yield inquire(place, given, options, scope)


def inquire(
    place: Place, given: Sequence[str], options: Options, scope: CheckScope = CheckScope.FRAMEWORKS
) -> Inquiry:
    machine, report = place.machine, place.report
    if report is None:
        named = resolve_targets(machine, given)
        packages = [] if given else packages_in(machine, scope)
        session = Session(machine, named.names, options.progress, packages=packages)
        session.importer = partial(traced_import, options.timeout)
    else:
        from ldscope.reports.commands import read_command, recorded_import
        from ldscope.reports.packages import read_packages, recorded_packages_in

        named = resolve_targets(machine, given, read_packages(report))
        names = named.names or list(report.targets)
        run = read_command(report.command) if report.command and not names else None
        if run and machine.declared:
            message = "a recorded run cannot be judged for another machine; name a target"
            raise LdscopeError("usage", message)
        packages = recorded_packages_in(report, machine, scope, is_default=not (names or run))
        session = Session(machine, names, options.progress, run, options.changes(), packages)
        session.importer = partial(recorded_import, report, bool(options.changes()))
    session.analyses[0].caveats += named.caveats
    session.left_out += named.absent
    return Inquiry(session, options, place.chosen_as)


def _as_declared(machine: Machine, options: Options) -> Machine:
    from ldscope.analysis.declared import with_declared
    from ldscope.api.declaring import declare

    node = None
    if options.node is not None:
        with open_inquiry((), Options(from_report=options.node)) as inquiry:
            inquiry.confirm()
            node = inquiry.session
    driver = None if options.driver is None else str(options.driver)
    return with_declared(machine, declare(machine.system, driver, options.gpus, node))


def traced_import(
    seconds_per_load: float, machine: Machine, key: str, stages: Sequence[Execute]
) -> RealImport:
    from ldscope.analysis.run.judge import judge
    from ldscope.tracing.stages import record_stages

    replies, trace = record_stages(machine, stages, seconds_per_load * IMPORTS_TAKE_LONGER)
    went_wrong = any(reply.status != "ok" or reply.values == (0,) for reply in replies)
    if trace.timed_out or not went_wrong:
        return RealImport(replies, None)
    return RealImport(replies, judge(trace, machine.variables)._replace(argv=()))
