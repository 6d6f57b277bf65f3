"""Ways in which real GPU packages load their libraries, each cut down to an in-memory package."""

from dataclasses import replace

import pytest

from ldscope.errors import LdscopeError
from tests.fixtures.memory import SITE, MemoryMachine

UNKNOWN_LOAD = "import ctypes\nctypes.CDLL(input())"


@pytest.mark.parametrize(
    ("symbol", "severities"), [("aoti_torch_get_dim", []), ("gone", ["warning"])]
)
def test_a_bridge_may_leave_its_symbols_to_a_framework(symbol, severities):
    memory = MemoryMachine()
    memory.package("app")
    memory.library(f"{SITE}/app/_bridge.so", soname=None, defines=["PyInit__bridge"], uses=[symbol])
    assert [finding.severity for finding in memory.findings("app")] == severities


@pytest.mark.parametrize(
    ("source", "requires", "is_sound"),
    [(UNKNOWN_LOAD, ["blas"], True), (UNKNOWN_LOAD, [], False), ("", ["blas"], False)],
)
def test_a_load_of_unknown_name_may_be_from_a_required_wheel(source, requires, is_sound):
    memory = MemoryMachine()
    memory.record("blas", "1.0", memory.library(f"{SITE}/blas/lib/libblas.so.3"))
    memory.record("app", "1.0", memory.package("app", ["libblas.so.3"]), requires=requires)
    memory.files[f"{SITE}/app/__init__.py"] = f"{source}\nfrom . import _ext"
    assert (memory.findings("app") == []) == is_sound


def test_a_package_may_add_an_unknown_folder_to_its_path():
    memory = MemoryMachine()
    memory.package("app")
    memory.files[f"{SITE}/app/__init__.py"] = "__path__.append(input())\nfrom . import _ext"
    assert memory.findings("app") == []


def test_a_build_for_the_other_nvrtc_need_not_load():
    memory = MemoryMachine()
    memory.library("/cuda/libnvrtc.so.12")
    memory.search("/cuda")
    memory.package("app", ["libnvrtc.so.12"])
    memory.library(f"{SITE}/app/cu13/_ext.so", ["libnvrtc.so.13"], defines=["PyInit__ext"])
    assert memory.findings("app") == []


def test_cuda_pathfinder_is_modelled_for_its_neighbours_in_the_namespace():
    memory = MemoryMachine()
    memory.files[f"{SITE}/cuda/pathfinder/__init__.py"] = "def load_nvidia_dynamic_lib(name): pass"
    memory.files[f"{SITE}/cuda/compute/__init__.py"] = (
        "from cuda.pathfinder import load_nvidia_dynamic_lib\nload_nvidia_dynamic_lib('nvrtc')"
    )
    assert "nvrtc" in memory.finding("cuda.compute").summary.lower()


def test_a_module_that_the_package_picks_by_its_flavour_is_checked():
    memory = MemoryMachine()
    memory.package("app")
    memory.library(f"{SITE}/app/_ir.cu12.cpython-311-x86_64-linux-gnu.so", ["libgone.so.1"])
    assert memory.finding("app").libraries == ["libgone.so.1"]


LOAD_LIBRARY = """import ctypes, os
def load_library():
    {first}
    try:
        return ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib64", "{name}.so"))
    except OSError:
        pass
"""


@pytest.fixture
def rapids():
    """As in RAPIDS, each wheel's library is loaded by a function, after those that it needs."""
    memory = MemoryMachine()
    memory.files |= {f"{SITE}/nvidia/{wheel}/include/a.h": "" for wheel in "abcd"}
    memory.files[f"{SITE}/nvidia/__init__.py"] = ""
    memory.files[f"{SITE}/nvidia/libpack/__init__.py"] = LOAD_LIBRARY.format(
        first="", name="libpack"
    )
    memory.library(f"{SITE}/nvidia/libpack/lib64/libpack.so")
    first = (
        "try: import nvidia.libpack; nvidia.libpack.load_library()\n    except ImportError: pass"
    )
    memory.files[f"{SITE}/libframe/__init__.py"] = LOAD_LIBRARY.format(first=first, name="libframe")
    memory.library(f"{SITE}/libframe/lib64/libframe.so", ["libpack.so"])
    memory.package("frame", ["libframe.so"])
    source = "try: import libframe\nexcept ImportError: pass\nelse: libframe.load_library()\n"
    memory.files[f"{SITE}/frame/__init__.py"] = source + "from . import _ext"
    memory.files |= {"/std/os.py": "", "/std/ctypes/__init__.py": "pass"}
    memory.python = replace(memory.python, import_path=("/std", SITE))
    return memory


@pytest.mark.parametrize("target", ["libframe", "frame"])
def test_a_library_is_loaded_after_those_of_other_wheels(rapids, target):
    assert rapids.findings(target) == []


def test_a_preload_that_fails_in_silence_is_blamed_for_what_follows(rapids):
    rapids.library(f"{SITE}/libframe/lib64/libframe.so", ["libpack.so", "libgone.so.1"])
    assert rapids.finding("frame").libraries == ["libgone.so.1"]


@pytest.mark.parametrize(
    ("older", "newer", "expected"),
    [
        (["gone"], [], set()),
        (["torch_gone"], ["torch_gone"], {"not-checked"}),
        (["gone"], ["gone"], {"load-failed"}),
    ],
)
def test_one_of_a_librarys_numbered_builds_must_load(older, newer, expected):
    memory = MemoryMachine()
    memory.files[f"{SITE}/app/__init__.py"] = "pass"
    memory.torch()
    memory.search(f"{SITE}/torch/lib", "/cudnn")
    memory.cudnn("/cudnn", 90500)
    memory.library(f"{SITE}/app/libaddon24-cpu.so", ["libtorch_cuda.so"], uses=older)
    memory.library(f"{SITE}/app/libaddon29-cpu.so", ["libtorch_cuda.so"], uses=newer)
    assert {finding.code for finding in memory.findings("app")} == expected


@pytest.mark.parametrize(
    ("requires", "severity"), [(["comm; extra == 'gpu'"], "warning"), ([], "error")]
)
def test_unseen_code_may_load_a_required_wheels_library_first(requires, severity):
    memory = MemoryMachine()
    memory.files[f"{SITE}/app/__init__.py"] = "pass"
    memory.record("comm", "1.0", memory.library(f"{SITE}/comm/libcomm.so.2"))
    own = memory.library(f"{SITE}/app/lib/libapp.so", ["libcomm.so.2"])
    memory.record("app", "1.0", own, requires=requires)
    assert memory.finding("app").severity == severity


def test_a_test_library_that_was_left_in_the_wheel_need_not_load():
    memory = MemoryMachine()
    memory.files[f"{SITE}/app/__init__.py"] = "pass"
    memory.library(f"{SITE}/app/ops/libapp.so")
    memory.library(f"{SITE}/app/core/libavro_tests.so", uses=["_ZN7testing4Test5SetUpEv"])
    assert memory.findings("app") == []


def test_a_search_that_a_fallback_follows_is_not_needed_as_well():
    memory = MemoryMachine()
    memory.library(f"{SITE}/solver/libsolver.so.11")
    memory.files[f"{SITE}/app/__init__.py"] = f"""import ctypes, ctypes.util
def from_wheel():
    try:
        return ctypes.CDLL("{SITE}/solver/libsolver.so")
    except OSError:
        pass
    raise OSError("no solver")
lib = ctypes.util.find_library("solver")
lib = ctypes.CDLL(lib) if lib else from_wheel()
if lib is None:
    raise ImportError
"""
    memory.files |= {"/std/os.py": "", "/std/ctypes/__init__.py": "pass"}
    found = memory.finding("app", import_path=("/std", SITE))
    assert found.libraries == [f"{SITE}/solver/libsolver.so"]
    assert [fix.summary for fix in found.fixes] == ["link the name to the real file"]


@pytest.mark.parametrize(
    ("wheel", "others", "errors"), [("app", 2, 0), ("app", 1, 1), ("app-cu12", 2, 1)]
)
def test_a_cuda_library_among_several_others_is_an_add_on(wheel, others, errors):
    memory = MemoryMachine()
    memory.files[f"{SITE}/app/__init__.py"] = "pass"
    own = [memory.library(f"{SITE}/app/lib/lib{name}.so") for name in ("a", "b")[:others]]
    own.append(memory.library(f"{SITE}/app/lib/libonthegpu.so", ["libcublas.so.12"]))
    memory.record(wheel.replace("-", "_"), "1.0", *own)
    assert [found.severity for found in memory.findings("app")] == ["error"] * errors


@pytest.mark.parametrize(("backend", "warnings"), [("coreaudio", 0), ("jack", 1)])
def test_a_backend_for_another_systems_interface_is_not_tried(backend, warnings):
    memory = MemoryMachine()
    memory.files |= {"/std/os.py": "", "/std/ctypes/__init__.py": "pass"}
    memory.files[f"{SITE}/app/__init__.py"] = "pass"
    memory.files[f"{SITE}/app/{backend}.py"] = f"import ctypes\nctypes.CDLL('{backend}')"
    assert len(memory.findings("app", import_path=("/std", SITE))) == warnings


@pytest.mark.parametrize(
    ("folders", "codes"), [("str.split(path, ':')", []), ("input()", ["not-checked"])]
)
def test_a_wheel_of_binaries_may_tell_its_binding_where_they_are(folders, codes):
    memory = MemoryMachine()
    memory.files |= {"/std/os.py": "", "/std/ctypes/__init__.py": "pass"}
    memory.files[f"{SITE}/shipped/__init__.py"] = f"""import os
if os.getenv("SOLVER_PATH") is None:
    os.environ["SOLVER_PATH"] = "{SITE}/shipped"
"""
    library = memory.library(f"{SITE}/shipped/libsolver.so")
    memory.record("shipped", "1.0", f"{SITE}/shipped/__init__.py", library)
    memory.files[f"{SITE}/solver/__init__.py"] = f"""import ctypes, ctypes.util, os, shipped
path = os.getenv("SOLVER_PATH")
found = [os.path.join(folder, "libsolver.so") for folder in {folders}]
if name := ctypes.util.find_library("solver"):
    found.append(name)
lib = ctypes.CDLL(found[0])
"""
    findings = memory.findings("solver", import_path=("/std", SITE))
    assert [found.code for found in findings] == codes


SEARCH = """import ctypes, shutil
def names():
    if shutil.which("maps-config"):
        yield input()
    yield from {names}
for name in names():
    try:
        library = ctypes.CDLL(name)
        break
    except OSError:
        pass
else:
    raise ImportError
"""


def searching(names):
    memory = MemoryMachine()
    memory.files |= {f"/std/{name}.py": "pass" for name in ("os", "ctypes", "shutil")}
    memory.package("arrays")
    memory.files[f"{SITE}/app/__init__.py"] = "import arrays\n" + SEARCH.format(names=names)
    return memory


def test_a_search_that_cannot_be_followed_is_not_vouched_for_by_a_dependency():
    found = searching("input()").finding("app", import_path=("/std", SITE))
    assert found.code == "not-checked"


@pytest.mark.parametrize(("programs", "code"), [([], "missing"), (["maps-config"], "not-checked")])
def test_a_search_may_ask_a_program_on_the_path(programs, code):
    memory = searching(["libmaps.so"])
    memory.variables["PATH"] = "/bin"
    memory.files |= {f"/bin/{name}": "" for name in programs}
    assert memory.finding("app", import_path=("/std", SITE)).code == code


def test_of_the_names_that_a_package_accepts_the_one_on_disk_is_reported():
    memory = searching([f"libmaps.so.{major}" for major in (4, 3, 2)])
    memory.library("/env/lib/libmaps.so.3")
    found = memory.finding("app", import_path=("/std", SITE))
    assert (found.code, found.libraries) == ("unreachable", ["libmaps.so.3"])
    assert found.fixes[0].env == {"LD_LIBRARY_PATH": "/env/lib"}


def test_plug_ins_are_checked_where_they_are_all_that_a_package_has():
    memory = MemoryMachine()
    memory.files[f"{SITE}/app/__init__.py"] = "pass"
    memory.library(f"{SITE}/app/plugins/libfilter.so", ["libgone.so.1"])
    assert memory.finding("app").libraries == ["libgone.so.1"]


@pytest.fixture
def two_builds():
    memory = MemoryMachine()
    memory.files[f"{SITE}/app/__init__.py"] = "pass"
    for build, major in (("mpich", 12), ("openmpi", 40)):
        path = f"{SITE}/app/MPI.{build}.cpython-311-x86_64-linux-gnu.so"
        memory.library(path, [f"libmpi.so.{major}"])
    return memory


def test_of_builds_that_all_fail_the_one_that_can_be_cured_is_reported(two_builds):
    assert two_builds.finding("app").libraries == ["libmpi.so.40"]


def test_a_module_that_an_import_hook_makes_leads_to_its_package(two_builds):
    with pytest.raises(LdscopeError, match="name app instead"):
        two_builds.findings("app.MPI")


@pytest.mark.parametrize("major", [12, 40])
def test_an_import_hook_finds_the_library_of_a_build_in_the_environment(two_builds, major):
    two_builds.library(f"/env/lib/libmpi.so.{major}")
    assert two_builds.findings("app") == []


def test_a_library_that_is_opened_by_name_can_be_searched_for():
    memory = searching(["libmaps.so"])
    memory.files["/etc/os-release"] = "ID=debian\nVERSION_ID=12"
    (fix,) = memory.finding("app", import_path=("/std", SITE)).fixes
    assert "apt-file" in fix.commands[-1] and "libmaps" in fix.commands[-1]


@pytest.mark.parametrize(
    ("opening", "severity"),
    [
        (
            "try:\n    __APP_SETUP__\nexcept NameError:\n    __APP_SETUP__ = False\n"
            "if not __APP_SETUP__:",
            "error",
        ),
        ("if globals().get('__spec__') or __package__:", "error"),
        ("if input():", "warning"),
    ],
)
def test_a_module_that_is_imported_behind_a_test(opening, severity):
    memory = MemoryMachine()
    memory.package("app", ["libgone.so.1"])
    memory.library(f"{SITE}/app/_other.so", defines=["PyInit__other"])
    memory.files[f"{SITE}/app/__init__.py"] = (
        f"from . import _other\n{opening}\n    from . import _ext"
    )
    assert memory.finding("app").severity == severity


@pytest.mark.parametrize(
    ("text", "warnings"), [("app.sub._part", 1), ("app.sub._part.API", 1), ("app.sub._partly", 0)]
)
def test_a_module_that_compiled_code_names_is_not_optional(text, warnings):
    memory = MemoryMachine()
    memory.package("app", texts=[text])
    memory.library(f"{SITE}/app/sub/_part.so", ["libgone.so.1"], defines=["PyInit__part"])
    assert [found.severity for found in memory.findings("app")] == ["warning"] * warnings


@pytest.mark.parametrize("place", ["cwd", "home"])
@pytest.mark.parametrize(("present", "warnings"), [(["tiff", "codec"], 0), (["tiff"], 1)])
def test_a_library_that_an_imported_module_is_named_after_is_missed(place, present, warnings):
    memory = MemoryMachine()
    memory.files |= {f"/std/{name}.py": "pass" for name in ("os", "ctypes", "pathlib")}
    for name in present:
        memory.library(f"/usr/lib64/lib{name}.so.1")
    memory.files[f"{SITE}/app/__init__.py"] = "from .lib import tiff, codec"
    memory.files[f"{SITE}/app/lib/__init__.py"] = "pass"
    for name in ("tiff", "codec"):
        memory.files[f"{SITE}/app/lib/{name}.py"] = f"""import ctypes, pathlib
name = input() if (pathlib.Path.{place}() / "apprc").exists() else "lib{name}.so.1"
try:
    library = ctypes.CDLL(name)
except OSError:
    library = None
"""
    assert len(memory.findings("app", import_path=("/std", SITE))) == warnings
