"""The facts that a report keeps from text files. Whatever is not declared here is not kept."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ldscope.diagnosis.origins import line_sets
from ldscope.formats import package_records as packages
from ldscope.formats import sources
from ldscope.formats.ld_cache import CacheEntry, parse_ld_cache
from ldscope.formats.os_release import os_release
from ldscope.formats.package_records import CondaRecord, RecordedFile
from ldscope.frameworks.imports.plan import Candidate, Plan, PlanOf, Step
from ldscope.inventory.owners import DPKG, dpkg_lists
from ldscope.machine.machine import Machine
from ldscope.nvidia.drivers import kernel_driver_version
from ldscope.reports.records import CondaPackage, ImportPlan, ImportStep

Parser = Callable[[bytes], Any]
BLAMED_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "CUDA_VISIBLE_DEVICES")
GPU_WORD = re.compile("nvidia|cud", re.IGNORECASE)
SWAPPED_WHEEL = re.compile("opencv|psycopg", re.IGNORECASE)
FRAMEWORK_PIN = re.compile(r"(?:torch\w*|tensorflow|numpy|xformers|vllm)\b[^@]*", re.IGNORECASE)
"""One that gives a URL, which may hold a secret, is no pin."""


class Keep(NamedTuple):
    """What decides whether a fact is worth keeping."""

    machine: Machine
    path: str
    names: frozenset[str]
    """The lower-case base names of the binaries in the report."""
    matters: Callable[[str], bool]
    """Whether a path is, or leads to, something in the report."""

    def is_recorded(self, name: str) -> bool:
        return name.rpartition("/")[2].lower() in self.names


def _whole(facts: Any, keep: Keep) -> Any:
    return facts


class TextFact(NamedTuple):
    kind: str
    """Its field in records.Texts."""
    read: Callable[[Any], Any]
    """From what is kept to what the parser gives."""
    write: Callable[[Any, Keep], Any] = _whole


def _settings(facts: list[tuple[int, str]], keep: Keep) -> list[tuple[int, str]]:
    """Of a start-up file, only which line sets which entry of a variable that is in the report."""
    machine, found = keep.machine, []
    for number, line in facts:
        for variable in (name for name in BLAMED_VARIABLES if line_sets(machine, line, name)):
            entries = (machine.variable(variable) or "").split(machine.path_style.list_separator)
            named = [
                entry for entry in entries if entry and line_sets(machine, line, variable, entry)
            ]
            found.append((number, " ".join([variable, *named])))
    return found


def _mounts(facts: dict[str, bool], keep: Keep) -> dict[str, bool]:
    return {mount: is_noexec for mount, is_noexec in facts.items() if keep.matters(mount)}


def _lines(facts: list[str], keep: Keep) -> list[str]:
    if keep.path.endswith("WHEEL"):
        return [line for line in facts if line.startswith("Tag:")]
    return facts[:1] if keep.path.endswith("INSTALLER") else list(filter(keep.matters, facts))


def _wheel_record(facts: dict[str, RecordedFile], keep: Keep) -> dict[str, RecordedFile]:
    """The binaries that are in the report, and those that are gone."""
    files, path_style = keep.machine.files, keep.machine.path_style
    site = path_style.parent(path_style.parent(keep.path))
    return {
        name: file
        for name, file in facts.items()
        if keep.is_recorded(name) or not files.is_file(path_style.join(site, name))
    }


def _requirements(facts: list[str], keep: Keep) -> list[str]:
    kinds = GPU_WORD.search, SWAPPED_WHEEL.match, FRAMEWORK_PIN.fullmatch
    return [line for line in facts if any(is_kept(line) for is_kept in kinds)]


def _conda(record: CondaRecord | None, keep: Keep) -> CondaPackage | None:
    if record is None:
        return None
    binaries = tuple(sorted(filter(keep.is_recorded, record.binaries)))
    if not (binaries or record.name == "python" or "index.json" in keep.path):
        return None
    return CondaPackage(
        name=record.name,
        version=record.version,
        depends=tuple(filter(GPU_WORD.search, record.depends)),
        binaries=binaries,
        unpacked_in=record.unpacked_in,
    )


def _read_conda(package: CondaPackage | None) -> CondaRecord | None:
    if package is None:
        return None
    return CondaRecord(
        name=package.name,
        version=package.version,
        depends=package.depends,
        binaries=frozenset(package.binaries),
        unpacked_in=package.unpacked_in,
    )


def _dpkg_files(facts: frozenset[str], keep: Keep) -> list[str]:
    return sorted(filter(keep.is_recorded, facts))


def _dpkg_versions(facts: dict[str, str], keep: Keep) -> dict[str, str]:
    kept = (name for name in dpkg_lists(keep.machine.files) if keep.matters(f"{DPKG}/info/{name}"))
    names = {name.removesuffix(".list").partition(":")[0] for name in kept}
    return {name: version for name, version in facts.items() if name in names}


def _import_plan(plan: Plan, keep: Keep) -> ImportPlan:
    steps = tuple(
        ImportStep(tuple((how, name, scope) for how, name, scope in candidates), level, asker)
        for candidates, level, asker in plan.steps
    )
    return ImportPlan(steps, plan.gaps, plan.caveats, plan.unsure)


def _read_import_plan(plan: ImportPlan) -> Plan:
    steps = tuple(
        Step(tuple(Candidate(*row) for row in step.candidates), step.level, step.asker)
        for step in plan.steps
        if step.candidates
    )
    return Plan(steps, plan.gaps, plan.caveats, plan.unsure)


TABLE_KINDS: dict[Parser, str] = {
    sources.c_defines: "defines",
    sources.python_constants: "constants",
    sources.words: "words",
}
"""Of these, a report keeps the names that were looked up; see tables.py."""
TEXT_FACTS: dict[Parser, TextFact] = {
    parse_ld_cache: TextFact("ld_cache", lambda rows: [CacheEntry(*row) for row in rows]),
    sources.preload_names: TextFact("preloads", list),
    sources.library_pairs: TextFact("library_pairs", list),
    sources.variable_settings: TextFact("settings", list, _settings),
    sources.noexec_mounts: TextFact("mounts", dict, _mounts),
    os_release: TextFact("os_release", dict),
    sources.lines: TextFact("lines", list, _lines),
    kernel_driver_version: TextFact("kernel_driver", lambda version: version),
    packages.wheel_record: TextFact(
        "wheel_record",
        lambda rows: {name: RecordedFile(*row) for name, row in rows.items()},
        _wheel_record,
    ),
    packages.wheel_digest: TextFact("digest", str),
    packages.wheel_requirements: TextFact("requirements", list, _requirements),
    packages.wheel_depends: TextFact("wheel_depends", list),
    packages.conda_record: TextFact("conda_record", _read_conda, _conda),
    packages.conda_depends: TextFact("conda_depends", list),
    packages.dpkg_libraries: TextFact("dpkg_files", frozenset, _dpkg_files),
    PlanOf(): TextFact("import_plan", _read_import_plan, _import_plan),
    packages.dpkg_versions: TextFact("dpkg_versions", dict, _dpkg_versions),
}
