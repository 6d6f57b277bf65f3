"""The ELF header, the program headers and the dynamic tags."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ldscope.formats.binary import CutShort, Malformed, Names, Source
from ldscope.formats.elf.tags import PT_DYNAMIC, PT_LOAD, SHF_EXECINSTR
from ldscope.formats.sections import Window

MAX_DYNAMIC_BYTES = 1 << 20
MAX_SEGMENTS = 256
MAX_SECTION_NAMES_BYTES = 1 << 20


class Header(NamedTuple):
    """What follows the 16 bytes of identification."""

    e_type: int
    e_machine: int
    e_version: int
    e_entry: int
    e_phoff: int
    e_shoff: int
    e_flags: int
    e_ehsize: int
    e_phentsize: int
    e_phnum: int
    e_shentsize: int
    e_shnum: int
    e_shstrndx: int


class Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int


class Layout:
    """Where things are in one ELF file."""

    def __init__(self, source: Source, bits: int, little_endian: bool) -> None:
        self.source = source
        self.names = Names(source)
        self.string_at = self.names.at
        self.bits = bits
        self.order = "<" if little_endian else ">"
        self.header = Header(*self.unpack("HHIQQQI6H" if bits == 64 else "HHIIIII6H", 16))
        self._program_header = struct.Struct(
            self.order + ("IIQQ8xQQ8x" if bits == 64 else "III4xIII4x")
        )
        self.segments: list[Segment] = []
        self.tags: dict[int, int] = {}
        self.repeated_tags: list[tuple[int, int]] = []

    def read(self, offset: int, size: int) -> bytes:
        if offset < 0 or size < 0 or offset + size > self.source.size:
            raise CutShort
        data = self.source.read(offset, size)
        if len(data) < size:
            raise CutShort
        return data

    def unpack(self, fields: str, offset: int) -> tuple[int, ...]:
        fields = self.order + fields
        return struct.unpack(fields, self.read(offset, struct.calcsize(fields)))

    @property
    def has_standard_segment_size(self) -> bool:
        return self.header.e_phentsize == self._program_header.size

    def read_segments(self) -> None:
        table = self.read(self.header.e_phoff, self.header.e_phnum * self._program_header.size)
        if self.header.e_phnum > MAX_SEGMENTS:
            raise Malformed
        for fields in self._program_header.iter_unpack(table):
            if self.bits == 64:
                kind, flags, offset, address, file_size, memory_size = fields
            else:
                kind, offset, address, file_size, memory_size, flags = fields
            self.segments.append(Segment(kind, flags, offset, address, file_size, memory_size))

    def of_kind(self, kind: int) -> Iterator[Segment]:
        return (segment for segment in self.segments if segment.kind == kind)

    def read_tags(self) -> None:
        fields = struct.Struct(self.order + ("qQ" if self.bits == 64 else "iI"))
        # Of several, the loader keeps the last.
        for segment in [s for s in self.of_kind(PT_DYNAMIC) if s.file_size][-1:]:
            size = min(segment.file_size, MAX_DYNAMIC_BYTES)
            data = self.read(self.offset_of(segment.address), size - size % fields.size)
            for tag, value in fields.iter_unpack(data):
                if tag == 0:
                    break
                self.tags[tag] = value
                self.repeated_tags.append((tag, value))

    def offset_of(self, address: int) -> int:
        for segment in self.of_kind(PT_LOAD):
            if segment.address <= address < segment.address + segment.file_size:
                return address - segment.address + segment.offset
        raise Malformed

    def table(self, tag: int) -> int | None:
        """The file offset of the table that a dynamic tag points to."""
        return self.offset_of(self.tags[tag]) if tag in self.tags else None

    def section(self, names: Sequence[bytes]) -> Window | None:
        """The loader reads no section headers, so their loss or damage is no defect."""
        fields = struct.Struct(self.order + ("I20xQQ24x" if self.bits == 64 else "I12xII16x"))
        header = self.header
        if header.e_shentsize != fields.size or header.e_shstrndx >= header.e_shnum:
            return None
        with suppress(Malformed):
            table = list(
                fields.iter_unpack(self.read(header.e_shoff, header.e_shnum * fields.size))
            )
            _, start, size = table[header.e_shstrndx]
            strings = self.read(start, min(size, MAX_SECTION_NAMES_BYTES))
            wanted = tuple(name + b"\0" for name in names)
            for name_at, start, size in table:
                if strings.startswith(wanted, name_at):
                    return Window(self.source, start, size)
        return None

    def code(self) -> list[tuple[int, int]]:
        """The spans that hold only instructions, if the file still has its section headers."""
        fields = struct.Struct(self.order + ("8xQ8xQQ24x" if self.bits == 64 else "8xI4xII16x"))
        with suppress(Malformed):
            if self.header.e_shentsize == fields.size:
                table = self.read(self.header.e_shoff, self.header.e_shnum * fields.size)
                sections = fields.iter_unpack(table)
                return [(at, at + size) for flags, at, size in sections if flags & SHF_EXECINSTR]
        return []
