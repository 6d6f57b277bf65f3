"""What a wheel's or a conda package's record requires, and the environment does not have."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from ldscope.formats.package_records import conda_depends, wheel_depends
from ldscope.inventory.owners import Owner
from ldscope.inventory.pins import EXTRA, Pins
from ldscope.machine.machine import Machine

CONDA_NAME = re.compile(r"[a-z0-9][\w.-]*")
"""Not those of virtual packages, such as __glibc, which have no record."""


class UnmetNeed(NamedTuple):
    by: Owner
    name: str
    spec: str
    """As its installer takes it: "hdf5 >=1.14.6,<1.14.7.0a0 nompi_*", or "shiboken6==6.8.1"."""
    installed: str | None
    """The version that is there instead."""


class _Need(NamedTuple):
    name: str
    spec: str
    bounds: str
    installed: str | None


def unmet_needs(machine: Machine, package: Owner, depth: int = 2) -> Iterator[UnmetNeed]:
    """Also those of the packages that it requires, which may be empty metapackages."""
    read = _needs_of_wheel if package.manager == "pip" else _needs_of_conda_package
    for name, spec, bounds, version in read(machine, package.name):
        if version is None or _rules_out(bounds, version):
            yield UnmetNeed(package, name, spec, version)
        elif depth > 1:
            yield from unmet_needs(machine, Owner(package.manager, name, version), depth - 1)


def needs_of_extras(machine: Machine, package: Owner) -> Iterator[tuple[str, str]]:
    """Each extra of a wheel, with each package that it requires and that is not installed."""
    pins, lines = Pins.of(machine), _lines_of_wheel(machine, package.name)
    for extra in dict.fromkeys(name for line in lines for name in EXTRA.findall(line)):
        names = (requirement.name for requirement in pins.that_apply(lines, extra))
        yield from ((extra, name) for name in names if name not in pins.packages)


def _lines_of_wheel(machine: Machine, package: str) -> list[str]:
    wheel = Pins.of(machine).packages.get(package)
    if wheel is None:
        return []
    path = machine.path_style.join(wheel.record_folder, "METADATA")
    return machine.files.parsed(path, wheel_depends)


def _needs_of_wheel(machine: Machine, package: str) -> Iterator[_Need]:
    pins = Pins.of(machine)
    for requirement in pins.that_apply(_lines_of_wheel(machine, package)):
        requirement.marker = None
        present = pins.packages.get(requirement.name)
        version = present.version if present else None
        yield _Need(requirement.name, str(requirement), str(requirement.specifier), version)


def _needs_of_conda_package(machine: Machine, package: str) -> Iterator[_Need]:
    path = _conda_record(machine, package)
    for spec in machine.files.parsed(path, conda_depends) if path else ():
        name, _, rest = spec.partition(" ")
        if CONDA_NAME.fullmatch(name):
            bounds, record = rest.partition(" ")[0], _conda_record(machine, name)
            version = record.rsplit("-", 2)[1] if record else None
            yield _Need(name, spec, f"=={bounds}" if bounds[:1].isdigit() else bounds, version)


def _conda_record(machine: Machine, package: str) -> str | None:
    """A record is called NAME-VERSION-BUILD.json."""
    paths = machine.files.glob(machine.python.prefix, f"conda-meta/{package}-*.json")
    name = machine.path_style.name
    return next((path for path in paths if name(path).rsplit("-", 2)[0] == package), None)


def _rules_out(bounds: str, version: str) -> bool:
    """Bounds or versions that only conda can read rule out nothing."""
    try:
        return not SpecifierSet(bounds).contains(Version(version), prereleases=True)
    except (InvalidSpecifier, InvalidVersion):
        return False
