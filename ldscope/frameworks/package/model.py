"""What a package loads: first what its import is seen to, and then the rest of its binaries."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ldscope.frameworks.build import Build
from ldscope.frameworks.imports.installed import emptied_package, required_packages
from ldscope.frameworks.imports.names import is_namesake, library_named_like
from ldscope.frameworks.imports.plan import (
    BY_NAME,
    Candidate,
    Plan,
    PlanOf,
    Step,
    make_calls,
    need_of,
)
from ldscope.frameworks.loads import Loader, Need, expected, required
from ldscope.frameworks.opened_by_name import MAX_SCANNED_BYTES, open_named_libraries
from ldscope.frameworks.package import qt
from ldscope.frameworks.package.contents import Contents, builds_of_one_module, read_contents
from ldscope.frameworks.package.importance import Importance
from ldscope.frameworks.package.preloading import (
    mention_preloads,
    preload_from,
    preload_from_environment,
    preload_from_requirements,
)
from ldscope.frameworks.package.unreached import Unreached
from ldscope.frameworks.reading import version_facts
from ldscope.frameworks.registry import framework_named, linked_frameworks
from ldscope.frameworks.target import Target
from ldscope.inventory.owners import claims, owner_of
from ldscope.loaders.process import LoadCall, Module, breadth_first
from ldscope.machine.machine import Machine
from ldscope.nvidia.families import CUDART, DRIVER
from ldscope.nvidia.names import cuda_release, is_nvidia, is_nvidia_wheel, parse_name

GPU_BUILD = re.compile(r"(?:^|[-_+])(?:gpu|cuda\d*x?|cu1\d+)(?:$|[-_.])")


@dataclass(frozen=True, eq=False)
class Package(Target):
    contents: Contents

    @classmethod
    def inspect(cls, machine: Machine, name: str, place: str) -> Package:
        """`place` is the package's folder, or the file of a lone module."""
        contents = read_contents(machine, name, place)
        owner = owner_of(machine, contents.binaries[0]) if contents.binaries else None
        build = Build(
            version=owner.version if owner else None,
            owner=owner,
            cuda=cuda_release(contents.needed),
            facts=version_facts(owner),
        )
        return cls(machine, name, place, build, contents=contents)

    @property
    def source(self) -> str | None:
        """The file that its import runs first."""
        path = self.folder if self.folder.endswith(".py") else self.path("__init__.py")
        return path if not self.folder.endswith((".so", ".pyd")) and self._is_file(path) else None

    def _is_file(self, path: str) -> bool:
        return self.machine.files.is_file(path)

    @property
    def plan(self) -> Plan:
        with self.machine.unknowns.skipping(f"what the source of {self.name} loads"):
            if source := self.source:
                return self.machine.files.parsed(source, PlanOf(self._work_out_plan))
            if emptied := emptied_package(self.machine, self.name):
                lost = Candidate("ctypes", emptied.lost_binary)
                return Plan((Step((lost,), "required", self.name),))
            above = self._plan_of_parent()
            plug_in = qt.plug_in_of_module(self.machine, self.name, self.folder)
            return above._replace(steps=(*above.steps, *plug_in))
        return Plan()

    def _plan_of_parent(self) -> Plan:
        """Python imports `app` before the compiled module `app._ext`, and `app` may preload."""
        name, folder = self.name.rpartition(".")[0], self.machine.path_style.parent(self.folder)
        if not name or framework_named(name):
            return Plan()
        with self.machine.unknowns.skipping(f"what the source of {name} loads"):
            plan = Package.inspect(self.machine, name, folder).plan
            steps = (
                step
                for step in plan.steps
                if step.level == "required"
                or (step.level == "optional" and step.candidates[0].name != self.folder)
            )
            return Plan(tuple(steps), unsure=plan.unsure)
        return Plan()

    def _work_out_plan(self) -> Plan:
        # This import takes 20 ms, which a check of a framework can do without.
        from ldscope.frameworks.imports.planning import Planner

        plan = Planner(self, has_binaries=bool(self.contents.binaries)).plan()
        plug_in = qt.platform_plug_in(
            self.machine, self.name, self.folder, self.contents.extensions
        )
        is_bare = not self.contents.binaries and all(
            step.candidates[0].how == "extension" for step in plan.steps
        )
        bindings = self._steps_of_bindings() if is_bare else ()
        builds = (
            Step(tuple(Candidate("extension", path) for path in paths), "expected", self.name)
            for paths in builds_of_one_module(self.machine, self.contents.binaries)
        )
        return plan._replace(steps=(*plan.steps, *plug_in, *builds, *bindings))

    def _steps_of_bindings(self) -> Iterator[Step]:
        """A package may leave its native work to a binding that loads late, as pyftdi does."""
        from ldscope.frameworks.imports.planning import Planner

        site = self.machine.path_style.parent(self.folder)
        for name in filter(library_named_like, required_packages(self.machine, self.name)):
            binding = Package.inspect(self.machine, name, self.machine.path_style.join(site, name))
            for step in Planner(binding, has_binaries=False).plan().steps:
                if step.level in ("required", "on-use") and step.candidates[0].how in BY_NAME:
                    yield step._replace(level="expected")

    def imported_frameworks(self) -> Sequence[str]:
        return self.plan.frameworks

    def linked_names(self) -> Sequence[str]:
        return self.contents.needed

    def installed_with(self) -> set[str]:
        """The top folders in which its wheel has binaries."""
        files = self.machine.files
        return {
            name.partition("/")[0]
            for path in self.contents.binaries[:1]
            for distribution, _ in claims(files, path)
            for name in distribution.binaries(files)
        }

    def on_import(self, load: Loader) -> None:
        plan, contents = self.plan, self.contents
        if self.name in plan.unsure or not plan.steps:
            for folder in (f"{self.folder}.libs", self.path(".libs"), self.path("lib")):
                load.process.add_dll_folder(folder)
        for text in plan.gaps:
            load.gap(text)
        swallowed = {}
        for step in plan.steps:
            call = None if step.level == "replaced" else self._take(load, plan, step)
            if call and step.level == "swallowed":
                swallowed[call.name] = call
        asked = [each.name for step in plan.steps for each in step.candidates]
        asked += (lookup.path for call in load.calls for lookup in call.lookups[:1] if lookup.path)
        seen = {self.machine.files.real(path) for path in asked if self._is_a_path(path)}
        own = [*contents.extensions, *contents.libraries]
        rest = [path for path in own if self.machine.files.real(path) not in seen]
        has_code = self.source is not None and self.machine.files.node(self.source).size > 0
        is_all_it_has = len(rest) == len(own) and not any(map(self._needs_own_file, plan.steps))
        is_nvidias = self.build.owner is not None and is_nvidia_wheel(self.build.owner.name)
        importance = Importance(
            self,
            contents,
            is_all_it_has=is_all_it_has,
            has_code=has_code,
            is_for_gpus=is_nvidias or self._is_gpu_build,
        )
        Unreached(load, contents, importance).check(rest, swallowed)
        self._say_what_was_examined(load, plan, len(rest) if len(rest) < len(own) else 0)

    def _needs_own_file(self, step: Step) -> bool:
        """That file is then its main binary, even if it is gone."""
        is_inside = self.machine.path_style.below(self.folder, step.candidates[0].name) is not None
        return is_inside and step.level == "required"

    def _is_a_path(self, name: str) -> bool:
        return self.machine.path_style.is_absolute(name)

    def _take(self, load: Loader, plan: Plan, step: Step) -> LoadCall | None:
        need = need_of(step, self.name)
        call = make_calls(load, step, need)
        if call is None or not call.failures:
            return call
        if preloads := self._assumed_preloads(load, plan, step, call):
            load.pass_over(call)
            failed = next((each for each in preloads if each.failures), None)
            return load.record(failed, need) if failed else make_calls(load, step, need)
        if step.level == "optional":
            load.pass_over(call)
        return call

    def _assumed_preloads(
        self, load: Loader, plan: Plan, step: Step, failed: LoadCall
    ) -> list[LoadCall]:
        """The loads that code which could not be read most likely makes before this one."""
        names, preloads = [each.name for each in step.candidates], []
        if folder := self._unsure_package_of(plan, failed.name):
            if own := preload_from(load, folder, failed):
                return own
            preloads = preload_from_requirements(load, failed)
        elif len(names) > 1 and names in builds_of_one_module(self.machine, self.contents.binaries):
            preloads = preload_from_environment(load, names)
        mention_preloads(load, preloads)
        return preloads

    def _unsure_package_of(self, plan: Plan, path: str) -> str | None:
        """The folder of the file's package, if that loads something that could not be named."""
        path_style = self.machine.path_style
        folders = (
            each for each in path_style.ancestors(path) if path_style.name(each) in plan.unsure
        )
        return next(folders, None)

    def _say_what_was_examined(self, load: Loader, plan: Plan, unreached: int) -> None:
        for text in plan.caveats:
            load.caveat(text)
        if not self.contents.binaries:
            load.caveat(f"{self.name} has no binaries of its own.")
        if left_out := self.contents.left_out:
            load.caveat(f"{left_out} of its binaries were left out; name a subpackage to see them.")
        if self.source:
            optional = f", and its {unreached} other binaries as optional" if unreached > 1 else ""
            load.caveat(
                f"What importing {self.name} loads was read from its source{optional}. "
                "What compiled code imports was not followed."
            )
        elif self.contents.extensions:
            load.caveat(f"What the compiled code of {self.name} imports was not followed.")

    def on_use(self, load: Loader) -> None:
        in_use = self._modules_in_use(load)
        for module in in_use:
            if self.holds(module) and (
                self._is_gpu_build or module.binary.size < MAX_SCANNED_BYTES
            ):
                need_of_name = partial(
                    self._need_of_name, self.machine.path_style.name(module.path)
                )
                is_alone = len(self.contents.binaries) == 1 and module.binary.size < 1 << 20
                open_named_libraries(load, module, need_of_name, is_alone)
        qt.warn_of_another_qt(load, self.contents.extensions)
        if linked_frameworks(self.linked_names()) or self.plan.frameworks:
            return
        for module in in_use:
            if parse_name(module.binary.soname or "").stem == CUDART.key:
                load.driver(module)
                return
        names = (lookup.name for call in load.calls for lookup in call.lookups)
        if self._is_gpu_build and not any(
            is_nvidia(self.machine.path_style.name(n)) for n in names
        ):
            load.gap(f"{self.name} is a GPU build, and none of its needs for CUDA could be found.")

    def _modules_in_use(self, load: Loader) -> list[Module]:
        """Those of the calls that matter, even if the calls failed."""
        roots = (
            call.lookups[0].module
            for call in load.calls
            if load.need_of(call).required or load.need_of(call).expected
        )
        return list({each.path: each for each in breadth_first(filter(None, roots))}.values())

    @property
    def _is_gpu_build(self) -> bool:
        owner = self.build.owner
        if owner is None or is_nvidia_wheel(owner.name):
            return False
        return any(GPU_BUILD.search(text) for text in (owner.name, owner.version))

    def _need_of_name(self, holder: str, name: str) -> Need | None:
        source = f"named inside {holder}"
        if self._is_gpu_build and parse_name(name).family is DRIVER:
            return required(source, f"{self.name} finds no GPU")
        is_own = any(self.machine.path_style.name(path) == name for path in self.contents.binaries)
        if is_namesake(name, [self.name]) and not is_own and len(self.contents.binaries) <= 3:
            return expected(source, f"{self.name} fails when it is used")
        return None
