"""Rewrites a `match` statement as the chain of `if` statements that means the same."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

SUBJECT = "_ldscope_match_subject"
CANNOT_TELL = ast.Constant(...)


# Python 3.9 has no classes for these nodes, so they go by their names and are typed as Any.
def as_ifs(match: Any) -> list[ast.stmt]:
    subject = ast.Name(SUBJECT, ast.Load())
    rest: list[ast.stmt] = []
    for case in reversed(match.cases):
        test = _test(case.pattern, subject)
        if case.guard:
            test = ast.BoolOp(ast.And(), [test, case.guard])
        rest = [*_captures(case.pattern, subject), ast.If(test, case.body, rest)]
    return [_assignment(SUBJECT, match.subject), *rest]


def _test(pattern: Any, subject: ast.expr) -> ast.expr:
    kind = type(pattern).__name__
    if kind == "MatchValue":
        return ast.Compare(subject, [ast.Eq()], [pattern.value])
    if kind == "MatchSingleton":
        return ast.Compare(subject, [ast.Is()], [ast.Constant(pattern.value)])
    if kind == "MatchAs":
        return _test(pattern.pattern, subject) if pattern.pattern else ast.Constant(True)
    if kind == "MatchOr":
        return ast.BoolOp(ast.Or(), [_test(each, subject) for each in pattern.patterns])
    if items := _items(pattern, subject):
        text = ast.unparse(subject)
        source = f"isinstance({text}, (list, tuple)) and len({text}) == {len(items)}"
        fits = ast.parse(source, mode="eval").body
        return ast.BoolOp(ast.And(), [fits, *(_test(*item) for item in items)])
    return CANNOT_TELL


def _items(pattern: Any, subject: ast.expr) -> list[tuple[Any, ast.expr]]:
    """Each part of a sequence pattern of fixed length, with the item that it is about."""
    parts = pattern.patterns if type(pattern).__name__ == "MatchSequence" else []
    if any(type(part).__name__ == "MatchStar" for part in parts):
        return []
    return [
        (part, ast.Subscript(subject, ast.Constant(position), ast.Load()))
        for position, part in enumerate(parts)
    ]


def _captures(pattern: Any, subject: ast.expr) -> Iterator[ast.stmt]:
    """Only a name for the whole subject gets a known value."""
    for node in ast.walk(pattern):
        if name := getattr(node, "name", None):
            yield _assignment(name, subject if node is pattern else CANNOT_TELL)


def _assignment(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)
