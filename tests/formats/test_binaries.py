"""The readers, on built files."""

import re
import struct

import pytest

from ldscope.formats.binary import CHUNK, Import, StringQuery
from ldscope.formats.machine_code import sole_constant
from ldscope.nvidia.names import parse_name
from tests.fixtures.compiler import library
from tests.fixtures.damage import SOURCE
from tests.fixtures.dlls import dll, exporting
from tests.fixtures.machines import this_machine


@pytest.fixture
def read():
    with this_machine() as machine:
        yield lambda path: machine.files.binary(str(path))


@pytest.mark.parametrize("style", ["gnu", "sysv"])
@pytest.mark.parametrize("target", ["x86_64", "aarch64", "x86", "powerpc64"])
def test_elf_without_section_headers(tmp_path, read, style, target):
    options = {"options": (f"--hash-style={style}",), "target": f"{target}-linux-gnu"}
    path = library(tmp_path / "liba.so.1", SOURCE, needs=["libb.so"], runpath="$ORIGIN", **options)
    image = bytearray(path.read_bytes())
    at = 58 if image[4] == 2 else 46
    image[at : at + 6] = bytes(6)
    path.write_bytes(image)
    elf = read(path)
    assert (elf.defect, elf.soname, elf.needed, elf.runpath) == (
        None,
        "liba.so.1",
        ("libb.so",),
        "$ORIGIN",
    )
    assert elf.imports() == [Import("wanted")]
    assert [elf.exports(name) for name in ("version", "wanted", "nothing")] == [True, False, False]
    if target != "powerpc64":
        assert elf.returned_constant("version") == 91002


def test_names_of_any_length_hash_as_the_linker_hashes_them(tmp_path, read):
    names = [("aZ_é9" * 2000)[:length] for length in (1, 7, 426, 427, 428, 854, 9000)]
    source = "".join(f'int v{n} __asm__("{name}");' for n, name in enumerate(names))
    elf = read(library(tmp_path / "a.so", source, options=("--hash-style=gnu",)))
    assert elf.exported_among([*names, "aZ"]) == set(names)


def test_an_export_that_is_the_tail_of_another_is_listed(tmp_path, read):
    path = library(tmp_path / "a.so", "int cudaFree, cufooXcudaFree;", options=("-O2",))
    assert read(path).exported_names(r"cu[a-z]*[A-Z]\w*") == ["cudaFree", "cufooXcudaFree"]


def test_a_string_is_found_across_every_chunk_boundary(tmp_path, read):
    names = [f"cudnnName{number:06}" for number in range(CHUNK // 12)]
    path = library(tmp_path / "a.so", 'const char all[] = "' + "\\0".join(names) + '";')
    assert read(path).strings(StringQuery("names", r"cudnn\w+")) == names


def test_the_string_that_a_function_builds_its_result_from(tmp_path, read):
    source = 'void make(void *, const char *); void *suffix(void *r) { make(r, "8.0"); return r; }'
    path = library(tmp_path / "a.so", source, target="x86_64-linux-gnu")
    assert read(path).string_returned_by("suffix") == "8.0"


def test_every_pe_export_and_import_is_read_however_many_and_long(tmp_path, read):
    names = [f"f{number}" for number in range(10_000)] + ["long" * 300]
    exporter = read(exporting(tmp_path / "a.dll", names))
    importer = read(dll(tmp_path / "b.dll", imports={"a.dll": names}))
    assert {wanted.name for wanted in importer.imports()} == set(names)
    assert all(map(exporter.exports, names))


def test_pe_facts(tmp_path, read):
    pe = read(
        dll(
            tmp_path / "renamed.so",
            name="own.dll",
            imports={"a.dll": ["#3"]},
            delayed={"late.dll": ["f"]},
            exports=["passed=other.target"],
            version="9.10.2.21",
        )
    )
    assert (pe.format, pe.cpu, pe.soname, pe.stated_version()) == (
        "pe",
        "x86-64",
        "own.dll",
        (9, 10, 2, 21),
    )
    assert (pe.needed, pe.delayed()) == (("a.dll",), ("late.dll",))
    assert pe.imports() == [Import("#3", "a.dll"), Import("f", "late.dll")]
    assert pe.forwarded_to("passed") == Import("target", "other.dll")


def test_a_function_that_only_starts_with_a_constant_is_no_version():
    assert sole_constant("x86-64", b"\xb8" + struct.pack("<I", 40) + b"\xe8\0\0\0\0") is None


@pytest.mark.parametrize(
    ("name", "stem", "suffix", "family"),
    [
        ("libcudnn_ops_infer.so.8.4.1", "cudnn_ops_infer", "8.4.1", "cudnn"),
        ("libcudart-d0da41ae.so.11.0", "cudart", "11.0", "cudart"),
        ("cuDNN64_8.DLL", "cudnn", "8", "cudnn"),
        ("nvrtc64_112_0.dll", "nvrtc", "112_0", "nvrtc"),
        ("nvJitLink_120_0.dll", "nvjitlink", "120_0", "nvJitLink"),
        ("nvcuda.dll", "nvcuda", "", "cuda"),
        ("libcurl.so.4", "curl", "4", None),
        ("msvcp140_1.dll", "msvcp140_1", "", None),
    ],
)
def test_names(name, stem, suffix, family):
    parsed = parse_name(name)
    assert (parsed.stem, parsed.suffix, parsed.family and parsed.family.key) == (
        stem,
        suffix,
        family,
    )


@pytest.mark.parametrize("names", [["cuInit"], ["cuInit", "cZfoo", "_Z6cuInit", "c", "__cudaX"]])
def test_exports_are_listed_whatever_their_second_letter(tmp_path, read, names):
    elf = read(library(tmp_path / "a.so", f"int {', '.join(names)};"))
    for pattern in (r"cu\w+", r"c\w*", r"__cuda[A-Z]\w*", r"_Z\w+", r"cZ\w+"):
        assert elf.exported_names(pattern) == sorted(filter(re.compile(pattern).fullmatch, names))


@pytest.mark.parametrize("window", [1, 7, 64])
def test_exports_are_listed_across_windows_of_the_string_table(tmp_path, read, monkeypatch, window):
    monkeypatch.setattr("ldscope.formats.elf.symbols.WINDOW_BYTES", window)
    plain = [f"cu{'X' * length}" for length in range(1, 20)]
    # The linker stores each plain name as the tail of a mangled one.
    mangled = [f"_Z{len(name)}{name}" for name in plain]
    elf = read(library(tmp_path / "a.so", f"int {', '.join(plain + mangled)};"))
    assert elf.exported_names(r"cu\w+") == plain
