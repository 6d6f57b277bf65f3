"""Follows an import from module to module."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import process_time
from typing import Any

from ldscope.formats.python_source import Form, Statement, python_source
from ldscope.frameworks.imports.attempts import Attempts
from ldscope.frameworks.imports.externals import Externals
from ldscope.frameworks.imports.finder import Found
from ldscope.frameworks.imports.installed import requires
from ldscope.frameworks.imports.marks import CFFI_BACKEND, USES_CFFI, any_holds
from ldscope.frameworks.imports.names import is_part_of
from ldscope.frameworks.imports.plan import Candidate
from ldscope.frameworks.imports.relevance import Relevance
from ldscope.frameworks.imports.standard_library import EXTENSION_OF, EXTENSIONS, was_built_without
from ldscope.frameworks.imports.statements import Jump
from ldscope.frameworks.imports.values import (
    UNKNOWN,
    UNSET,
    Deferred,
    Definition,
    External,
    ModuleValue,
    OutOfSteps,
    Raised,
    Scope,
)
from ldscope.frameworks.registry import framework_named
from ldscope.machine.machine import Machine

STEPS_PER_STATEMENT = 8000
STEPS_PER_LOADING_STATEMENT = 60_000
MAX_STEPS = 400_000
MAX_SECONDS = 20
DELIBERATE = (None, "ImportError", "ModuleNotFoundError", "OSError", "RuntimeError")
NOT_READ = frozenset({"cuda.pathfinder", "numpy.ctypeslib", "cffi", "six.moves", "pkg_resources"})
"""What these do is modelled, or cannot be read."""


class Reader(Externals):
    def __init__(self, machine: Machine, attempts: Attempts, top: str) -> None:
        super().__init__(machine, attempts)
        self.top, self.deadline = top, process_time() + MAX_SECONDS
        self.modules: dict[str, Any] = {}
        self.absent: dict[str, str] = {}
        """Each name that the import needs and that has no file, with the module that asks."""
        self.relevance = Relevance()
        self.stops: list[tuple[ModuleValue, Raised]] = []
        """Exceptions that would end the import, and that no failed load explains."""
        self.unread: list[ModuleValue] = []
        """Modules with a statement about loading that could not be followed."""
        self.needed: set[str] = set()
        """The packages that the import is sure to need."""
        self.left_out: list[str] = []
        """Large packages that it can do without, which were not read."""
        self._failed: dict[str, Raised] = {}
        self.is_past_import = False

    def forget(self) -> None:
        """Modules refer to one another in cycles, which Python's collector is slow to free."""
        for module in self.modules.values():
            if isinstance(module, ModuleValue):
                module.names.clear()

    def find(self, name: str) -> Found | None:
        parent, _, last = name.rpartition(".")
        if not parent:
            return self.finder.top_level(name)
        package = self.modules.get(parent) or self.find(parent)
        if isinstance(package, External) or (isinstance(package, Found) and package.is_standard):
            return Found(is_standard=True)
        return self.finder.inside(getattr(package, "folders", ()), last)

    def import_module(self, name: str) -> Any:
        if name in self._failed:
            raise self._failed[name]
        if name in self.modules:
            return self.modules[name]
        parent, _, last = name.rpartition(".")
        package = self.import_module(parent) if parent else None
        if name in self.modules:
            return self.modules[name]
        if parent and not isinstance(package, ModuleValue):
            self._load_standard_extension(name)
            return self.attribute(package, last)
        found = self.find(name)
        if found is None:
            return self._absent(name, package)
        if self._is_left_out(name, found):
            self.left_out.append(name.partition(".")[0])
            return External(name)
        module = self._first_import(name, found)
        if isinstance(package, ModuleValue):
            package.names[last] = module
        return module

    def _is_left_out(self, name: str, found: Found) -> bool:
        """Many packages try to import pandas or the like, whose reading takes most of the time."""
        top = name.partition(".")[0]
        if not (self.is_past_import or any(self.attempts.guards)) or is_part_of(self.top, top):
            return False
        if found.is_standard or name in NOT_READ or framework_named(top):
            return False
        askers = self.attempts.askers
        if askers and askers[-1].top == top:
            return False
        package = self.finder.top_level(top) or found
        # In a namespace, such as `nvidia`, each subpackage is a package of its own.
        if self.finder.is_namespace(package):
            return name != top and self.finder.is_large(found)
        return self.finder.is_large(package)

    def _absent(self, name: str, package: ModuleValue | None) -> Any:
        self._note_absent(name)
        # Packages make up submodules at run time, so only a handler shows that one may be absent.
        if package and (not any(self.attempts.guards) or _may_invent(package)):
            return UNKNOWN
        raised = Raised("ModuleNotFoundError")
        raised.absent_module = name
        raise raised

    def _note_absent(self, name: str) -> None:
        attempts = self.attempts
        if attempts.askers and not any(attempts.guards) and not attempts.in_doubt:
            self.absent.setdefault(name, attempts.askers[-1].name)

    def _first_import(self, name: str, found: Found) -> Any:
        is_own = name.partition(".")[0] == self.top
        is_framework = not is_own and found.source is not None and framework_named(name)
        # `cuda` is a namespace, so cuda.pathfinder is no part of cuda.compute.
        own = self.finder.top_level(self.top) if is_own else None
        is_not_read = name in NOT_READ and (own is None or self.finder.is_namespace(own))
        if (found.is_standard and not is_own) or is_framework or is_not_read:
            if is_framework:
                self.attempts.note(Candidate("framework", name))
            elif found.is_standard:
                self._load_standard_extension(name)
            elif name == "cffi":
                self._import_cffi_backend()
            self.modules[name] = External(name)
            return self.modules[name]
        if self.attempts.is_certain:
            self.needed.add(name)
        module = self.modules[name] = ModuleValue(name, list(found.folders))
        module.names.update(
            __name__=name,
            __file__=found.extension or found.source,
            __package__=module.package,
            __path__=module.path,
        )
        try:
            if found.extension:
                self._load_extension(found)
                if self._was_made_by_cffi(module.top, found.extension):
                    self._import_cffi_backend()
            elif found.source:
                self._read(module, found.source)
        except Raised as raised:
            del self.modules[name]
            self._failed[name] = raised
            raise
        if name == "numpy":
            module.names["ctypeslib"] = External("numpy.ctypeslib")
        return module

    def _load_standard_extension(self, module: str) -> None:
        extension = EXTENSION_OF.get(module, module)
        if extension in EXTENSIONS or extension == f"_{self.top}":
            if was_built_without(self.finder, extension):
                self._absent(extension, None)
            self._load_extension(self.finder.inside(self.machine.python.import_path, extension))

    def _load_extension(self, found: Found | None) -> None:
        if found and found.extension:
            candidate = Candidate("extension", found.extension, self.imports_globally)
            self.attempts.load(candidate, "ImportError")

    def _was_made_by_cffi(self, top: str, extension: str) -> bool:
        # Searching every module would take long, so the wheel's requirements are asked first.
        machine = self.machine
        may_be = machine.files.remember(("needs cffi", top), lambda: requires(machine, top, "cffi"))
        return may_be and any_holds(machine, [extension], USES_CFFI)

    def _import_cffi_backend(self) -> None:
        # PyPy has it built in.
        if not any("pypy" in suffix for suffix in self.machine.python.extension_suffixes):
            self.import_module(CFFI_BACKEND)

    def _read(self, module: ModuleValue, path: str) -> None:
        source = module.source = self.machine.files.parsed(path, python_source)
        if source.is_too_large:
            self.unread.append(module)
        if source.loads:
            self.relevance.loading_packages.add(module.top)
        scope, outer = Scope(module, module.names), (self.depth, self.handling)
        self.depth, self.handling = 0, []
        try:
            with self.attempts.importing(module):
                for statement in source.statements:
                    self._top_level(statement, scope)
                self._replace_by_extension(module)
        finally:
            self.depth, self.handling = outer

    def _replace_by_extension(self, module: ModuleValue) -> None:
        """OpenCV's package swaps itself for the extension module of the same name."""
        if module.folders and module.source and module.source.edits_import_system:
            self._load_extension(self.finder.inside(module.folders, module.name))

    def _top_level(self, statement: Statement, scope: Scope) -> None:
        module = scope.module
        if statement.form in (Form.FUNCTION, Form.CLASS):
            definition = module.names[statement.name] = Definition(statement, scope)
            if statement.form is Form.FUNCTION or not (module.source and module.source.loads):
                return
            if statement.loads:
                with self.trying():
                    self.members(definition)
        elif statement.form is Form.IMPORT or self.relevance.is_wanted(
            statement, module, self.attempts.has_failures
        ):
            self._follow(statement, scope)
        else:
            self._defer(statement, module)

    @contextmanager
    def trying(self) -> Iterator[None]:
        """For code that is followed on the chance that it loads, and may end in any way."""
        outer = self._allow_steps(STEPS_PER_STATEMENT)
        with suppress(Exception):
            yield
        self.steps_left = outer

    def _allow_steps(self, steps: int) -> int:
        """Gives what the outer statement had left. When all are spent, only imports go on."""
        outer = self.steps_left
        self.steps_left = steps if self.steps_taken < MAX_STEPS else 1
        return outer

    def _follow(self, statement: Statement, scope: Scope) -> None:
        is_import = statement.form is Form.IMPORT
        loads = not is_import and self.relevance.reaches_a_load(statement, scope.module)
        steps = STEPS_PER_LOADING_STATEMENT if loads else STEPS_PER_STATEMENT
        attempts, outer = self.attempts, (self._allow_steps(steps), self.attempts.in_doubt)
        attempts.next_statement()
        try:
            if (tree := statement.tree) is None:
                raise OutOfSteps
            self.run(tree, scope)
        except Raised as raised:
            self._escaped(raised, scope.module, was_in_doubt=outer[1])
        except Exception:
            # No source may end the check. What could not be followed is said to be so.
            if loads or is_import:
                self.unread.append(scope.module)
        finally:
            self.steps_left, attempts.in_doubt = outer

    def _escaped(self, raised: Raised, module: ModuleValue, was_in_doubt: bool) -> None:
        """The reading goes on past what would end the import, so that no fault hides another."""
        attempts = self.attempts
        if attempts.in_doubt and not was_in_doubt:
            attempts.may_be_fatal(raised)
        elif not attempts.is_certain:
            # Another kind more likely comes of a statement that was skipped.
            if raised.causes or raised.kind in DELIBERATE:
                raise raised
        elif raised.causes:
            attempts.is_fatal(raised)
            # The statement bound nothing, so a later one may fail for that reason alone.
            attempts.forget_module_failures()
        else:
            self.stops.append((module, raised))

    def _defer(self, statement: Statement, module: ModuleValue) -> None:
        names = (statement.name,) if statement.form is Form.ASSIGNMENT else statement.assigned
        earlier = {name: module.names.get(name, UNSET) for name in names}
        bound: dict[str, Any] = {}
        for name in names:
            module.names[name] = Deferred(statement, module, name, earlier, bound)

    def force(self, deferred: Deferred) -> Any:
        if not deferred.bound:
            deferred.bound.update(dict.fromkeys(deferred.earlier, UNKNOWN))
            module = deferred.module
            earlier = {name: v for name, v in deferred.earlier.items() if v is not UNSET}
            for name, value in earlier.items():
                earlier[name] = self.force(value) if isinstance(value, Deferred) else value
            scope = Scope(module, earlier, outer=Scope(module, module.names))
            with suppress(Raised, Jump), self.attempts.asked_by(module), self.doubting():
                self.run(deferred.statement.tree or (), scope)
                deferred.bound.update(scope.names)
        return deferred.bound[deferred.name]

    def is_worth_entering(self, definition: Definition) -> bool:
        if self.relevance.loads(definition):
            return True
        origin, askers = definition.origin, self.attempts.askers
        if isinstance(origin, Statement) and origin.form is Form.CLASS:
            return self.depth > 0
        return any(definition.scope.module.top == asker.top for asker in askers[-self.depth - 1 :])

    def run_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        names = scope.names
        if isinstance(node, ast.Import):
            for alias in node.names:
                name = self._absolute(alias.name, 0, scope.module)
                module, top = self.import_module(name), alias.name.partition(".")[0]
                if alias.asname or "." not in alias.name:
                    names[alias.asname or top] = module
                else:
                    names[top] = self.import_module(name.removesuffix(alias.name) + top)
            return
        module = self.import_module(self._absolute(node.module or "", node.level, scope.module))
        for alias in node.names:
            if alias.name == "*":
                scope.module.stars.append(module)
                continue
            value = self._imported_from(module, alias.name)
            is_local = names is not scope.module.names
            if isinstance(value, Deferred) and is_local:
                value = self.force(value)
            scope.bind(alias.asname or alias.name, value)

    def _absolute(self, name: str, level: int, importer: ModuleValue) -> str:
        if level:
            return f"{importer.package.rsplit('.', level - 1)[0]}.{name}".strip(".")
        # Python 2 looks beside the importing module first.
        if self.machine.python.version < (3,) and importer.package:
            beside = f"{importer.package}.{name.partition('.')[0]}"
            if beside != importer.name and self.find(beside):
                return f"{importer.package}.{name}"
        return name

    def _imported_from(self, module: Any, name: str) -> Any:
        if isinstance(module, External):
            self._load_standard_extension(f"{module.name}.{name}")
        if not isinstance(module, ModuleValue):
            return self.attribute(module, name)
        value, submodule = module.names.get(name, UNSET), f"{module.name}.{name}"
        is_bound = value is not UNSET and not isinstance(value, ModuleValue)
        if not is_bound and module.folders and self.finder.inside(module.folders, name):
            return self.import_module(submodule)
        if value is not UNSET:
            return value
        for star in module.stars:
            if isinstance(star, ModuleValue) and name in star.names:
                return star.names[name]
        if module.folders:
            self._note_absent(submodule)
        return UNKNOWN


def _may_invent(package: ModuleValue) -> bool:
    return not package.folders or bool(package.source and package.source.edits_import_system)
