"""What differs between builds of glibc, read from the build itself."""

from __future__ import annotations

from dataclasses import dataclass

from ldscope.formats.binary import Binary
from ldscope.formats.elf.file import Elf
from ldscope.machine.machine import LoaderSettings, Machine
from ldscope.nvidia.versions import Number, parse_number

TRIPLETS = {"x86-64": "x86_64", "x86": "i386", "ppc64": "powerpc64le"}
NEWEST = (2, 99)
BANNER = r"release version 2\.[0-9]+[^\0]*"


@dataclass(frozen=True)
class Flavour:
    version: Number
    settings: LoaderSettings
    settings_are_guessed: bool
    refuses_position_independent_programs: bool
    checks_segment_ends: bool
    stops_at_named_library: bool
    """A versioned symbol is sought no further than the library that it was linked against."""

    def is_at_least(self, *version: int) -> bool:
        return (self.version or NEWEST) >= version


def read_flavour(machine: Machine, loader: str, program: Elf) -> Flavour:
    files = machine.files
    asked = machine.host.loader_settings(machine, loader)
    binary = files.binary(loader)
    libc = files.binary(machine.syntax.join(machine.syntax.parent(files.real(loader)), "libc.so.6"))

    def read_texts() -> str:
        texts = binary.strings(f"position-independent executable|past end of file|{BANNER}")
        has_banner = any("release version" in text for text in texts)
        return "\n".join(texts if has_banner else texts + libc.strings(BANNER))

    texts = files.remember(("loader texts", binary), read_texts)
    version = parse_number(texts.partition("release version ")[2])[:2]
    return Flavour(
        version,
        asked or _built_in_settings(binary, program) or _usual_settings(machine, program),
        asked is None,
        "position-independent" in texts or not texts,
        "past end of file" in texts,
        # Gone from 2.30, and earlier from Red Hat's builds.
        (version or NEWEST) < (2, 30) and bool(binary.strings("with link time reference")),
    )


def _built_in_settings(loader: Binary, program: Elf) -> LoaderSettings | None:
    """The default folders are the only library folders that ld.so spells with a final slash."""
    found = [
        text[:-1] for text in loader.strings(r"(?:/[\w.+-]+)*/lib[\w.+/-]*/") if text[:1] == "/"
    ]
    if not found:
        return None
    # The strings come sorted. Builds put the most specific first, and /lib before /usr/lib.
    folders = sorted(found, key=lambda f: (f.removeprefix("/usr") == "/lib", f.startswith("/usr/")))
    lib_token = folders[0][folders[0].rindex("/lib") + 1 :]
    return LoaderSettings(tuple(folders), (), lib_token, TRIPLETS.get(program.cpu, program.cpu))


def _usual_settings(machine: Machine, program: Elf) -> LoaderSettings:
    cpu = TRIPLETS.get(program.cpu, program.cpu)
    multiarch = f"lib/{cpu}-linux-gnu"
    if machine.files.is_folder(f"/usr/{multiarch}") or machine.files.is_folder(f"/{multiarch}"):
        folders = (f"/{multiarch}", f"/usr/{multiarch}", "/lib", "/usr/lib")
        return LoaderSettings(folders, (), multiarch, cpu)
    lib = "lib64" if program.bits == 64 else "lib"
    return LoaderSettings((f"/{lib}", f"/usr/{lib}"), (), lib, cpu)
