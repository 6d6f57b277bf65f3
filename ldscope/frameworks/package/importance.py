"""How much it matters that a binary cannot load, if the import was not seen to need it.

Many packages ship a module for each outside library that they can use if it is there, or a build
for each version of one. Such a failure is normal. One that no sound install has is not.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from ldscope.frameworks.loads import Need, expected, optional, required
from ldscope.frameworks.package.compiled_imports import may_be_imported_by
from ldscope.frameworks.package.contents import Contents
from ldscope.frameworks.package.preloading import not_found
from ldscope.frameworks.package.spare_builds import (
    has_builds_for_several_cudas,
    lacks_only_a_frameworks_symbols,
    spares,
)
from ldscope.frameworks.registry import linked_frameworks
from ldscope.frameworks.target import Target
from ldscope.loaders.process import LoadCall, Reason
from ldscope.nvidia.names import is_nvidia

BUNDLED = re.compile(r"-[0-9a-f]{8,32}\.")
"""auditwheel and delvewheel put a hash in the name of each library that they copy into a wheel."""


class Importance:
    def __init__(
        self,
        target: Target,
        contents: Contents,
        *,
        is_all_it_has: bool,
        has_code: bool,
        is_for_gpus: bool,
    ) -> None:
        """`is_all_it_has` says that the import was seen to load none of the package's binaries."""
        self._target, self._machine, self._contents = target, target.machine, contents
        self._is_all_it_has = is_all_it_has
        self._has_code = has_code
        self._is_for_gpus = is_for_gpus
        self._primary = contents.extensions or contents.libraries

    def is_main(self, path: str) -> bool:
        """Whether this binary is what the package is used for."""
        is_candidate = self._is_all_it_has and path in self._primary
        return is_candidate and not self._has_several_builds and path not in self._gpu_add_ons

    def before_loading(self, path: str) -> Need:
        return self._strongest(path) if self.is_main(path) else optional(self._source(path))

    def of_failures(
        self, calls: Mapping[str, LoadCall], swallowed: Mapping[str, LoadCall]
    ) -> Iterator[tuple[LoadCall, Need | None]]:
        """Each call that failed, with None if the failure is normal."""
        absences = Counter(
            name for path in calls if path in self._primary for name in not_found(calls[path])
        )
        common = {name for name, count in absences.items() if 2 * count > len(self._primary)}
        spare = spares(self._machine, self._contents, calls)
        tried = {**calls, **swallowed}
        reached = [path for path in self._contents.extensions if path not in tried]
        for path, call in tried.items():
            if not call.failures:
                continue
            is_swallowed = path in swallowed
            need = self._if_part_is_lost(path, call)
            if not need and (is_swallowed or not (self._has_several_builds or path in spare)):
                if absent := not_found(call):
                    need = self._if_libraries_are_absent(path, absent, is_swallowed, common)
                else:
                    need = self._if_libraries_are_there(path, call, is_swallowed)
                need = need or self._if_compiled_code_imports_it(path, call, reached)
            yield call, need

    def _if_part_is_lost(self, path: str, call: LoadCall) -> Need | None:
        if any(self._was_bundled(name) for name in not_found(call)):
            return self._strongest(path)
        if self._is_module(path) and not self._machine.files.is_file(path):
            return self._warning(path)
        return None

    def _if_libraries_are_absent(
        self, path: str, absent: set[str], is_swallowed: bool, common: set[str]
    ) -> Need | None:
        """`common` are the libraries that most of the package's binaries lack."""
        if any(map(is_nvidia, absent)) or linked_frameworks(sorted(absent)):
            if self.is_main(path) or (is_swallowed and self._extends_framework(path)):
                return self._strongest(path)
            return self._warning(path) if self._is_module(path) or is_swallowed else None
        if is_swallowed and list(self._contents.extensions) == [path]:
            return self._warning(path)  # What the package falls back on may not work either.
        return self._strongest(path) if self.is_main(path) and absent & common else None

    def _if_libraries_are_there(self, path: str, call: LoadCall, is_swallowed: bool) -> Need | None:
        is_wanted = is_swallowed or self._is_module(path)
        extends_framework = self._extends_framework(path)
        if self.is_main(path) or (extends_framework and is_wanted):
            return self._strongest(path)
        # A bridge links to no framework, and is imported only once one has been loaded.
        if not extends_framework and not is_swallowed and lacks_only_a_frameworks_symbols(call):
            return None
        is_damaged = any(failure.reason is Reason.BAD_FILE for failure in call.failures)
        return self._warning(path) if is_wanted or is_damaged or extends_framework else None

    def _if_compiled_code_imports_it(
        self, path: str, call: LoadCall, reached: list[str]
    ) -> Need | None:
        if lacks_only_a_frameworks_symbols(call):
            return None
        return self._warning(path) if may_be_imported_by(self._target, path, reached) else None

    def _is_module(self, path: str) -> bool:
        return path in self._contents.extensions

    def _extends_framework(self, path: str) -> bool:
        return bool(linked_frameworks(self._machine.files.binary(path).needed))

    @cached_property
    def _has_several_builds(self) -> bool:
        return has_builds_for_several_cudas(self._contents)

    @cached_property
    def _gpu_add_ons(self) -> list[str]:
        """A few libraries for CUDA, in a package whose name and other libraries are not for it."""
        libraries, binary = self._contents.libraries, self._machine.files.binary
        found = [path for path in libraries if any(map(is_nvidia, binary(path).needed))]
        return [] if self._is_for_gpus or 2 * len(found) >= len(libraries) else found

    def _was_bundled(self, name: str) -> bool:
        """Whether the wheel brought a library of this name, which is now gone."""
        if not BUNDLED.search(name):
            return False
        machine, folder = self._machine, self._target.folder
        site, glob = machine.path_style.parent(folder), machine.files.glob
        with machine.unknowns.skipping("the libraries that wheels bundle"):
            return not glob(site, f"*.libs/{name}") + glob(folder, f".libs/{name}")
        return True

    def _strongest(self, path: str) -> Need:
        # With no code of its own, importing it loads nothing: only some programs will.
        level = required if self._has_code or self._is_module(path) else expected
        return level(self._source(path), self._effect(path))

    def _warning(self, path: str) -> Need:
        return expected(self._source(path), self._effect(path))

    def _source(self, path: str) -> str:
        kind = "an extension module of" if self._is_module(path) else "a library inside"
        return f"{kind} {self._target.name}"

    def _effect(self, path: str) -> str:
        return "importing it fails" if self._is_module(path) else "loading it fails"
