"""What a wheel's or a conda package's record requires, and the environment does not have."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from ldscope.formats.package_records import conda_depends, wheel_depends
from ldscope.inventory.owners import Owner
from ldscope.inventory.pins import Pins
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


def unmet_needs(machine: Machine, package: Owner) -> Iterator[UnmetNeed]:
    if package.manager == "pip":
        yield from _of_wheel(machine, package)
    elif package.manager == "conda":
        yield from _of_conda_package(machine, package, depth=2)


def _of_wheel(machine: Machine, package: Owner) -> Iterator[UnmetNeed]:
    pins = Pins.of(machine)
    if wheel := pins.packages.get(package.name):
        path = machine.path_style.join(wheel.record_folder, "METADATA")
        for requirement in pins.that_apply(machine.files.parsed(path, wheel_depends)):
            present = pins.packages.get(requirement.name)
            version = present.version if present else None
            if version is None or _rules_out(str(requirement.specifier), version):
                requirement.marker = None
                yield UnmetNeed(package, requirement.name, str(requirement), version)


def _of_conda_package(machine: Machine, package: Owner, depth: int) -> Iterator[UnmetNeed]:
    """Also those of the packages that it requires, which may be empty metapackages."""
    path = _conda_record(machine, package.name)
    for spec in machine.files.parsed(path, conda_depends) if path else ():
        name, bounds, *_ = *spec.split(), "", ""
        if not CONDA_NAME.fullmatch(name):
            continue
        record = _conda_record(machine, name)
        version = record.rsplit("-", 2)[1] if record else None
        specifier = f"=={bounds}" if bounds[:1].isdigit() else bounds
        if version is None or _rules_out(specifier, version):
            yield UnmetNeed(package, name, spec, version)
        elif depth > 1:
            yield from _of_conda_package(machine, Owner("conda", name, version), depth - 1)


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
