"""Finds the CUDA symbols that a binary reaches through dlsym."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from ldscope.formats.binary import StringQuery
from ldscope.frameworks.target import SymbolUse, Via
from ldscope.machine.machine import Machine
from ldscope.nvidia.families import FAMILIES, family_of_symbol
from ldscope.nvidia.family import Family

# Each starts with two fixed letters, so the scan can pass over mangled names.
STUB_NAMES = (r"cu[a-z]*[A-Z]\w*", r"__cuda[A-Z]\w*", r"nv[a-z]+[A-Z]\w*", r"nccl[A-Z]\w*")
FUNCTION_STRING = StringQuery("cuda-function-names", r"cu(?<!\wcu)[a-z]*[A-Z]\w{3,}")
NOT_A_FUNCTION = re.compile(r"_t$|^cuda(?:Error|Success|DevAttr)|^cu(?:Blas|Solver|Sparse|Dnn)$")


def stub_uses(
    machine: Machine, paths: Sequence[str], families: Sequence[Family], only: str | None
) -> Iterator[SymbolUse]:
    """Stubs are functions that bear the vendor's names but are defined by the framework."""
    signs = [family.known_function for family in FAMILIES.values() if family.known_function]
    for path in paths:
        binary = machine.files.binary(path)
        if only:
            names = [only] if binary.exports(only) else []
        elif any(map(binary.exports, signs)):
            names = [name for pattern in STUB_NAMES for name in binary.exported_names(pattern)]
        else:
            continue
        for name in names:
            if family_of_symbol(name) in families:
                yield SymbolUse(name, "stub", path)


def string_uses(
    machine: Machine, paths: Sequence[str], families: Sequence[Family], only: str | None, via: Via
) -> Iterator[SymbolUse]:
    """Names in read-only data, for the families that have no exported stubs."""
    binaries = {path: machine.files.binary(path) for path in paths}
    wanted = [
        family
        for family in families
        if family.known_function and (not only or family_of_symbol(only) is family)
        if not any(binary.exports(family.known_function) for binary in binaries.values())
    ]
    if not wanted:
        return
    for path, binary in binaries.items():
        read = partial(binary.strings, FUNCTION_STRING)
        for name in machine.files.remember(("function strings", binary), read):
            is_function = family_of_symbol(name) in wanted and not NOT_A_FUNCTION.search(name)
            if is_function and only in (None, name):
                yield SymbolUse(name, via, path)
