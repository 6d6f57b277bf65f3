"""Whatever a file holds, a reader gives facts or a defect."""

import struct
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ldscope.formats import sources
from ldscope.formats.binary import CHUNK, Defect, Malformed, Names, scan_strings
from ldscope.formats.detect import read_binary
from ldscope.formats.elf import tags
from ldscope.formats.ld_cache import NEW_MAGIC, parse_ld_cache
from ldscope.nvidia.drivers import kernel_driver_version
from tests.fixtures.damage import Sparse, ask_everything, binaries, read_damaged, targets
from tools.compare_readers import compare

BINARIES = ["elf", "elf-32", "elf-big-endian", "pe", "pe-32", "macho", "macho-fat"]
OTHERS = ["cache", "old-cache", "api-sets", "text", "python", "conda"]
TERABYTE = 1 << 40


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    return targets(tmp_path_factory.mktemp("sound"))


@pytest.mark.parametrize("name", BINARIES + OTHERS)
@settings(max_examples=60)
@given(seed=st.integers(0, 1 << 32))
def test_damage_changes_the_facts_but_not_their_type(readers, name, seed):
    sound, read = readers[name]
    facts = read(sound)
    assert facts
    damaged = read_damaged(readers[name], Random(seed))
    if name in BINARIES:
        assert facts.defect is None
        assert damaged.format == facts.format or damaged.defect
    else:
        assert type(damaged) is type(facts)


@pytest.mark.parametrize("name", BINARIES)
@given(length=st.integers(0, 800))
def test_a_file_that_is_cut_short_has_a_defect(readers, name, length):
    assert ask_everything(readers[name][0][:length]).defect


def with_huge_first_segment(elf):
    image = bytearray(elf)
    start, count = struct.unpack_from("<32xQ16xH", image)
    load = next(at for at in range(start, start + 56 * count, 56) if image[at] == 1)
    struct.pack_into("<Q", image, load + 32, TERABYTE)
    return image


def test_a_terabyte_of_relocations_is_not_walked(readers):
    image = with_huge_first_segment(readers["elf"][0])
    # The segment now maps every address to the same offset, so it must start at the tags.
    start, count = struct.unpack_from("<32xQ16xH", image)
    dynamic = next(at for at in range(start, start + 56 * count, 56) if image[at] == 2)
    image[dynamic + 16 : dynamic + 24] = image[dynamic + 8 : dynamic + 16]
    assert ask_everything(image, TERABYTE).defect is None
    at = image.index(struct.pack("<2Q", tags.DT_PLTRELSZ, 24))
    struct.pack_into("<Q", image, at + 8, TERABYTE // 2)
    assert ask_everything(image, TERABYTE).defect is Defect.MALFORMED


def test_very_many_segments(readers):
    image = bytearray(readers["elf"][0])
    image[56:58] = b"\xff\xff"
    assert ask_everything(image, TERABYTE).defect is Defect.MALFORMED


def test_overlapping_names_are_not_all_kept():
    names = Names(Sparse(b"a" * CHUNK))
    with pytest.raises(Malformed):
        list(map(names.at, range(1000)))


def test_a_long_run_of_near_matches_does_not_hide_a_string():
    data = b"cudnn" * CHUNK + b"-" * 5000 + b"cudnnCreate\0"
    spans = [(0, len(data))] * 1000
    assert list(scan_strings(Sparse(data), spans, r"cudnn\w+")) == ["cudnnCreate"]


def test_a_cache_of_endless_names_has_no_entries():
    header = NEW_MAGIC + struct.pack("<I24x", 50_000)
    entries = struct.pack("<iII12x", 1, 48 + 24 * 50_000, 48 + 24 * 50_000) * 50_000
    assert parse_ld_cache(header + entries + b"a" * CHUNK + b"\0") == []


def test_text_that_would_make_a_pattern_backtrack():
    gap = b" " * CHUNK
    assert sources.c_defines(b"#define A 1" + gap + b"2 \r\n") == {"A": f"1{gap.decode()}2"}
    assert sources.library_pairs(b"'a'," + gap) == []
    assert kernel_driver_version(b"NVRM version:" * 50_000) is None


def test_a_literal_that_overflows():
    assert sources.python_constants(b"a = 1" + b"0" * 400 + b" + 1j\nb = 2") == {"b": 2}


def test_the_readers_agree_with_lief(tmp_path):
    for name, path in binaries(tmp_path).items():
        if not name.startswith("macho"):
            assert compare(path) == (name.partition("-")[0], {})


@pytest.mark.parametrize("at", range(4, 24))
def test_any_value_in_the_start_of_an_elf_header(readers, at):
    image = bytearray(readers["elf"][0])
    image[at] = 0x77
    assert ask_everything(image).ident == image[:16]


def test_a_name_that_starts_far_away_causes_no_huge_read(readers):
    data = bytearray(readers["elf"][0])
    symbols = read_binary(Sparse(data))._layout.table(tags.DT_SYMTAB)
    second_entry = symbols + 24
    data[second_entry : second_entry + 4] = (200 << 20).to_bytes(4, "little")
    assert ask_everything(data, TERABYTE).format == "elf"
