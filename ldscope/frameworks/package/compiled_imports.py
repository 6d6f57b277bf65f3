"""The modules that compiled code imports, as far as the names in its read-only data tell."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ldscope.formats.binary import StringQuery
from ldscope.formats.sources import words
from ldscope.frameworks.imports.marks import IS_CYTHON, any_holds, strings_in
from ldscope.frameworks.package.contents import sources_below
from ldscope.frameworks.target import Target


def may_be_imported_by(target: Target, path: str, importers: Sequence[str]) -> bool:
    """Whether one of these binaries is likely to import the target's module at `path`."""
    machine, top = target.machine, target.name.partition(".")[0]
    relative = machine.path_style.below(target.folder, path)
    if not relative:
        return False
    *folders, file = relative.split("/")
    stem = file.partition(".")[0]
    prefix = ".".join([target.name, *folders, stem, ""])
    query = StringQuery(f"modules-of-{top}", rf"{re.escape(top)}(?:\.\w+)+")
    with machine.unknowns.skipping(f"what the compiled code of {top} imports"):
        if any(f"{name}.".startswith(prefix) for name in strings_in(machine, importers, query)):
            return True
        # A module that no Python code names is there for compiled code.
        return (
            any_holds(machine, [path], IS_CYTHON)
            and any_holds(machine, importers, IS_CYTHON)
            and not _is_named_in_source(target, stem)
        )
    return False


def _is_named_in_source(target: Target, stem: str) -> bool:
    machine = target.machine
    return any(
        stem in machine.files.parsed(source, words)
        for source in sources_below(machine, target.folder)
        # The file that the module was compiled from may lie beside it.
        if machine.path_style.name(source) != f"{stem}.py"
    )
