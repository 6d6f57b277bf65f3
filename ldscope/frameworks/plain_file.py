"""A library or a program named by its path."""

from __future__ import annotations

from ldscope.frameworks.base import Need, Run, Target
from ldscope.frameworks.package import linked_frameworks
from ldscope.machine.machine import Machine


class PlainFile(Target):
    is_framework = False

    def __init__(self, machine: Machine, name: str) -> None:
        self.file = machine.files.absolute(name)
        super().__init__(machine, name, machine.syntax.parent(self.file))
        self.title = machine.syntax.name(self.file)
        self.is_program = machine.files.binary(self.file).is_program
        if not self.is_program:
            self.imports_first = linked_frameworks(machine.files.binary(self.file).needed)

    def on_import(self, run: Run) -> None:
        if self.is_program:
            run.record(self, run.process.start, Need(True, "linked", f"{self.title} cannot start"))
        else:
            need = Need(True, "named on the command line", f"{self.title} cannot be loaded")
            run.record(self, run.process.import_extension(self.file), need)
