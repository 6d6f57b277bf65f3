"""Real wheels and conda packages, installed on demand into a cache outside the checkout."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.scenes import disk_budget
from tools.scenes.sharing import share_large_files

CACHE = Path(os.environ.get("LDSCOPE_SCENES") or Path.home() / ".cache" / "ldscope-scenes")
# What uv keeps then counts towards the budget.
os.environ["UV_CACHE_DIR"] = str(CACHE / "uv")


def run(*command, **variables):
    print("+", *command, file=sys.stderr, flush=True)
    subprocess.run([str(part) for part in command], check=True, env={**os.environ, **variables})


def finished_installs():
    return [mark.with_suffix("") for mark in sorted(CACHE.glob("*.done"))]


def cached(recipe, stamp=""):
    """Turn `recipe(folder)` into a function that builds once and returns the folder.

    A folder that was built with another `stamp` is built again.
    """

    def build():
        folder = CACHE / recipe.__name__
        finished = CACHE / f"{recipe.__name__}.done"
        CACHE.mkdir(parents=True, exist_ok=True)
        disk_budget.hold(folder)
        with open(CACHE / f"{recipe.__name__}.lock", "w") as lock:
            # Two test runs may want the same install at once.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (finished.exists() and folder.exists() and finished.read_text() == stamp):
                finished.unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                disk_budget.trim(CACHE)
                recipe(folder)
                with disk_budget.cache_held(CACHE):
                    share_large_files([folder], among=finished_installs())
                finished.write_text(stamp)
        return folder

    return build


def link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)


def conda(folder, *arguments, **variables):
    if not shutil.which("micromamba"):
        raise SystemExit("The real scenes need micromamba on PATH.")
    create = ("micromamba", "create", "-qy", "-p", folder, "--override-channels")
    with disk_budget.cache_held(CACHE):
        variables["MAMBA_ROOT_PREFIX"] = str(CACHE / "mamba")
        run(*create, "-c", "conda-forge", *arguments, **variables)
    with disk_budget.cache_held(CACHE, fcntl.LOCK_EX):
        drop_conda_archives()


def drop_conda_archives():
    """Installs are linked from the unpacked packages, so the archives are not needed again."""
    for folder, subfolders, names in os.walk(CACHE / "mamba/pkgs"):
        unpacked = [name for name in subfolders if Path(folder, name, "info/index.json").exists()]
        subfolders[:] = [name for name in subfolders if name not in unpacked]
        for name in names:
            if name.removesuffix(".conda").removesuffix(".tar.bz2") in unpacked:
                Path(folder, name).unlink()


def pip(python, *arguments):
    run(python, "-m", "pip", "install", "-q", "--no-cache-dir", "--no-compile", *arguments)


def venv(folder, *requirements):
    run(sys.executable, "-m", "venv", folder)
    pip(folder / "bin/python", *requirements)


def unpack(folder, *arguments):
    pip(sys.executable, "--no-deps", "--only-binary", ":all:", "--target", folder, *arguments)


@cached
def tensorflow_2_10(folder):
    conda(folder, "python=3.9", "pip", "cudnn=8.4.1.50", "cudatoolkit=11.8")
    pip(folder / "bin/python", "tensorflow==2.10.0", "numpy<2")


@cached
def cudnn_8_0(folder):
    conda(folder, "--no-deps", "cudnn=8.0.5.39")


@cached
def nvidia_driver(folder):
    """NVIDIA's own libcuda.so.1. With no GPU, its cuInit gives 100."""
    conda(folder, "--no-deps", "cuda-compat-impl=590.48.01")


@cached
def tensorflow_0_12(folder):
    conda(folder, "python=2.7", "pip")
    pip(folder / "bin/python", "tensorflow-gpu==0.12.1", "protobuf==3.17.3")


@cached
def tensorflow_2_22(folder):
    venv(folder, "tensorflow[and-cuda]==2.22.0")


@cached
def nvjitlink_12_1(folder):
    unpack(folder, "nvidia-nvjitlink-cu12==12.1.105")


@cached
def cudnn_9_1(folder):
    unpack(folder, "nvidia-cudnn-cu12==9.1.0.70")


@cached
def tensorflow_1_13(folder):
    conda(folder, "python=3.6", "pip", "cudatoolkit=10.0", "cudnn=7.6")
    pip(folder / "bin/python", "tensorflow-gpu==1.13.1", "numpy<1.17", "--prefer-binary")


@cached
def tensorflow_1_15(folder):
    conda(folder, "python=3.7", "pip", "cudatoolkit=10.0", "cudnn=7.6")
    pip(folder / "bin/python", "tensorflow-gpu==1.15.5", "protobuf<3.21", "--prefer-binary")


@cached
def tensorflow_from_conda(folder):
    conda(folder, "python=3.11", "tensorflow-base=2.14.0=cuda118*", CONDA_OVERRIDE_CUDA="12.0")
