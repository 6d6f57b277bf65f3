"""What the reading of an import left open.

A gap is a warning, so it is kept for packages for which nothing else vouches: those that were seen
to load no native code. The rest are caveats.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ldscope.frameworks.imports.attempts import Attempt, Fate
from ldscope.frameworks.imports.installed import requires
from ldscope.frameworks.imports.marks import CFFI_BACKEND
from ldscope.frameworks.imports.names import (
    EVERY_SYSTEM_HAS,
    is_part_of,
    library_stem,
    likeliest_first,
)
from ldscope.frameworks.imports.reader import Reader
from ldscope.frameworks.imports.standard_library import EXTENSIONS, was_built_without
from ldscope.frameworks.imports.values import ModuleValue
from ldscope.words import and_more

GIVING_UP = (None, "ImportError", "OSError", "RuntimeError")
STANDARD_STEMS = frozenset(map(library_stem, EXTENSIONS))


@dataclass
class Doubts:
    reader: Reader
    is_served: bool
    """The target has binaries, or has loaded the library that it is named after."""
    is_its_library: Callable[[Attempt], bool]

    def caveats(self) -> Iterator[str]:
        reader = self.reader
        unknown = (each for each in reader.attempts.unknown if self._matters(each))
        if askers := list(dict.fromkeys(each.asker for each in unknown)):
            yield f"{and_more(askers)} may load a library whose name was not worked out."
        if unread := list(dict.fromkeys(module.name for module in reader.unread)):
            yield f"Part of {and_more(unread)} could not be followed."
        if left_out := list(dict.fromkeys(reader.left_out)):
            yield f"{reader.top} can do without {and_more(left_out)}, which went unchecked."
        importers: dict[str, str] = {}
        for module, raised in reader.stops:
            absent = raised.absent_module
            if absent and not self._is_surely_absent(module.top, absent):
                importers.setdefault(absent, module.name)
        for name, importer in importers.items():
            yield f"{importer} imports {name}, which was not found."

    def gaps(self) -> Iterator[str]:
        reader = self.reader
        for each in reader.attempts.unknown:
            if self._matters(each) and self._is_in_doubt(each.asker):
                yield f"{each.asker} loads a library whose name was not worked out."
        for each in reader.attempts.log:
            is_doubtful = each.fate is Fate.MAYBE_FATAL and self._is_in_doubt(each.asker)
            if is_doubtful and not any(map(self.is_its_library, each.group)):
                names = likeliest_first(reader.machine, (one.candidate for one in each.group))
                yield f"{each.asker} cannot load {names[0].name}, and may need it."
        for module in reader.unread:
            if self._is_loader_in_doubt(module):
                yield f"How {module.name} loads its libraries could not be read."
        named = set()
        for module, raised in reader.stops:
            if absent := raised.absent_module:
                if absent not in named and self._is_surely_absent(module.top, absent):
                    named.add(absent)
                    yield self._lack_of(absent, module)
            elif raised.kind in GIVING_UP and self._is_loader_in_doubt(module):
                yield f"{module.name} seems to give up before it loads its library."

    def _lack_of(self, absent: str, importer: ModuleValue) -> str:
        if was_built_without(self.reader.finder, absent):
            return f"{importer.top} needs {absent}, and this Python was built without it."
        if absent == CFFI_BACKEND:
            return f"{importer.top} cannot be imported until cffi is installed for this Python."
        return f"{importer.name} imports {absent}, which was not found."

    def choices(self) -> Iterator[str]:
        """A setting that was not read may send a package past its own copy, to the system's."""
        attempts = self.reader.attempts
        for each in attempts.log:
            if each in attempts.fallbacks and each.fate is Fate.MAYBE_FATAL and self.is_served:
                yield f"{each.asker} may need the system's {each.candidate.name}, which is absent."

    def _is_surely_absent(self, importer: str, name: str) -> bool:
        """Other modules may be built into Python, or come from an import hook."""
        reader = self.reader
        return was_built_without(reader.finder, name) or requires(reader.machine, importer, name)

    def _matters(self, attempt: Attempt) -> bool:
        return attempt.is_needed or is_part_of(self.reader.top, attempt.asker)

    def _is_loader_in_doubt(self, module: ModuleValue) -> bool:
        is_loader = module.top in self.reader.relevance.loading_packages
        return is_loader and self._is_in_doubt(module.name)

    def _is_in_doubt(self, module: str) -> bool:
        if is_part_of(self.reader.top, module):
            return not self.is_served
        top = module.partition(".")[0]
        return top in self.reader.needed and top not in self._with_native_code

    @cached_property
    def _with_native_code(self) -> set[str]:
        """The packages that were seen to load some, or to die for the lack of it."""
        return {
            each.asker.partition(".")[0]
            for each in self.reader.attempts.log
            if each.fate in (Fate.LOADED, Fate.FATAL)
            if library_stem(each.candidate.name) not in (*EVERY_SYSTEM_HAS, *STANDARD_STEMS)
        }
