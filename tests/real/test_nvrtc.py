"""NVRTC and its builtins. The oracle is a kernel really compiled, which needs no GPU."""

import shutil
from functools import partial

from tests.fixtures.answers import finding
from tests.fixtures.pasting import paste_plan
from tests.real.test_packages import Place, alarms
from tools.scenes import gpu_packages as scenes
from tools.scenes.installs import venv

COMPILE = """
import ctypes
nvrtc, program = ctypes.CDLL({!r}), ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k() {{}}", b"k.cu", 0, None, None)
assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0
"""


def bundled_copy():
    return next(scenes.bundled_nvrtc().rglob("libnvrtc-????????.so.*"))


def test_renamed_builtins_serve_once_the_package_has_linked_them_in():
    place, code = Place(scenes.bundled_nvrtc()), COMPILE.format(str(bundled_copy()))
    assert place.use(code).returncode
    assert place.use(f"import cumm.core_cc{code}").returncode == 0
    assert alarms(place.check("cumm", "--assume-driver")) == []


def test_the_fix_for_lost_builtins_installs_those_of_the_same_release(tmp_path):
    venv(tmp_path / "env", "pip")
    alone = shutil.copy(bundled_copy(), tmp_path)
    place = Place(tmp_path / "env")
    compile_a_kernel = partial(place.use, COMPILE.format(str(alone)))
    assert compile_a_kernel().returncode
    answer = place.check(alone)
    assert finding(answer, "missing")["libraries"] == ["libnvrtc-builtins.so.12.6"]
    place.variables = paste_plan(answer, place.variables)
    assert compile_a_kernel().returncode == 0
    assert alarms(place.check(alone)) == []
