"""The wheels that a package requires and that its source never imports. Its compiled code may."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ldscope.frameworks.imports.attempts import Fate
from ldscope.frameworks.imports.installed import required_native_packages
from ldscope.frameworks.imports.marks import IS_CYTHON, USES_NUMPY, any_holds
from ldscope.frameworks.imports.plan import Step
from ldscope.frameworks.imports.reader import Reader
from ldscope.frameworks.imports.values import Raised
from ldscope.frameworks.registry import framework_named, owning_package


def steps_of_requirements(reader: Reader, extensions: Sequence[str]) -> Iterator[Step]:
    """`extensions` are the package's own modules that its import loads, as netCDF4's is."""
    for name in _likely_imported(reader, extensions):
        start = len(reader.attempts.log)
        with suppress(Raised):
            reader.import_module(name)
        for attempt in reader.attempts.log[start:]:
            is_needed = attempt.is_needed or attempt.fate is Fate.FATAL
            if attempt.candidate.how == "extension" and is_needed:
                yield Step((attempt.candidate,), "expected", attempt.asker or name)


def _likely_imported(reader: Reader, extensions: Sequence[str]) -> list[str]:
    machine = reader.machine
    unseen = [
        name
        for name in (required_native_packages(machine, reader.top) if extensions else ())
        if name not in reader.modules and not framework_named(owning_package(name))
    ]
    if not unseen or any_holds(machine, extensions, IS_CYTHON):
        return unseen
    return ["numpy"] if "numpy" in unseen and any_holds(machine, extensions, USES_NUMPY) else []
