"""Python's built-in functions, for the uses that lead to a library's name."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from math import prod
from typing import Any

from ldscope.frameworks.imports.operations import MISUSE, TEXT_METHODS, call_method
from ldscope.frameworks.imports.values import (
    CONTAINERS,
    MAX_LENGTH,
    PLAIN,
    UNKNOWN,
    Definition,
    External,
    PathValue,
    Raised,
    Record,
    bounded,
    is_known,
    items_of,
    text_of,
    truth,
)

TYPES = {f"builtins.{kind.__name__}": kind for kind in (str, bytes, int, list, tuple, dict)}


def _over_items(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*iterables: Any, **keywords: Any) -> Any:
        lists = [items_of(each) for each in iterables]
        try:
            return UNKNOWN if None in lists else bounded(function(*lists, **keywords))
        except MISUSE:
            return UNKNOWN

    return call


def _on_known(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return bounded(function(*arguments)) if is_known(arguments) else UNKNOWN
        except MISUSE:
            return UNKNOWN

    return call


def _text(value: Any = "") -> Any:
    if value is None or isinstance(value, int):
        return str(value)
    return UNKNOWN if (text := text_of(value)) is None else text


def _text_method(name: str) -> Callable[..., Any]:
    """As in `str.split(path, ":")`, or `map(str.strip, names)`."""

    def call(text: Any, *arguments: Any, **keywords: Any) -> Any:
        return call_method(text, name, *arguments, **keywords) if isinstance(text, str) else UNKNOWN

    return call


def _any(items: list[Any], wanted: bool = True) -> Any:
    truths = set(map(truth, items))
    if wanted in truths:
        return wanted
    return UNKNOWN if None in truths else not wanted


def _sorted(items: list[Any], key: Any = None, reverse: Any = False) -> list[Any]:
    """Where the order cannot be worked out, the items are at least the same."""
    if key is None and all(isinstance(item, (str, int)) for item in items):
        return sorted(items, reverse=reverse is True)
    return items


def _next(iterator: Any, *default: Any) -> Any:
    if not isinstance(iterator, list):
        return UNKNOWN
    if not iterator and not default:
        raise Raised("StopIteration")
    return iterator.pop(0) if iterator else default[0]


def _product(*lists: list[Any]) -> Any:
    return list(itertools.product(*lists)) if prod(map(len, lists)) <= MAX_LENGTH else UNKNOWN


def _is_instance(value: Any, classes: Any) -> Any:
    classes = classes if type(classes) is tuple else (classes,)
    if value == External("ctypes.cdll") or value == External("ctypes.CDLL"):
        return value.name.islower() and External("ctypes.LibraryLoader") in classes
    kinds = [TYPES.get(each.name) if isinstance(each, External) else None for each in classes]
    if type(value) not in (*PLAIN, *CONTAINERS, PathValue):
        return UNKNOWN
    if type(value) in kinds:
        return True
    return UNKNOWN if None in kinds else False


def _is_callable(value: Any) -> Any:
    if isinstance(value, Definition):
        return True
    return False if type(value) in (*PLAIN, *CONTAINERS, PathValue) else UNKNOWN


BUILTINS: dict[str, Callable[..., Any]] = {
    "builtins.str": _text,
    **{f"builtins.str.{name}": _text_method(name) for name in TEXT_METHODS},
    "builtins.int": _on_known(int),
    "builtins.bool": lambda value: UNKNOWN if truth(value) is None else truth(value),
    "builtins.len": _over_items(len),
    "builtins.list": _over_items(list),
    "builtins.set": _over_items(list),
    "builtins.frozenset": _over_items(list),
    "builtins.iter": _over_items(list),
    "builtins.tuple": _over_items(tuple),
    "builtins.dict": lambda **keywords: keywords,
    "builtins.sorted": _over_items(_sorted),
    "builtins.reversed": _over_items(lambda items: items[::-1]),
    "builtins.enumerate": _over_items(lambda items: list(enumerate(items))),
    "builtins.zip": _over_items(lambda *lists: list(zip(*lists))),
    "builtins.range": _on_known(lambda *limits: list(range(*limits)[: MAX_LENGTH + 1])),
    "builtins.any": _over_items(_any),
    "builtins.all": _over_items(lambda items: _any(items, wanted=False)),
    "builtins.callable": _is_callable,
    "builtins.next": _next,
    "builtins.isinstance": _is_instance,
    "itertools.product": _over_items(_product),
    "itertools.chain": _over_items(lambda *lists: [item for each in lists for item in each]),
    "contextlib.suppress": lambda *classes: Record({"suppresses": classes}),
    "typing.cast": lambda _, value: value,
}
