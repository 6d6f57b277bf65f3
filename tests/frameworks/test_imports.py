"""What the reading of a package's source makes of the ways in which packages load libraries."""

import json
import textwrap

import pytest

from tests.fixtures.memory import SITE, Link, MemoryMachine

HEAD = "import contextlib, ctypes, ctypes.util, importlib, os, pathlib, sys\n"
NEEDS_IT = {
    "a plain call": "ctypes.CDLL('libzip.so.4')",
    "a loader's method": "ctypes.cdll.LoadLibrary('libzip.so.4')",
    "a star import": "from ctypes import *\nCDLL('libzip.so.4')",
    "cffi": "import cffi\nffi = cffi.FFI()\nlib = ffi.dlopen('libzip.so.4')",
    "a name by system": """
        NAMES = {'win32': 'zip.dll', 'linux': 'lib%s.so.%d' % ('zip', 4)}
        lib = ctypes.CDLL(NAMES[sys.platform])
        """,
    "a variable's default": "ctypes.CDLL(os.environ.get('ZIP', f'libzip.so.{2 + 2}'))",
    "alternatives": """
        def load():
            for name in ('libzip.so.4', 'libzip.so.5', 'zip.dll'):
                try:
                    return ctypes.CDLL(name)
                except OSError:
                    pass
            raise ImportError('no libzip')
        lib = load()
        """,
    "a handler that gives up": """
        try:
            lib = ctypes.CDLL('libzip.so.4')
        except OSError as error:
            raise ImportError('no libzip') from error
        """,
    "a later test": """
        lib = None
        with contextlib.suppress(OSError):
            lib = ctypes.CDLL('libzip.so.4')
        if lib is None:
            raise RuntimeError
        """,
    "names among functions": """
        for name in ('libzip.so.4', lambda: ctypes.util.find_library('zip')):
            name = name() if callable(name) else name
            try:
                lib = name and ctypes.CDLL(name)
            except OSError:
                continue
            if lib:
                break
        else:
            raise ImportError
        """,
    "a loader's attribute": "getattr(ctypes.cdll, 'libzip.so.4')",
    "a class": """
        class Library:
            def __init__(self, major):
                self.handle = ctypes.CDLL('libzip.so.{}'.format(major))
        lib = Library(4)
        """,
    "a long class that calls a helper": "def loadLib(name): return ctypes.CDLL(name)\n"
    + "class Library:\n    def __init__(self): loadLib('libzip.so.4')\n"
    + "    # padding\n" * 500
    + "Library()",
    "Python 2's syntax": """
        try:
            lib = ctypes.CDLL('libzip.so.4')
        except OSError, error:
            print 'no libzip'
            raise
        """,
}
DOES_WITHOUT = {
    "a handler": "try:\n    ctypes.CDLL('libzip.so.4')\nexcept OSError:\n    pass",
    "another system": "if os.name == 'nt':\n    ctypes.CDLL('libzip.so.4')",
    "a flag named after one": "if os.is_win():\n    ctypes.CDLL('libarchiver.so.4')",
    "a variable": "if 'ZIP' in os.environ:\n    ctypes.CDLL('libzip.so.4')",
    "a script": "if __name__ == '__main__':\n    ctypes.CDLL('libzip.so.4')",
    "a function": "def extra():\n    return ctypes.CDLL('libzip.so.4')",
    "a docstring": '"""\nctypes.CDLL("libzip.so.4")\n"""',
}
GIVES_UP = """
def load():
    if not ctypes.util.find_library('%s'):
        raise ImportError
    return ctypes.CDLL(ctypes.util.find_library('%s'))
"""
ENDLESS = {
    "a loop": "while True:\n    ctypes.util.find_library('c')",
    "recursion": "def f():\n    return f() + f() + ctypes.CDLL(None)\nf()",
    "a growing string": "s = 'ab'\nfor _ in range(99): s = s.replace('a', s)\nctypes.CDLL(s)",
    "a list in itself": "a = []\na.append(a)\nctypes.CDLL(str(a == [a]))",
    "a class of itself": "class A(A):\n    x = ctypes.CDLL(A.x)\nA().y",
    "deep brackets": "ctypes.CDLL(" + "(" * 5000 + ")" * 5001,
    "a long sum": "ctypes.CDLL(" + "'a' + " * 5000 + "'a')",
    "a long line": "if ctypes.CDLL:\n " + " " * 100_000 + "x",
    "a long import": "import " + " " * 100_000 + "$",
    "null bytes": "ctypes.CDLL('a\\0b')\n\0\nos.listdir('\\0')",
    "an open string": "ctypes.CDLL('''",
}


def machine_with(source, name="archiver"):
    machine = MemoryMachine()
    machine.files[f"{SITE}/{name}/__init__.py"] = HEAD + textwrap.dedent(source)
    machine.files[f"{SITE}/cffi/__init__.py"] = ""
    return machine


def alarms(machine, target="archiver"):
    found = machine.findings(target)
    return [(f.severity.value, f.code.value, *f.libraries) for f in found if f.severity != "note"]


def each(sources):
    return pytest.mark.parametrize("source", sources.values(), ids=sources)


@each(NEEDS_IT)
def test_a_library_that_the_import_needs(source):
    machine = machine_with(source)
    assert alarms(machine) == [("error", "missing", "libzip.so.4")]
    machine.library("/usr/lib64/libzip.so.4")
    assert alarms(machine) == []


@each(DOES_WITHOUT)
def test_a_library_that_the_import_does_without(source):
    assert alarms(machine_with(source)) == []


@each(ENDLESS)
def test_source_that_cannot_be_followed_hides_no_later_load(source):
    machine = machine_with("from . import first\nctypes.CDLL('libzip.so.4')")
    machine.files[f"{SITE}/archiver/first.py"] = HEAD + source
    assert ("error", "missing", "libzip.so.4") in alarms(machine)


def test_the_second_of_two_alternatives_is_enough():
    machine = machine_with(NEEDS_IT["alternatives"])
    machine.library("/usr/lib64/libzip.so.5")
    assert alarms(machine) == []


def test_a_name_that_cannot_be_worked_out_is_no_all_clear():
    assert alarms(machine_with("ctypes.CDLL(input())")) == [("warning", "not-checked")]


def test_a_binding_needs_its_library_though_it_loads_it_late():
    machine = machine_with(DOES_WITHOUT["a function"], name="pyzip")
    assert alarms(machine, "pyzip") == [("error", "missing", "libzip.so.4")]


def test_the_packages_that_it_imports_are_followed():
    machine = machine_with("import solver")
    machine.package("solver", needs=["libzip.so.4"])
    assert alarms(machine) == [("error", "missing", "libzip.so.4")]


def test_a_package_that_it_only_tries_to_import_is_optional():
    machine = machine_with("try:\n    import solver\nexcept ImportError:\n    solver = None")
    machine.package("solver", needs=["libzip.so.4"])
    assert alarms(machine) == []


def test_a_binding_in_a_package_that_it_needs_is_no_all_clear_either():
    machine = machine_with("import binding")
    machine.files[f"{SITE}/binding.py"] = HEAD + "ctypes.CDLL(input())"
    assert alarms(machine) == [("warning", "not-checked")]


def test_a_failure_that_another_module_met_is_why_it_gives_up():
    machine = machine_with(
        """
        try:
            from . import binding
        except Exception:
            binding = None
        if not binding:
            raise ImportError
        """
    )
    machine.files[f"{SITE}/archiver/binding.py"] = HEAD + NEEDS_IT["a plain call"]
    assert alarms(machine) == [("error", "missing", "libzip.so.4")]


def test_a_file_that_the_wheel_has_lost_is_cured_by_reinstalling_it():
    machine = machine_with("ctypes.CDLL(pathlib.Path(__file__).with_name('libzip.so.4'))")
    machine.library("/usr/lib64/libzip.so.4")
    machine.record("archiver", "1.0", f"{SITE}/archiver/libzip.so.4")
    finding = machine.finding("archiver")
    assert finding.summary == "libzip.so.4 came with archiver, and is gone"
    assert finding.fixes[0].summary == "reinstall archiver"


def test_a_wheel_that_lost_its_folder_of_libraries_is_not_linked_to_the_systems():
    machine, name = MemoryMachine(), "libgomp-e985bcbb.so.1.0.0"
    module = machine.package("app", [name], rpath="$ORIGIN/../app.libs")
    machine.library("/usr/lib64/libgomp.so.1")
    machine.record("app", "1.0", module, f"{SITE}/app.libs/{name}")
    assert machine.finding("app").fixes[0].summary == "reinstall app"


@pytest.mark.parametrize(
    ("source", "files", "is_lacking"),
    [
        ("import lzma", ["_asyncio.so"], True),
        ("import lzma", ["_asyncio.so", "_lzma.so"], False),
        ("import lzma", [], False),
        ("try: import lzma\nexcept ImportError: pass", ["_asyncio.so"], False),
    ],
    ids=["absent", "present", "built in", "optional"],
)
def test_an_extension_that_python_was_built_without(source, files, is_lacking):
    machine, standard = machine_with(source), "/env/lib/python3.11"
    machine.files |= {f"{standard}/os.py": "", f"{standard}/lzma.py": "import _lzma"}
    for name in ["_ctypes.so", *files]:
        machine.library(f"{standard}/lib-dynload/{name}")
    found = machine.findings("archiver", import_path=(standard, f"{standard}/lib-dynload", SITE))
    said = "archiver needs _lzma, and this Python was built without it."
    assert [row.text for each in found for row in each.evidence] == [said] * is_lacking


@pytest.mark.parametrize(
    ("source", "extension"),
    [
        ("import xml.parsers.expat", "pyexpat"),
        ("from xml.parsers import expat", "pyexpat"),
        ("from xml.parsers.expat import ParserCreate", "pyexpat"),
        ("import plistlib", "pyexpat"),
        ("import pyexpat", "pyexpat"),
        ("import zlib", "zlib"),
        ("import gzip", "zlib"),
    ],
)
@pytest.mark.parametrize("is_built_in", [False, True])
def test_a_standard_extension_that_cannot_load(source, extension, is_built_in):
    machine, standard = machine_with(source), "/env/lib/python3.11"
    for name in ("os", "xml/__init__", "plistlib", "gzip"):
        machine.files[f"{standard}/{name}.py"] = ""
    for name in ("_asyncio", "_ctypes"):
        machine.library(f"{standard}/lib-dynload/{name}.so")
    if not is_built_in:
        machine.library(f"{standard}/lib-dynload/{extension}.so", ["libgone.so.1"])
    found = machine.findings("archiver", import_path=(standard, f"{standard}/lib-dynload", SITE))
    assert [each.severity for each in found] == ([] if is_built_in else ["error"])


def test_a_declared_dependency_that_is_absent_is_no_all_clear():
    machine = machine_with("import solver")
    assert alarms(machine) == []
    machine.record("archiver", "1.0", f"{SITE}/archiver/__init__.py")
    machine.files[f"{SITE}/archiver-1.0.dist-info/METADATA"] = "Requires-Dist: solver>=1"
    assert alarms(machine) == [("warning", "not-checked")]


def test_one_of_the_builds_of_a_module_has_to_load():
    machine = machine_with("")
    for major in (4, 5):
        path = f"{SITE}/archiver/core.zip{major}.cpython-311-x86_64-linux-gnu.so"
        machine.library(path, [f"libzip.so.{major}"], soname=None, defines=["PyInit_core"])
    assert alarms(machine) == [("warning", "missing", "libzip.so.4")]
    machine.library("/usr/lib64/libzip.so.5")
    assert alarms(machine) == []


def test_a_module_for_another_system_is_not_plain_use():
    machine = machine_with("", name="pyzip")
    machine.files[f"{SITE}/pyzip/windows.py"] = HEAD + "ctypes.CDLL('zip')"
    assert alarms(machine, "pyzip") == []


@pytest.mark.parametrize(
    ("priority", "expected"),
    [("required", [("error", "missing", "libzip.so.4")]), ("recommended", [])],
)
def test_a_library_in_a_dlopen_note(priority, expected):
    machine = MemoryMachine()
    note = json.dumps([{"soname": ["libzip.so.4", "libzip.so.5"], "priority": priority}])
    machine.library("/usr/lib64/libdl.so.2", defines=["dlopen"])
    machine.package("archiver", ["libdl.so.2"], uses=["dlopen"], texts=[note])
    assert alarms(machine) == expected
    machine.library("/usr/lib64/libzip.so.5")
    assert alarms(machine) == []


def test_an_install_made_of_links():
    machine = machine_with("import solver")
    machine.package("solver", needs=["libzip.so.4"])
    for path in [path for path in machine.files if path.startswith(SITE)]:
        machine.files[f"/cache{path}"] = machine.files[path]
        machine.files[path] = Link(f"/cache{path}")
    assert alarms(machine) == [("error", "missing", "libzip.so.4")]


def test_a_lone_python_module_is_not_a_damaged_library():
    machine = MemoryMachine()
    machine.files[f"{SITE}/plain.py"] = "x = 1"
    assert machine.findings("plain") == []


def test_a_package_that_gets_none_of_its_libraries_is_no_all_clear():
    machine = machine_with(GIVES_UP % ("zip", "zip"))
    assert alarms(machine) == [("warning", "not-checked")]


@pytest.mark.parametrize(
    ("module", "expected"), [("zip", [("warning", "not-checked")]), ("extras", [])]
)
def test_a_swallowed_library_matters_if_a_module_is_named_after_it(module, expected):
    machine = machine_with(f"from . import {module}")
    machine.files[f"{SITE}/archiver/{module}.py"] = HEAD + DOES_WITHOUT["a handler"]
    assert alarms(machine) == expected
    machine.library("/usr/lib64/libzip.so.4")
    assert alarms(machine) == []


def test_a_late_library_is_optional_beside_another_that_loads():
    source = "ctypes.CDLL('libtar.so.1')" + GIVES_UP
    for name, expected in (("zip", []), ("tar-extras", [("warning", "not-checked")])):
        machine = machine_with(source % (name, name))
        machine.library("/usr/lib64/libtar.so.1")
        assert alarms(machine) == expected


def test_a_required_binding_that_loads_late():
    machine = machine_with("")
    machine.files[f"{SITE}/pyusb/__init__.py"] = HEAD + "def f(): ctypes.CDLL('libusb-1.0.so.0')"
    for name in ("archiver", "pyusb"):
        machine.files[f"{SITE}/{name}-1.0.dist-info/RECORD"] = f"{name}/__init__.py,,"
    machine.files[f"{SITE}/archiver-1.0.dist-info/METADATA"] = "Requires-Dist: pyusb"
    assert alarms(machine) == [("warning", "missing", "libusb-1.0.so.0")]
    machine.library("/usr/lib64/libusb-1.0.so.0")
    assert alarms(machine) == []


def test_a_setting_that_may_pass_over_its_own_copy():
    machine = machine_with(
        """
        try:
            if input():
                raise ImportError
        except ImportError:
            path = ctypes.util.find_library('zip')
            if not path:
                raise OSError
        else:
            path = input()
        ctypes.CDLL(path)
        """
    )
    machine.library(f"{SITE}/archiver/libzip.so")
    assert alarms(machine) == [("warning", "not-checked")]


def test_a_late_library_that_is_loaded_only_once():
    once = "ctypes.CDLL('libtar.so.1')" + GIVES_UP.replace(":\n", ":\n    if input(): return\n", 1)
    machine = machine_with(once % ("tar-extras", "tar-extras"))
    machine.library("/usr/lib64/libtar.so.1")
    assert alarms(machine) == [("warning", "not-checked")]


@pytest.mark.parametrize(
    ("present", "expected"),
    [("X11 drm", [("warning", "not-checked")]), ("X11 drm Xrandr", [])],
)
def test_a_package_that_lacks_most_of_its_backends_is_no_all_clear(present, expected):
    machine = machine_with("ctypes.CDLL('libX11.so')")
    machine.files[f"{SITE}/archiver/ways/__init__.py"] = ""
    for name in ("drm", "Xrandr", "Xinerama"):
        source = f"def load():\n try: ctypes.CDLL('lib{name}.so')\n except OSError: raise Gone"
        machine.files[f"{SITE}/archiver/ways/{name.lower()}.py"] = HEAD + source
    for name in present.split():
        machine.library(f"/usr/lib64/lib{name}.so")
    assert alarms(machine) == expected


def test_a_lost_copy_is_blamed_though_the_package_goes_on_to_the_systems():
    machine = machine_with(
        """
        name = os.path.join(os.path.dirname(__file__), 'libzip.so')
        if not os.path.exists(name):
            name = ctypes.util.find_library('zip') or 'libzip.so'
        ctypes.CDLL(name)
        """
    )
    machine.record("archiver", "1.0", f"{SITE}/archiver/libzip.so")
    assert machine.finding("archiver").summary == "libzip.so came with archiver, and is gone"


def test_optional_builds_stay_optional_when_the_main_library_is_lost():
    machine = machine_with("ctypes.CDLL(pathlib.Path(__file__).with_name('libzip.so'))")
    machine.library(f"{SITE}/archiver/libzip-fast.so", needs=["libnowhere.so.1"])
    machine.record("archiver", "1.0", f"{SITE}/archiver/libzip.so")
    assert machine.finding("archiver").summary == "libzip.so came with archiver, and is gone"


@pytest.mark.parametrize(
    ("lost", "installer", "expected"),
    [("libs", "pip", ["warning"]), ("tests", "pip", []), ("libs", "conda", [])],
)
def test_a_lost_plug_in_is_no_all_clear(lost, installer, expected):
    machine = machine_with("ctypes.CDLL(pathlib.Path(__file__).with_name('libzip.so'))")
    machine.library(f"{SITE}/archiver/libzip.so")
    files = ("__init__.py", "libzip.so", f"{lost}/libcpu.so")
    record = f"{SITE}/archiver-1.0.dist-info"
    machine.files[f"{record}/RECORD"] = "".join(f"archiver/{name},,\n" for name in files)
    machine.files[f"{record}/INSTALLER"] = installer
    assert [alarm[0] for alarm in alarms(machine)] == expected
