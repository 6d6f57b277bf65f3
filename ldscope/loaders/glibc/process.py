"""A process under glibc: its start, and each dlopen after it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ldscope.formats.binary import Import
from ldscope.formats.elf import tags
from ldscope.formats.elf.file import Elf
from ldscope.formats.elf.symbols import STB_GNU_UNIQUE, STV_PROTECTED
from ldscope.formats.sources import preload_names
from ldscope.loaders.glibc.binding import definition
from ldscope.loaders.glibc.flags import RTLD_DEEPBIND, RTLD_GLOBAL, RTLD_LAZY, RTLD_NOW
from ldscope.loaders.glibc.flavour import read_flavour
from ldscope.loaders.glibc.linking import Linker
from ldscope.loaders.glibc.path_lists import split_variable
from ldscope.loaders.glibc.replay import StandIns
from ldscope.loaders.glibc.search import Searcher, elf
from ldscope.loaders.process import (
    ALREADY_LOADED,
    BY_PATH,
    Failure,
    Lookup,
    Module,
    Observation,
    Opening,
    Outcome,
    Process,
    Reason,
    Step,
    breadth_first,
)
from ldscope.machine.machine import Machine
from ldscope.machine.probe_steps import Open, ProbeStep, Reply
from ldscope.nvidia.names import is_nvidia
from ldscope.nvidia.versions import dotted


class GlibcProcess(Process):
    path_variable = "LD_LIBRARY_PATH"

    def __init__(self, machine: Machine, path: str, program: Elf, loader: str) -> None:
        super().__init__(machine, Module(path, program))
        self.flavour = read_flavour(machine, loader, program)
        self.platform = f"Linux {program.cpu}, glibc {dotted(self.flavour.version)}".strip()
        if self.flavour.settings_are_guessed:
            self.caveats.append(
                "The loader was not asked for its settings: the default folders are the usual "
                "ones, and CPU-specific subfolders are left out."
            )
        self.global_scope: list[Module] = []
        self._loader = loader
        self._searcher = Searcher(machine, self.flavour, self.executable)
        self._linker = Linker(machine, self.flavour, self.executable)
        self._stand_ins = StandIns(self._searcher, self.executable)
        self._by_name: dict[str, Module] = {}
        self._by_identity: dict[object, Module] = {}
        self._start()

    def _start(self) -> None:
        start, executable = self.start, self.executable
        executable.lookup = Lookup(executable.path, None, False, [], executable.path, BY_PATH)
        executable.lookup.module = executable
        start.lookups.append(executable.lookup)
        self._register(executable, start, [])
        if isinstance(binary := self.machine.files.binary(self._loader), Elf):
            loader = Module(self._loader, binary)
            self.modules.append(loader)
            self._by_name.update({self._loader: loader, binary.identity or self._loader: loader})
        roots = [executable]
        for rule, name in self._preloads():
            lookup = self._map(name, executable, start, linked=False, problems=start.warnings)
            if lookup.module:
                lookup.rule, lookup.module.parent = rule, executable
                lookup.steps[:] = [
                    step._replace(rule=rule) if step.rule == BY_PATH else step
                    for step in lookup.steps
                ]
                roots.append(lookup.module)
        self._map_dependencies(start)
        self.global_scope = breadth_first(roots)
        for module in self.modules:
            module.scope = tuple(self.global_scope)
        start.failures += self._linker.failures(start, lazy=True)
        self._started_with = len(self.modules)

    def _preloads(self) -> list[tuple[str, str]]:
        from_variable = re.findall("[^ :]+", self.machine.variable("LD_PRELOAD") or "")
        from_file = self.machine.files.parsed("/etc/ld.so.preload", preload_names)
        return [("LD_PRELOAD", n) for n in from_variable] + [
            ("ld.so.preload", n) for n in from_file
        ]

    def open(self, name: str, caller: Module | None, flags: int) -> Opening:
        caller = caller or self._interpreter()
        opening = Opening(name, caller, flags)
        self.history.append(opening)
        before = len(self.modules)
        root = self._map(name, caller, opening, linked=False, problems=opening.failures).module
        self._map_dependencies(opening)
        group = breadth_first([root] if root else [])
        first, second = self.global_scope, group
        if flags & RTLD_DEEPBIND:
            first, second = second, first
        scope = tuple(dict.fromkeys([*first, *second]))
        for module in opening.modules:
            module.scope = scope
        opening.failures += self._linker.failures(opening, lazy=not flags & RTLD_NOW)
        opening.failures += self._linker.limits(opening, self.modules[self._started_with : before])
        if opening.failures:
            self._unload(before)
        elif flags & RTLD_GLOBAL:
            self.global_scope = list(dict.fromkeys([*self.global_scope, *group]))
        return opening

    def _interpreter(self) -> Module:
        holders = (m for m in self.start.modules if m.binary.exports("PyImport_ImportModule"))
        return next(holders, self.executable)

    def _unload(self, kept: int) -> None:
        gone = set(self.modules[kept:])
        del self.modules[kept:]
        self._by_name = {k: m for k, m in self._by_name.items() if m not in gone}
        self._by_identity = {k: m for k, m in self._by_identity.items() if m not in gone}

    def _map_dependencies(self, opening: Opening) -> None:
        # The list grows as it is walked, which makes the order breadth-first.
        for module in opening.modules:
            for name in module.binary.needed:
                lookup = self._map(name, module, opening, linked=True, problems=opening.failures)
                if lookup.module:
                    module.dependencies.append(lookup.module)

    def _map(
        self, name: str, requester: Module, opening: Opening, linked: bool, problems: list[Failure]
    ) -> Lookup:
        lookup = Lookup(name, requester, linked)
        opening.lookups.append(lookup)
        expanded = self._searcher.lists.expand(name, requester) if linked else name
        if known := self._by_name.get(expanded):
            lookup.path, lookup.rule, lookup.module = known.path, ALREADY_LOADED, known
            lookup.steps.append(Step(ALREADY_LOADED, Outcome.WINS, path=known.path))
            return lookup
        self._searcher.search(lookup, requester)
        step = lookup.winning_step
        if step is None or lookup.path is None:
            text = self._searcher.not_found_message(lookup)
            problems.append(Failure(Reason.NOT_FOUND, text, lookup, requester))
        elif step.outcome is Outcome.FATAL:
            problems.append(Failure(Reason.BAD_FILE, step.note, lookup, requester))
        elif known := self._by_identity.get(self.machine.files.node(lookup.path).identity):
            lookup.module = self._by_name[expanded] = known
        else:
            files = self.machine.files
            module = Module(
                lookup.path, files.binary(lookup.path), files.node(lookup.path).identity
            )
            if opening is not self.start and elf(module).flags_1 & tags.DF_1_NOOPEN:
                text = f"{name}: shared object cannot be dlopen()ed"
                problems.append(Failure(Reason.BAD_FILE, text, lookup, requester))
                return lookup
            # An object opened by dlopen inherits no RPATH from its caller.
            module.parent = requester if linked else None
            module.lookup, lookup.module = lookup, module
            self._register(module, opening, [expanded, module.path])
        return lookup

    def _register(self, module: Module, opening: Opening, names: list[str]) -> None:
        self.modules.append(module)
        opening.modules.append(module)
        if module.identity:
            self._by_identity[module.identity] = module
        for name in filter(None, [*names, module.binary.identity]):
            self._by_name.setdefault(name, module)

    def import_extension(self, path: str, global_scope: bool = False) -> Opening:
        return self.open(path, None, RTLD_NOW | (RTLD_GLOBAL if global_scope else 0))

    def open_with_ctypes(self, name: str, global_scope: bool = False) -> Opening:
        files, caller = self.machine.files, None
        if "/" not in name:
            folders = [f for f in self.machine.python.import_path if f.endswith("lib-dynload")]
            for path in (p for folder in folders for p in files.glob(folder, "_ctypes.*so")):
                caller = self._by_name.get(path) or self.import_extension(path).module
        return self.open(name, caller, RTLD_NOW | (RTLD_GLOBAL if global_scope else 0))

    def open_natively(self, name: str, caller: Module | None, lazy: bool = False) -> Opening:
        return self.open(name, caller, RTLD_LAZY if lazy else RTLD_NOW)

    def provider(self, wanted: Import, referrer: Module) -> Module | None:
        own = definition(elf(referrer), wanted)
        if own and (own.visibility == STV_PROTECTED or elf(referrer).is_symbolic):
            return referrer
        for module in referrer.scope:
            if symbol := definition(elf(module), wanted):
                return self._unique(wanted, module) if symbol.binding == STB_GNU_UNIQUE else module
        return None

    def _unique(self, wanted: Import, found: Module) -> Module:
        """The first such definition to be bound serves the whole process, local groups too."""
        for module in self.modules:
            symbol = definition(elf(module), wanted)
            if symbol and symbol.binding == STB_GNU_UNIQUE:
                return module
        return found

    def split_path(self, value: str | None) -> list[str]:
        return split_variable(value)

    def affects_others(self, folder: str, removed: bool) -> list[str]:
        files = self.machine.files
        names = [name for name in files.listing(folder).files if re.search(r"\.so\b", name)]
        names = [name for name in names if not is_nvidia(name)]
        if not removed:
            names = [
                name
                for name in names
                for system_copy in self._searcher.cache.paths(name)[:1]
                if not files.same(system_copy, f"{folder}/{name}")
            ]
        # The ones whose replacement is best known to do harm come first.
        return sorted(
            names, key=lambda name: not re.match(r"lib(ssl|tinfo|stdc\+\+)\.so\.\d+$", name)
        )

    def look_at(self, folder: str) -> None:
        for subfolder in self.flavour.settings.subfolders:
            self.machine.files.node(f"{folder}/{subfolder}")

    def system_copies(self, name: str) -> Sequence[str]:
        return self._searcher.cache.paths(name)

    def system_folders(self) -> list[str]:
        return [*self._searcher.cache.folders(), *self.flavour.settings.default_folders]

    def replay(self, opening: Opening, spared: frozenset[Module]) -> Open:
        root = opening.lookups[0].module
        watch = dict.fromkeys(
            lookup.name for lookup in opening.lookups[1:] if lookup.module not in spared
        )
        if root and root in spared:
            return Open(
                self._stand_ins.mirror(root, opening, spared), opening.flags, None, (*watch,)
            )
        if opening is self.start or opening.caller is None:
            return Open("", RTLD_LAZY, None, (*watch,))
        if "/" in opening.name:
            name = self._searcher.lists.expand(opening.name, opening.caller)
            return Open(name, opening.flags, None, (*watch,))
        return Open(opening.name, opening.flags, self._stand_ins.caller(opening.caller), (*watch,))

    def replay_alone(self, lookup: Lookup, opening: Opening) -> Sequence[ProbeStep]:
        if lookup.requester is None:
            return []
        stand_in = self._stand_ins.needing(lookup, lookup.requester)
        # Its siblings are not there to supply symbols, so a failure with no known cause is
        # looked for lazily.
        flags = opening.flags & RTLD_NOW if opening.failures else 0
        return [Open(stand_in, flags or RTLD_LAZY, None, (lookup.name,))]

    def is_not_found(self, name: str, reply: Reply) -> bool:
        texts = (f"{name}: cannot open shared object file", f"{name}: wrong ELF class")
        return (reply.error or "").startswith(texts)

    def observe_program(self) -> Mapping[Lookup, Observation]:
        program = self.machine.files.real(self.executable.path)
        reply = self.machine.host.trace_program(self.machine, self._loader, program)
        observed = {}
        for lookup in self.start.lookups[1:]:
            if (path := reply.paths.get(lookup.name)) is not None:
                observed[lookup] = Observation("loaded" if path else "not-found", path or None)
        status = "loaded" if reply.status == "ok" else reply.status
        if "" in reply.paths.values():
            status = "failed"
        observed[self.start.lookups[0]] = Observation(
            status, program if status == "loaded" else None, reply.error
        )
        return observed
