"""Takes a snapshot of a machine."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any, cast

from ldscope.analysis.real_import import Importer, RealImport
from ldscope.analysis.run.watched import WatchedRun
from ldscope.analysis.session import Session
from ldscope.diagnosis.fixes.shells import users_shell
from ldscope.formats.binary import Binary, Import
from ldscope.formats.elf.file import Elf
from ldscope.formats.elf.hashes import ManyNames
from ldscope.formats.pe import Pe
from ldscope.frameworks.selection import CheckScope, packages_in
from ldscope.machine.disk import Kind
from ldscope.machine.files import Files
from ldscope.machine.machine import LoaderSettings, Machine, Wrapper
from ldscope.machine.probe_steps import Execute, ProbeStep, Reply
from ldscope.nvidia.names import is_nvidia
from ldscope.reports import records
from ldscope.reports.binaries import write_binary
from ldscope.reports.commands import write_command
from ldscope.reports.export_names import GPU_NAME, GPU_NAMES
from ldscope.reports.interpreters import write_python
from ldscope.reports.packages import write_packages
from ldscope.reports.probes import steering, write_reply, write_step
from ldscope.reports.records import Term
from ldscope.reports.redaction import allowed_variables, covered_variables
from ldscope.reports.scope import KEPT_BY_NAME, Scope
from ldscope.reports.survey import Survey
from ldscope.reports.text_facts import TABLE_KINDS, TEXT_FACTS
from ldscope.reports.watching import WatchedDisk, WatchedHost


def take_snapshot(
    machine: Machine,
    targets: Sequence[str],
    load: bool,
    imports: bool,
    progress: Callable[[str], None],
    variables: Iterable[str] = (),
    run: WatchedRun | None = None,
    importer: Importer | None = None,
) -> records.Report:
    """Surveys twice: once to learn what matters, and once more seeing nothing else.

    `variables` are names or globs to keep besides the allow-list. The result is not yet redacted.
    """
    host, machine = WatchedHost(machine.host), replace(machine, former_path=())
    real_imports: dict[str, RealImport] = {}
    packages = None if targets or run else packages_in(machine, CheckScope.GPU_PACKAGES)

    def import_once(machine: Machine, key: str, stages: Sequence[Execute]) -> RealImport:
        assert importer
        if key not in real_imports:
            real_imports[key] = importer(machine, key, stages)
            host.runs[steering(machine), tuple(stages)] = list(real_imports[key].replies)
        return real_imports[key]

    def survey(disk: WatchedDisk) -> Survey:
        files = Files(disk, machine.path_style, machine.files.cwd)
        watched = replace(machine, files=files, host=host)
        session = Session(watched, targets, progress, run, packages=packages or ())
        session.importer = import_once
        return Survey(session, bool(targets), load, imports)

    first = WatchedDisk(machine.files.disk, machine.path_style)
    surveyed = survey(first)
    extras = surveyed.session.inventory.matching(KEPT_BY_NAME.search)
    scope = Scope(machine, first, surveyed.folders, [copy.path for copy in extras])
    second = WatchedDisk(machine.files.disk, machine.path_style)
    second.narrow, second.reduce = scope.narrow, scope.reduce
    second.continue_from(first)
    surveyed = survey(second)
    progress("recording the symbols")
    symbols, binaries = _binaries(second, set(map(machine.files.real, surveyed.files_in_use)))
    covered = covered_variables(machine, variables)
    kept = allowed_variables(machine, covered)
    return records.Report(
        recorded_at=Term(datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")),
        system="windows" if machine.system == "windows" else "linux",
        shell=cast(Any, users_shell(machine).name),
        cwd=machine.files.cwd,
        targets=tuple(targets),
        imported=bool(imports),
        python=write_python(machine.python),
        mapped=tuple(filter(_is_gpu_library, machine.mapped)),
        preloads=machine.preloads,
        variables=kept,
        variables_covered=covered,
        variables_left_out=len(machine.variables) - len(kept),
        folders=tuple(sorted(scope.folders)),
        names=tuple(sorted(surveyed.names)),
        entries=_entries(second),
        listings={folder: _folder(second, folder) for folder in second.listings},
        writable=second.writable,
        texts=_texts(second, scope),
        symbols=symbols,
        binaries=binaries,
        host=_host(host),
        command=write_command(run, machine, covered) if run else None,
        traced_imports={
            key: write_command(each.run, machine, covered)
            for key, each in real_imports.items()
            if each.run
        },
        wrapper=_wrapper(machine.wrapper) if machine.wrapper else None,
        packages=None if packages is None else write_packages(packages),
    )


def _wrapper(wrapper: Wrapper) -> records.Wrapper:
    return records.Wrapper(wrapper.path, tuple(map(Term, wrapper.variables)))


def _is_gpu_library(path: str) -> bool:
    return is_nvidia(re.split(r"[/\\]", path)[-1])


def _entries(disk: WatchedDisk) -> dict[str, records.EntryRow]:
    numbers: dict[object, int] = {}
    rows: dict[str, records.EntryRow] = {}
    for path, entry in disk.entries.items():
        number = numbers.setdefault(entry.file_id, len(numbers) + 1) if entry.file_id else None
        size = entry.size if entry.kind is Kind.FILE else 0
        rows[path] = entry.kind.value, number, size, entry.target
    return rows


def _folder(disk: WatchedDisk, path: str) -> records.Folder:
    listing = disk.listings[path]
    return records.Folder(
        files=listing.files,
        folders=listing.folders,
        links=listing.links,
        denied=listing.denied,
        complete=path in disk.complete,
        globs=tuple(sorted(disk.globs(path))),
    )


def _texts(disk: WatchedDisk, scope: Scope) -> records.Texts:
    kinds: dict[str, Any] = {}
    for (path, parser), facts in disk.texts.items():
        if parser in TABLE_KINDS:
            kinds.setdefault(TABLE_KINDS[parser], {})[path] = disk.table(path, parser)
        elif parser in TEXT_FACTS:
            kinds.setdefault(TEXT_FACTS[parser].kind, {})[path] = scope.write(path, parser, facts)
    return records.Texts(**kinds)


def _wanted_by(binary: Binary) -> list[Import]:
    wanted = list(binary.imports())
    if isinstance(binary, Pe):
        wanted += binary.forwarders()
    if isinstance(binary, Elf) and binary.is_program:
        wanted += binary.copied_imports()
    return wanted


def _binaries(
    disk: WatchedDisk, in_use: set[str]
) -> tuple[tuple[Term, ...], tuple[records.BinaryFacts, ...]]:
    """For each binary, which of the imported names and the GPU names it defines."""
    paths: dict[Binary, list[str]] = {}
    for path, binary in disk.binaries.items():
        paths.setdefault(binary, []).append(path)
    imports = {wanted for binary in paths for wanted in _wanted_by(binary)}
    asked = {name for binary in paths for name in disk.asked[binary].symbols}
    every = ManyNames(asked | {wanted.name for wanted in imports})
    gpu_imports = {
        wanted.name
        for wanted in imports
        if is_nvidia(wanted.library or "") or GPU_NAME.fullmatch(wanted.name)
    }
    of_gpu = ManyNames(asked | gpu_imports)
    exported = {}
    for binary, its_paths in paths.items():
        # A GPU library that nothing loads is asked only for what GPU libraries are asked for.
        is_idle = _is_gpu_library(its_paths[0]) and in_use.isdisjoint(its_paths)
        exported[binary] = names = binary.exported_among(of_gpu if is_idle else every)
        scanned = disk.asked[binary].exported_names
        for pattern in GPU_NAMES:
            names.update(scanned[pattern] if pattern in scanned else binary.exported_names(pattern))
    symbols = sorted(every.union(*exported.values()))
    index = {name: position for position, name in enumerate(symbols)}
    return tuple(map(Term, symbols)), tuple(
        write_binary(binary, paths[binary], sorted(names), disk.asked[binary], index)
        for binary, names in exported.items()
    )


def _reply(step: ProbeStep, reply: Reply) -> records.Reply:
    if isinstance(step, Execute):
        # A real import maps the user's own files too.
        paths = {name: path for name, path in reply.paths.items() if _is_gpu_library(path)}
        reply = replace(reply, paths=paths)
    return write_reply(reply)


def _loader(settings: LoaderSettings | None) -> records.Loader | None:
    if settings is None:
        return None
    return records.Loader(
        default_folders=settings.default_folders,
        subfolders=settings.subfolders,
        lib_token=settings.lib_token,
        platform_token=settings.platform_token,
    )


def _host(host: WatchedHost) -> records.Host:
    return records.Host(
        loaders={path: _loader(settings) for path, settings in host.settings.items()},
        rpm=host.rpm_owners,
        traces={
            program: records.Trace(dict(variables), write_reply(reply))
            for program, (variables, reply) in host.traces.items()
        },
        runs=tuple(
            records.Run(
                variables=dict(variables),
                steps=tuple(map(write_step, steps)),
                replies=tuple(map(_reply, steps, replies)),
            )
            for (variables, steps), replies in host.runs.items()
        ),
    )
