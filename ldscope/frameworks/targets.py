"""From the names that the user gave to a simulated process that has imported them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ldscope.errors import LdscopeError
from ldscope.frameworks.bare_python import BarePython, look_for_driver
from ldscope.frameworks.base import Need, Run, Target
from ldscope.frameworks.cudnn_parts import open_cudnn_parts
from ldscope.frameworks.mxnet import MxNet
from ldscope.frameworks.plain_file import PlainFile
from ldscope.frameworks.tensorflow.target import TensorFlow
from ldscope.loaders.start import start_process
from ldscope.machine.disk import Kind
from ldscope.machine.machine import Machine
from ldscope.nvidia.families import DRIVER
from ldscope.nvidia.names import parse_name

FRAMEWORKS: dict[str, Callable[[Machine, str, str], Target]] = {
    "tensorflow": TensorFlow,
    "mxnet": MxNet,
}


def package_folder(machine: Machine, name: str) -> str | None:
    """Where `import name` would find a package."""
    files = machine.files
    for site in machine.python.import_path:
        folder = machine.syntax.join(site, name)
        kind = files.node(machine.syntax.join(folder, "__init__.py")).kind
        if kind is Kind.FILE:
            return folder
        if kind is Kind.DENIED and files.is_folder(folder):
            raise LdscopeError("unreadable", f"{folder} cannot be read: permission denied")
    return None


def installed_frameworks(machine: Machine) -> list[str]:
    return [name for name in FRAMEWORKS if package_folder(machine, name)]


def find_target(machine: Machine, name: str) -> Target:
    if name in FRAMEWORKS and (folder := package_folder(machine, name)):
        return FRAMEWORKS[name](machine, name, folder)
    node = machine.files.node(name)
    if node.kind is Kind.FILE:
        return PlainFile(machine, name)
    if node.kind is Kind.DENIED:
        raise LdscopeError("unreadable", f"{name} cannot be read: permission denied")
    if name in FRAMEWORKS:
        raise LdscopeError("no-target", f"{name} is not installed for {machine.python.executable}")
    known = ", ".join(FRAMEWORKS)
    raise LdscopeError("no-target", f"{name} is neither a file nor a known framework ({known})")


def simulate(machine: Machine, names: Sequence[str]) -> tuple[Run, list[Target]]:
    targets = [find_target(machine, name) for name in dict.fromkeys(names)] or [BarePython(machine)]
    program = machine.python.program
    for position, target in enumerate(targets):
        if isinstance(target, PlainFile) and target.is_program:
            if len(targets) > 1:
                message = f"{names[position]} is a program, so it must be the only target"
                raise LdscopeError("bad-target", message)
            program = target.file
    run = Run(start_process(machine, program))
    for path in machine.prelude:
        if machine.files.is_folder(path):
            run.process.add_dll_folder(path)
        else:
            run.record(targets[0], run.process.open_with_ctypes(path), Need(True, "the fix"))
    for target in targets:
        target.on_import(run)
    for target in targets:
        target.on_use(run)
        if target.cpu_only:
            look_for_driver(run, target)
    _open_delay_imports(run)
    open_cudnn_parts(run)
    return run, targets


def _open_delay_imports(run: Run) -> None:
    """Windows resolves these at their first call, by a plain load."""
    for opening, (target, _) in list(run.needs.items()):
        for module in opening.modules if opening.module else ():
            for name in module.binary.delayed() if target.holds(module) else ():
                is_driver = parse_name(name).family is DRIVER
                need = Need(is_driver, "a delay import", "its first call ends the process")
                run.record(target, run.process.open_natively(name, module), need)
