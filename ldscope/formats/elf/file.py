"""One ELF file as facts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from ldscope.formats.binary import (
    MAX_IMPORTS,
    Binary,
    CutShort,
    Defect,
    Import,
    Malformed,
    Source,
    StringQuery,
    scan_strings,
)
from ldscope.formats.elf import tags
from ldscope.formats.elf.layout import Layout
from ldscope.formats.elf.relocations import TYPES, UNKNOWN_TYPES, relocations
from ldscope.formats.elf.symbols import STB_WEAK, Symbol, SymbolTable
from ldscope.formats.elf.versions import HIDDEN, VersionNeed, Versions

KINDS = {0: "ET_NONE", 1: "ET_REL", 2: "ET_EXEC", 3: "ET_DYN", 4: "ET_CORE"}
CPUS = {3: "x86", 21: "ppc64", 40: "arm", 62: "x86-64", 183: "aarch64", 243: "riscv"}
MAX_CODE_BYTES = 4096
LEA_RSI_RIP = b"\x48\x8d\x35"
FOR_C_NAMES = re.compile(r"(?:[a-z]{2}|__)(?![*?{])(?:[^|()]|\([^()]*\))*")
"""A pattern that plainly matches no mangled name, since its second letter is no Z."""


class Filtee(NamedTuple):
    """A library whose symbols take the place of those of the filter library that names it."""

    name: str
    required: bool
    """DT_FILTER names a required one, and DT_AUXILIARY one that may be absent."""


class Elf(Binary):
    format = "elf"
    kind = "ET_NONE"
    machine = 0
    header_version_is_current = True
    has_standard_segment_size = True
    has_loadable_segments = False
    is_dynamic = False
    interpreter: str | None = None
    rpath: str | None = None
    runpath: str | None = None
    flags = 0
    flags_1 = 0
    tls_size = 0
    wants_executable_stack = False
    has_symbol_versions = False
    binds_now = False
    is_symbolic = False
    filtees: tuple[Filtee, ...] = ()

    def __init__(self, source: Source) -> None:
        super().__init__(source.size, None)
        self.ident = source.read(0, 16).ljust(16, b"\0")
        self.bits = {1: 32, 2: 64}.get(self.ident[4], 0)
        self.little_endian = self.ident[5] != 2
        self.defined_versions: set[str] = set()
        self.version_needs: dict[int, VersionNeed] = {}
        self.version_names: dict[int, str] = {}
        self._symbols: SymbolTable | None = None
        try:
            self._layout = Layout(source, self.bits or 64, self.little_endian)
            self._read_headers()
        except CutShort:
            self.defect = Defect.CUT_IN_HEADERS
            return
        except Malformed:
            self.defect = self.defect or Defect.MALFORMED
            return
        with self._tolerating_damage():
            self._read_dynamic()

    @contextmanager
    def _tolerating_damage(self) -> Iterator[None]:
        """Tables are read on demand, so damage can show late. It becomes the file's defect."""
        try:
            yield
        except Malformed:
            self.defect = self.defect or Defect.MALFORMED

    def _read_headers(self) -> None:
        layout = self._layout
        self.kind = KINDS.get(layout.header.e_type, str(layout.header.e_type))
        self.machine = layout.header.e_machine
        self.cpu = CPUS.get(self.machine, f"CPU type {self.machine}")
        self.header_version_is_current = layout.header.e_version == tags.EV_CURRENT
        self.has_standard_segment_size = layout.has_standard_segment_size
        if self.has_standard_segment_size:
            layout.read_segments()
        loads = list(layout.of_kind(tags.PT_LOAD))
        self.has_loadable_segments = bool(loads)
        if any(load.file_size and load.offset + load.file_size > self.size for load in loads):
            self.defect = Defect.CUT_IN_SEGMENT
        self.tls_size = sum(tls.memory_size for tls in layout.of_kind(tags.PT_TLS))
        stacks = [bool(stack.flags & tags.PF_X) for stack in layout.of_kind(tags.PT_GNU_STACK)]
        # Only x86 takes a missing PT_GNU_STACK to mean an executable stack.
        self.wants_executable_stack = stacks[-1] if stacks else self.cpu.startswith("x86")
        self.is_dynamic = any(dynamic.file_size for dynamic in layout.of_kind(tags.PT_DYNAMIC))
        for segment in layout.of_kind(tags.PT_INTERP):
            self.interpreter = layout.string_at(segment.offset)
        self.is_program = self.kind == "ET_EXEC"

    def _read_dynamic(self) -> None:
        layout = self._layout
        layout.read_tags()
        found = layout.tags
        self.flags = found.get(tags.DT_FLAGS, 0)
        self.flags_1 = found.get(tags.DT_FLAGS_1, 0)
        by_flag = self.flags & tags.DF_BIND_NOW or self.flags_1 & tags.DF_1_NOW
        self.binds_now = bool(by_flag) or tags.DT_BIND_NOW in found
        self.is_symbolic = bool(self.flags & tags.DF_SYMBOLIC) or tags.DT_SYMBOLIC in found
        strings = layout.table(tags.DT_STRTAB)
        if strings is None:
            return
        self.soname, self.rpath, self.runpath = (
            layout.string_at(strings + found[tag]) if tag in found else None
            for tag in (tags.DT_SONAME, tags.DT_RPATH, tags.DT_RUNPATH)
        )
        if self.runpath is not None:
            self.rpath = None
        self.needed = tuple(
            layout.string_at(strings + value)
            for tag, value in layout.repeated_tags
            if tag == tags.DT_NEEDED
        )
        self.filtees = tuple(
            Filtee(layout.string_at(strings + value), required=tag == tags.DT_FILTER)
            for tag, value in layout.repeated_tags
            if tag in (tags.DT_FILTER, tags.DT_AUXILIARY)
        )
        # Old linkers leave a position-independent program unmarked.
        unmarked_program = self.interpreter is not None and self.soname is None
        self.is_program |= bool(self.flags_1 & tags.DF_1_PIE) or unmarked_program
        versions = Versions(layout, strings)
        self.defined_versions, self.version_needs = versions.defined, versions.needs
        self.version_names = versions.names
        self.has_symbol_versions = tags.DT_VERSYM in found
        if (symbols := layout.table(tags.DT_SYMTAB)) is not None:
            self._symbols = SymbolTable(layout, strings, symbols)

    @property
    def skips_default_folders(self) -> bool:
        return bool(self.flags_1 & tags.DF_1_NODEFLIB)

    def definitions_among(self, names: Iterable[str]) -> Mapping[str, list[Symbol]]:
        """Many names at once cost far less than one at a time."""
        try:
            return self._symbols.named(names) if self._symbols else {}
        except Malformed:
            self.defect = self.defect or Defect.MALFORMED
            # Every later lookup would pay for the same damage again.
            self._symbols = None
            return {}

    def definitions(self, name: str) -> list[Symbol]:
        return self.definitions_among((name,)).get(name, [])

    def exported_among(self, names: Iterable[str]) -> set[str]:
        found = self.definitions_among(names).items()
        return {name for name, symbols in found if any(symbol.section for symbol in symbols)}

    def exports(self, name: str) -> bool:
        return any(symbol.section for symbol in self.definitions(name))

    def satisfies(self, wanted: Import) -> bool:
        has_version = wanted.version is None or wanted.version in self.defined_versions
        if not wanted.name:
            return has_version
        return self.exports(wanted.name) and (has_version or not self.defined_versions)

    def _as_import(self, name: str, binding: int, version: int) -> Import:
        if need := self.version_needs.get(version & ~HIDDEN):
            return Import(name, need.library, need.name, binding == STB_WEAK)
        return Import(name, None, None, binding == STB_WEAK)

    @cached_property
    def _imports(self) -> dict[int, Import]:
        """By symbol index."""
        with self._tolerating_damage():
            rows = self._symbols.undefined() if self._symbols else ()
            return {at: self._as_import(name, binding, v) for at, name, binding, v in rows}
        return {}

    def imports(self) -> Sequence[Import]:
        return list(self._imports.values())

    def forget_imports(self, names: Set[str]) -> None:
        self._imports = {at: each for at, each in self._imports.items() if each.name not in names}

    @cached_property
    def _references(self) -> dict[Import, bool]:
        imports, call = self._imports, TYPES.get(self.cpu, UNKNOWN_TYPES).jump_slot
        found: dict[Import, bool] = {}
        if not imports:
            return found
        with self._tolerating_damage():
            for index, kind in relocations(self._layout, up_to=max(imports)):
                if wanted := imports.get(index):
                    found[wanted] = kind == call and found.get(wanted, True)
        return found

    def references(self) -> dict[Import, bool]:
        """Imports that a relocation uses, in order, each with whether it is only ever called."""
        return self._references

    def _relocated_by(self, table: SymbolTable, kind: int) -> Iterator[Symbol]:
        seen: set[int] = set()
        for index, used in relocations(self._layout):
            if used == kind and index not in seen:
                if len(seen) > MAX_IMPORTS:
                    raise Malformed
                seen.add(index)
                yield table.at(index)

    def copied_imports(self) -> list[Import]:
        """A program defines the library data that it uses, and fills it from the library."""
        if table := self._symbols:
            with self._tolerating_damage():
                copied = self._relocated_by(table, TYPES.get(self.cpu, UNKNOWN_TYPES).copy)
                return [self._as_import(table.name_of(s), s.binding, s.version) for s in copied]
        return []

    @cached_property
    def static_tls_size(self) -> int:
        """Bytes of its own thread-local data that must fit in the static block."""
        may_be_static = self.cpu != "x86-64" or self.flags & tags.DF_STATIC_TLS
        if self.tls_size and may_be_static and (table := self._symbols):
            with self._tolerating_damage():
                used = self._relocated_by(table, TYPES.get(self.cpu, UNKNOWN_TYPES).static_tls)
                if any(symbol.section or not symbol.name_at for symbol in used):
                    return self.tls_size
        return 0

    def _string_table(self) -> tuple[int, int]:
        with self._tolerating_damage():
            if (start := self._layout.table(tags.DT_STRTAB)) is not None:
                return start, start + self._layout.tags.get(tags.DT_STRSZ, 0)
        return 0, 0

    def exported_names(self, pattern: str) -> list[str]:
        if not self._symbols:
            return []
        if FOR_C_NAMES.fullmatch(pattern):
            with self._tolerating_damage():
                matching = filter(re.compile(pattern, re.ASCII).fullmatch, self._symbols.c_names)
                return sorted(self.exported_among(matching))
            return []
        names = set(scan_strings(self._layout.source, [self._string_table()], pattern))
        # A linker stores a name that ends another only once, so a match may hide more.
        starts = re.compile(f"(?=({pattern})$)")
        names |= {tail[1] for name in names for tail in starts.finditer(name)}
        return sorted(self.exported_among(names))

    def strings(self, query: StringQuery) -> list[str]:
        if not self.has_loadable_segments:
            return []
        left_out, spans = sorted([self._string_table(), *self._layout.code()]), []
        for segment in self._layout.of_kind(tags.PT_LOAD):
            if not segment.flags & tags.PF_W:
                start, end = segment.offset, segment.offset + segment.file_size
                for gap_start, gap_end in [*left_out, (end, end)]:
                    if start < min(gap_start, end):
                        spans.append((start, min(gap_start, end)))
                    start = max(start, gap_end)
        return sorted(set(scan_strings(self._layout.source, spans, query.pattern)))

    def _section(self, names: Sequence[bytes]) -> Source | None:
        return self._layout.section(names)

    def _code(self, function: str) -> bytes:
        with self._tolerating_damage():
            for symbol in self.definitions(function):
                if symbol.section:
                    size = min(symbol.size or 32, MAX_CODE_BYTES)
                    return self._layout.source.read(self._layout.offset_of(symbol.value), size)
        return b""

    def string_returned_by(self, function: str) -> str | None:
        """The literal from which a short x86-64 function builds the std::string it returns."""
        code = self._code(function)
        if self.cpu != "x86-64" or len(code) > 128 or code.count(LEA_RSI_RIP) != 1:
            return None
        operand = code.index(LEA_RSI_RIP) + len(LEA_RSI_RIP)
        distance = int.from_bytes(code[operand : operand + 4], "little", signed=True)
        with suppress(Malformed):
            for symbol in self.definitions(function):
                address = symbol.value + operand + 4 + distance
                return self._layout.string_at(self._layout.offset_of(address))
        return None
