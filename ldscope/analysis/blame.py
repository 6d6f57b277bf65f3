"""Gives each of the loader's failures to the library that is at fault."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from dataclasses import replace

from ldscope.analysis.lazy_calls import lazy_calls
from ldscope.analysis.library import Library
from ldscope.analysis.process import ProcessAnalysis
from ldscope.formats.binary import Import
from ldscope.frameworks.registry import is_frameworks_symbol
from ldscope.frameworks.target import Framework
from ldscope.inventory.owners import owner_of
from ldscope.loaders.process import Failure, LoadCall, Module, Outcome, Reason, breadth_first
from ldscope.machine.machine import Machine
from ldscope.nvidia.families import family_of_symbol
from ldscope.nvidia.names import is_nvidia, parse_name

CXX_SCOPE = re.compile(r"_Z(?:T[VIS])?NK?([0-9]{1,3})")
C_PREFIX = re.compile(r"(?!Py)(?:[A-Z][A-Z0-9]|[a-z][a-z0-9]+(?=[_A-Z])|[A-Z][a-z0-9]+(?=[_A-Z]))")
"""The start of XML_Parse, PQexec, H5Fopen, sqlite3_open, xmlFree or Tcl_Eval, and not Python's."""


def assign_failures(analysis: ProcessAnalysis) -> None:
    for library in analysis.libraries:
        library.failures = []
    failures: list[Failure] = []
    for call in analysis.calls:
        failures += [*analysis.standing_failures(call), *call.warnings, *_hidden(analysis, call)]
    for failure in failures + lazy_calls(analysis).faults:
        if culprit := _culprit(analysis, failure):
            culprit.failures.append(failure)


def _hidden(analysis: ProcessAnalysis, call: LoadCall) -> Iterator[Failure]:
    """The failures that the loader would meet next, once the missing libraries are there.

    A symbol's name can tell that it is not from one of those.
    """
    missing = [each.lookup.name for each in call.failures if each.lookup and not each.lookup.module]
    for failure in call.unbound if analysis.standing_failures(call) else ():
        if failure.referrer is None:
            continue
        linked = {analysis.by_lookup[each] for each in analysis.dependencies_of(failure.referrer)}
        present = {library.family for library in linked if library.family and library.path}
        present -= {parse_name(name).family for name in missing}
        by_supplier: dict[object, list[Import]] = {}
        for symbol in failure.wanted:
            family = family_of_symbol(symbol.name)
            if family in present:
                by_supplier.setdefault(family, []).append(symbol)
            elif all(map(is_nvidia, missing)) and (framework := _framework_of(analysis, symbol)):
                by_supplier.setdefault(framework, []).append(symbol)
        for symbols in by_supplier.values():
            message = f"{failure.referrer.path}: undefined symbol: {symbols[0].name}"
            yield replace(failure, message=message, wanted=tuple(symbols))


def _framework_of(analysis: ProcessAnalysis, symbol: Import) -> Framework | None:
    frameworks = (target for target in analysis.targets if isinstance(target, Framework))
    return next((each for each in frameworks if each.names_symbol(symbol.name)), None)


def charge_to_failing_calls(analysis: ProcessAnalysis) -> None:
    """A library that serves Python, or one package, well matters as much as the call it fails."""
    purposes = analysis.simulation.purposes
    for library in analysis.libraries:
        failing = [
            purposes[call]
            for call in analysis.calls
            if library.failures and call in purposes
            if any(failure in call.failures for failure in library.failures)
        ]
        if failing and not library.unmet_requirement(library.version):
            library.target, library.need = max(failing, key=lambda purpose: purpose.need.required)
            library.required = library.need.required


def _culprit(analysis: ProcessAnalysis, failure: Failure) -> Library | None:
    if failure.lookup:
        return analysis.by_lookup.get(failure.lookup)
    if failure.reason is not Reason.SYMBOL or failure.referrer is None:
        return None
    # An unversioned symbol names no library, so go by its prefix, or by who else has it.
    files, symbol = analysis.machine.files, failure.wanted[0]
    for lookup in analysis.dependencies_of(failure.referrer):
        library = analysis.by_lookup[lookup]
        if library.family and library.family is family_of_symbol(symbol.name):
            return library
        for step in library.lookup.steps:
            is_hidden = step.outcome is Outcome.HIDDEN
            if is_hidden and step.path and files.binary(step.path).satisfies(symbol):
                return library
    supplier = _loaded_in_place_of_its_supplier(analysis, failure.referrer, symbol)
    supplier = supplier or _supplier_of_its_kind(analysis, failure.referrer, symbol)
    return supplier or analysis.library_of(failure.referrer)


def _loaded_in_place_of_its_supplier(
    analysis: ProcessAnalysis, referrer: Module, symbol: Import
) -> Library | None:
    """A name that is loaded already is not searched for, so no hidden copy of it was seen."""
    machine, lookups = analysis.machine, analysis.dependencies_of(referrer)
    paths = (referrer.path, *(lookup.path for lookup in lookups if lookup.path))
    folders = dict.fromkeys(map(machine.path_style.parent, paths))
    with machine.unknowns.skipping("which library lacks a symbol"):
        for lookup in (each for each in lookups if each.is_reuse):
            for path in (machine.path_style.join(folder, lookup.name) for folder in folders):
                if machine.files.is_file(path) and machine.files.binary(path).satisfies(symbol):
                    return analysis.by_lookup[lookup]
    return None


def _supplier_of_its_kind(
    analysis: ProcessAnalysis, referrer: Module, symbol: Import
) -> Library | None:
    """The library that gives a module its other XML_ symbols is the one that lacks XML_Reset.

    Within one package either file may be the odd one, so the module that asks keeps the blame.
    """
    machine, prefix = analysis.machine, _prefix_of(symbol.name)
    if not prefix or is_frameworks_symbol(symbol.name):
        return None
    alike = [each.name for each in referrer.binary.imports() if _prefix_of(each.name) == prefix]
    suppliers = {
        analysis.by_lookup[lookup]: lookup.module
        for lookup in analysis.dependencies_of(referrer)
        if lookup.module and lookup.module.binary.exported_among(alike)
    }
    if len(suppliers) != 1:
        return None
    ((library, module),) = suppliers.items()
    owner = owner_of(machine, referrer.path)
    is_its_own = owner is not None and owner == owner_of(machine, module.path)
    return None if is_its_own or _may_be_in_a_sister(machine, module, symbol) else library


def _may_be_in_a_sister(machine: Machine, module: Module, symbol: Import) -> bool:
    """Then the fault is a link that was left out, as to libopencv_imgproc beside libopencv_core."""
    folder, name = machine.path_style.parent(module.path), machine.path_style.name(module.path)
    project, stem = re.split("[-_.]", name)[0], parse_name(name).stem
    with machine.unknowns.skipping("which library lacks a symbol"):
        return any(
            machine.files.binary(path).satisfies(symbol)
            for path in machine.files.glob(folder, f"{glob.escape(project)}*.so*")
            if parse_name(machine.path_style.name(path)).stem != stem
        )
    return True


def _prefix_of(name: str) -> str | None:
    """A C++ name's outermost namespace, or the letters that a C library starts its names with."""
    if scoped := CXX_SCOPE.match(name):
        return name[scoped.end() :][: int(scoped[1])] + "::"
    plain = C_PREFIX.match(name)
    return plain[0] if plain else None


def blockers(analysis: ProcessAnalysis, library: Library) -> list[Library]:
    """The libraries whose faults keep this one from loading."""
    if not library.call.failures or not library.lookup.module:
        return []
    below = set(breadth_first([library.lookup.module]))
    return [
        faulty
        for faulty in analysis.problems
        if faulty is not library
        if any(
            failure.referrer in below and (failure.lookup is None or failure.lookup.linked)
            for failure in faulty.failures
        )
    ]
