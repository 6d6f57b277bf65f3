"""The two hash tables that turn a symbol's name into its candidate indexes."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, reduce

from ldscope.formats.binary import Malformed, encode
from ldscope.formats.elf.layout import Layout

NATIVE_ORDER = "<" if array("H", b"\1\0")[0] == 1 else ">"
MAX_TABLE_BYTES = 64 << 20
MAX_CHAIN_LENGTH = 1 << 16
# Python can be set to refuse numbers of over 640 digits.
MAX_DIGITS = 512


def read_words(layout: Layout, kind: str, offset: int, count: int) -> array[int]:
    words = array(kind)
    if count * words.itemsize > MAX_TABLE_BYTES:
        raise Malformed
    words.frombytes(layout.read(offset, count * words.itemsize))
    if layout.order != NATIVE_ORDER:
        words.byteswap()
    return words


@lru_cache(maxsize=1 << 16)
def gnu_hash(name: str) -> int:
    """The bytes as digits in base 33, after 5381."""
    raw = encode(name)
    if 0 < len(raw) <= MAX_DIGITS:
        # int() sums the bytes' two halves far faster than a loop. "4v2" is 5381.
        halves = raw.hex()
        return 16 * int(halves[::2], 33) + int("4v2" + halves[1::2], 33) & 0xFFFFFFFF
    return reduce(lambda value, byte: value * 33 + byte & 0xFFFFFFFF, raw, 5381)


def sysv_hash(name: str) -> int:
    value = 0
    for byte in encode(name):
        value = ((value << 4) + byte) & 0xFFFFFFFF
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return value


class ManyNames(frozenset[str]):
    """Names that are to be looked up in many files, and so are hashed once for all of them."""

    @cached_property
    def by_chain_word(self) -> dict[int, list[str]]:
        """A chain holds each name's hash, with the lowest bit put to another use."""
        found: dict[int, list[str]] = {}
        for name in self:
            value = gnu_hash(name)
            found[value | 1] = found.setdefault(value & ~1, [])
            found[value | 1].append(name)
        return found


class GnuHash:
    def __init__(self, layout: Layout, offset: int) -> None:
        bucket_count, self._first, bloom_count, self._shift = layout.unpack("4I", offset)
        self._layout = layout
        self._bits = layout.bits
        offset += 16
        self._bloom = read_words(layout, "Q" if layout.bits == 64 else "I", offset, bloom_count)
        offset += bloom_count * layout.bits // 8
        self._buckets = read_words(layout, "I", offset, bucket_count)
        self._chain_at = offset + 4 * bucket_count

    @cached_property
    def symbol_count(self) -> int | None:
        """None when nothing is hashed, since linkers then write no true count."""
        last = max(self._buckets, default=0)
        if not last or last < self._first:
            return None
        for index in range(last, last + MAX_CHAIN_LENGTH):
            if self._layout.unpack("I", self._chain_at + 4 * (index - self._first))[0] & 1:
                return index + 1
        raise Malformed

    @cached_property
    def _chain(self) -> array[int]:
        count = (self.symbol_count or self._first) - self._first
        return read_words(self._layout, "I", self._chain_at, count)

    def sift(self, names: Iterable[str]) -> list[str]:
        """The names that pass the Bloom filter. No other is defined here."""
        if not self._bloom or not self._buckets:
            return []
        # The filter takes ten times as long for a name as this does for a word of the chain.
        if isinstance(names, ManyNames) and len(self._chain) < 10 * len(names):
            words = names.by_chain_word
            names = {name for word in words.keys() & self._chain for name in words[word]}
        bloom, last, bits, shift = self._bloom, len(self._bloom) - 1, self._bits, self._shift
        return [
            name
            for name in names
            if (word := bloom[(value := gnu_hash(name)) // bits & last]) >> value % bits & 1
            and word >> (value >> shift) % bits & 1
        ]

    def candidates(self, name: str) -> list[int]:
        """For a name that has been sifted."""
        value, chain, first = gnu_hash(name), self._chain, self._first
        index = self._buckets[value % len(self._buckets)]
        found: list[int] = []
        if not index or index < first:
            return found
        try:
            for position in range(index - first, index - first + MAX_CHAIN_LENGTH):
                if (word := chain[position]) ^ value < 2:
                    found.append(position + first)
                if word & 1:
                    return found
        except IndexError:
            pass
        raise Malformed


class SysvHash:
    def __init__(self, layout: Layout, offset: int) -> None:
        bucket_count, count = layout.unpack("2I", offset)
        self.symbol_count: int | None = count
        self._buckets = read_words(layout, "I", offset + 8, bucket_count)
        self._chain = read_words(layout, "I", offset + 8 + 4 * bucket_count, count)

    def sift(self, names: Iterable[str]) -> list[str]:
        return list(names) if self._buckets else []

    def candidates(self, name: str) -> Iterator[int]:
        index = self._buckets[sysv_hash(name) % len(self._buckets)]
        seen = set()
        while 0 < index < len(self._chain) and index not in seen:
            seen.add(index)
            if len(seen) > MAX_CHAIN_LENGTH:
                raise Malformed
            yield index
            index = self._chain[index]
