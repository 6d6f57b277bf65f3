"""Between JSON and the records of records.py, guided by their annotations.

The pure-Python libraries for this take longer to import than a report takes to read. Here a
table of thousands of rows is checked a column at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cache
from operator import itemgetter
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

Record = TypeVar("Record")
Reader = Callable[[Any], Any]
Rewrite = Callable[[Any, str], str]
"""Takes the annotation of a string, and the string."""
Writer = Callable[[Any, Rewrite], Any]
SCALARS = (str, int, bool, type(None))


class Mismatch(Exception):
    """A value is not of the declared type."""

    def __init__(self) -> None:
        super().__init__()
        self.fields: list[str] = []
        """The way to it, outermost first."""


def from_json(record: type[Record], data: object) -> Record:
    """Raises Mismatch. Nothing is coerced."""
    return cast(Record, _reader(cast(Any, record))(data))


def to_json(record: tuple[Any, ...], rewrite: Rewrite) -> dict[str, Any]:
    return cast("dict[str, Any]", _writer(cast(Any, type(record)))(record, rewrite))


@cache
def _fields(record: Any) -> dict[str, Any]:
    return get_type_hints(record)


def _is_record(hint: Any) -> bool:
    return hasattr(hint, "_fields")


@cache
def _json_types(hint: Any) -> frozenset[type]:
    origin = get_origin(hint)
    if origin is Union:
        return frozenset().union(*map(_json_types, get_args(hint)))
    if origin is tuple:
        return frozenset({list})
    if origin is Mapping or _is_record(hint):
        return frozenset({dict})
    return frozenset({hint if hint in SCALARS else str})


@cache
def _is_scalar(hint: Any) -> bool:
    return _json_types(hint).issubset(SCALARS)


def _require(is_sound: bool) -> None:
    if not is_sound:
        raise Mismatch


@cache
def _reader(hint: Any) -> Reader:
    column = _column_reader(hint)
    return lambda value: column((value,))[0]


@cache
def _column_reader(hint: Any) -> Callable[[Collection[Any]], tuple[Any, ...]]:
    """Reads many values of one type."""
    json_types, convert = _json_types(hint), _converter(hint)

    def read(values: Collection[Any]) -> tuple[Any, ...]:
        if not json_types.issuperset(map(type, values)):
            raise Mismatch
        return convert(values)

    return read


def _converter(hint: Any) -> Callable[[Collection[Any]], tuple[Any, ...]]:
    """For values that are known to be of the right JSON type."""
    origin, arguments = get_origin(hint), get_args(hint)

    def literals(values: Collection[Any]) -> tuple[Any, ...]:
        _require(set(values).issubset(arguments))
        return tuple(values)

    def alternatives(values: Collection[Any]) -> tuple[Any, ...]:
        readers = {kind: _reader(option) for option in arguments for kind in _json_types(option)}
        return tuple(readers[type(value)](value) for value in values)

    def sequences(values: Collection[Any]) -> tuple[Any, ...]:
        return tuple(map(_column_reader(arguments[0]), values))

    def rows(values: Collection[Any]) -> tuple[Any, ...]:
        _require(set(map(len, values)) <= {len(arguments)})
        columns = [
            _column_reader(kind)(list(map(itemgetter(position), values)))
            for position, kind in enumerate(arguments)
        ]
        return tuple(zip(*columns))

    def mappings(values: Collection[Any]) -> tuple[Any, ...]:
        keys, items = map(_column_reader, arguments)
        return tuple(dict(zip(keys(value), items(value.values()))) for value in values)

    def records(values: Collection[Any]) -> tuple[Any, ...]:
        if not values:
            return ()
        columns = (_field_column(hint, name, values) for name in hint._fields)
        return tuple(map(hint._make, zip(*columns)))

    if origin is Literal:
        return literals
    if origin is Union:
        is_plain = _is_scalar(hint) and not any(map(get_args, arguments))
        return tuple if is_plain else alternatives
    if origin is tuple:
        return sequences if arguments[-1] is Ellipsis else rows
    if origin is Mapping:
        return mappings
    return records if _is_record(hint) else tuple


def _field_column(record: Any, name: str, objects: Collection[Any]) -> Collection[Any]:
    present = [fields[name] for fields in objects if name in fields]
    try:
        column = _column_reader(_fields(record)[name])(present)
        if len(column) == len(objects):
            return column
        _require(name in record._field_defaults)
    except Mismatch as mismatch:
        mismatch.fields.insert(0, name)
        raise
    read, default = iter(column), record._field_defaults[name]
    return [next(read) if name in fields else default for fields in objects]


@cache
def _writer(hint: Any) -> Writer:
    origin, arguments = get_origin(hint), get_args(hint)
    is_sequence = origin is tuple and arguments[-1] is Ellipsis
    has_parts = origin in (Union, tuple, Mapping)
    parts = [_writer(each) for each in arguments if has_parts and each is not Ellipsis]

    def scalar(value: Any, rewrite: Rewrite) -> Any:
        return rewrite(hint, value) if isinstance(value, str) else value

    def alternative(value: Any, rewrite: Rewrite) -> Any:
        if value is None or isinstance(value, int):
            return value
        kind = str if isinstance(value, str) else dict if _is_record(value) else list
        chosen = next(at for at, option in enumerate(arguments) if kind in _json_types(option))
        return parts[chosen](value, rewrite)

    def sequence(values: Any, rewrite: Rewrite) -> list[Any]:
        return [parts[0](value, rewrite) for value in values]

    def row(cells: Any, rewrite: Rewrite) -> list[Any]:
        return [write(cell, rewrite) for write, cell in zip(parts, cells)]

    def column(values: Any, rewrite: Rewrite) -> list[Any]:
        return _plain_column(parts[0], values, rewrite)

    def table(rows: Any, rewrite: Rewrite) -> list[Any]:
        writers = map(_writer, get_args(arguments[0]))
        columns = (_plain_column(*each, rewrite) for each in zip(writers, zip(*rows)))
        return list(map(list, zip(*columns)))

    def mapping(items: Any, rewrite: Rewrite) -> dict[str, Any]:
        return {parts[0](key, rewrite): parts[1](item, rewrite) for key, item in items.items()}

    def record(values: Any, rewrite: Rewrite) -> dict[str, Any]:
        writers, defaults = _field_writers(hint), hint._field_defaults
        return {
            name: writers[name](value, rewrite)
            for name, value in zip(hint._fields, values)
            if name not in defaults or value != defaults[name]
        }

    if is_sequence and _is_scalar(arguments[0]):
        return column
    if is_sequence:
        return table if _is_plain_row(arguments[0]) else sequence
    if has_parts:
        return {Union: alternative, tuple: row, Mapping: mapping}[origin]
    return record if _is_record(hint) else scalar


@cache
def _field_writers(record: Any) -> dict[str, Writer]:
    """These are made at first use, since a record may hold others of its own type."""
    return {name: _writer(hint) for name, hint in _fields(record).items()}


def _plain_column(write: Writer, values: tuple[Any, ...], rewrite: Rewrite) -> list[Any]:
    """A table repeats a few strings many times, and each is rewritten once."""
    written = {value: write(value, rewrite) for value in set(values) if isinstance(value, str)}
    return list(map(written.get, values, values) if written else values)


def _is_plain_row(hint: Any) -> bool:
    cells = get_args(hint)
    return get_origin(hint) is tuple and Ellipsis not in cells and all(map(_is_scalar, cells))
