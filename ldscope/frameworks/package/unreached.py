"""Binaries that the import was not seen to need, and how much it matters if one cannot load.

Many packages ship a module for each outside library that they can use if it is there, or a build
for each version of one. Such a failure is normal. One that no sound install has is not.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ldscope.frameworks.loads import Loader, Need, expected, optional, required
from ldscope.frameworks.package.compiled_imports import may_be_imported_by
from ldscope.frameworks.package.contents import Contents
from ldscope.frameworks.package.preloading import (
    mention_preloads,
    not_found,
    preload_from,
    preload_from_requirements,
)
from ldscope.frameworks.registry import is_frameworks_symbol, linked_frameworks
from ldscope.loaders.process import LoadCall, Reason
from ldscope.nvidia.names import is_nvidia, parse_name
from ldscope.words import and_more

BUNDLED = re.compile(r"-[0-9a-f]{8,32}\.")
"""auditwheel and delvewheel put a hash in the name of each library that they copy into a wheel."""


def _lacks_only_a_frameworks_symbols(call: LoadCall) -> bool:
    return bool(call.failures) and all(
        failure.reason is Reason.SYMBOL
        and all(is_frameworks_symbol(symbol.name) for symbol in failure.wanted)
        for failure in call.failures
    )


@dataclass
class Unreached:
    load: Loader
    contents: Contents
    is_all_it_has: bool
    """The import was seen to load none of its binaries, so these are what it is used for."""
    has_code: bool
    is_for_gpus: bool

    def check(self, paths: list[str], swallowed: Mapping[str, LoadCall]) -> None:
        """`swallowed` are the loads that the import tries, and carries on without."""
        calls = {path: self._attempt(path) for path in paths}
        # The order in which they load is not known, so what fails is tried again after the rest.
        for path, first in calls.items():
            if first.failures:
                calls[path] = self._retry(path, first)
        calls = self._without_builds_for_other_releases(calls)
        sharing = Counter(
            name for path in calls if self._is_primary(path) for name in not_found(calls[path])
        )
        spares = {
            path
            for builds in self._numbered_builds(calls)
            if any(not calls[each].failures for each in builds)
            for path in builds
            if not self.load.machine.files.binary(path).defect
        }
        excused, tried = [], {*paths, *swallowed}
        reached = [path for path in self.contents.extensions if path not in tried]
        for path, call in {**calls, **swallowed}.items():
            if not call.failures:
                continue
            is_tried = path in swallowed
            is_spare = not is_tried and (self._has_several_builds or path in spares)
            is_bridge = _lacks_only_a_frameworks_symbols(call)
            if need := self._need_of_failure(path, call, sharing, is_tried, is_spare):
                self.load.record(call, need)
            elif (
                not is_spare
                and not is_bridge
                and may_be_imported_by(self.load.target, path, reached)
            ):
                self.load.record(call, expected(self._source(path), self._effect(path)))
            else:
                self.load.pass_over(call)
                excused.append(call)
        if excused:
            self._mention(excused)

    def _numbered_builds(self, calls: Mapping[str, LoadCall]) -> list[list[str]]:
        """The package picks one of such builds as addon_torch24.so and addon_torch29.so."""
        builds: dict[str, list[str]] = {}
        for path in filter(calls.__contains__, self.contents.libraries):
            builds.setdefault(re.sub(r"[0-9]+", "", path), []).append(path)
        return [paths for paths in builds.values() if len(paths) > 1]

    def _without_builds_for_other_releases(self, calls: dict[str, LoadCall]) -> dict[str, LoadCall]:
        """A package may have no build for a new framework because it needs none there."""
        unusable = [
            path
            for paths in self._numbered_builds(calls)
            if all(_lacks_only_a_frameworks_symbols(calls[each]) for each in paths)
            for path in paths
        ]
        for path in unusable:
            self.load.withdraw(path)
        if names := list(map(self.load.machine.path_style.name, unusable)):
            self.load.gap(
                f"{and_more(names)} are builds for other releases of its framework. "
                "Whether it needs one of them could not be read."
            )
        return {path: call for path, call in calls.items() if path not in unusable}

    def _source(self, path: str) -> str:
        is_module = path in self.contents.extensions
        kind = "an extension module of" if is_module else "a library inside"
        return f"{kind} {self.load.target.name}"

    def _effect(self, path: str) -> str:
        return "importing it fails" if path in self.contents.extensions else "loading it fails"

    def _is_primary(self, path: str) -> bool:
        return path in (self.contents.extensions or self.contents.libraries)

    @cached_property
    def _has_several_builds(self) -> bool:
        """With builds for several CUDA releases side by side, the package picks one."""
        names = {parse_name(name) for name in self.contents.needed if is_nvidia(name)}
        releases = Counter(name.stem for name in names if name.suffix)
        return any(count > 1 for count in releases.values())

    def _is_main(self, path: str) -> bool:
        is_candidate = self.is_all_it_has and self._is_primary(path)
        return is_candidate and not self._has_several_builds and path not in self._gpu_add_ons

    @cached_property
    def _gpu_add_ons(self) -> list[str]:
        """A few libraries for CUDA, in a package whose name and other libraries are not for it."""
        libraries, binary = self.contents.libraries, self.load.machine.files.binary
        found = [path for path in libraries if any(map(is_nvidia, binary(path).needed))]
        return [] if self.is_for_gpus or 2 * len(found) >= len(libraries) else found

    def _strongest(self, path: str) -> Need:
        # With no code of its own, importing it loads nothing: only some programs will.
        level = required if self.has_code or path in self.contents.extensions else expected
        return level(self._source(path), self._effect(path))

    def _attempt(self, path: str) -> LoadCall:
        is_main = self._is_main(path)
        need = self._strongest(path) if is_main else optional(self._source(path))
        attempt = self.load.extension if path in self.contents.extensions else self.load.ctypes
        call = attempt(path, need)
        call.needs_host = not is_main
        return call

    def _retry(self, path: str, first: LoadCall) -> LoadCall:
        load = self.load
        preloads = preload_from(load, load.target.folder, first)
        if not preloads and path not in self.contents.extensions:
            preloads = preload_from_requirements(load, first)
            if preloads and self._is_main(path):
                own, *others = (load.machine.path_style.name(c.name) for c in (first, *preloads))
                load.gap(
                    f"{own} loads only after {and_more(others)}, "
                    "and the code that opens it could not be read."
                )
        if not preloads and len(self.contents.binaries) == 1:
            return first
        load.pass_over(first)
        failed = [call for call in preloads if call.failures]
        for call in failed[1:]:
            load.pass_over(call)
        if failed:
            return failed[0]
        if self._is_main(path):
            mention_preloads(load, preloads)
        return self._attempt(path)

    def _need_of_failure(
        self, path: str, call: LoadCall, sharing: Counter[str], is_tried: bool, is_spare: bool
    ) -> Need | None:
        absent, is_module = not_found(call), path in self.contents.extensions
        strongest, warning = self._strongest(path), expected(self._source(path), self._effect(path))
        if any(self._was_bundled(name) for name in absent):
            return strongest
        if is_module and not self.load.machine.files.is_file(path):
            return warning
        if is_spare:
            return None
        extends_framework = linked_frameworks(self.load.machine.files.binary(path).needed)
        if not absent:
            if self._is_main(path) or (extends_framework and (is_tried or is_module)):
                return strongest
            # A bridge links to no framework, and is imported only once one has been loaded.
            if not extends_framework and not is_tried and _lacks_only_a_frameworks_symbols(call):
                return None
            is_damaged = any(failure.reason is Reason.BAD_FILE for failure in call.failures)
            return warning if is_module or is_tried or is_damaged or extends_framework else None
        if any(map(is_nvidia, absent)) or linked_frameworks(sorted(absent)):
            if self._is_main(path) or (is_tried and extends_framework):
                return strongest
            return warning if is_module or is_tried else None
        if is_tried and list(self.contents.extensions) == [path]:
            return warning  # What the package falls back on may not work either.
        primary = self.contents.extensions or self.contents.libraries
        is_common = any(2 * sharing[name] > len(primary) for name in absent)
        return strongest if self._is_main(path) and is_common else None

    def _was_bundled(self, name: str) -> bool:
        """Whether the wheel brought a library of this name, which is now gone."""
        if not BUNDLED.search(name):
            return False
        machine, folder = self.load.machine, self.load.target.folder
        site = machine.path_style.parent(folder)
        with machine.unknowns.skipping("the libraries that wheels bundle"):
            return not machine.files.glob(site, f"*.libs/{name}") + machine.files.glob(
                folder, f".libs/{name}"
            )
        return True

    def _mention(self, calls: list[LoadCall]) -> None:
        name = self.load.machine.path_style.name
        parts = and_more([name(call.name) for call in calls])
        absent = sorted({name(each) for call in calls for each in not_found(call)})
        reason = f", for lack of {and_more(absent)}" if absent else ""
        target = self.load.target.name
        self.load.caveat(
            f"{parts} cannot load{reason}; importing {target} was not seen to need that."
        )
