"""RPATH, RUNPATH and LD_LIBRARY_PATH as lists of folders, with their tokens expanded."""

from __future__ import annotations

import re

from ldscope.loaders.elf_search import Folders
from ldscope.loaders.process import Module
from ldscope.machine.machine import LoaderSettings, Machine

TOKEN = re.compile(r"\$(?:(ORIGIN|LIB|PLATFORM)(?![A-Za-z0-9_])|\{(ORIGIN|LIB|PLATFORM)\})")


def split_variable(value: str | None) -> list[str]:
    return re.split("[:;]", value) if value else []


class PathLists:
    def __init__(self, machine: Machine, settings: LoaderSettings, executable: Module) -> None:
        self._machine = machine
        self._settings = settings
        self._executable = executable
        self._tags: dict[tuple[Module, str], Folders] = {}
        entries = split_variable(machine.variable("LD_LIBRARY_PATH"))
        self.library_path = self._folders(entries, executable)

    def origin(self, module: Module) -> str:
        """Links are resolved for the executable, and for no library."""
        files = self._machine.files
        resolve = files.real if module is self._executable else files.absolute
        return resolve(module.path).rpartition("/")[0] or "/"

    def expand(self, text: str, holder: Module) -> str:
        if "$" not in text:
            return text
        values = {
            "ORIGIN": self.origin(holder),
            "LIB": self._settings.lib_token,
            "PLATFORM": self._settings.platform_token or "",
        }
        return TOKEN.sub(lambda token: values[token[1] or token[2]], text)

    def of_tag(self, module: Module, tag: str) -> Folders:
        """`tag` is "rpath" or "runpath"."""
        if (module, tag) not in self._tags:
            value = getattr(module.binary, tag)
            self._tags[module, tag] = self._folders(value.split(":") if value else [], module)
        return self._tags[module, tag]

    def _folders(self, entries: list[str], holder: Module) -> Folders:
        positions: dict[str, int] = {}
        for position, entry in enumerate(entries, 1):
            folder = self.expand(entry, holder)
            positions.setdefault(folder.rstrip("/") or folder[:1], position)
        return [(position, folder) for folder, position in positions.items()]
