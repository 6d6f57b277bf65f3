"""Sound inputs for every reader, and ways to damage them."""

import inspect
import struct
from functools import cached_property, partial

import ldscope
from ldscope.formats import package_records, sources
from ldscope.formats.api_sets import parse_api_sets
from ldscope.formats.binary import Import
from ldscope.formats.detect import read_binary
from ldscope.formats.ld_cache import NEW_MAGIC, OLD_MAGIC, parse_ld_cache
from tests.fixtures.compiler import library
from tests.fixtures.dlls import dll
from tests.fixtures.machos import dylib, fat

SOURCE = "int wanted(void); int version(void) { return 91002; } int use(void) { return wanted(); }"
EXTREMES = (
    0,
    1,
    2,
    8,
    0x7F,
    0xFF,
    0xFFFF,
    1 << 20,
    1 << 24,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**64 - 1,
)
TEXT = b"""#define CUDNN_MAJOR "9"
Requires-Dist: nvidia-cudnn-cu12==9.1
nvidia/libcudnn.so.9,sha256=abc,12
Package: libcudnn9
Version: 9.1
NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.14  Thu
/dev/sda /mnt/a\\040b ext4 rw,noexec 0 0
export LD_LIBRARY_PATH=/opt
"""
PYTHON = b'a: int = 1 + 2j\nb = OrderedDict([("cudnn", "libcudnn.so.9")])\nc = {"x": ["libx.so"]}\n'
CONDA = b'{"name": "cudnn", "version": "9.1", "depends": ["a 1"], "files": ["lib/libcudnn.so"]}'
LOG = b"""Traceback (most recent call last):
ImportError: libcudnn.so.8: cannot open shared object file: No such file or directory
W dso_loader.cc:64] Could not load dynamic library 'cudart64_110.dll'; dlerror: not found
Loaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0.
OSError: /a/libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12
"""
TEXT_PARSERS = [
    parser
    for module in (sources, package_records)
    for name, parser in inspect.getmembers(module, inspect.isfunction)
    if parser.__module__ == module.__name__ and not name.startswith("_")
]


class Sparse:
    """A file in memory, with zeros after `data` up to `size`."""

    def __init__(self, data, size=0):
        self.data, self.size = bytes(data), max(size, len(data))

    def read(self, offset, size):
        size = min(size, self.size - offset) if offset >= 0 else 0
        assert size <= 64 << 20, "a reader believed a size in the file"
        return self.data[offset : offset + size].ljust(size, b"\0") if size > 0 else b""


def ask_everything(data, size=0):
    """Uses every public member of a binary, with an argument that suits its parameter's name."""
    binary = read_binary(Sparse(data, size))
    arguments = {"pattern": r"[uv]\w+", "wanted": Import("use", None, "V1")}
    for name, member in inspect.getmembers(type(binary)):
        if not name.startswith("_") and isinstance(member, (property, cached_property)):
            getattr(binary, name)
        elif not name.startswith("_") and inspect.isfunction(member):
            parameters = list(inspect.signature(member).parameters)[1:]
            member(binary, *(arguments.get(parameter, "version") for parameter in parameters))
    return binary


def parse_as_every_text(data):
    return [parser(data) for parser in TEXT_PARSERS]


def binaries(folder):
    linked = library(folder / "libb.so", "int wanted;", versions="V0 { wanted; };")
    elf = partial(library, source=SOURCE, runpath="$ORIGIN", versions="V1 { version; use; };")
    pe = partial(dll, imports={"a.dll": ["f", "#3"]}, delayed={"b.dll": ["g"]}, version="9.1.0.7")
    thin = dylib(folder / "a.dylib", SOURCE, needs=[dylib(folder / "b", "int wanted(){return 0;}")])
    return {
        "elf": elf(folder / "a.so", needs=[linked]),
        "elf-32": elf(folder / "b.so", options=("--hash-style=sysv",), target="x86-linux-gnu"),
        "elf-big-endian": elf(folder / "c.so", target="powerpc64-linux-gnu"),
        "pe": pe(folder / "a.dll", exports=["version=nothing", "use=other.target"]),
        "pe-32": pe(
            folder / "b.dll", exports=["version=other.target"], delayed=None, machine="x86"
        ),
        "macho": thin,
        "macho-fat": fat(folder / "fat.dylib", thin),
    }


def triage_or_refuse(data):
    try:
        return ldscope.triage(data)
    except ldscope.LdscopeError as error:
        assert "is not text" in error.message
        return None


def targets(folder):
    """By name: a sound input, and the function that reads it."""
    cache = NEW_MAGIC + struct.pack("<IIB3xI12xiIIIQ", 1, 8, 2, 80, 0x303, 75, 72, 0, 1 << 62)
    cache += b"/a/x.so\0" + struct.pack("<7I", 0xEAA42174, 1, 1, 0, 104, 4, 75)
    old_cache = OLD_MAGIC + struct.pack("<xIiII", 1, 3, 3, 0) + b"/a/x.so\0"
    schema = struct.pack("<16I", 6, 0, 0, 1, 20, 0, 64, 10, 10, 44, 1, 0, 0, 0, 64, 10)
    found = {name: (path.read_bytes(), ask_everything) for name, path in binaries(folder).items()}
    return found | {
        "cache": (cache, parse_ld_cache),
        "old-cache": (old_cache, parse_ld_cache),
        "api-sets": (schema + "api-a".encode("utf-16-le"), parse_api_sets),
        "text": (TEXT, parse_as_every_text),
        "python": (PYTHON, parse_as_every_text),
        "conda": (CONDA, parse_as_every_text),
        "log": (LOG, triage_or_refuse),
    }


def damaged(sound, random):
    data = bytearray(sound)
    # Most of a built file is padding, so damage lands on or beside the bytes that are in use.
    used = [at for at in random.choices(range(len(data)), k=400) if data[at]] or [0]
    for at in random.choices(used, k=random.choice((1, 1, 2, 4, 12))):
        way, width = random.random(), random.choice((1, 2, 4, 4, 8))
        if way < 0.6:
            at -= at % width
            number = random.choice(EXTREMES) % 256**width
            data[at : at + width] = number.to_bytes(width, random.choice(("little", "big")))
        elif way < 0.9:
            data[at : at + 1] = random.randbytes(1)
        elif way < 0.95:
            data[at:at] = data[at : at + width] * random.choice((1, 100, 5000))
        else:
            del data[at:]
    return bytes(data)


def read_damaged(target, random):
    sound, read = target
    is_huge = read is ask_everything and random.random() < 0.2
    return read(damaged(sound, random), *[1 << 40] * is_huge)
