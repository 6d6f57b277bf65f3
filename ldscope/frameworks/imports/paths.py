"""os.path, pathlib and glob, over the inspected machine's files."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from ldscope.frameworks.imports.values import (
    UNKNOWN,
    Native,
    PathValue,
    Raised,
    bounded,
    text_of,
)
from ldscope.machine.machine import Machine

LIBRARY_FILE = re.compile(r"\.(?:so(?:\.[0-9.]+)?|pyd|dll|dylib)$", re.IGNORECASE)
MAX_GLOB_DEPTH = 4
MAX_FOLDERS_WALKED = 50


class Paths:
    def __init__(self, machine: Machine, on_absent_library: Callable[[str], object]) -> None:
        self._files, self._style = machine.files, machine.path_style
        self._home = machine.home or "~"
        self._on_absent_library = on_absent_library

    def functions(self) -> dict[str, Callable[..., Any]]:
        style, files = self._style, self._files
        on_text: dict[str, Callable[..., Any]] = {
            "os.path.join": style.join,
            "os.path.dirname": style.parent,
            "os.path.basename": style.name,
            "os.path.split": lambda path: (style.parent(path), style.name(path)),
            "os.path.splitext": _split_suffix,
            "os.path.normpath": style.normal,
            "os.path.normcase": style.key,
            "os.path.expanduser": self._expand_user,
            "os.path.abspath": self._absolute,
            "os.path.realpath": files.real,
            "os.path.isabs": style.is_absolute,
            "os.path.exists": self._exists,
            "os.path.isfile": self._is_file,
            "os.path.isdir": files.is_folder,
            "os.path.islink": lambda path: bool(files.node(path).links),
            "os.fspath": str,
            "os.fsdecode": str,
            "os.fsencode": str,
            "os.listdir": self._names,
            "os.walk": self._walk,
            "glob.glob": self._glob,
            "glob.iglob": self._glob,
            "pathlib.Path": self._path,
            "pathlib.Path.cwd": lambda: PathValue(files.cwd),
            "pathlib.Path.home": lambda: PathValue(self._home),
            "pathlib.PurePath": self._path,
        }
        return {name: partial(_with_texts, function) for name, function in on_text.items()}

    def attribute(self, path: PathValue, name: str) -> Any:
        style, text = self._style, path.text
        file = style.name(text)
        stem, suffix = _split_suffix(file)
        values = {
            "parent": PathValue(style.parent(text)),
            "parents": [PathValue(folder) for folder in style.ancestors(text)],
            "name": file,
            "stem": stem,
            "suffix": suffix,
            "suffixes": [f".{part}" for part in file.split(".")[1:]],
        }
        methods: dict[str, Callable[..., Any]] = {
            "joinpath": partial(self._path, text),
            "resolve": lambda: PathValue(self._files.real(text)),
            "absolute": lambda: PathValue(self._absolute(text)),
            "is_absolute": partial(style.is_absolute, text),
            "__str__": lambda: text,
            "expanduser": lambda: PathValue(self._expand_user(text)),
            "locate": lambda: path,
            "as_posix": lambda: text,
            "with_name": partial(self._path, style.parent(text)),
            "with_suffix": lambda new: self._path(style.parent(text), stem + new),
            "exists": partial(self._exists, text),
            "is_file": partial(self._is_file, text),
            "is_dir": partial(self._files.is_folder, text),
            "iterdir": lambda: [self._path(text, each) for each in self._names(text)],
            "glob": partial(self._glob_paths, text),
            "rglob": lambda pattern: self._glob_paths(text, f"**/{pattern}"),
        }
        if name in methods:
            return Native(partial(_with_texts, methods[name]))
        return values.get(name, UNKNOWN)

    def _path(self, *parts: str) -> PathValue:
        return PathValue(self._style.join(*filter(None, parts)) if any(parts) else "")

    def _absolute(self, path: str) -> str:
        return self._style.normal(self._files.absolute(path))

    def _expand_user(self, path: str) -> str:
        return self._home + path[1:] if path[:2] in ("~", "~/", "~\\") else path

    def _exists(self, path: str) -> bool:
        return self._files.is_folder(path) or self._is_file(path)

    def _is_file(self, path: str) -> bool:
        if self._files.is_file(path):
            return True
        if LIBRARY_FILE.search(path):
            self._on_absent_library(path)
        return False

    def _names(self, folder: str) -> list[str]:
        if not self._files.is_folder(folder):
            raise Raised("FileNotFoundError")
        return list(self._files.listing(folder).names)

    def _walk(self, folder: str, depth: int = 0) -> list[Any]:
        listing = self._files.listing(folder)
        rows = [(folder, list(listing.folders), list(listing.files))]
        for name in listing.folders if depth < MAX_GLOB_DEPTH else ():
            rows += self._walk(self._style.join(folder, name), depth + 1)
            if len(rows) > MAX_FOLDERS_WALKED:
                raise TypeError("it could cover the whole disk")
        return rows

    def _glob(self, pattern: str) -> list[str]:
        root, parts = self._style.split(self._absolute(pattern))
        return self._matches(root, "/".join(parts))

    def _glob_paths(self, folder: str, pattern: str) -> list[PathValue]:
        return [PathValue(path) for path in self._matches(folder, pattern)]

    def _matches(self, folder: str, pattern: str) -> list[str]:
        if pattern.replace("**/", "", 1).count("*/") > 2:
            raise TypeError("it could cover the whole disk")
        depths = range(MAX_GLOB_DEPTH) if "**/" in pattern else [0]
        patterns = (pattern.replace("**/", "*/" * depth, 1) for depth in depths)
        return [path for each in patterns for path in self._files.glob(folder, each)]


def _with_texts(function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Any:
    texts = [text_of(argument) for argument in arguments]
    return UNKNOWN if None in texts else bounded(function(*texts))


def _split_suffix(path: str) -> tuple[str, str]:
    match = re.search(r"(?<=[^/\\])\.[^./\\]*$", path)
    return (path[: match.start()], match[0]) if match else (path, "")
