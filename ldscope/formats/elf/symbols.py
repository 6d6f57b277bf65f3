"""The dynamic symbol table. It can hold a million entries, so nothing here walks it in Python."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ldscope.formats.binary import MOST_IMPORTS, Malformed, encode
from ldscope.formats.elf import tags
from ldscope.formats.elf.hashes import GnuHash, SysvHash, read_words
from ldscope.formats.elf.layout import Layout
from ldscope.formats.elf.relocations import relocations

STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE = 1, 2, 10
STT_TLS = 6
DEFINING_TYPES = frozenset({0, 1, 2, 5, STT_TLS, 10})
STV_DEFAULT, STV_PROTECTED = 0, 3
SHN_ABS = 0xFFF1
ENTRIES_AT_A_TIME = 1 << 15
MOST_SYMBOLS = 1 << 22


class Symbol(NamedTuple):
    name_at: int
    binding: int
    type: int
    visibility: int
    section: int
    value: int
    size: int
    version: int
    """The raw DT_VERSYM entry, with its hidden bit; 1 where the file has no versions."""

    @property
    def can_satisfy(self) -> bool:
        return (
            self.type in DEFINING_TYPES
            and self.binding in (STB_GLOBAL, STB_WEAK, STB_GNU_UNIQUE)
            and self.visibility in (STV_DEFAULT, STV_PROTECTED)
            and bool(
                self.value or self.section == SHN_ABS or (self.type == STT_TLS and self.section)
            )
        )


class SymbolTable:
    def __init__(self, layout: Layout, strings: int, offset: int) -> None:
        self._layout = layout
        self._strings = strings
        self._offset = offset
        self._versym = layout.table(tags.DT_VERSYM)
        self._entry = struct.Struct(layout.order + ("IBBHQQ" if layout.bits == 64 else "IIIBBH"))

    @cached_property
    def _hash(self) -> GnuHash | SysvHash | None:
        if (offset := self._layout.table(tags.DT_GNU_HASH)) is not None:
            return GnuHash(self._layout, offset)
        if (offset := self._layout.table(tags.DT_HASH)) is not None:
            return SysvHash(self._layout, offset)
        return None

    def at(self, index: int) -> Symbol:
        layout, entry = self._layout, self._entry
        fields = entry.unpack(layout.read(self._offset + index * entry.size, entry.size))
        if layout.bits == 64:
            name_at, info, other, section, value, size = fields
        else:
            name_at, value, size, info, other, section = fields
        version = 1 if self._versym is None else layout.unpack("H", self._versym + 2 * index)[0]
        return Symbol(name_at, info >> 4, info & 15, other & 3, section, value, size, version)

    def name_of(self, symbol: Symbol) -> str:
        return self._layout.string_at(self._strings + symbol.name_at)

    def named(self, name: str) -> list[Symbol]:
        """The hashed symbols of that name that a lookup may accept, in chain order."""
        found = []
        for index in self._hash.candidates(name) if self._hash else ():
            symbol, wanted = self.at(index), encode(name) + b"\0"
            stored = self._layout.source.read(self._strings + symbol.name_at, len(wanted))
            if stored == wanted and symbol.can_satisfy:
                found.append(symbol)
        return found

    def undefined(self) -> Iterator[Symbol]:
        count = self._hash.symbol_count if self._hash else None
        if count is None:
            count = 1 + max((index for index, _ in relocations(self._layout)), default=0)
        if count > MOST_SYMBOLS:
            raise Malformed
        imports_left = MOST_IMPORTS
        stride, section_at = self._entry.size // 2, 3 if self._layout.bits == 64 else 7
        for first in range(1, count, ENTRIES_AT_A_TIME):
            words = min(ENTRIES_AT_A_TIME, count - first) * stride
            offset = self._offset + first * self._entry.size
            sections = read_words(self._layout, "H", offset, words)[section_at::stride].tolist()
            imports_left -= sections.count(0)
            if imports_left < 0:
                raise Malformed
            position = -1
            for _ in range(sections.count(0)):
                position = sections.index(0, position + 1)
                symbol = self.at(first + position)
                if symbol.binding and symbol.name_at:
                    yield symbol
