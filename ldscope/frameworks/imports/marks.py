"""The strings in an extension module that tell what made it, and so what it imports."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ldscope.formats.binary import StringQuery
from ldscope.machine.machine import Machine

MAX_SCANNED_BYTES = 64 << 20
CFFI_BACKEND = "_cffi_backend"
USES_CFFI = StringQuery("cffi-backend", CFFI_BACKEND)
"""A module that cffi generated imports this one as it starts."""
IS_CYTHON = StringQuery("cython-runtime", "cython_runtime")
"""Cython packs the names in a module together, so those that it imports cannot be read."""
USES_NUMPY = StringQuery("numpy-api-module", r"numpy\._?core\.(?:_multiarray_umath|multiarray)")
"""`import_array()` compiles in the module that it gets the C API from. NumPy 2 added `_core`."""


def any_holds(machine: Machine, paths: Iterable[str], query: StringQuery) -> bool:
    return any(strings_in(machine, paths, query))


def strings_in(machine: Machine, paths: Iterable[str], query: StringQuery) -> Iterator[str]:
    for binary in map(machine.files.binary, paths):
        if binary.size < MAX_SCANNED_BYTES:
            yield from binary.strings(query)
