"""The whole inquiry: every process, its findings, and their fixes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ldscope.diagnosis.case import Case
from ldscope.diagnosis.causes import Cause, find_cause
from ldscope.diagnosis.finding import ERROR, NOTE, SEVERITIES, WARNING, Evidence, Finding, Fix
from ldscope.diagnosis.fitness import is_other_generation
from ldscope.diagnosis.import_order import waiting_shadows
from ldscope.diagnosis.installs import host_runtime, install, reinstall, untried
from ldscope.diagnosis.library import Library
from ldscope.diagnosis.path_entries import BadEntry, bad_entries
from ldscope.diagnosis.problems import Problem, find_problems, lacked_symbols
from ldscope.diagnosis.remedies import Remedies
from ldscope.diagnosis.rules import old_msvc_runtime, prediction_differs, unsupported_build
from ldscope.diagnosis.trial import Trials
from ldscope.diagnosis.wording import evidence_for, summarise
from ldscope.frameworks.targets import installed_frameworks
from ldscope.inventory.copies import Inventory, Progress
from ldscope.inventory.places import usual_places
from ldscope.machine.machine import Machine

GET_A_DRIVER = {
    "linux": "install NVIDIA's driver from your distribution (needs admin rights). In a container, "
    "start it with --gpus all instead; on a cluster, run on a GPU node; in an image build, pass "
    "--assume-driver",
    "windows": "install the display driver from NVIDIA (needs admin rights)",
}


class Investigation:
    def __init__(
        self, machine: Machine, targets: Sequence[str], assume_driver: bool, progress: Progress
    ) -> None:
        self.machine = machine
        self.progress = progress
        self._assume_driver = assume_driver
        groups = [list(targets)] if targets else [[name] for name in installed_frameworks(machine)]
        progress("reading the binaries")
        self.cases = [Case(machine, names) for names in groups or [[]]]

    def confirm(self) -> None:
        for case in self.cases:
            self.progress(f"loading the libraries of {case.asker}")
            case.confirm()

    @cached_property
    def _entries(self) -> dict[Case, list[BadEntry]]:
        return {case: list(bad_entries(case)) for case in self.cases}

    @cached_property
    def inventory(self) -> Inventory:
        searched = [
            step.folder or "."
            for case in self.cases
            for library in case.libraries
            for step in library.lookup.steps
            if step.folder is not None
        ]
        process = self.cases[0].process
        searched += [entry or "." for entry in process.path_entries()]
        searched += [e.meant for entries in self._entries.values() for e in entries if e.meant]
        searched += process.system_folders()
        places = usual_places(self.machine, list(dict.fromkeys(searched)))
        return Inventory(self.machine, places, self.progress)

    def findings(self, about: set[Library] | None = None) -> list[Finding]:
        """All of them, or those that touch the libraries in `about`."""
        trials = Trials(self.machine, self.cases, self.progress)
        found: list[Finding] = []
        explained: set[int] = set()
        for number, case in enumerate(self.cases):
            own = []
            for causes in self._root_causes(case):
                explained.update(cause.entry.position for cause in causes if cause.entry)
                if about is None or about.intersection(cause.library for cause in causes):
                    own.append(self._finding(case, causes, trials))
            own += prediction_differs(case, about)
            if about is None:
                own += unsupported_build(case, self._assume_driver)
                own += old_msvc_runtime(case)
                own += waiting_shadows(case) if len(case.names) == 1 else ()
            found += (replace(finding, process=number) for finding in own)
        if about is None:
            found += self._entry_findings(explained, trials)
        return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))

    def _root_causes(self, case: Case) -> list[list[Cause]]:
        groups: dict[Hashable, list[Cause]] = {}
        named: set[str] = set()
        for library, problem in find_problems(case).items():
            is_normal = not library.required and problem is Problem.NOT_FOUND
            is_preload = library.opening is case.process.start and not library.lookup.linked
            if (is_preload or not is_normal) and library.name not in named:
                named.add(library.name)
                cause = find_cause(case, self.inventory, self._entries[case], library, problem)
                groups.setdefault(cause.root(case), []).append(cause)
        return sorted(groups.values(), key=lambda causes: not causes[0].library.required)

    def _finding(self, case: Case, causes: list[Cause], trials: Trials) -> Finding:
        severity = self._severity(case, causes)
        evidence = evidence_for(case, causes)
        if causes[0].code in ("missing", "wrong-major", "too-old", "driver-missing"):
            note = "permission denied, so a copy there would not be seen"
            evidence += (Evidence("unread", note, f) for f in self.inventory.unreadable[:3])
        paths = [cause.culprit for cause in causes if cause.culprit]
        paths += [copy.path for cause in causes for copy in cause.fit[:1]]
        paths += [row.path for row in evidence if row.path and row.role == "found"]
        return Finding(
            causes[0].code,
            severity,
            summarise(case, causes),
            [cause.library.name for cause in causes],
            list(dict.fromkeys(paths)),
            evidence,
            list(self._fixes(case, causes, trials)) if severity != NOTE else [],
        )

    def _severity(self, case: Case, causes: list[Cause]) -> str:
        def rests_on_a_file_name(cause: Cause) -> bool:
            library = cause.library
            is_guess = library.version is not None and library.version.is_guess
            if cause.problem is not Problem.UNFIT or not is_guess or not library.file:
                return False
            return not lacked_symbols(case, library) and not is_other_generation(
                case, library, library.file
            )

        first = causes[0]
        if self._assume_driver and first.library.belongs_to_driver and not first.library.file:
            return NOTE
        if not first.library.required:
            return NOTE if first.problem is Problem.UNFIT else WARNING
        return WARNING if all(map(rests_on_a_file_name, causes)) else ERROR

    def _fixes(self, case: Case, causes: list[Cause], trials: Trials) -> Iterator[Fix]:
        libraries, first = [cause.library for cause in causes], causes[0]
        remedies = Remedies(case, trials.machine)
        passed = [trials.first_that_works(case, libraries, remedies.quick(causes))]
        if not passed[0] or passed[0][0].for_one_command:
            passed.append(trials.first_that_works(case, libraries, remedies.lasting(causes)))
        working = [found for found in passed if found]
        if working:
            trials.accept(working[0][0])
        yield from (fix for _, fix in working)
        repair = None
        if first.culprit and first.code in ("damaged", "broken-link", "load-failed"):
            repair = reinstall(self.machine, first.culprit)
        if repair and not (working and first.code == "broken-link"):
            yield repair
        elif working:
            return
        elif first.code == "driver-missing":
            yield untried(self.machine, GET_A_DRIVER[self.machine.system])
        elif first.code == "host-runtime":
            yield host_runtime(self.machine, first.library)
        elif first.code == "os-limit":
            files = (cause.culprit or "" for cause in causes)
            yield untried(self.machine, "have its owner make it readable", ["chmod", "a+r", *files])
        elif fix := install(case, libraries):
            yield fix

    def _entry_findings(self, explained: set[int], trials: Trials) -> Iterator[Finding]:
        by_text: dict[str, tuple[Case, BadEntry]] = {}
        for case, entries in self._entries.items():
            for entry in entries:
                if entry.position not in explained:
                    by_text.setdefault(entry.text, (case, entry))
        for case, entry in by_text.values():
            remedies = Remedies(case, trials.machine)
            # Where the folder that was meant would do harm, the entry is better dropped.
            tries = map(remedies.for_entry, dict.fromkeys([entry, replace(entry, meant=None)]))
            passed = trials.first_that_works(case, [], tries)
            if passed:
                trials.accept(passed[0])
            yield Finding(
                "path-entry",
                WARNING if entry.text else NOTE,
                f"entry {entry.position} of {case.process.path_variable} {entry.fault}",
                paths=[entry.text],
                evidence=[Evidence("entry", "", entry.text)] if entry.text else [],
                fixes=[passed[1]] if passed else [],
                process=self.cases.index(case),
            )
