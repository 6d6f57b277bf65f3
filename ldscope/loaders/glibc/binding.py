"""Which object supplies a symbol, and the two checks on symbol versions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

from ldscope.formats.binary import Import
from ldscope.formats.elf.file import Elf
from ldscope.formats.elf.symbols import Symbol
from ldscope.formats.elf.versions import HIDDEN

_supplied_by: WeakKeyDictionary[Elf, set[Import]] = WeakKeyDictionary()
"""The imports that each file has been seen to supply. Most binaries ask libc for the same ones."""


def definition(binary: Elf, wanted: Import, newest: bool = False) -> Symbol | None:
    """The symbol of `binary` that satisfies a reference. dlsym asks for the `newest`."""
    return _choose(binary, binary.definitions(wanted.name), wanted, newest)


def _choose(
    binary: Elf, symbols: Sequence[Symbol], wanted: Import, newest: bool = False
) -> Symbol | None:
    defaults = []
    for symbol in symbols:
        index, hidden = symbol.version & ~HIDDEN, symbol.version & HIDDEN
        name = binary.version_names.get(index)
        if not symbol.section:
            # A program's address for a function serves data references only, never the call.
            continue
        if wanted.version is not None:
            if name == wanted.version or (name is None and not hidden):
                return symbol
        elif index < (2 if newest else 3):
            return symbol
        elif not hidden:
            defaults.append(symbol)
    return defaults[0] if len(defaults) == 1 else None


def first_provider(scope: Sequence[Elf], wanted: Import) -> int | None:
    for position, binary in enumerate(scope):
        if definition(binary, wanted):
            return position
    return None


def by_library(imports: Iterable[Import]) -> dict[str | None, list[Import]]:
    groups: dict[str | None, list[Import]] = {}
    for wanted in imports:
        groups.setdefault(wanted.library, []).append(wanted)
    return groups


def _unsupplied(imports: set[Import], providers: Iterable[Elf]) -> set[Import]:
    for provider in providers:
        if offered := provider.definitions_among([wanted.name for wanted in imports]):
            supplied = {
                wanted
                for wanted in imports
                if wanted.name in offered and _choose(provider, offered[wanted.name], wanted)
            }
            _supplied_by.setdefault(provider, set()).update(supplied)
            imports = imports - supplied
        if not imports:
            break
    return imports


def unresolved(binary: Elf, scope: Sequence[Elf]) -> list[tuple[Import, bool]]:
    """Strong imports that nothing in scope supplies, each with whether it can wait for its call."""
    strong = {wanted for wanted in binary.imports() if not wanted.weak}
    new = strong.difference(*(_supplied_by.get(provider, ()) for provider in scope))
    # Any supplier will do, so the likeliest are asked first.
    rank = {name: position for position, name in enumerate(binary.needed)}
    providers = sorted(scope, key=lambda provider: rank.get(provider.soname or "", len(rank)))
    missing: set[Import] = set()
    for library, imports in by_library(new).items():
        named = [provider for provider in providers if library and provider.soname == library]
        missing |= _unsupplied(set(imports), [*named, *providers])
    found = (
        [(w, lazy) for w, lazy in binary.references().items() if w in missing] if missing else []
    )
    if binary.is_program:
        others = [other for other in scope if other is not binary]
        copied = (wanted for wanted in binary.copied_imports() if not wanted.weak)
        found += [(wanted, False) for wanted in copied if first_provider(others, wanted) is None]
    return found


def cut_off(binary: Elf, scope: Sequence[Elf], named: Mapping[str, Elf]) -> list[Import]:
    """Versioned imports, weak ones too, that nothing supplies up to the library that they name."""
    return [
        wanted
        for wanted in binary.imports()
        if (last := named.get(wanted.library or "")) is not None and last in scope
        if first_provider(scope[: scope.index(last) + 1], wanted) is None
    ]


def missing_versions(binary: Elf, library: str, provider: Elf) -> list[str]:
    """Checked at load, even when binding is lazy. A provider with no versions passes."""
    needs = (need for need in binary.version_needs.values() if need.library == library)
    names = [need.name for need in needs if not need.weak] if provider.defined_versions else []
    return [name for name in names if name not in provider.defined_versions]
