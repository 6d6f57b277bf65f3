"""With no framework installed, the question left is whether Python can reach the driver."""

from __future__ import annotations

from ldscope.frameworks.base import Need, Run, Target
from ldscope.machine.machine import Machine
from ldscope.nvidia.families import DRIVER
from ldscope.nvidia.names import file_name


class BarePython(Target):
    title = "Python"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine, "", machine.syntax.join(machine.python.prefix, "no package"))

    def on_import(self, run: Run) -> None:
        look_for_driver(run, self)


def look_for_driver(run: Run, target: Target) -> None:
    name = file_name(target.machine.system, DRIVER.key, "1")
    need = Need(False, "it shows whether there is a GPU")
    run.record(target, run.process.open_natively(name, None), need)
