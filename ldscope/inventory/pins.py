"""What the installed packages require of one another, for the inspected Python."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ldscope.formats.package_records import wheel_requirements
from ldscope.inventory.owners import Distribution
from ldscope.inventory.packages import installed
from ldscope.machine.machine import Machine
from ldscope.nvidia.names import is_nvidia_wheel
from ldscope.versions import VersionTuple, dotted, parse_version

LEADING_NAME = re.compile(r"[A-Za-z0-9._-]*")
EXTRA = re.compile(r"""extra\s*==\s*["']([^"']+)""")
SYSTEM_MARKERS = {
    "linux": {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"},
    "windows": {"os_name": "nt", "sys_platform": "win32", "platform_system": "Windows"},
    "macos": {"os_name": "posix", "sys_platform": "darwin", "platform_system": "Darwin"},
}
MACHINE_MARKERS = {
    ("windows", "x86-64"): "AMD64",
    ("windows", "aarch64"): "ARM64",
    ("macos", "aarch64"): "arm64",
    ("linux", "ppc64"): "ppc64le",
}


class Pin(NamedTuple):
    """One package's bounds on the version of another."""

    by: Distribution
    name: str
    specifier: SpecifierSet
    extra: str | None = None
    """The extra of `by` that states it."""

    @property
    def asker(self) -> str:
        return f"{self.by.name}[{self.extra}]" if self.extra else self.by.name


def allows(specifier: SpecifierSet, version: str) -> bool:
    try:
        return specifier.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return False


def specifier_of(requirement: str) -> SpecifierSet:
    """One that only conda can read bounds nothing here."""
    try:
        return Requirement(requirement).specifier
    except InvalidRequirement:
        return SpecifierSet()


def can_both_hold(one: SpecifierSet, other: SpecifierSet) -> bool:
    """If any version meets both, one that they name does, or one just above such a version."""
    both = one & other
    named = ["0", *(each.version.removesuffix(".*") for each in both)]
    return any(allows(both, version + tail) for version in named for tail in ("", ".0.0.0.1"))


def lowest(specifier: SpecifierSet) -> VersionTuple:
    """The lowest version that it allows, roughly; empty if it has no lower bound."""
    bounds = (each.version for each in specifier if each.operator in ("==", ">=", ">", "~="))
    return max(map(parse_version, bounds), default=())


def cpu_of(machine: Machine) -> str:
    return machine.files.binary(machine.python.program).cpu


class Pins:
    """Lines are parsed only when their name is asked about: an environment has thousands."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._markers = _marker_values(machine)
        self._extras: dict[Distribution, list[str]] = {}
        self.packages: dict[str, Distribution] = {}
        """By name. Of two with one name, the first on the import path."""
        for package in installed(machine):
            self.packages.setdefault(package.name, package)

    @classmethod
    def of(cls, machine: Machine) -> Pins:
        return machine.files.remember("pins", lambda: cls(machine))

    def on(self, name: str) -> list[Pin]:
        """Every installed package's bounds on this one, through the extras in use too."""
        return [
            pin
            for package in self.packages.values()
            if name in self._lines(package)
            for extra in (None, *self.extras_in_use(package))
            for requirement in self.requirements(package, extra, name)
            if (pin := Pin(package, name, requirement.specifier, extra)).specifier
        ]

    def is_met(self, name: str, specifier: SpecifierSet) -> bool:
        return name in self.packages and allows(specifier, self.packages[name].version)

    def requirements(
        self, package: Distribution, extra: str | None = None, name: str | None = None
    ) -> list[Requirement]:
        """Those that it always has, or else those that `extra` adds; all, or those on `name`."""
        by_name = self._lines(package)
        lines = by_name.get(name, []) if name else [x for each in by_name.values() for x in each]
        return self.that_apply(lines, extra)

    def that_apply(self, lines: Iterable[str], extra: str | None = None) -> list[Requirement]:
        found = []
        for line in lines:
            if bool(extra) != bool(EXTRA.search(line)):
                continue
            with suppress(InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
                requirement = Requirement(line)
                values = {**self._markers, "extra": extra or ""}
                if requirement.marker is None or requirement.marker.evaluate(values):
                    requirement.name = canonicalize_name(requirement.name)
                    found.append(requirement)
        return found

    def through_extras(self, requirements: Iterable[Requirement]) -> list[Requirement]:
        """With what their extras stand for: torch pins its wheels through cuda-toolkit[...]."""
        found, seen = list(requirements), set()
        for requirement in found:
            if self.is_met(requirement.name, requirement.specifier):
                for extra in sorted(requirement.extras):
                    if (requirement.name, extra) not in seen:
                        seen.add((requirement.name, extra))
                        found += self.requirements(self.packages[requirement.name], extra)
        return found

    def extras_in_use(self, package: Distribution) -> list[str]:
        """No installer records them, so they are worked out from what is installed."""
        if package not in self._extras:
            self._extras[package] = []  # Packages may ask for one another's extras.
            asked = sorted(set(self._extras_asked_for(package)))
            self._extras[package] = asked or self._gpu_extras_installed(package)
        return self._extras[package]

    def _extras_asked_for(self, package: Distribution) -> Iterator[str]:
        for other in self.packages.values():
            if any("[" in line for line in self._lines(other).get(package.name, ())):
                for extra in (None, *self.extras_in_use(other)):
                    for requirement in self.requirements(other, extra, package.name):
                        yield from requirement.extras

    def _gpu_extras_installed(self, package: Distribution) -> list[str]:
        """An extra that brings NVIDIA's wheels is in use if all that it names is installed."""
        lines = [x for name, each in self._lines(package).items() if _is_gpu(name) for x in each]
        return [
            extra
            for extra in dict.fromkeys(name for line in lines for name in EXTRA.findall(line))
            if (named := self.requirements(package, extra))
            if all(requirement.name in self.packages for requirement in named)
            if any(self.is_met(requirement.name, requirement.specifier) for requirement in named)
        ]

    def _lines(self, package: Distribution) -> dict[str, list[str]]:
        files = self._machine.files

        def by_name() -> dict[str, list[str]]:
            found: dict[str, list[str]] = {}
            path = files.path_style.join(package.record_folder, "METADATA")
            with self._machine.unknowns.skipping("what every package requires"):
                for line in files.parsed(path, wheel_requirements):
                    name = canonicalize_name(LEADING_NAME.findall(line)[0])
                    found.setdefault(name, []).append(line)
            return found

        return files.remember(("requirement lines", package), by_name)


def _is_gpu(name: str) -> bool:
    return is_nvidia_wheel(name) or name == "cuda-toolkit"


def _marker_values(machine: Machine) -> dict[str, str]:
    """Every one is given, or `packaging` would take it from the Python that ldscope runs on."""
    version, cpu = machine.python.version, cpu_of(machine)
    return {
        **SYSTEM_MARKERS[machine.system],
        "platform_machine": MACHINE_MARKERS.get((machine.system, cpu), cpu.replace("-", "_")),
        "platform_release": "0",
        "platform_version": "",
        "python_version": dotted(version[:2]),
        "python_full_version": dotted(version),
        "implementation_version": dotted(version),
        "implementation_name": machine.python.implementation.lower(),
        "platform_python_implementation": machine.python.implementation,
    }
