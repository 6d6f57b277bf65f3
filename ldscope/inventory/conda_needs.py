"""What a conda package's record requires, and whether the environment has it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from ldscope.formats.package_records import conda_depends
from ldscope.machine.machine import Machine

PACKAGE_NAME = re.compile(r"[a-z0-9][\w.-]*")
"""Not those of virtual packages, such as __glibc, which have no record."""


class UnmetNeed(NamedTuple):
    by: str
    spec: str
    """As the record has it: "hdf5 >=1.14.6,<1.14.7.0a0 nompi_*"."""
    installed: str | None
    """The version that is there instead."""

    @property
    def name(self) -> str:
        return self.spec.partition(" ")[0]


def unmet_needs(machine: Machine, package: str, depth: int = 2) -> Iterator[UnmetNeed]:
    """Its own, and those of the packages that it requires, which may be empty metapackages."""
    path = _record_of(machine, package)
    for spec in machine.files.parsed(path, conda_depends) if path else ():
        name, _, bounds = spec.partition(" ")
        if not PACKAGE_NAME.fullmatch(name):
            continue
        record = _record_of(machine, name)
        version = record.rsplit("-", 2)[1] if record else None
        if version is None or _rules_out(bounds.partition(" ")[0], version):
            yield UnmetNeed(package, spec, version)
        elif depth > 1:
            yield from unmet_needs(machine, name, depth - 1)


def _record_of(machine: Machine, package: str) -> str | None:
    """A record is called NAME-VERSION-BUILD.json."""
    paths = machine.files.glob(machine.python.prefix, f"conda-meta/{package}-*.json")
    name = machine.path_style.name
    return next((path for path in paths if name(path).rsplit("-", 2)[0] == package), None)


def _rules_out(bounds: str, version: str) -> bool:
    """Bounds or versions that only conda can read rule out nothing."""
    try:
        specifier = SpecifierSet(f"=={bounds}" if bounds[:1].isdigit() else bounds)
        return not specifier.contains(Version(version), prereleases=True)
    except (InvalidSpecifier, InvalidVersion):
        return False
