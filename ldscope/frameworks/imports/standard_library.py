"""The parts of the standard library that link to libraries from elsewhere. It is not read."""

from __future__ import annotations

from ldscope.frameworks.imports.finder import Finder

SEPARATE = {
    **{name: f"_{name}" for name in ("ssl", "sqlite3", "lzma", "bz2", "ctypes", "curses")},
    "compression.zstd": "_zstd",
    "tkinter": "_tkinter",
    "readline": "readline",
}
"""Each module, with the extension that it cannot be imported without."""
SOMETIMES_BUILT_IN = {
    **dict.fromkeys(("xml.parsers.expat", "plistlib", "xmlrpc.client"), "pyexpat"),
    "gzip": "zlib",
}
"""Debian builds these extensions into Python itself, and conda does not."""
EXTENSION_OF = SEPARATE | SOMETIMES_BUILT_IN
EXTENSIONS = frozenset(EXTENSION_OF.values())


def was_built_without(finder: Finder, extension: str) -> bool:
    """Python is often built without the headers that one of its own extensions needs."""
    if extension not in SEPARATE.values() or finder.top_level(extension):
        return False
    # Where not even _asyncio is a file, they are all built in, as in uv's Pythons.
    return finder.top_level("_asyncio") is not None
