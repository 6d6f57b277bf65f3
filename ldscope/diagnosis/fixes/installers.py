"""Picks this environment's own installers, and makes the fixes that cannot be tried."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from ldscope.diagnosis.fixes import spelling
from ldscope.diagnosis.fixes.activation import keep_commands
from ldscope.diagnosis.fixes.shells import users_shell
from ldscope.diagnosis.fixes.variables import variable_steps
from ldscope.errors import NotRecorded
from ldscope.findings import Fix
from ldscope.inventory.packages import installed, is_conda
from ldscope.inventory.programs import entries_of
from ldscope.machine.machine import Machine
from ldscope.steps import Install, Installer, Run, Step
from ldscope.versions import parse_version

CONDA_TOOLS = ("conda", "mamba", "micromamba")
REINSTALL = ("--force-reinstall", "--no-deps")
OPTIONS_WITH_A_VALUE = ("--no-binary", "--only-binary")
PIXI_CAN_DO = {*REINSTALL, "--upgrade"}
IGNORE_THE_MARK = "--break-system-packages"
FIRST_PIP_THAT_HEEDS_THE_MARK = (23, 0, 1)
SYSTEM_PYTHON = "this Python belongs to the system, so a virtual environment would be safer"
TORCH_INDEX = "https://download.pytorch.org/whl/"
ON_TORCH_INDEX = re.compile(
    r"(?:torch(?:vision|audio|codec|text|ao|rec)?|xformers)==(\S+)\+(cu[0-9]+|cpu|xpu|rocm[0-9.]+)"
)


def untried(
    machine: Machine,
    summary: str,
    *commands: Step | Sequence[str],
    caution: str | None = None,
    variables: Mapping[str, str | None] | None = None,
    undo: Sequence[str] = (),
    is_cure: bool = True,
) -> Fix:
    """A list of words is a program to run. `variables` are set after the commands.

    What is no cure, such as a command that only searches, is left out of the plan.
    """
    shell, settings = users_shell(machine), variable_steps(machine, variables or {})
    steps = [Run(tuple(each)) if isinstance(each, Sequence) else each for each in commands]
    lines = spelling.command_lines(shell, steps)
    if any(isinstance(step, Install) and IGNORE_THE_MARK in step.options for step in steps):
        caution = "; ".join(filter(None, [caution, SYSTEM_PYTHON]))
    return Fix(
        summary,
        env={setting.name: setting.value for setting in settings},
        commands=lines,
        shell=shell.name,
        paste=[*lines, *spelling.setting_lines(shell, settings)],
        caution=caution,
        undo=[*undo, *spelling.restoring_lines(shell, settings)],
        keep=keep_commands(machine, settings),
        steps=(*steps, *settings) if is_cure else (),
    )


def pip_command(
    machine: Machine,
    verb: Literal["install", "uninstall"],
    *arguments: str,
    keeping: Sequence[str] = (),
    index: str | None = None,
    target: str | None = None,
) -> Install:
    """`arguments` are requirements and options, as pip takes them."""
    options, requirements = [], []
    for before, word in zip(("", *arguments), arguments):
        if word.startswith("-") or before in OPTIONS_WITH_A_VALUE:
            options.append(word)
        else:
            requirements.append(word)
    index = index or next(filter(None, map(index_of, requirements)), None)
    # What is installed behind pixi's back is undone by its next run, so it is used where it can be.
    pixi = _pixi(machine) if PIXI_CAN_DO.issuperset(options) and not (index or target) else None
    installer = pixi or python_installer(machine)
    if not target and _refuses_to_install(machine, installer):
        options.insert(0, IGNORE_THE_MARK)
    return Install(
        installer,
        "pypi",
        tuple(requirements),
        verb=verb,
        options=tuple(options),
        keeping=tuple(keeping),
        index=index,
        target=target,
    )


def index_of(requirement: str) -> str | None:
    """PyPI has no release with a local version, such as torch==2.5.1+cu121."""
    match = ON_TORCH_INDEX.fullmatch(requirement)
    if match is None:
        return None
    return TORCH_INDEX + ("nightly/" if ".dev" in match[1] else "") + match[2]


def python_installer(machine: Machine) -> Installer:
    """pip, unless the environment has none and was made by something else."""
    python = machine.python.executable
    if not _pip_version(machine):
        if _pixi(machine):
            return Installer("uv", ("pixi", "exec", "uv", "pip"), python)
        if any(package.installer(machine.files) == "uv" for package in installed(machine)):
            return Installer("uv", ("uv", "pip"), python)
    return Installer("pip", (python, "-m", "pip"), python)


def _pip_version(machine: Machine) -> str | None:
    return next((package.version for package in installed(machine) if package.name == "pip"), None)


def _refuses_to_install(machine: Machine, installer: Installer) -> bool:
    pip = parse_version(_pip_version(machine))
    is_older = installer.kind == "pip" and () < pip < FIRST_PIP_THAT_HEEDS_THE_MARK
    return not is_older and is_externally_managed(machine)


def is_externally_managed(machine: Machine) -> bool:
    """The mark of PEP 668, with which installers refuse to touch a system's Python."""
    python, join = machine.python, machine.path_style.join
    if python.prefix != python.base_prefix or is_conda(machine):
        return False
    with machine.unknowns.skipping("whether this Python is externally managed"):
        marks = (join(folder, "EXTERNALLY-MANAGED") for folder in python.import_path)
        return any(map(machine.files.is_file, marks))
    return False


def conda_command(machine: Machine, *arguments: str, prefix: str | None = None) -> Install:
    """With a `prefix`, it makes a new environment there."""
    install = Install(
        Installer("conda", (conda_tool(machine),), prefix or machine.python.prefix),
        "conda",
        tuple(word for word in arguments if not word.startswith("-")),
        verb="create" if prefix else "install",
        options=tuple(word for word in arguments if word.startswith("-")),
    )
    pixi = None if prefix else _pixi(machine)
    return replace(install, installer=pixi) if pixi else install


def conda_tool(machine: Machine) -> str:
    """The one that the shell is set up for, or else the first that is on PATH."""
    path_style = machine.path_style
    if machine.variable("CONDA_EXE"):
        return "conda"
    if mamba := machine.variable("MAMBA_EXE"):
        return path_style.name(mamba)
    folders = entries_of(machine, "PATH")
    # All take the same commands, so a report that cannot tell needs no caveat.
    with suppress(NotRecorded):
        for tool in CONDA_TOOLS:
            if any(machine.files.is_file(path_style.join(folder, tool)) for folder in folders):
                return tool
    return "conda"


def _pixi(machine: Machine) -> Installer | None:
    match = re.fullmatch(r"(.+)[/\\]\.pixi[/\\]envs[/\\]([^/\\]+)", machine.python.prefix)
    return Installer("pixi", ("pixi",), match[1], environment=match[2]) if match else None
