"""Starts the right model for a program."""

from __future__ import annotations

from ldscope.errors import LdscopeError
from ldscope.loaders.process import Process
from ldscope.machine.machine import Machine


def start_process(machine: Machine, program: str) -> Process:
    binary = machine.files.binary(program)
    if binary.defect:
        raise LdscopeError("bad-target", f"{program} is {binary.defect.value}")
    if binary.format == "macho":
        from ldscope.loaders.dyld.process import DyldProcess

        return DyldProcess(machine, program, binary)
    if machine.python.windows:
        from ldscope.formats.pe import Pe
        from ldscope.loaders.windows.process import WindowsProcess

        if not isinstance(binary, Pe):
            raise LdscopeError("unsupported", f"{program} is not a Windows program")
        return WindowsProcess(machine, program, binary, machine.python.windows)

    from ldscope.formats.elf.file import Elf
    from ldscope.loaders.glibc.process import GlibcProcess

    if not isinstance(binary, Elf):
        raise LdscopeError("unsupported", f"{program} is not a Linux program")
    if binary.interpreter is None:
        raise LdscopeError("bad-target", f"{program} is linked statically: it loads no library")
    if "ld-musl" in binary.interpreter:
        raise LdscopeError("unsupported", f"{program} uses musl, whose loader is not modelled")
    if not machine.files.is_file(binary.interpreter):
        message = f"{program} cannot start: its loader {binary.interpreter} does not exist"
        raise LdscopeError("bad-target", message)
    return GlibcProcess(machine, program, binary, binary.interpreter)
