"""Tells from its words alone whether a statement could load anything, so that few are parsed."""

from __future__ import annotations

import ast
import re
from typing import Any

from ldscope.formats.python_source import Form, Statement, mentions_loading
from ldscope.frameworks.imports.values import (
    Bound,
    Definition,
    External,
    Instance,
    ModuleValue,
)

MAX_DEPTH = 5
NEVER_TAKEN = re.compile(r"if (?:(?:\w+\.)?TYPE_CHECKING|__name__ == .__main__.|False):")
IMPORTS = re.compile(r"(?:^|:)[ \t]*(?:from [\w.]+ )?import\b|import_module|__import__", re.M)
SETS_A_VARIABLE = re.compile(r"\benviron\[[^\]\n]+\]\s*=(?!=)")
TESTS_A_BUILD_FLAG = re.compile(r"try:(?:\s|#.*\n)+__[A-Z_]+__")
CALLEE = re.compile(r"(?:[\w, ]+=\s*)?(\w+)\(")


class Relevance:
    def __init__(self) -> None:
        self.loading_packages: set[str] = set()
        """Those of which some module that has been read speaks of loading."""
        self._known: dict[Definition, bool] = {}

    def is_wanted(self, statement: Statement, module: ModuleValue, has_failures: bool) -> bool:
        text = statement.text
        if statement.form is Form.BLOCK:
            if NEVER_TAKEN.match(text) and "\nel" not in text:
                return False
            if has_failures or IMPORTS.search(text) or TESTS_A_BUILD_FLAG.match(text):
                return True
        elif "import" in text and IMPORTS.search(text):
            return True
        if statement.form is Form.OTHER and text.startswith(("raise", "assert", "sys.path")):
            return True
        # A wheel of binaries may tell its binding where they are in this way.
        if "environ[" in text and SETS_A_VARIABLE.search(text):
            return True
        if statement.form is not Form.ASSIGNMENT and module.source and module.source.loads:
            return True
        if self._calls_an_importer(text, module):
            return True
        return self.reaches_a_load(statement, module)

    def _calls_an_importer(self, text: str, module: ModuleValue) -> bool:
        # NumPy attaches hundreds of docstrings, each through a function that imports.
        callee = CALLEE.match(text) if '""' not in text else None
        value = module.names.get(callee[1]) if callee else None
        if not isinstance(value, Definition) or not isinstance(value.origin, Statement):
            return False
        if value.origin.form is not Form.FUNCTION or value.scope.module.top != module.top:
            return False
        return "import" in value.origin.text and IMPORTS.search(value.origin.text) is not None

    def reaches_a_load(self, statement: Statement, module: ModuleValue, depth: int = 0) -> bool:
        if module.source and module.source.loads and statement.loads:
            return True
        if module.top not in self.loading_packages or depth > MAX_DEPTH:
            return False
        return any(self._names_a_load(name, module, depth) for name in statement.dotted_names)

    def _names_a_load(self, dotted: str, module: ModuleValue, depth: int) -> bool:
        value: Any = module
        for part in dotted.split("."):
            if not isinstance(value, ModuleValue):
                break
            stars = (star for star in value.stars if isinstance(star, ModuleValue))
            value = value.names.get(part) or next(
                (star.names[part] for star in stars if part in star.names), None
            )
        if isinstance(value, External):
            return mentions_loading(value.name)
        if isinstance(value, (Instance, Bound)):
            value = value.of if isinstance(value, Instance) else value.function
        return isinstance(value, Definition) and self.loads(value, depth + 1)

    def loads(self, definition: Definition, depth: int = 0) -> bool:
        """Whether calling it could load a library."""
        if definition not in self._known:
            self._known[definition] = False
            origin, module = definition.origin, definition.scope.module
            if module.top in self.loading_packages:
                statement = (
                    Statement(ast.unparse(origin)) if isinstance(origin, ast.AST) else origin
                )
                self._known[definition] = self.reaches_a_load(statement, module, depth)
        return self._known[definition]
