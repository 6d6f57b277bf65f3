"""Loads the binaries of a package that its import was not seen to need."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ldscope.frameworks.loads import Loader
from ldscope.frameworks.package.contents import Contents
from ldscope.frameworks.package.importance import Importance
from ldscope.frameworks.package.preloading import (
    mention_preloads,
    not_found,
    preload_from,
    preload_from_requirements,
)
from ldscope.frameworks.package.spare_builds import without_builds_for_other_releases
from ldscope.loaders.process import LoadCall
from ldscope.words import and_more


class Unreached(NamedTuple):
    load: Loader
    contents: Contents
    importance: Importance

    def check(self, paths: list[str], swallowed: Mapping[str, LoadCall]) -> None:
        """`swallowed` are the loads that the import tries, and carries on without."""
        calls = {path: self._attempt(path) for path in paths}
        # The order in which they load is not known, so what fails is tried again after the rest.
        for path, first in calls.items():
            if first.failures:
                calls[path] = self._retry(path, first)
        calls = without_builds_for_other_releases(self.load, self.contents, calls)
        excused = []
        for call, need in self.importance.of_failures(calls, swallowed):
            if need:
                self.load.record(call, need)
            else:
                self.load.pass_over(call)
                excused.append(call)
        if excused:
            self._mention(excused)

    def _attempt(self, path: str) -> LoadCall:
        attempt = self.load.extension if path in self.contents.extensions else self.load.ctypes
        call = attempt(path, self.importance.before_loading(path))
        call.needs_host = not self.importance.is_main(path)
        return call

    def _retry(self, path: str, first: LoadCall) -> LoadCall:
        load = self.load
        preloads = preload_from(load, load.target.folder, first)
        if not preloads and path not in self.contents.extensions:
            preloads = preload_from_requirements(load, first)
            if preloads and self.importance.is_main(path):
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
        if self.importance.is_main(path):
            mention_preloads(load, preloads)
        return self._attempt(path)

    def _mention(self, calls: list[LoadCall]) -> None:
        name = self.load.machine.path_style.name
        parts = and_more([name(call.name) for call in calls])
        absent = sorted({name(each) for call in calls for each in not_found(call)})
        reason = f", for lack of {and_more(absent)}" if absent else ""
        target = self.load.target.name
        self.load.caveat(
            f"{parts} cannot load{reason}; importing {target} was not seen to need that."
        )
