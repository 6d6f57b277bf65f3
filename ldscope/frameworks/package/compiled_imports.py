"""The modules that compiled code imports, as far as the names in its read-only data tell."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ldscope.formats.binary import StringQuery
from ldscope.frameworks.opened_by_name import MAX_SCANNED_BYTES
from ldscope.frameworks.target import Target


def is_named_by(target: Target, path: str, importers: Iterable[str]) -> bool:
    """Whether one of these binaries holds the dotted name of the target's module at `path`."""
    machine, top = target.machine, target.name.partition(".")[0]
    relative = machine.path_style.below(target.folder, path)
    if not relative:
        return False
    *folders, file = relative.split("/")
    prefix = ".".join([target.name, *folders, file.partition(".")[0], ""])
    query = StringQuery(f"modules-of-{top}", rf"{re.escape(top)}(?:\.\w+)+")
    with machine.unknowns.skipping(f"what the compiled code of {top} imports"):
        binaries = map(machine.files.binary, importers)
        return any(
            f"{name}.".startswith(prefix)
            for binary in binaries
            if binary.size < MAX_SCANNED_BYTES
            for name in binary.strings(query)
        )
    return False
