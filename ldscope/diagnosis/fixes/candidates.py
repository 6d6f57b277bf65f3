"""Changes that might cure a finding. None is offered until it has been tried."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ldscope.analysis.process import ProcessAnalysis
from ldscope.diagnosis.faults import Fault, Faults
from ldscope.diagnosis.fixes.shells import users_shell
from ldscope.inventory.copies import Copy
from ldscope.inventory.owners import owner_of_entry
from ldscope.inventory.places import FAR_PLACES
from ldscope.machine.machine import Change, Machine
from ldscope.nvidia.names import is_nvidia, parse_name
from ldscope.steps import Link, LinkAll, MakeFolder, Move, Step
from ldscope.words import join_words

MAX_SOURCES_TRIED = 3


class OwnCheck(NamedTuple):
    """For a change that no library's load can show to work."""

    passes: Callable[[Machine], bool]
    result: str


@dataclass(frozen=True)
class CandidateFix:
    """A fix that has yet to be tried."""

    summary: str
    change: Change
    steps: Sequence[Step] = ()
    """What makes the change's links."""
    undo: list[str] = field(default_factory=list)
    caution: str | None = None
    for_one_command: bool = False
    import_order: list[str] = field(default_factory=list)
    own_check: OwnCheck | None = None


class Changes:
    """The kinds of change that several rules suggest, each smallest first."""

    def __init__(self, analysis: ProcessAnalysis, machine: Machine) -> None:
        self.machine = machine
        """It has the fixes of earlier findings laid over it."""
        self._analysis = analysis
        self._files, self._path_style = machine.files, machine.path_style
        self._shell = users_shell(machine)
        self._variable = analysis.process.path_variable
        self._entries = analysis.process.split_path(machine.variable(self._variable))

    def load_in_another_order(self, faults: Faults) -> Iterator[CandidateFix]:
        yield from self._drop_preload(faults)
        yield from self._reorder_imports()

    def search_differently(self, faults: Faults) -> Iterator[CandidateFix]:
        """What a variable, or the order of imports, can cure."""
        yield from self.load_in_another_order(faults)
        yield from self.edit_search_path(faults)

    def avoid_winners(self, faults: Faults) -> Iterator[CandidateFix]:
        """For a winner that is wrong even if no better copy is known."""
        yield from self.load_in_another_order(faults)
        yield from self.drop_folder(faults)
        yield from self.add_folders(faults)

    def edit_search_path(self, faults: Faults) -> Iterator[CandidateFix]:
        if all(fault.copies.compatible for fault in faults):
            yield from self.drop_folder(faults)
        yield from self.add_folders(faults)

    def add_folders(self, faults: Faults) -> Iterator[CandidateFix]:
        for folders in self._sources(faults):
            yield self._add_folders(folders)
            if self.machine.system == "windows" and self.machine.python.version >= (3, 8):
                yield CandidateFix("start your script with", Change(prelude=tuple(folders)))

    def force_other_copies(self, faults: Faults) -> Iterator[CandidateFix]:
        """What is left when a variable does not cure it, or would harm other programs."""
        if all(fault.copies.compatible or fault.copies.misnamed for fault in faults):
            yield from self._links_folder(faults)
        if all(fault.copies.compatible and fault.library.file for fault in faults):
            yield from self._move_aside(faults)
            yield from self.preload([fault.copies.compatible[0].path for fault in faults])

    def replace_entry(self, old: str, new: str | None) -> Change:
        entries = (new if entry == old else entry for entry in self._entries)
        return self._with_path([entry for entry in entries if entry is not None])

    def _with_path(self, entries: Sequence[str]) -> Change:
        return Change({self._variable: self._path_style.list_separator.join(entries) or None})

    def _reorder_imports(self) -> Iterator[CandidateFix]:
        names = self._analysis.names
        if not all(name.isidentifier() for name in names):
            return
        for name in names[1:]:
            order = [name, *(other for other in names if other != name)]
            yield CandidateFix(f"import {name} first", Change(), import_order=order)

    def _drop_preload(self, faults: Faults) -> Iterator[CandidateFix]:
        entries = (self.machine.variable("LD_PRELOAD") or "").replace(" ", ":").split(":")
        preloaded = {
            lookup.name: lookup.path
            for lookup in self._analysis.process.start.lookups
            if not lookup.linked
        }
        kept = [
            entry
            for entry in entries
            if not any(
                entry == fault.library.name
                or (fault.culprit and self._files.same(preloaded.get(entry), fault.culprit))
                for fault in faults
            )
        ]
        if kept != entries:
            change = Change({"LD_PRELOAD": ":".join(filter(None, kept)) or None})
            yield CandidateFix("stop preloading it", change)

    def drop_folder(self, faults: Faults) -> Iterator[CandidateFix]:
        step = faults[0].library.lookup.winning_step
        if not step or step.rule != self._variable or step.folder is None:
            return
        folder = step.folder or "."
        kept = [entry for entry in self._entries if not self._files.same(entry or ".", folder)]
        candidate = CandidateFix(f"take that folder off {self._variable}", self._with_path(kept))
        if others := self._affected_others([folder], removed=True):
            caution = f"for one command only, since other programs may need {_some(others)} there"
            candidate = replace(candidate, caution=caution, for_one_command=True)
        # Windows has no setting for one command, so there a folder that others need stays.
        if kept != self._entries and not (others and self.machine.system == "windows"):
            yield candidate

    def _affected_others(self, folders: Sequence[str], removed: bool) -> list[str]:
        """What other programs would gain or lose by the change, GPU libraries aside."""
        affects = self._analysis.process.affects_others
        return [
            name for folder in folders for name in affects(folder, removed) if not is_nvidia(name)
        ]

    def _sources(self, faults: Sequence[Fault]) -> Iterator[dict[str, list[Copy]]]:
        """Sets of folders that together hold a compatible copy of each library, best first."""
        passed: set[str] = set()
        for _ in range(MAX_SOURCES_TRIED):
            chosen: dict[str, list[Copy]] = {}
            waiting = [
                [c for c in fault.copies.compatible if c.folder not in passed] for fault in faults
            ]
            if not all(waiting):
                return
            while waiting:
                offered = [copy for copies in waiting for copy in copies]
                counts = [copy.folder for copy in offered]
                best = min(offered, key=lambda c: (c.location.value, -counts.count(c.folder)))
                chosen[best.folder] = [copy for copy in offered if copy.folder == best.folder]
                waiting = [w for w in waiting if all(copy.folder != best.folder for copy in w)]
            yield chosen
            # The next set does without the first folder that it can do without.
            spare = (
                folder
                for folder in chosen
                if all(
                    {c.folder for c in fault.copies.compatible} - passed - {folder}
                    for fault in faults
                )
            )
            passed.add(next(spare, next(iter(chosen))))

    def _first_on_path(self, folders: Sequence[str]) -> Change:
        rest = [e for e in self._entries if not any(self._files.same(e or ".", f) for f in folders)]
        return self._with_path([*folders, *rest])

    def _add_folders(self, sources: dict[str, list[Copy]]) -> CandidateFix:
        folders = list(sources)
        what = "its folder" if len(folders) == 1 else "their folders"
        candidate = CandidateFix(
            f"put {what} first on {self._variable}",
            self._first_on_path(folders),
            caution=_borrowed([copy for copies in sources.values() for copy in copies]),
        )
        if others := self._affected_others(folders, removed=False):
            caution = (
                f"for one command only, since other programs would get {_some(others)} from there"
            )
            return replace(candidate, caution=caution, for_one_command=True)
        return candidate

    def _links_folder(self, faults: Faults) -> Iterator[CandidateFix]:
        folder = self._private_folder()
        if folder is None or self.machine.system == "windows":
            return
        named = [fault for fault in faults if fault.copies.compatible]
        renamed = {
            fault.library.name: fault.copies.misnamed[0]
            for fault in faults
            if not fault.copies.compatible
        }
        for sources in self._sources(named) if named else [{}]:
            links = {name: copy.path for name, copy in renamed.items()}
            steps: list[Step] = [MakeFolder(folder)]
            steps += [Link(path, f"{folder}/{name}") for name, path in links.items()]
            copies = [*renamed.values(), *(copy for found in sources.values() for copy in found)]
            for source in dict.fromkeys(copy.folder for copy in copies):
                own = [copy for copy in copies if copy.folder == source]
                names = [n for n in self._with_companions(source, own) if n not in links]
                links |= {name: f"{source}/{name}" for name in names}
                steps += [LinkAll(source, tuple(names), folder)] if names else []
            change = self._first_on_path([folder])
            yield CandidateFix(
                "use a folder of links to these libraries alone",
                replace(change, links={f"{folder}/{name}": to for name, to in links.items()}),
                steps=steps,
                undo=[self._shell.remove_folder(folder)],
                caution=_borrowed(copies),
            )

    def _with_companions(self, folder: str, copies: list[Copy]) -> list[str]:
        """$ORIGIN will be the folder of links, so what they open or link to must be there too."""
        files = self._files
        present = {
            name: files.binary(f"{folder}/{name}")
            for name in files.listing(folder).files
            if ".so" in name and parse_name(name).family
        }
        names = [copy.name for copy in copies]
        for name in names:
            parsed = parse_name(name)
            for other, binary in present.items():
                kin = parse_name(other)
                is_sub_library = kin.family is parsed.family and kin.stem != parsed.stem
                is_sub_library &= binary.soname == other and kin.suffix[:2] == parsed.suffix[:2]
                is_needed = name in present and other in present[name].needed
                if (is_sub_library or is_needed) and other not in names:
                    names.append(other)
        return names

    def _private_folder(self) -> str | None:
        prefix, home = self.machine.python.prefix, self.machine.home
        if self._analysis.is_program:
            # It has nothing to do with the Python that happens to be on PATH.
            prefix = self._analysis.process.executable.path
        elif not prefix.startswith("/usr") and self._files.is_writable(prefix):
            return self._path_style.join(prefix, "cuda-links")
        name = self._path_style.name(prefix) or "python"
        return self._path_style.join(home, ".local/share/cuda-links", name) if home else None

    def _move_aside(self, faults: Faults) -> Iterator[CandidateFix]:
        paths = [fault.library.file for fault in faults if fault.library.file]
        if not any(owner_of_entry(self.machine, self._files.locate(path)) for path in paths):
            is_ours = all(self._files.is_writable(self._path_style.parent(path)) for path in paths)
            yield CandidateFix(
                "set the stray copy aside; no package owns it",
                Change(links=dict.fromkeys(paths, "")),
                steps=[Move(path, f"{path}.off") for path in paths],
                undo=[self._shell.move(f"{path}.off", path) for path in paths],
                caution=("" if is_ours else "needs admin rights; ")
                + "other programs may use that copy",
            )

    def preload(self, paths: Sequence[str]) -> Iterator[CandidateFix]:
        if self.machine.system == "windows":
            yield CandidateFix(
                "load the right copy before anything else", Change(prelude=tuple(paths))
            )
        else:
            entries = [*paths, self.machine.variable("LD_PRELOAD")]
            yield CandidateFix(
                "load the right copy before anything else",
                Change({"LD_PRELOAD": ":".join(filter(None, entries))}),
                caution="for one command only, since every program would load it",
                for_one_command=True,
            )


def _some(names: Sequence[str]) -> str:
    rest = [f"{len(names) - 2} more"] if len(names) > 3 else names[2:]
    return join_words([*names[:2], *rest])


def _borrowed(copies: Sequence[Copy]) -> str | None:
    place = next((FAR_PLACES[copy.location] for copy in copies if not copy.location.is_near), None)
    return f"this borrows from {place}, and lasts only as long as that does" if place else None
