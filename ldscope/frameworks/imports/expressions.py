"""The value of an expression, as far as it can be known."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from time import process_time
from typing import Any

from ldscope.frameworks.imports import operations
from ldscope.frameworks.imports.values import (
    CONTAINERS,
    MAX_LENGTH,
    UNKNOWN,
    Definition,
    External,
    Instance,
    ModuleValue,
    OutOfSteps,
    PathValue,
    Raised,
    Scope,
    bounded,
    either,
    is_known,
    items_of,
    truth,
)

Comprehension = (ast.ListComp, ast.SetComp, ast.GeneratorExp)


class Expressions(ABC):
    steps_left = 0
    steps_taken = 0
    deadline = 0.0
    """In processor time. It is for source whose single steps are slow, and no real one meets it."""

    @abstractmethod
    def look_up(self, name: str, scope: Scope) -> Any: ...

    @abstractmethod
    def attribute(self, value: Any, name: str) -> Any: ...

    @abstractmethod
    def call(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any: ...

    @abstractmethod
    def call_special(self, node: ast.Call, scope: Scope) -> Any:
        """The callee of a call, which is sometimes told by its spelling."""

    @abstractmethod
    def external_item(self, name: str, key: Any) -> Any: ...

    @abstractmethod
    def external_has(self, name: str, key: Any) -> Any: ...

    @abstractmethod
    def set_external_item(self, name: str, key: Any, value: Any) -> None: ...

    @abstractmethod
    def doubting(self) -> AbstractContextManager[None]:
        """For code that may not be reached."""

    def spend(self) -> None:
        self.steps_left -= 1
        self.steps_taken += 1
        if self.steps_left < 0 or (self.steps_taken % 32 == 0 and process_time() > self.deadline):
            raise OutOfSteps

    def value(self, node: ast.expr | None, scope: Scope) -> Any:
        self.spend()
        if node is None:
            return None
        if isinstance(node, ast.Constant):
            return UNKNOWN if node.value is Ellipsis else bounded(node.value)
        if isinstance(node, ast.Name):
            return self.look_up(node.id, scope)
        if isinstance(node, ast.Attribute):
            return self.attribute(self.value(node.value, scope), node.attr)
        if isinstance(node, ast.Lambda):
            return Definition(node, scope)
        if isinstance(node, Comprehension):
            return self._comprehension(node.elt, node.generators, scope)
        read = getattr(self, f"_{type(node).__name__.lower()}", None)
        return read(node, scope) if read else UNKNOWN

    def holds(self, test: ast.expr, scope: Scope) -> bool | None:
        """`unknown or "text"` has no known value, but is true. SWIG's modules open with one."""
        if isinstance(test, ast.BoolOp):
            truths = (ast.Call(ast.Name("bool", ast.Load()), [each], []) for each in test.values)
            test = ast.BoolOp(test.op, list(truths))
        return truth(self.value(test, scope))

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.bind(target.id, value)
        elif isinstance(target, (ast.Tuple, ast.List)):
            items = items_of(value)
            if items is None or len(items) != len(target.elts):
                items = [UNKNOWN] * len(target.elts)
            for part, item in zip(target.elts, items):
                self.assign(part, item, scope)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, UNKNOWN, scope)
        elif isinstance(target, ast.Attribute):
            self.set_attribute(self.value(target.value, scope), target.attr, value)
        elif isinstance(target, ast.Subscript):
            owner, key = self.value(target.value, scope), self.value(target.slice, scope)
            if isinstance(owner, External):
                self.set_external_item(owner.name, key, value)
            elif isinstance(owner, (dict, list)) and is_known(key):
                with suppress(*operations.MISUSE):
                    owner[key] = value

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, Instance):
            owner.attributes[name] = value
        elif isinstance(owner, ModuleValue):
            owner.names[name] = value
        elif isinstance(owner, Definition) and owner.members is not None:
            owner.members[name] = value

    def _values(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
        found: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items = items_of(self.value(node.value, scope))
                found += [UNKNOWN] if items is None else items
            else:
                found.append(self.value(node, scope))
        return found[:MAX_LENGTH]

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        function, arguments = self.call_special(node, scope), self._values(node.args, scope)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            if keyword.arg:
                keywords[keyword.arg] = value
            elif isinstance(value, dict):
                keywords.update({str(key): item for key, item in value.items()})
        return self.call(function, arguments, keywords)

    def _list(self, node: ast.List | ast.Set, scope: Scope) -> Any:
        return self._values(node.elts, scope)

    _set = _list

    def _tuple(self, node: ast.Tuple, scope: Scope) -> Any:
        return tuple(self._values(node.elts, scope))

    def _dict(self, node: ast.Dict, scope: Scope) -> Any:
        if None in node.keys:
            return UNKNOWN
        keys = [self.value(key, scope) for key in node.keys]
        return self._as_dict(list(zip(keys, self._values(node.values, scope))))

    def _dictcomp(self, node: ast.DictComp, scope: Scope) -> Any:
        pair = ast.Tuple([node.key, node.value], ast.Load())
        return self._as_dict(self._comprehension(pair, node.generators, scope))

    def _as_dict(self, pairs: Any) -> Any:
        try:
            return dict(pairs) if all(is_known(key) for key, _ in pairs) else UNKNOWN
        except TypeError:
            return UNKNOWN

    def _comprehension(self, item: ast.expr, loops: list[ast.comprehension], scope: Scope) -> Any:
        inner = Scope(scope.module, {}, outer=scope)

        def results(depth: int) -> Iterator[Any]:
            if depth == len(loops):
                yield self.value(item, inner)
                return
            items = items_of(self.value(loops[depth].iter, inner))
            if items is None:
                yield UNKNOWN
            for each in items or ():
                self.assign(loops[depth].target, each, inner)
                tests = [truth(self.value(test, inner)) for test in loops[depth].ifs]
                if None in tests and False not in tests:
                    yield UNKNOWN
                elif all(tests):
                    yield from results(depth + 1)

        found = list(results(0))
        return UNKNOWN if found and all(each is UNKNOWN for each in found) else found

    def _joinedstr(self, node: ast.JoinedStr, scope: Scope) -> Any:
        parts = self._values(node.values, scope)
        return bounded("".join(parts)) if all(isinstance(part, str) for part in parts) else UNKNOWN

    def _formattedvalue(self, node: ast.FormattedValue, scope: Scope) -> Any:
        value = operations.plain(self.value(node.value, scope))
        return str(value) if isinstance(value, (str, int)) and not node.format_spec else UNKNOWN

    def _binop(self, node: ast.BinOp, scope: Scope) -> Any:
        return self.combine(node.op, self.value(node.left, scope), self.value(node.right, scope))

    def combine(self, op: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(op, ast.Div) and PathValue in (type(left), type(right)):
            return self.call(External("pathlib.Path"), [left, right], {})
        return operations.binary(op, left, right)

    def _unaryop(self, node: ast.UnaryOp, scope: Scope) -> Any:
        value = self.value(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return UNKNOWN if truth(value) is None else not truth(value)
        return -value if isinstance(node.op, ast.USub) and isinstance(value, int) else UNKNOWN

    def _boolop(self, node: ast.BoolOp, scope: Scope) -> Any:
        deciding = isinstance(node.op, ast.Or)
        for position, operand in enumerate(node.values[:-1]):
            value = self.value(operand, scope)
            if truth(value) is deciding:
                return value
            if truth(value) is None:
                rest = UNKNOWN
                with self.doubting(), suppress(Raised):
                    rest = self._boolop(ast.BoolOp(node.op, node.values[position + 1 :]), scope)
                return rest if truth(rest) is deciding and not isinstance(rest, str) else UNKNOWN
        return self.value(node.values[-1], scope)

    def _compare(self, node: ast.Compare, scope: Scope) -> Any:
        left = self.value(node.left, scope)
        for op, operand in zip(node.ops, node.comparators):
            right = self.value(operand, scope)
            if isinstance(right, External) and isinstance(op, (ast.In, ast.NotIn)):
                has = self.external_has(right.name, left)
                result = has if has is UNKNOWN else has == isinstance(op, ast.In)
            else:
                result = operations.compare(op, left, right)
            if result is not True:
                return result
            left = right
        return True

    def _ifexp(self, node: ast.IfExp, scope: Scope) -> Any:
        test = truth(self.value(node.test, scope))
        if test is not None:
            return self.value(node.body if test else node.orelse, scope)
        with self.doubting(), suppress(Raised):
            return either(self.value(node.body, scope), self.value(node.orelse, scope))
        return UNKNOWN

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        owner = self.value(node.value, scope)
        if isinstance(node.slice, ast.Slice):
            parts = (node.slice.lower, node.slice.upper, node.slice.step)
            key: Any = slice(*(self.value(part, scope) for part in parts))
        else:
            key = self.value(node.slice, scope)
        if isinstance(owner, External):
            return self.external_item(owner.name, key)
        if not isinstance(owner, (str, bytes, *CONTAINERS)):
            return UNKNOWN
        try:
            return owner[key]
        except IndexError:
            raise Raised("IndexError") from None
        except operations.MISUSE:
            return UNKNOWN

    def _namedexpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        value = self.value(node.value, scope)
        self.assign(node.target, value, scope)
        return value

    def _yield(self, node: ast.Yield | ast.YieldFrom, scope: Scope) -> Any:
        """A generator is followed to its end at once, and stands for the list of its items."""
        value = self.value(node.value, scope)
        items = [value] if isinstance(node, ast.Yield) else items_of(value)
        if scope.yielded is not None and len(scope.yielded) < MAX_LENGTH:
            scope.yielded += [UNKNOWN] if items is None else items
        return UNKNOWN

    _yieldfrom = _yield
