"""Mangled C++ names."""

from __future__ import annotations

import re


def demangle(symbol: str) -> str:
    """The name as it was written, or unchanged if it cannot be read."""
    import itanium_demangler

    try:
        return str(itanium_demangler.parse(symbol) or symbol)
    except Exception:  # It raises assorted errors on the forms that it does not know.
        return symbol


def qualified_prefix(symbol: str) -> str:
    """The start of a mangled name, up to the end of the function's own name."""
    if symbol.startswith("?"):
        return symbol.partition("@@")[0] + "@@"
    start = re.match(r"_ZN?K?", symbol)
    end = start.end() if start else 0
    while start and (length := re.compile("[0-9]{1,4}").match(symbol, end)):
        end = length.end() + int(length.group())
    if start and re.match("[CD][0-2]", symbol[end:]):
        end += 2
    return symbol[:end] if start and end > start.end() else ""
