"""Follows statements. Where a test's result is unknown, it follows both branches, in doubt."""

from __future__ import annotations

import ast
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ldscope.formats.python_source import mentions_loading
from ldscope.frameworks.imports.attempts import Attempts
from ldscope.frameworks.imports.expressions import Expressions
from ldscope.frameworks.imports.match_statement import as_ifs
from ldscope.frameworks.imports.names import system_named
from ldscope.frameworks.imports.values import (
    UNKNOWN,
    UNSET,
    Definition,
    External,
    Native,
    Raised,
    Record,
    Scope,
    either,
    items_of,
    truth,
)
from ldscope.machine.machine import Machine

MAX_WHILE_TURNS = 16
BUILD_FLAG = re.compile(r"builtins\.__[A-Z_]+__")
"""Such as __NUMPY_SETUP__, which only the package's own build defines."""
PARENT_CLASS = {
    "ModuleNotFoundError": "ImportError",
    "FileNotFoundError": "OSError",
    "PackageNotFoundError": "ModuleNotFoundError",
    "KeyError": "LookupError",
    "IndexError": "LookupError",
    "SystemExit": "BaseException",
    "Exception": "BaseException",
}
SYNONYMS = dict.fromkeys(("IOError", "EnvironmentError", "WindowsError", "error"), "OSError")


class Jump(Exception):
    """return, break or continue"""

    def __init__(self, node: ast.stmt, value: Any = None) -> None:
        super().__init__()
        self.node, self.value = node, value


class Statements(Expressions):
    machine: Machine
    attempts: Attempts
    handling: list[Raised]
    _maybe_raised: Raised | None = None

    @abstractmethod
    def run_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None: ...

    @abstractmethod
    def exception_name(self, value: Any) -> str | None: ...

    @abstractmethod
    def define_class(self, node: ast.ClassDef, scope: Scope) -> Definition: ...

    @contextmanager
    def doubting(self) -> Iterator[None]:
        before, self.attempts.in_doubt = self.attempts.in_doubt, True
        try:
            yield
        finally:
            self.attempts.in_doubt = before

    def run(self, body: Sequence[ast.stmt], scope: Scope) -> None:
        for node in body:
            self.spend()
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                self.run_import(node, scope)
            elif isinstance(node, (ast.Break, ast.Continue)):
                raise Jump(node)
            elif follow := getattr(self, f"_run_{type(node).__name__.lower()}", None):
                follow(node, scope)

    def _run_expr(self, node: ast.Expr, scope: Scope) -> None:
        value = self.value(node.value, scope)
        if isinstance(value, External) and BUILD_FLAG.fullmatch(value.name):
            raise Raised("NameError")

    def _run_assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self.value(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)

    def _run_annassign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value, scope), scope)

    def _run_augassign(self, node: ast.AugAssign, scope: Scope) -> None:
        left, right = self.value(node.target, scope), self.value(node.value, scope)
        if isinstance(left, list) and isinstance(node.op, ast.Add):
            items = items_of(right)
            right = [UNKNOWN] if items is None else items
        self.assign(node.target, self.combine(node.op, left, right), scope)

    def _run_functiondef(self, node: ast.FunctionDef, scope: Scope) -> None:
        scope.names[node.name] = Definition(node, scope)

    def _run_classdef(self, node: ast.ClassDef, scope: Scope) -> None:
        scope.names[node.name] = self.define_class(node, scope)

    def _run_global(self, node: ast.Global, scope: Scope) -> None:
        scope.globals.update(node.names)

    def _run_return(self, node: ast.Return, scope: Scope) -> None:
        raise Jump(node, self.value(node.value, scope))

    def _run_assert(self, node: ast.Assert, scope: Scope) -> None:
        if truth(self.value(node.test, scope)) is False:
            raise Raised("AssertionError", self.attempts.recent_failures())

    def _run_raise(self, node: ast.Raise, scope: Scope) -> None:
        if node.exc is None and self.handling:
            raise self.handling[-1]
        named = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        value = self.value(named, scope)
        if isinstance(value, Raised):
            raise value
        causes = self.handling[-1].causes if self.handling else []
        raise Raised(self.exception_name(value), causes or self.attempts.recent_failures())

    def _run_if(self, node: ast.If, scope: Scope) -> None:
        test = self.holds(node.test, scope)
        if test is None:
            test = self._by_its_name(node.test)
        if test is None:
            self._either_branch(node.body, node.orelse, scope)
        else:
            self.run(node.body if test else node.orelse, scope)

    def _run_match(self, node: ast.stmt, scope: Scope) -> None:
        self.run(as_ifs(node), scope)

    def _by_its_name(self, test: ast.expr) -> bool | None:
        """A flag such as `is_windows` is false elsewhere, however it was computed."""
        flag = test.func if isinstance(test, ast.Call) else test
        system = system_named(getattr(flag, "id", None) or getattr(flag, "attr", ""))
        return None if system in (None, self.machine.system) else False

    def _either_branch(self, one: list[ast.stmt], other: list[ast.stmt], scope: Scope) -> None:
        before = dict(scope.names)
        ended_one = self._maybe_run(one, scope)
        after_one = dict(scope.names)
        scope.names.update(before)
        ended_other = self._maybe_run(other, scope)
        if ended_one and ended_other:
            if isinstance(ended_one, Jump) and isinstance(ended_other, Raised):
                raise ended_one
            raise ended_other
        if not ended_one:
            for name, value in after_one.items():
                now = UNSET if ended_other else scope.names.get(name, UNSET)
                if value is not now:
                    scope.names[name] = either(value, now)
        ended = ended_one or ended_other
        if isinstance(ended, Jump):
            # What follows in this function or loop is reached only by the other branch.
            self.attempts.in_doubt = True
            if not isinstance(ended.node, ast.Return) and ended is ended_one:
                for name, value in after_one.items():
                    scope.names[name] = either(value, scope.names.get(name, UNSET))

    def _maybe_run(self, body: list[ast.stmt], scope: Scope) -> Jump | Raised | None:
        with self.doubting():
            try:
                self.run(body, scope)
            except Jump as jump:
                if isinstance(jump.node, ast.Return):
                    scope.results.append(jump.value)
                return jump
            except Raised as raised:
                self.attempts.may_be_fatal(raised)
                self._maybe_raised = raised
                return raised
        return None

    def _run_for(self, node: ast.For, scope: Scope) -> None:
        items = items_of(self.value(node.iter, scope))
        if items is None:
            self.assign(node.target, UNKNOWN, scope)
            self._either_branch(node.body, [], scope)
            return
        for item in items:
            self.assign(node.target, item, scope)
            if not self._turn(node.body, scope):
                return
        self.run(node.orelse, scope)

    def _run_while(self, node: ast.While, scope: Scope) -> None:
        for _ in range(MAX_WHILE_TURNS):
            test = truth(self.value(node.test, scope))
            if test is None:
                self._either_branch(node.body, [], scope)
            if not test or not self._turn(node.body, scope):
                return

    def _turn(self, body: list[ast.stmt], scope: Scope) -> bool:
        """Whether the loop goes on."""
        try:
            self.run(body, scope)
        except Jump as jump:
            if isinstance(jump.node, ast.Return):
                raise
            return isinstance(jump.node, ast.Continue)
        return True

    def _run_with(self, node: ast.With, scope: Scope) -> None:
        suppressed: list[Any] = []
        for item in node.items:
            value = self.value(item.context_expr, scope)
            if isinstance(value, Record):
                suppressed += value.attributes.get("suppresses", ())
            if item.optional_vars:
                self.assign(item.optional_vars, entered(value), scope)
        if not suppressed:
            self.run(node.body, scope)
            return
        try:
            with self.attempts.guarded(forgives=not _settles(node.body)):
                self.run(node.body, scope)
        except Raised as raised:
            if not self._catches(tuple(suppressed), raised):
                raise

    def _run_try(self, node: ast.Try, scope: Scope) -> None:
        try:
            self._try_and_handle(node, scope)
        except (Jump, Raised):
            self.run(node.finalbody, scope)
            raise
        self.run(node.finalbody, scope)

    def _try_and_handle(self, node: ast.Try, scope: Scope) -> None:
        if not node.handlers:
            self.run(node.body, scope)
            return
        carries_on = any(not isinstance(each.body[-1], ast.Raise) for each in node.handlers)
        self._maybe_raised, known = None, len(self.attempts.log) + len(self.attempts.unknown)
        try:
            with self.attempts.guarded(forgives=carries_on and not _settles(node.body)):
                self.run(node.body, scope)
        except Raised as raised:
            for handler in node.handlers:
                if handler.type is None or self._catches(self.value(handler.type, scope), raised):
                    self._handle(handler, raised, scope)
                    return
            raise
        first, start = node.handlers[0].body, len(self.attempts.log)
        # An exception that only picks the way to the library, by a test that cannot be told.
        is_choice = self._maybe_raised and known == start + len(self.attempts.unknown)
        if is_choice and mentions_loading("".join(map(ast.unparse, first))):
            self._either_branch(first, node.orelse, scope)
            self.attempts.fallbacks.update(self.attempts.log[start:])
        else:
            self.run(node.orelse, scope)

    def _handle(self, handler: ast.ExceptHandler, raised: Raised, scope: Scope) -> None:
        if handler.name:
            scope.names[handler.name] = raised
        self.attempts.caught(raised)
        self.handling.append(raised)
        try:
            self.run(handler.body, scope)
        except Raised as again:
            again.causes = list(dict.fromkeys([*raised.causes, *again.causes]))
            raise
        finally:
            self.handling.pop()

    def _catches(self, classes: Any, raised: Raised) -> bool:
        if type(classes) is tuple:
            return any(self._catches(each, raised) for each in classes)
        name, kind = self.exception_name(classes), raised.kind
        if name is None or kind is None:
            return True
        name, kind = SYNONYMS.get(name, name), SYNONYMS.get(kind, kind)
        while kind not in (name, "BaseException"):
            kind = PARENT_CLASS.get(kind, "Exception")
        return kind == name


def entered(manager: Any) -> Any:
    """What `with` gives: a generator's first item, or a path itself."""
    if isinstance(manager, list):
        return manager[0] if manager else UNKNOWN
    return UNKNOWN if isinstance(manager, (External, Record, Native)) else manager


def _settles(body: list[ast.stmt]) -> bool:
    """Whether it is one try among several, which ends the search if it works."""
    return isinstance(body[-1], (ast.Return, ast.Break))
