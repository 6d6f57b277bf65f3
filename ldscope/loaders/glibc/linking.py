"""The checks that follow mapping: symbol versions, symbols, thread-local storage, the stack."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ldscope.formats.binary import Import
from ldscope.formats.elf.file import Elf
from ldscope.loaders.elf_search import elf
from ldscope.loaders.glibc.binding import (
    by_library,
    cut_off,
    first_provider,
    missing_versions,
    unresolved,
)
from ldscope.loaders.glibc.build import GlibcBuild
from ldscope.loaders.process import Failure, LoadCall, Lookup, Module, Reason
from ldscope.machine.machine import Machine

ASSERTION = "Inconsistency detected by ld.so: dl-lookup.c: check_match: Assertion failed"
# Padding makes the true limit a little higher; only a sure overflow is predicted.
TLS_SLACK = 128


def dependencies_first(modules: Sequence[Module]) -> list[Module]:
    """The order of relocation: a depth-first walk that starts from the last module mapped.

    The one that was asked for comes last, and the walk never passes through it.
    """
    waiting, order = set(modules[1:]), []
    for start in reversed(modules):
        stack = [(start, iter(start.dependencies))] if start in waiting else []
        waiting.discard(start)
        while stack:
            following = next((module for module in stack[-1][1] if module in waiting), None)
            if following:
                waiting.discard(following)
                stack.append((following, iter(following.dependencies)))
            else:
                order.append(stack.pop()[0])
    return [*order, *modules[:1]]


class Linker:
    def __init__(self, machine: Machine, build: GlibcBuild, executable: Module) -> None:
        self._machine = machine
        self._build = build
        self._executable = executable

    def failures(self, call: LoadCall, lazy: bool) -> list[Failure]:
        needs: dict[Module | None, dict[str, Lookup]] = {module: {} for module in call.modules}
        for lookup in call.lookups:
            if lookup.linked:
                needs[lookup.requester][lookup.name] = lookup
        found = [f for module in call.modules for f in self._versions(module, needs[module])]
        lacking_versions = {failure.lookup for failure in found}
        # Everything that one call maps has the same scope.
        scope = tuple(map(elf, call.modules[0].scope)) if call.modules else ()
        for module in dependencies_first(call.modules):
            binary = elf(module)
            unmet = unresolved(binary, scope)
            if self._build.stops_at_named_library:
                named = {
                    name: elf(need.module) for name, need in needs[module].items() if need.module
                }
                if late := {*cut_off(binary, scope, named)} - {wanted for wanted, _ in unmet}:
                    unmet = [*unmet, *(r for r in binary.references().items() if r[0] in late)]
            unversioned = self._met_without_versions(module, needs[module], scope)
            is_lazy = self._is_lazy(module, lazy)
            for references, describe in (unmet, self._symbols), (unversioned, self._assertions):
                now = [wanted for wanted, can_wait in references if not (is_lazy and can_wait)]
                later = [wanted for wanted, can_wait in references if is_lazy and can_wait]
                for failure in describe(module, needs[module], now):
                    # With a library missing, only a symbol tied to one that is there counts.
                    is_certain = not call.failures or (failure.lookup and failure.lookup.module)
                    if is_certain and failure.lookup not in lacking_versions:
                        found.append(failure)
                    elif failure.reason is Reason.SYMBOL and failure.lookup is None:
                        call.unbound.append(failure)
                if not call.failures:
                    call.lazy_failures += (
                        replace(failure, when_called=True)
                        for wanted in later
                        for failure in describe(module, needs[module], [wanted])
                        if failure.lookup not in lacking_versions
                    )
        return found

    def _versions(self, module: Module, needs: dict[str, Lookup]) -> Iterator[Failure]:
        for name, lookup in needs.items():
            provider = lookup.module
            if provider and (missing := missing_versions(elf(module), name, elf(provider))):
                text = f"{provider.path}: version `{missing[0]}' not found"
                wanted = tuple(Import("", name, version) for version in missing)
                text += f" (required by {module.path})"
                yield Failure(Reason.VERSION, text, lookup, module, wanted)

    def _is_lazy(self, module: Module, lazy: bool) -> bool:
        return lazy and not elf(module).binds_now and not self._machine.variable("LD_BIND_NOW")

    def _symbols(
        self, module: Module, needs: dict[str, Lookup], undefined: Sequence[Import]
    ) -> Iterator[Failure]:
        for library, missing in by_library(undefined).items():
            text = self._undefined(module, missing[0])
            yield Failure(Reason.SYMBOL, text, needs.get(library or ""), module, tuple(missing))

    def _undefined(self, module: Module, wanted: Import) -> str:
        if wanted.version is None:
            return f"{module.path}: undefined symbol: {wanted.name}"
        if not self._build.stops_at_named_library:
            return f"{module.path}: undefined symbol: {wanted.name}, version {wanted.version}"
        comma = "" if self._build.is_at_least(2, 27) else ","
        return (
            f"{module.path}: symbol {wanted.name}{comma} version {wanted.version} not defined "
            f"in file {wanted.library} with link time reference"
        )

    def _met_without_versions(
        self, module: Module, needs: dict[str, Lookup], scope: Sequence[Elf]
    ) -> list[tuple[Import, bool]]:
        """Versioned references that the named library meets, though it has no versions at all."""
        if not self._build.is_at_least(2, 18) or self._build.is_at_least(2, 41):
            return []
        binary = elf(module)
        met: list[tuple[Import, bool]] = []
        for library in dict.fromkeys(need.library for need in binary.version_needs.values()):
            lookup = needs.get(library)
            if lookup and lookup.module and not elf(lookup.module).has_symbol_versions:
                met += (
                    (wanted, can_wait)
                    for wanted, can_wait in binary.references().items()
                    if wanted.library == library
                    if (position := first_provider(scope, wanted)) is not None
                    and module.scope[position] is lookup.module
                )
        return met

    def _assertions(
        self, module: Module, needs: dict[str, Lookup], unversioned: Sequence[Import]
    ) -> Iterator[Failure]:
        for library, met in by_library(unversioned).items():
            versions = tuple({Import("", library, wanted.version) for wanted in met})
            yield Failure(Reason.VERSION, ASSERTION, needs.get(library or ""), module, versions)

    def limits(self, call: LoadCall, opened_before: Sequence[Module]) -> Iterator[Failure]:
        """What only dlopen can run into."""
        tunables = self._machine.variable("GLIBC_TUNABLES") or ""
        settings = dict(re.findall(r"glibc\.rtld\.(\w+)=([0-9]{1,9})\b", tunables))
        if self._build.is_at_least(2, 41) and settings.get("execstack") != "2":
            stack_is_executable = elf(self._executable).wants_executable_stack
            for module in call.modules:
                if elf(module).wants_executable_stack and module.lookup and not stack_is_executable:
                    text = "cannot enable executable stack as shared object requires"
                    text = f"{module.lookup.name}: {text}: Invalid argument"
                    yield Failure(Reason.EXECUTABLE_STACK, text, module.lookup)
        room = 288 * int(settings.get("nns", 4)) + int(settings.get("optional_static_tls", 512))
        room += TLS_SLACK - sum(elf(module).static_tls_size for module in opened_before)
        for module in dependencies_first(call.modules):
            room -= elf(module).static_tls_size
            if room < 0 and elf(module).static_tls_size:
                text = f"{module.path}: cannot allocate memory in static TLS block"
                yield Failure(Reason.STATIC_TLS, text, module.lookup)
                return
