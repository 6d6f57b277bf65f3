"""What a library's name says: which system it is for, and whether a package is named after it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from functools import cache

from ldscope.frameworks.imports.plan import Candidate
from ldscope.inventory.system_packages.tables import entries, is_known, namesakes
from ldscope.machine.machine import Machine

EVERY_SYSTEM_HAS = frozenset({"c", "m", "dl", "rt", "util", "pthread", "kernel", "msvcrt", "user"})
AFFIXES = re.compile(r"^(?:python|py)?(?:lib)?|(?:cffi|ffi|ctypes|python|py)$")
SUFFIXES = {"linux": ".so", "windows": ".dll", "macos": ".dylib"}
SYSTEM_WORDS = {
    **dict.fromkeys(("win", "win32", "windows"), "windows"),
    **dict.fromkeys(("mac", "macos", "macosx", "osx", "darwin", "cocoa"), "macos"),
    "linux": "linux",
    # A backend is often named after an interface that only one system has.
    **dict.fromkeys(("mediafoundation", "wasapi", "directsound", "dshow", "winrt"), "windows"),
    **dict.fromkeys(("coreaudio", "corefoundation", "avfoundation", "iokit", "quartz"), "macos"),
}


def system_named(identifier: str) -> str | None:
    """The system that a module or a flag is named after: `_win32`, `IS_MACOS`."""
    words = set(identifier.lower().split("_"))
    systems = {SYSTEM_WORDS[word] for word in words & SYSTEM_WORDS.keys()}
    return systems.pop() if len(systems) == 1 and not words & {"not", "non"} else None


def binding_stem(package: str) -> str:
    """python-magic and pymagic both give magic."""
    return AFFIXES.sub("", re.sub(r"[^a-z0-9]", "", package.lower())).rstrip("0123456789")


def library_named_like(package: str) -> str | None:
    """The stem of the well-known library that a package seems to be a binding to."""
    stem = binding_stem(package)
    return stem if stem in _known_stems() else None


@cache
def _known_stems() -> frozenset[str]:
    return frozenset(map(library_stem, entries())) - EVERY_SYSTEM_HAS


def library_stem(name: str) -> str:
    """libusb-1.0.so.0 and usb-1.0 both give usb."""
    file = re.split(r"[/\\]", name)[-1].lower().partition(".")[0]
    return re.sub(r"[^a-z0-9]", "", file.removeprefix("lib")).rstrip("0123456789")


def is_namesake(name: str, packages: Iterable[str]) -> bool:
    """Whether one of these packages is named after the library, and so is a binding to it."""
    stem = library_stem(name)
    if len(stem) < 2 or stem in EVERY_SYSTEM_HAS:
        return False
    first_word = re.split(r"[-_.]", re.split(r"[/\\]", name)[-1].lower().removeprefix("lib"))[0]
    for package in packages:
        if len(first_word) >= 4 and first_word in re.split(r"[-_]", package.lower()):
            return True
        word = binding_stem(package)
        shorter, longer = sorted((stem, word), key=len)
        if stem == word or word in (f"open{stem}", f"{stem}lib"):
            return True
        if len(shorter) >= 4 and (longer.startswith(shorter) or longer.endswith(shorter)):
            return True
    return False


def is_part_of(package: str, module: str) -> bool:
    """A package may keep its binding in a second one, as pypdfium2 does in pypdfium2_raw."""
    top = module.partition(".")[0].lstrip("_")
    return top == package.lstrip("_") or top.startswith(f"{package}_")


def is_foreign(machine: Machine, candidate: Candidate) -> bool:
    """Packages often try every system's spelling in turn."""
    name = candidate.name.lower()
    others = (suffix for system, suffix in SUFFIXES.items() if system != machine.system)
    return candidate.how != "extension" and any(suffix in name for suffix in others)


def likeliest_first(
    machine: Machine,
    candidates: Iterable[Candidate],
    lost: Container[str] = (),
    on_disk: Container[str] = (),
) -> tuple[Candidate, ...]:
    """Of alternatives that all fail, the first is the one that the user is told of."""

    def rank(candidate: Candidate) -> tuple[bool, ...]:
        name = candidate.name
        is_path = machine.path_style.name(name) != name
        file = f"lib{name}.so" if candidate.how == "find" else name
        return (
            not (is_path and (machine.files.is_file(name) or machine.files.tidy(name) in lost)),
            is_path,
            file not in on_disk,
            not (machine.system == "linux" and is_known(file)),
            not (machine.system == "linux" and file in namesakes(file)),
            ".so." not in name,
            file.startswith("liblib") and machine.system != "windows",
        )

    unique = list(dict.fromkeys(candidates))
    native = [each for each in unique if not is_foreign(machine, each)]
    return tuple(sorted(native or unique, key=rank))
