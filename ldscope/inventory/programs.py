"""Finds programs on the inspected machine's PATH."""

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


def first_with(machine: Machine, folders: Sequence[str], name: str) -> str | None:
    paths = (machine.path_style.join(folder, name) for folder in folders)
    return next(filter(machine.files.is_file, paths), None)
