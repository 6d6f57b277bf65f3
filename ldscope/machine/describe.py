"""Asks an interpreter about itself, and about the variables that it really starts with."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ldscope.errors import LdscopeError
from ldscope.machine.children import Child, from_wire, script_command
from ldscope.machine.machine import Interpreter, WindowsSettings, Wrapper, with_variables

LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")
LOADER_OPTIONS = {"--library-path": "LD_LIBRARY_PATH", "--preload": "LD_PRELOAD"}
"""What a wrapper can tell ld.so, when it runs that as a program, in place of a variable."""


class Description(NamedTuple):
    interpreter: Interpreter
    variables: dict[str, str]
    mapped: list[str]
    """The files that it has mapped once its start-up code, such as a .pth file, has run."""
    wrapper: Wrapper | None
    preloads: dict[str, tuple[str, ...]]


class NoAnswer(Exception):
    """Its text is how the interpreter ended."""


def describe(
    python: str,
    variables: Mapping[str, str],
    system: str,
    seconds: float,
    meanwhile: Callable[[], object],
) -> Description:
    """`meanwhile` is called in the time that the interpreter takes to start."""
    facts, set_aside = _facts(python, variables, system, seconds, meanwhile)
    windows, image = facts["windows"], None
    if windows:
        image = windows.pop("image")
        windows.setdefault("windows_folder", variables.get("SYSTEMROOT", "C:\\Windows"))
        lists = {name: tuple(value) for name, value in windows.items() if isinstance(value, list)}
        windows = WindowsSettings(**windows | lists)
    interpreter = Interpreter(
        executable=from_wire(facts["executable"]) or python,
        version=tuple(facts["version"]),
        prefix=from_wire(facts["prefix"]),
        base_prefix=from_wire(facts["base_prefix"]),
        import_path=tuple(map(from_wire, facts["import_path"])),
        image=image,
        windows=windows,
        address_space_limit=facts["address_space_limit"],
        has_avx=facts["has_avx"],
        extension_suffixes=tuple(facts["extension_suffixes"]),
    )
    seen = {from_wire(name): from_wire(value) for name, value in facts["variables"] if name}
    seen |= _given_to_the_loader(list(map(from_wire, facts["command_line"])))
    seen = with_variables(seen, set_aside, system)
    changed = tuple(name for name in LOADER_VARIABLES if seen.get(name) != variables.get(name))
    wrapper = Wrapper(python, changed) if changed else None
    preloads = {name: tuple(map(from_wire, paths)) for name, paths in facts["preloads"].items()}
    return Description(interpreter, seen, list(map(from_wire, facts["mapped"])), wrapper, preloads)


def _given_to_the_loader(command_line: Sequence[str]) -> dict[str, str]:
    if not command_line or not os.path.basename(command_line[0]).startswith("ld"):
        return {}
    pairs = zip(command_line, command_line[1:])
    return {LOADER_OPTIONS[option]: value for option, value in pairs if option in LOADER_OPTIONS}


def _facts(
    python: str,
    variables: Mapping[str, str],
    system: str,
    seconds: float,
    meanwhile: Callable[[], object],
) -> tuple[Any, dict[str, str]]:
    """Also gives the variables without which it had to be started."""

    def ask(without: Sequence[str] = (), options: Sequence[str] = ()) -> Any:
        kept = with_variables(variables, dict.fromkeys(without), system)
        return _ask(script_command(python, "describe.py", options), kept, seconds, meanwhile)

    def starts(without: Sequence[str] = (), options: Sequence[str] = ()) -> bool:
        try:
            return bool(ask(without, options))
        except NoAnswer:
            return False

    try:
        return ask(), {}
    except NoAnswer as failure:
        problem = str(failure)
    if "PYTHONHOME" in variables and starts(without=["PYTHONHOME"]):
        cause = f"PYTHONHOME is {variables['PYTHONHOME']}, which is not this Python's. Unset it"
    elif starts(options=["-S"]):
        cause = f"a .pth file or sitecustomize.py in its site-packages stops it ({problem})"
    else:
        # The loader's variables may be what stops it, and that is a finding.
        set_aside = {name: variables[name] for name in LOADER_VARIABLES if name in variables}
        if set_aside and starts(without=LOADER_VARIABLES):
            return ask(without=LOADER_VARIABLES), set_aside
        raise LdscopeError("bad-python", f"{python} did not run as Python 2.7 or later ({problem})")
    raise LdscopeError("bad-python", f"{python} cannot start: {cause}")


def _ask(
    command: list[str],
    variables: Mapping[str, str],
    seconds: float,
    meanwhile: Callable[[], object],
) -> Any:
    try:
        with Child(command, variables) as child:
            meanwhile()
            if facts := child.answer(seconds):
                return facts
            raise NoAnswer("; ".join(child.how_it_ended(seconds).splitlines()[-2:]))
    except (OSError, ValueError) as error:
        raise NoAnswer(getattr(error, "strerror", None) or str(error)) from error
