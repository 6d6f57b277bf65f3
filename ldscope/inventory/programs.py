"""Finds programs and other files along the inspected machine's PATH, or a variable like it."""

from __future__ import annotations

from collections.abc import Sequence

from ldscope.machine.machine import Machine


def entries_of(machine: Machine, variable: str) -> list[str]:
    value = machine.variable(variable) or ""
    return list(filter(None, value.split(machine.path_style.list_separator)))


def which(machine: Machine, program: str) -> str | None:
    if machine.system == "windows" and not program.lower().endswith(".exe"):
        program += ".exe"
    if machine.path_style.name(program) != program:
        return program if machine.files.is_file(program) else None
    return first_with(machine, entries_of(machine, "PATH"), program)


def first_with(machine: Machine, folders: Sequence[str], *names: str) -> str | None:
    paths = (machine.path_style.join(folder, name) for folder in folders for name in names)
    return next(filter(machine.files.is_file, paths), None)
