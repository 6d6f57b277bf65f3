"""The dynamic symbol table. It can hold a million entries, so a lookup goes by its hash table."""

from __future__ import annotations

import re
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from ldscope.formats.binary import MAX_IMPORTS, Malformed, encode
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
# TensorFlow 2.22 has 100 MB of names in one file, in no order. This much fits a CPU's cache.
WINDOW_BYTES = 1 << 20
# TensorFlow 2.22 has 714,000 in one file.
MAX_SYMBOLS = 1 << 24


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


def _bytes_at(data: bytes, offsets: Sequence[int]) -> bytes:
    """Twice as quick as a loop, but itemgetter gives a tuple only for two offsets or more."""
    return bytes(itemgetter(*offsets)(data) if len(offsets) > 1 else [data[at] for at in offsets])


class SymbolTable:
    def __init__(self, layout: Layout, strings: int, offset: int) -> None:
        self._layout = layout
        self._strings = strings
        self._offset = offset
        self._entry = struct.Struct(layout.order + ("IBBHQQ" if layout.bits == 64 else "IIIBBH"))
        self._named: dict[str, list[Symbol]] = {}

    @cached_property
    def _hash(self) -> GnuHash | SysvHash | None:
        if (offset := self._layout.table(tags.DT_GNU_HASH)) is not None:
            return GnuHash(self._layout, offset)
        if (offset := self._layout.table(tags.DT_HASH)) is not None:
            return SysvHash(self._layout, offset)
        return None

    @cached_property
    def _count(self) -> int:
        count = self._hash.symbol_count if self._hash else None
        if count is None:
            count = 1 + max((index for index, _ in relocations(self._layout)), default=0)
        if count > MAX_SYMBOLS:
            raise Malformed
        return count

    @cached_property
    def _versions(self) -> array[int]:
        if (offset := self._layout.table(tags.DT_VERSYM)) is None:
            return array("H", [1]) * self._count
        return read_words(self._layout, "H", offset, self._count)

    def at(self, index: int) -> Symbol:
        layout, entry = self._layout, self._entry
        data = layout.source.read(self._offset + index * entry.size, entry.size)
        if len(data) < entry.size or index >= self._count:
            raise Malformed
        if layout.bits == 64:
            name_at, info, other, section, value, size = entry.unpack(data)
        else:
            name_at, value, size, info, other, section = entry.unpack(data)
        version = self._versions[index]
        return Symbol(name_at, info >> 4, info & 15, other & 3, section, value, size, version)

    def name_of(self, symbol: Symbol) -> str:
        return self._layout.string_at(self._strings + symbol.name_at)

    def _names_by_window(self) -> dict[int, array[int]]:
        """For each numbered window of the string table, where in it the symbols' names start."""
        windows: dict[int, array[int]] = defaultdict(lambda: array("I"))
        words_each = self._entry.size // 4
        for first in range(1, self._count, ENTRIES_AT_A_TIME):
            count = min(ENTRIES_AT_A_TIME, self._count - first) * words_each
            words = read_words(self._layout, "I", self._offset + first * self._entry.size, count)
            # A damaged count can reach over millions of empty entries, which have no name.
            for name_at in filter(None, words[::words_each]):
                windows[name_at // WINDOW_BYTES].append(name_at % WINDOW_BYTES)
        return windows

    @cached_property
    def c_names(self) -> list[str]:
        """The names whose second letter is not a mangled name's Z. A large table has few."""
        found = []
        for window, starts in self._names_by_window().items():
            offset = self._strings + window * WINDOW_BYTES
            second_letters = _bytes_at(self._layout.read(offset + 1, max(starts) + 1), starts)
            found += [offset + starts[hit.start()] for hit in re.finditer(b"[^Z]", second_letters)]
        return list(self._layout.names.many(found).values())

    def named(self, names: Iterable[str]) -> dict[str, list[Symbol]]:
        """The hashed symbols of each name that a lookup may accept, in chain order."""
        if not (table := self._hash):
            return {}
        found, known, read = {}, self._named, self._layout.source.read
        for name in table.sift(names):
            if (symbols := known.get(name)) is None:
                symbols = known[name] = []
                for index in table.candidates(name):
                    symbol, stored = self.at(index), encode(name) + b"\0"
                    is_named = read(self._strings + symbol.name_at, len(stored)) == stored
                    if is_named and symbol.can_satisfy:
                        symbols.append(symbol)
            if symbols:
                found[name] = symbols
        return found

    def _undefined_entries(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        count, entry = self._count, self._entry
        section_at = 6 if self._layout.bits == 64 else 14
        for first in range(1, count, ENTRIES_AT_A_TIME):
            size = min(ENTRIES_AT_A_TIME, count - first) * entry.size
            data = self._layout.read(self._offset + first * entry.size, size)
            one, other = data[section_at :: entry.size], data[section_at + 1 :: entry.size]
            position = -1
            while (position := one.find(0, position + 1)) >= 0:
                if not other[position]:
                    yield first + position, entry.unpack_from(data, position * entry.size)

    def undefined(self) -> list[tuple[int, str, int, int]]:
        """The index, name, binding and version of each."""
        entries = list(islice(self._undefined_entries(), MAX_IMPORTS + 1))
        if len(entries) > MAX_IMPORTS:
            raise Malformed
        names = self._layout.names.many(self._strings + fields[0] for _, fields in entries)
        info_at = 1 if self._layout.bits == 64 else 3
        return [
            (index, names[self._strings + fields[0]], binding, self._versions[index])
            for index, fields in entries
            if fields[0] and (binding := fields[info_at] >> 4)
        ]
