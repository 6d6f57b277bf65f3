"""The inspected system's way of writing paths, whichever system ldscope runs on."""

from __future__ import annotations

import ntpath
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=4096)
def _normal(rules: Any, path: str) -> str:
    """ntpath does this in Python, and a Windows process asks about a few paths very often."""
    return str(rules.normpath(path))


@dataclass(frozen=True)
class PathStyle:
    """How the inspected system spells paths, whichever system ldscope runs on."""

    separator: str
    list_separator: str
    ignores_case: bool
    _rules: Any

    def join(self, folder: str, *parts: str) -> str:
        """`parts` may be written with "/" on either system."""
        if self.separator != "/":
            parts = tuple(part.replace("/", self.separator) for part in parts)
        return str(self._rules.join(folder, *parts))

    def parent(self, path: str) -> str:
        return str(self._rules.dirname(path))

    def name(self, path: str) -> str:
        return str(self._rules.basename(path))

    def normal(self, path: str) -> str:
        return _normal(self._rules, path)

    def is_absolute(self, path: str) -> bool:
        if self.ignores_case:
            return path[1:3] in (":\\", ":/") or path.startswith(("\\\\", "//"))
        return path.startswith("/")

    def split(self, path: str) -> tuple[str, list[str]]:
        """The root and the parts of an absolute path."""
        drive, rest = self._rules.splitdrive(path)
        return drive + self.separator, rest.split(self.separator)[1:]

    def key(self, path: str) -> str:
        """Equal for two spellings that the system takes for one."""
        return path.lower().replace("/", "\\") if self.ignores_case else path

    def ancestors(self, path: str) -> Iterator[str]:
        while (parent := self.parent(path)) != path and parent:
            yield parent
            path = parent

    def below(self, folder: str, path: str) -> str | None:
        """`path` relative to `folder`, written with "/", or None if it lies elsewhere."""
        prefix = folder.rstrip(self.separator) + self.separator
        if not self.key(path).startswith(self.key(prefix)):
            return None
        return path[len(prefix) :].replace(self.separator, "/")


POSIX = PathStyle("/", ":", False, posixpath)
WINDOWS = PathStyle("\\", ";", True, ntpath)
