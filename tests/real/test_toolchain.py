"""Real builds by triton and PyTorch that lack one tool, before and after the fix is pasted."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.fixtures.compiler import DRIVER_SOURCE, library
from tools.scenes import compiler_installs
from tools.scenes.disk_budget import cache_held
from tools.scenes.installs import CACHE
from tools.scenes.linux_scenes import Scene

TRITON_BUILD = "from triton.backends.nvidia.driver import CudaUtils; CudaUtils()"
KERNEL = """
#include <Python.h>
__global__ void store(int *out) { *out = 42; }
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ops"};
PyMODINIT_FUNC PyInit_ops() { return PyModule_Create(&module); }
"""
TORCH_BUILD = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="ops", ext_modules=[CUDAExtension("ops", ["ops.cu"])],
      cmdclass={"build_ext": BuildExtension}, script_args=["build_ext", "--inplace"])
import ops
"""
TORCH_BUILD_AT_RUN_TIME = """
from torch.utils.cpp_extension import load
load("ops", ["ops.cu"], build_directory=".")
"""
DEEPSPEED_CHECK = """
from deepspeed.ops.op_builder.builder import assert_no_cuda_mismatch
assert_no_cuda_mismatch()
"""
CPP_EXTENSION = "torch.utils.cpp_extension"
USUAL_VARIABLES = {
    "TORCH_CUDA_ARCH_LIST": "7.5",
    "MAMBA_EXE": "micromamba",
    "MAMBA_ROOT_PREFIX": str(CACHE / "mamba"),
    "MAMBA_ALWAYS_YES": "true",
}
MADE_BY_FIXES = ("libcuda-links", "cudart-links", "compilers", "cuda-12.8")


@pytest.fixture
def scene_of(tmp_path):
    """An install beside a driver that, as in many containers, has no link name."""
    prefixes = []

    def make(prefix, **variables):
        prefixes.append(prefix)
        # triton's module must find each function that it calls, under any of its versions.
        sources = prefix.glob("lib/*/site-packages/triton/backends/nvidia/driver.c")
        called = {
            name for path in sources for name in re.findall(r"\bcu[A-Z]\w+", path.read_text())
        }
        names = {name + version for name in called for version in ("", "_v2")}
        names -= set(re.findall(r"\w+", DRIVER_SOURCE))
        functions = "".join(f"int {name}(void) {{ return 0; }}\n" for name in sorted(names))
        driver = library(tmp_path / "driver/libcuda.so.1", DRIVER_SOURCE + functions)
        (tmp_path / "ops.cu").write_text(KERNEL)
        return Scene(prefix, [driver.parent], USUAL_VARIABLES | variables)

    yield make
    for prefix in prefixes:
        for name in MADE_BY_FIXES:
            shutil.rmtree(prefix / name, ignore_errors=True)


def build_error(scene, code, folder):
    """Empty if the package built its module and imported it."""
    shutil.rmtree(folder / "triton-cache", ignore_errors=True)
    variables = scene.variables | {"TRITON_CACHE_DIR": str(folder / "triton-cache")}
    command = [scene.prefix / "bin/python", "-c", code]
    done = subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def lacks(scene, target):
    findings = scene.answer("check", target, "--no-load")["findings"]
    return [found for found in findings if found["code"] == "toolchain"]


def after_pasting(scene, found):
    """The installer keeps this shell's settings, such as its proxy."""
    fix = found["fixes"][0]
    path = os.pathsep.join([scene.variables["PATH"], os.environ["PATH"]])
    variables = os.environ | scene.variables | {"PATH": path}
    with cache_held(CACHE):
        subprocess.run(["sh", "-ec", "\n".join(fix["paste"])], env=variables, check=True)
    changed = scene.more_variables | fix["env"]
    return replace(scene, more_variables={k: v for k, v in changed.items() if v is not None})


def assert_fails_and_is_cured(scene, target, code, folder, *, error, summary):
    assert error in build_error(scene, code, folder)
    (found,) = lacks(scene, target)
    assert summary in found["summary"]
    cured = after_pasting(scene, found)
    assert build_error(cured, code, folder) == ""
    assert lacks(cured, target) == []
    return cured


def programs_without(folder, *names):
    """A folder for PATH, with the system's programs but for these."""
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in names:
            (folder / program.name).symlink_to(program)
    return str(folder)


@pytest.mark.parametrize("version", ["3.0.0", "3.2.0", "3.4.0", "3.5.1"])
def test_triton_without_the_link_name(version, scene_of, tmp_path):
    scene = scene_of(compiler_installs.triton(version))
    assert_fails_and_is_cured(
        scene, "triton", TRITON_BUILD, tmp_path, error="cannot find -lcuda", summary="libcuda.so"
    )


def test_a_later_triton_needs_no_link_name(scene_of, tmp_path):
    scene = scene_of(compiler_installs.triton("3.6.0"))
    assert build_error(scene, TRITON_BUILD, tmp_path) == ""
    assert lacks(scene, "triton") == []


def test_triton_with_a_compiler_that_is_gone(scene_of, tmp_path):
    scene = scene_of(compiler_installs.triton("3.6.0"), CC="/gone/gcc")
    assert_fails_and_is_cured(
        scene, "triton", TRITON_BUILD, tmp_path, error="/gone/gcc", summary="a C compiler"
    )


@pytest.mark.parametrize("gone", [("gcc", "clang"), ("gcc", "clang", "cc")], ids=" ".join)
def test_triton_without_a_compiler(gone, scene_of, tmp_path):
    path = programs_without(tmp_path / "bin", *gone)
    scene = scene_of(compiler_installs.triton("3.6.0"), PATH=path)
    assert_fails_and_is_cured(
        scene, "triton", TRITON_BUILD, tmp_path, error="find C compiler", summary="a C compiler"
    )


def test_an_extension_with_an_nvcc_of_another_major(scene_of, tmp_path):
    home = compiler_installs.nvcc_13()
    scene = scene_of(compiler_installs.torch_with_deepspeed(), CUDA_HOME=str(home))
    assert "CUDAMismatchException" in build_error(scene, DEEPSPEED_CHECK, tmp_path)
    assert len(lacks(scene, "deepspeed")) == 1
    cured = assert_fails_and_is_cured(
        scene, CPP_EXTENSION, TORCH_BUILD, tmp_path, error="mismatches", summary="CUDA 13.0"
    )
    assert build_error(cured, DEEPSPEED_CHECK, tmp_path) == ""


def test_an_extension_without_nvcc(scene_of, tmp_path):
    scene = scene_of(compiler_installs.torch_with_deepspeed(), CUDA_HOME=str(tmp_path))
    assert_fails_and_is_cured(
        scene, CPP_EXTENSION, TORCH_BUILD_AT_RUN_TIME, tmp_path, error="nvcc", summary="find nvcc"
    )
