"""Libraries that a package asks for by name and does not get, though its import goes on.

Most are optional. One is in doubt if the package has nothing else to work with, if one of its
main modules is about that library, or if most of its backends are without theirs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from functools import cached_property

from ldscope.frameworks.imports.attempts import Attempt, Fate
from ldscope.frameworks.imports.find_library import usual_file
from ldscope.frameworks.imports.names import (
    EVERY_SYSTEM_HAS,
    is_foreign,
    is_part_of,
    library_named_like,
    library_stem,
    likeliest_first,
)
from ldscope.frameworks.imports.plan import BY_NAME, Candidate
from ldscope.frameworks.imports.reader import Reader
from ldscope.words import and_more

MIN_PREFIX = 3
"""libX11 has the stem "x", and is no parent of every other library of X."""


class Unmet:
    def __init__(self, reader: Reader, aliases: Sequence[str], imported: int) -> None:
        """The import made the first `imported` attempts, and plain use the rest."""
        self._reader, self._aliases, log = reader, aliases, reader.attempts.log
        self._at_import = set(log[:imported])
        own = [
            each
            for each in log
            if each.candidate.how in BY_NAME and is_part_of(reader.top, each.asker)
            if not is_foreign(reader.machine, each.candidate)
            if _stem(each) not in EVERY_SYSTEM_HAS
        ]
        self._has_died = any(each.fate is Fate.FATAL for each in own)
        self._loaded = {_stem(each) for each in own if each.fate is Fate.LOADED}
        settled = self._loaded | {_stem(each) for each in own if each.fate is Fate.FATAL}
        self._failed: dict[str, list[Attempt]] = {}
        for each in own:
            if each.fate in (Fate.SWALLOWED, Fate.MAYBE_FATAL) and _stem(each) not in settled:
                self._failed.setdefault(_stem(each), []).append(each)

    def caveats(self) -> Iterator[str]:
        if names := [self._name(tries) for tries in self._failed.values()]:
            yield f"Parts of {self._reader.top} ask for {and_more(names)}, which will not load."

    def gaps(self, reported: Set[Candidate]) -> Iterator[str]:
        """`reported` are the loads that are put to the loader, and so speak for themselves."""
        top, failed = self._reader.top, [each for row in self._failed.values() for each in row]
        if any(each.candidate in reported for each in failed):
            return
        names = [self._name(row) for stem, row in self._failed.items() if self._matters(stem, row)]
        if names:
            yield f"{top} cannot load {and_more(names)}, and may need that when it is used."
        elif not self._loaded and not self._has_died:
            askers = (each.asker for each in self._reader.attempts.unknown)
            asker = next((name for name in askers if is_part_of(top, name)), None)
            if asker and any(map(library_named_like, self._aliases)):
                yield f"{asker} loads a library whose name was not worked out."

    def _matters(self, stem: str, tries: Sequence[Attempt]) -> bool:
        reader, is_at_import = self._reader, not self._at_import.isdisjoint(tries)
        stops = self._stops(tries)
        if stops and any(stem.startswith(each) for each in self._loaded if len(each) >= MIN_PREFIX):
            return True  # It is a part of a library that the package works with, as xcb-randr is.
        if stops and stem in self._module_stems and self._lacks_most_backends:
            return True
        if is_at_import and stem in self._module_stems:
            return True
        if self._loaded:
            return (stops or is_at_import) and reader.find(f"{reader.top}.{stem}") is not None
        return stops

    def _stops(self, tries: Sequence[Attempt]) -> bool:
        is_stopped = not self._reader.attempts.stopped.isdisjoint(tries)
        return is_stopped or any(each.fate is Fate.MAYBE_FATAL for each in tries)

    @cached_property
    def _module_stems(self) -> set[str]:
        own = (name for name in self._reader.modules if is_part_of(self._reader.top, name))
        return {library_stem(name.rpartition(".")[2]) for name in own}

    @cached_property
    def _lacks_most_backends(self) -> bool:
        """A backend is a module named after its library. One that loads may not suit the host."""
        stopped = {stem for stem, tries in self._failed.items() if self._stops(tries)}
        return len(stopped & self._module_stems) > len(self._loaded & self._module_stems) > 0

    def _name(self, tries: Sequence[Attempt]) -> str:
        machine = self._reader.machine
        first = likeliest_first(machine, (each.candidate for each in tries))[0]
        name = usual_file(machine, first.name) if first.how == "find" else first.name
        return machine.path_style.name(name)


def _stem(attempt: Attempt) -> str:
    return library_stem(attempt.candidate.name)
