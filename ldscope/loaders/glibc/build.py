"""What differs between builds of glibc, read from the build itself."""

from __future__ import annotations

from dataclasses import dataclass

from ldscope.formats.binary import Binary, StringQuery
from ldscope.formats.elf.file import Elf
from ldscope.machine.machine import LoaderSettings, Machine
from ldscope.versions import VersionTuple, parse_version

TRIPLETS = {"x86-64": "x86_64", "x86": "i386", "ppc64": "powerpc64le"}
NEWEST = (2, 99)
BANNER = StringQuery("glibc-banner", r"release version 2\.[0-9]+[^\0]*")
MESSAGES = StringQuery(
    "glibc-messages", f"position-independent executable|past end of file|{BANNER.pattern}"
)
OLD_BINDING = StringQuery("glibc-old-binding", "with link time reference")
DEFAULT_FOLDERS = StringQuery("glibc-default-folders", r"(?:/[\w.+-]+)*/lib[\w.+/-]*/")


@dataclass(frozen=True)
class GlibcBuild:
    """The ways in which one glibc's loader differs from another's."""

    version: VersionTuple
    settings: LoaderSettings
    settings_are_guessed: bool
    refuses_position_independent_programs: bool
    checks_segment_ends: bool
    stops_at_named_library: bool
    """A versioned symbol is sought no further than the library that it was linked against."""

    def is_at_least(self, *version: int) -> bool:
        return (self.version or NEWEST) >= version


def read_glibc_build(machine: Machine, loader: str, program: Elf) -> GlibcBuild:
    files = machine.files
    asked = machine.host.loader_settings(machine, loader)
    binary = files.binary(loader)
    libc = files.binary(
        machine.path_style.join(machine.path_style.parent(files.real(loader)), "libc.so.6")
    )

    def read_texts() -> str:
        texts = binary.strings(MESSAGES)
        has_banner = any("release version" in text for text in texts)
        return "\n".join(texts if has_banner else texts + libc.strings(BANNER))

    texts = files.remember(("loader texts", binary), read_texts)
    version = parse_version(texts.partition("release version ")[2])[:2]
    return GlibcBuild(
        version,
        asked or _built_in_settings(binary, program) or _usual_settings(machine, program),
        asked is None,
        "position-independent" in texts or not texts,
        "past end of file" in texts,
        # Gone from 2.30, and earlier from Red Hat's builds.
        (version or NEWEST) < (2, 30) and bool(binary.strings(OLD_BINDING)),
    )


def _built_in_settings(loader: Binary, program: Elf) -> LoaderSettings | None:
    """The default folders are the only library folders that ld.so spells with a final slash."""
    found = [text[:-1] for text in loader.strings(DEFAULT_FOLDERS) if text[:1] == "/"]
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
