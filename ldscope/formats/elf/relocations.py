"""Relocations: they say which symbols the loader really looks up, in what order, and when."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ldscope.formats.binary import Malformed
from ldscope.formats.elf import tags
from ldscope.formats.elf.hashes import read_words
from ldscope.formats.elf.layout import Layout

ENTRIES_AT_A_TIME = 1 << 15
MAX_RELOCATIONS = 1 << 24


class RelocationTypes(NamedTuple):
    copy: int
    jump_slot: int
    static_tls: int


TYPES = {
    "x86-64": RelocationTypes(copy=5, jump_slot=7, static_tls=18),
    "x86": RelocationTypes(copy=5, jump_slot=7, static_tls=14),
    "aarch64": RelocationTypes(copy=1024, jump_slot=1026, static_tls=1030),
    "ppc64": RelocationTypes(copy=19, jump_slot=21, static_tls=73),
}
UNKNOWN_TYPES = RelocationTypes(-1, -1, -1)


def relocations(layout: Layout, up_to: int = 0xFFFFFFFF) -> Iterator[tuple[int, int]]:
    """(symbol index, type) in the order applied, less most repeats and relative ones.

    `up_to` is the last symbol of interest. Linkers put the imported ones first, and they are few.
    """
    plt_has_addends = layout.tags.get(tags.DT_PLTREL) == tags.DT_RELA
    word, shift = ("Q", 32) if layout.bits == 64 else ("I", 8)
    end = (up_to + 1) << shift
    for table, size_tag, has_addends in (
        (tags.DT_REL, tags.DT_RELSZ, False),
        (tags.DT_RELA, tags.DT_RELASZ, True),
        (tags.DT_JMPREL, tags.DT_PLTRELSZ, plt_has_addends),
    ):
        words_each = 3 if has_addends else 2
        entry_size = words_each * layout.bits // 8
        count = layout.tags.get(size_tag, 0) // entry_size
        start = layout.table(table) if count else None
        if start is None:
            continue
        relative = layout.tags.get(tags.DT_RELACOUNT, 0) if table == tags.DT_RELA else 0
        if count - relative > MAX_RELOCATIONS:
            raise Malformed
        for first in range(relative, count, ENTRIES_AT_A_TIME):
            word_count = min(ENTRIES_AT_A_TIME, count - first) * words_each
            words = read_words(layout, word, start + first * entry_size, word_count)
            for info in dict.fromkeys([info for info in words[1::words_each] if info < end]):
                yield info >> shift, info & (1 << shift) - 1
