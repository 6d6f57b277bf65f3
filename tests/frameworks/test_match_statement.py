"""The reader must take the case that Python itself takes."""

import sys

import pytest

from tests.fixtures.memory import SITE, MemoryMachine

pytestmark = pytest.mark.skipif(sys.version_info < (3, 10), reason="needs the match statement")

CHOICE = """match {subject}:
    case None:
        name = "none"
    case "darwin" | "win32":
        name = "other"
    case ("linux", "x86_64" | "aarch64"):
        name = "pair"
    case ["linux", _, _]:
        name = "triple"
    case "sunos" as system:
        name = system
    case system if system == "linux":
        name = "guarded" + system
    case _:
        name = "last"
"""
SUBJECTS = [None, "win32", "linux", "sunos", "aix", ("linux", "aarch64"), ("linux", "ppc"), 5]


@pytest.mark.parametrize("subject", [*SUBJECTS, ["linux", 1, 2]])
def test_the_case_that_python_takes(subject):
    source, names = CHOICE.format(subject=repr(subject)), {}
    exec(source, names)
    memory = MemoryMachine()
    memory.files |= {"/std/os.py": "", "/std/ctypes.py": "pass"}
    memory.files[f"{SITE}/app/__init__.py"] = f"import ctypes\n{source}ctypes.CDLL(name + '.so')"
    found = memory.finding("app", import_path=("/std", SITE))
    assert found.libraries == [names["name"] + ".so"]
