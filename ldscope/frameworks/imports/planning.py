"""Reads a package's import, and weighs what it tried into a Plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from ldscope.errors import LdscopeError, NotRecorded
from ldscope.frameworks.imports import plain_use
from ldscope.frameworks.imports.attempts import Attempt, Attempts, Fate
from ldscope.frameworks.imports.doubts import Doubts
from ldscope.frameworks.imports.find_library import find_library
from ldscope.frameworks.imports.installed import (
    distributions_of,
    library_names,
    lost_binaries,
    may_be_missed,
)
from ldscope.frameworks.imports.names import (
    binding_stem,
    is_foreign,
    is_namesake,
    is_part_of,
    library_stem,
    likeliest_first,
)
from ldscope.frameworks.imports.plan import BY_NAME, Candidate, Level, Plan, Step
from ldscope.frameworks.imports.preloads import failed_preloads
from ldscope.frameworks.imports.reader import Reader
from ldscope.frameworks.imports.requirements import steps_of_requirements
from ldscope.frameworks.imports.unmet import Unmet
from ldscope.frameworks.imports.values import ModuleValue, Raised
from ldscope.frameworks.loads import Loader, Simulation
from ldscope.frameworks.package.contents import read_contents
from ldscope.frameworks.package.other_python import is_for_another_python, unusable_modules
from ldscope.frameworks.registry import framework_named
from ldscope.frameworks.target import Target
from ldscope.loaders.start import start_process
from ldscope.nvidia.names import is_nvidia

PREPARING = (*BY_NAME, "pathfinder", "dll-folder")


class Planner:
    def __init__(self, target: Target, has_binaries: bool) -> None:
        self._target, self._machine = target, target.machine
        self._has_binaries = has_binaries
        self._top = target.name.partition(".")[0]
        self._simulation = cache(self._start)
        self._attempts = Attempts(self._loader, self._import_framework, self._machine)
        self._reader = Reader(self._machine, self._attempts, self._top)
        self._gaps: list[str] = []
        self._caveats: list[str] = []

    @cached_property
    def _aliases(self) -> list[str]:
        """The names of the package and of its distribution."""
        return [self._top, *(each.name for each in distributions_of(self._machine, self._top))]

    def _start(self) -> Simulation:
        machine = self._machine
        return Simulation(start_process(machine, machine.python.program, is_nvidia), [])

    def _loader(self) -> Loader:
        return Loader(self._simulation(), self._target)

    def _import_framework(self, name: str) -> None:
        framework, found = framework_named(name), self._reader.find(name)
        if framework and found and found.folders:
            try:
                target = framework.inspect(self._machine, found.folders[0])
            except LdscopeError:
                return
            target.on_import(Loader(self._simulation(), target))

    def plan(self) -> Plan:
        try:
            return self._read()
        except NotRecorded:
            raise  # A wheel is being judged from a report, and the answer says what that lacks.
        except Exception as error:
            # The package's binaries are still checked.
            name, kind = self._target.name, type(error).__name__
            return Plan(gaps=(f"The source of {name} could not be followed ({kind}).",))
        finally:
            self._reader.forget()

    def _read(self) -> Plan:
        reader, attempts = self._reader, self._attempts
        package = None
        try:
            package = reader.import_module(self._target.name)
        except Raised as raised:
            attempts.is_fatal(raised)
        for attempt in failed_preloads(self._machine, attempts, self._lost):
            attempt.fate, attempt.group = Fate.FATAL, [attempt]
        steps = list(self._steps(attempts.log))
        steps += self._steps_for_lost_files()
        self._gaps += self._gaps_for_other_pythons()
        assumed = list(self._steps_for_an_unknown_name())
        steps += assumed
        is_served = self._has_binaries or self._has_its_library(attempts.log) or bool(assumed)
        is_served |= any(map(self._is_own_name, self._lost.values()))
        doubts = Doubts(reader, is_served, self._is_its_library)
        self._gaps += doubts.gaps()
        self._gaps += doubts.choices()
        self._caveats += doubts.caveats()
        unsure = [each.asker for each in attempts.unknown] + [m.name for m in reader.unread]
        imported = len(attempts.log)
        if isinstance(package, ModuleValue) and not self._has_its_library(attempts.log):
            reader.is_past_import = True
            steps += self._steps_of_plain_use(package)
        steps += steps_of_requirements(reader, self._own_extensions(attempts.log[:imported]))
        unmet = Unmet(reader, self._aliases, imported)
        self._caveats += unmet.caveats()
        if not (self._gaps or self._has_binaries or assumed):
            self._gaps += unmet.gaps({each for step in steps for each in step.candidates})
        return Plan(
            steps=tuple(dict.fromkeys(steps)),
            gaps=tuple(dict.fromkeys(self._gaps)),
            caveats=tuple(dict.fromkeys(self._caveats)),
            unsure=tuple(sorted({name.partition(".")[0] for name in unsure})),
        )

    def _is_own(self, attempt: Attempt) -> bool:
        return self._is_own_name(attempt.asker)

    def _is_own_name(self, module: str) -> bool:
        return is_part_of(self._top, module)

    def _is_own_file(self, attempt: Attempt) -> bool:
        path_style, name = self._machine.path_style, attempt.candidate.name
        return path_style.below(self._target.folder, name) is not None

    def _own_extensions(self, log: Sequence[Attempt]) -> list[str]:
        loaded = (each for each in log if each.fate is Fate.LOADED and self._is_own_file(each))
        return [each.candidate.name for each in loaded if each.candidate.how == "extension"]

    def _is_its_library(self, attempt: Attempt) -> bool:
        """Whether the package is a binding to what it tries to load."""
        candidate = attempt.candidate
        if candidate.how not in BY_NAME or not self._is_own(attempt):
            return False
        return is_namesake(candidate.name, self._aliases)

    def _has_its_library(self, log: Sequence[Attempt]) -> bool:
        """Whether the import has already loaded, or died for, the native code that it is about."""
        return any(
            self._is_its_library(each) or self._is_own_file(each) or self._is_own_extension(each)
            for each in log
            if each.fate in (Fate.LOADED, Fate.FATAL)
        ) or any(self._is_own(each) and each.fate is Fate.FATAL for each in log)

    def _is_own_extension(self, attempt: Attempt) -> bool:
        how, name, _ = attempt.candidate
        # sqlite_vec imports Python's own _sqlite3, which is none of its code.
        is_its = self._has_binaries or library_stem(name) == library_stem(self._top)
        return how == "extension" and is_its and is_namesake(name, [self._top])

    def _group(self, group: Sequence[Attempt], level: Level) -> Step:
        # An extension module that failed was a faster way, where names were tried after it.
        by_name = [each for each in group if each.candidate.how != "extension"] or group
        candidates = tuple(each.candidate for each in by_name)
        if len(candidates) > 1:
            on_disk = library_names(self._machine)
            candidates = likeliest_first(self._machine, candidates, self._lost, on_disk)
        return Step(candidates, level, by_name[-1].asker or self._target.name)

    def _steps(self, log: Sequence[Attempt], needed: Level = "required") -> Iterator[Step]:
        for attempt in log:
            candidate, fate = attempt.candidate, attempt.fate
            if fate is Fate.LOADED:
                if attempt.is_needed or self._is_its_library(attempt):
                    yield self._group([attempt], needed if attempt.is_needed else "on-use")
                elif candidate.how != "framework":
                    yield self._group([attempt], "optional")
                else:
                    self._caveats.append(f"{candidate.name} is optional to it, and was left out.")
            elif fate is Fate.FATAL:
                yield self._group([*self._lost_copies(attempt), *attempt.group], needed)
            else:
                yield from self._steps_for_a_survived_failure(attempt)

    def _steps_for_a_survived_failure(self, attempt: Attempt) -> Iterator[Step]:
        candidate, fate = attempt.candidate, attempt.fate
        if self._is_own_file(attempt) and self._machine.files.is_file(candidate.name):
            yield self._group([attempt], "replaced" if fate is Fate.REPLACED else "swallowed")
        if fate is Fate.MAYBE_FATAL and candidate.how == "extension":
            yield self._group([attempt], "expected")

    @cached_property
    def _lost(self) -> dict[str, str]:
        """The binaries that wheels installed and that are gone, each with its name as a module."""
        return dict(lost_binaries(self._machine, {self._top, *self._reader.modules}))

    def _lost_copies(self, fatal: Attempt) -> list[Attempt]:
        """A package that finds its own copy gone may go on to die for lack of the system's."""
        stems = {library_stem(each.candidate.name) for each in fatal.group}
        return [
            each
            for each in self._attempts.log
            if each.candidate.how in BY_NAME and library_stem(each.candidate.name) in stems
            if self._machine.files.tidy(each.candidate.name) in self._lost
        ]

    def _steps_for_lost_files(self) -> Iterator[Step]:
        log, absent = self._attempts.log, self._reader.absent
        for path, module in self._lost.items():
            if module in absent:
                yield Step((Candidate("extension", path),), "required", absent[module])
        own = [path for path, module in self._lost.items() if self._is_own_name(module)]
        own = [path for path in own if self._lost[path] not in absent]
        if own and not self._has_its_library(log):
            yield Step((Candidate("ctypes", own[0]),), "on-use", self._target.name)
        elif path := next(filter(self._is_lost_unseen, own), ""):
            yield Step((Candidate("ctypes", path),), "expected", f"a part of {self._top}")

    @cached_property
    def _for_another_python(self) -> list[str]:
        """The packages that the import reaches, and whose compiled modules are of no use here."""
        machine, modules = self._machine, self._reader.modules
        suspects = {
            name.partition(".")[0]
            for name, module in modules.items()
            for folder in getattr(module, "folders", ())
            if any(is_for_another_python(machine, n) for n in machine.files.listing(folder).files)
        }
        return [
            top
            for top in sorted(suspects)
            for folder in getattr(modules.get(top), "folders", ())
            if unusable_modules(machine, read_contents(machine, top, folder))
        ]

    def _gaps_for_other_pythons(self) -> Iterator[str]:
        for top in self._for_another_python:
            if top != self._top:  # A rule makes an error of that.
                yield (
                    f"{self._top} imports {top}, which was built for another Python or system. "
                    f"To see the fix: ldscope check {top}"
                )
        for module, asker in self._reader.absent.items():
            package, _, name = module.rpartition(".")
            inside = getattr(self._reader.modules.get(package), "folders", ())
            folders = inside if package else self._machine.python.import_path
            others = self._reader.finder.for_other_pythons(folders, name)
            if others and module.partition(".")[0] not in self._for_another_python:
                yield f"{asker} imports {name}, and {others[0]} is for another Python."

    def _is_lost_unseen(self, path: str) -> bool:
        """Whether no other load will miss it, as with a plug-in that native code looks for."""
        name = self._machine.path_style.name
        asked = (name(each.candidate.name) for each in self._attempts.log)
        if name(path) in (*self._target.linked_names(), *asked):
            return False
        is_inside = self._machine.path_style.below(self._target.folder, path) is not None
        return is_inside and may_be_missed(self._machine, self._lost[path])

    def _steps_for_an_unknown_name(self) -> Iterator[Step]:
        """A binding whose search cannot be followed most likely ends at its namesake."""
        asker = next((each.asker for each in self._attempts.unknown if self._is_own(each)), None)
        if asker and not self._has_binaries and not self._has_its_library(self._attempts.log):
            stem = binding_stem(self._top)
            if stem and find_library(self._machine, stem):
                self._caveats.append(f"{self._top} is assumed to load the system's lib{stem}.")
                yield Step((Candidate("find", stem),), "expected", asker)

    def _steps_of_plain_use(self, package: ModuleValue) -> Iterator[Step]:
        reader, log = self._reader, self._attempts.log
        loading, start = plain_use.loading_modules(reader, package), len(log)
        if (loading or self._has_binaries) and _is_hollow(reader, package):
            yield from self._steps_of_public_modules(package)
        if not self._has_its_library(log):
            for name in loading:
                plain_use.try_import(reader, name)
                if isinstance(module := reader.modules.get(name), ModuleValue):
                    plain_use.call_loading_functions(reader, module)
        yield from self._steps_for_its_library(log, start)

    def _steps_of_public_modules(self, package: ModuleValue) -> Iterator[Step]:
        """What a third of them cannot be imported without, plain use needs."""
        public = plain_use.public_modules(self._reader, package)
        stopped: dict[Attempt, list[str]] = {}
        groups: dict[Attempt, list[Attempt]] = {}
        most_modules = len(self._reader.modules) + plain_use.MAX_MODULES_READ
        for name in public:
            if len(self._reader.modules) > most_modules:
                break
            raised = plain_use.try_import(self._reader, name)
            if raised and raised.causes:
                stopped.setdefault(raised.causes[-1], []).append(name)
                groups[raised.causes[-1]] = raised.causes
        for last, names in stopped.items():
            is_main = f"{package.name}.{package.name}" in names
            if is_main or 3 * len(names) >= len(public):
                self._attempts.is_fatal(Raised(None, groups[last]))
                yield self._group(groups[last], "on-use")

    def _steps_for_its_library(self, log: Sequence[Attempt], start: int) -> Iterator[Step]:
        own = [each for each in log if self._is_its_library(each)]
        loaded = [each for each in own if each.fate is Fate.LOADED]
        if loaded:
            # Libraries that it opens first may be what lets this one load.
            for each in log[start : log.index(loaded[0])]:
                if each.fate is Fate.LOADED and each.candidate.how in PREPARING:
                    yield self._group([each], "optional")
            yield self._group(loaded[:1], "on-use")
            return
        is_native = any(not is_foreign(self._machine, each.candidate) for each in own)
        is_fatal = any(each.fate is Fate.FATAL for each in own)
        if is_native and not is_fatal and not self._may_load_a_bundled_copy():
            yield self._group(own, "on-use")

    def _may_load_a_bundled_copy(self) -> bool:
        """A load of unknown name may be of a copy in the package, or in a wheel that it imports."""
        if not any(map(self._is_own, self._attempts.unknown)):
            return False
        return self._has_binaries or any(
            is_namesake(name, self._aliases)
            for top in sorted(self._reader.modules)
            if "." not in top
            for distribution in distributions_of(self._machine, top)
            for name in distribution.binaries(self._machine.files)
        )


def _is_hollow(reader: Reader, package: ModuleValue) -> bool:
    """Whether its import brings in next to none of its modules, so that users import those."""
    return sum(name.startswith(f"{package.name}.") for name in reader.modules) <= 2
