"""Which library each needed symbol must come from. A framework's stub is never the answer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from ldscope.analysis.library import Library
from ldscope.analysis.process import ProcessAnalysis
from ldscope.formats.binary import Import
from ldscope.frameworks.loads import Loader
from ldscope.frameworks.target import Framework, SymbolUse, Target, Via
from ldscope.loaders.process import Module
from ldscope.nvidia.families import family_of_symbol
from ldscope.nvidia.family import Family


def symbol_uses(
    analysis: ProcessAnalysis, only: str | None = None, gpu_only: bool = False
) -> Iterator[tuple[SymbolUse, Library | None]]:
    for target in analysis.targets:
        main_library = cache(partial(_main_library, analysis, target))
        for use in target.indirect_uses(Loader(analysis.simulation, target), only):
            yield use, main_library(family_of_symbol(use.name))
    gpu_libraries = {library.name for library in analysis.libraries if library.family}
    modules = {module.binary: module for call in analysis.process.calls for module in call.modules}
    for module in modules.values():
        for symbol in module.binary.imports():
            if only not in (None, symbol.name):
                continue
            if (
                gpu_only
                and symbol.library not in gpu_libraries
                and not family_of_symbol(symbol.name)
            ):
                continue
            library, via = _supplier(analysis, module, symbol)
            if library or not symbol.weak:
                yield SymbolUse(symbol.name, via, module.path), library


def library_of_family(
    analysis: ProcessAnalysis, symbol: str, asker: Target | None = None
) -> Library | None:
    """The NVIDIA library that the symbol's name points to; the asker's own, if there are two."""
    return _main_library(analysis, asker, family_of_symbol(symbol))


def _main_library(
    analysis: ProcessAnalysis, asker: Target | None, family: Family | None
) -> Library | None:
    if family is None:
        return None
    found = [library for library in analysis.of_family(family) if library.is_main_library]
    return min(found, key=lambda library: library.target is not asker, default=None)


def _supplier(
    analysis: ProcessAnalysis, module: Module, symbol: Import
) -> tuple[Library | None, Via]:
    if provider := analysis.process.provider(symbol, module):
        library = analysis.library_of(provider)
        if not (library and library.family) and (real := library_of_family(analysis, symbol.name)):
            frameworks = (target for target in analysis.targets if isinstance(target, Framework))
            if any(framework.holds(provider) for framework in frameworks):
                return real, "stub"
        return library, "import"
    key = analysis.machine.path_style.key
    for lookup in analysis.dependencies_of(module):
        if symbol.library and key(lookup.name) == key(symbol.library):
            return analysis.by_lookup.get(lookup), "import"
    return library_of_family(analysis, symbol.name), "import"
