"""The plan of a real broken install is pasted into a real shell. Then the real import must work."""

import os
import shutil
import subprocess

import pytest

from tests.fixtures import pasting
from tests.fixtures.answers import codes, finding
from tests.fixtures.pasting import DUMP, SHELLS
from tests.fixtures.wine import windows_path, wine
from tools.scenes import installs, plan_scenes, windows_scenes
from tools.scenes.disk_budget import cache_held
from tools.scenes.framework_scenes import ATTEMPT, FRAMEWORKS
from tools.scenes.linux_scenes import SCENES, Scene

TORCH = "import torch; assert torch.__version__.startswith('{}+')"
TORCH_2_8 = TORCH.format("2.8.0") + "; assert torch.backends.cudnn.version() == 91002"
TENSORFLOW = "import tensorflow as tf; assert tf.__version__ == '2.17.0'"
TENSORFLOW_GPU = TENSORFLOW + "; assert tf.config.list_physical_devices('GPU')"
VISION = "import torchvision; torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)"
AUDIO = "import torchaudio; torchaudio.functional.lfilter(*[torch.ones(2)] * 3)"
XFORMERS = "import xformers._cpp_lib as c; assert c._cpp_library_load_exception is None"
CUBLAS = (
    "import ctranslate2, ctypes, glob; "
    "core = ctypes.CDLL(glob.glob(ctranslate2.__path__[0] + '.libs/libctranslate2*')[0]); "
    "core.cublasCreate_v2(ctypes.byref(ctypes.c_void_p()))"
)
CASES = {
    # scene: its errors, and the programs that the plan must make work
    "P11": (["abi-mismatch"] * 3, [f"{TORCH_2_8}; {VISION}; {AUDIO}; {XFORMERS}"]),
    "P12": (["abi-mismatch"], [f"{TORCH_2_8}; {AUDIO}"]),
    "P14": (["too-old", "wrong-major"], [TORCH_2_8]),
    "P15": (["wrong-major"], [TORCH_2_8, TENSORFLOW_GPU]),
    "P15-reversed": (["wrong-major"], [TENSORFLOW_GPU, TORCH_2_8]),
    "old-cupti": (["too-old"], [TORCH_2_8]),
    "newest-torch": (["abi-mismatch"] * 2, [f"{TORCH.format('2.16.0')}; {VISION}; {AUDIO}"]),
    "numpy-2": (["abi-mismatch"], ["import pandas; assert pandas.__version__ == '2.0.3'"]),
    "tensorflow-numpy-2": (["abi-mismatch"], [TENSORFLOW_GPU]),
    "tensorflow-text": (["abi-mismatch"], [f"{TENSORFLOW}; import tensorflow_text"]),
    "ctranslate2": (["missing"], [CUBLAS]),
    "another-python": (["abi-mismatch"] * 2, ["import numpy, PIL.Image"]),
    "another-system": (["abi-mismatch"] * 2, ["import numpy, PIL.Image"]),
}
TARGETS = {
    "numpy-2": ["pandas"],
    "newest-torch": ["torchvision", "torchaudio"],
    "another-python": ["--all"],
    "another-system": ["--all"],
}


def paste(*arguments):
    with cache_held(installs.CACHE):
        return pasting.paste(*arguments)


def paste_plan(*arguments):
    with cache_held(installs.CACHE):
        return pasting.paste_plan(*arguments)


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "env"
    shutil.rmtree(tmp_path)


def failure(scene, code, variables=None):
    """What the real program says if it fails."""
    command = [scene.prefix / "bin/python", "-c", code]
    done = subprocess.run(command, env=variables or scene.variables, capture_output=True, text=True)
    return (done.stderr[-2000:] or "it failed") if done.returncode else None


def assert_the_plan_cures(scene, errors, programs, *targets):
    assert failure(scene, programs[0])
    answer = scene.answer("check", *targets)
    assert codes(answer) == errors, answer["findings"]
    variables = paste_plan(answer, scene.variables)
    assert [failure(scene, code, variables) for code in programs] == [None] * len(programs)
    after = scene.answer("check", *targets, variables=variables)
    assert not codes(after), after["findings"]


@pytest.mark.parametrize("name", CASES)
def test_an_install_cures(name, folder):
    assert_the_plan_cures(plan_scenes.make(name, folder), *CASES[name], *TARGETS.get(name, ()))


def test_the_other_way_out_of_conflicting_pins(folder):
    scene = plan_scenes.make("P15", folder)
    home = f"HOME={folder.parent}"
    found = finding(scene.answer("check", "--env", home), "wrong-major")
    assert "the pins conflict" in found["summary"]
    paste("sh", found["fixes"][1]["paste"], scene.variables)
    assert failure(scene, TORCH_2_8) is None
    assert (
        failure(Scene(folder.parent / "tensorflow-env", scene.library_path), TENSORFLOW_GPU) is None
    )


def test_a_wheel_that_is_pinned_through_an_extra(folder):
    scene = plan_scenes.make("newest-torch", folder)
    lost = ("nvidia-cufft", "nvidia-cusparselt-cu13", "nvidia-nvshmem-cu13")
    installs.run("uv", "pip", "uninstall", "-q", "--python", folder, *lost)
    answer = scene.answer("check", "torch")
    assert failure(scene, "import torch")
    assert all(any(f"{name}==" in line for line in answer["plan"]["paste"]) for name in lost)
    assert failure(scene, TORCH.format("2.16.0"), paste_plan(answer, scene.variables)) is None


def test_a_package_with_no_release_for_this_torch_gets_no_plan(folder):
    scene = plan_scenes.make("torchtext", folder)
    answer = scene.answer("check")
    assert "undefined symbol" in failure(scene, "import torchtext")
    assert "PyTorch 2.3" in finding(answer, "abi-mismatch")["summary"]
    assert answer["plan"] is None


def test_a_plugin_of_another_jaxlib(folder):
    scene = plan_scenes.make("jax-plugin", folder)
    code = "from jaxlib.plugin_support import import_from_plugin as i; assert i('cuda', '_prng')"
    assert "not compatible" in failure(scene, code)
    paste(
        "sh", finding(scene.answer("check"), "abi-mismatch")["fixes"][0]["paste"], scene.variables
    )
    assert failure(scene, code) is None


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_what_was_built_from_a_folder_is_built_again(installer, folder):
    scene, source = plan_scenes.make(f"torch-with-{installer}", folder), folder.parent / "ops"
    plan_scenes.build_for_an_older_torch(scene, source)
    assert_the_plan_cures(scene, ["abi-mismatch"], [f"{TORCH_2_8}; import ops"])


def test_cmd_takes_the_plan(tmp_path):
    whole = windows_scenes.SCENES["W3"]()
    *others, cudnn = whole.path
    scene = windows_scenes.WindowsScene(whole.prefix, others, ("tensorflow",))
    plan = scene.answer("check", "tensorflow", "--env", f"CUDNN_HOME={windows_path(cudnn)}")["plan"]
    importing = f'{windows_path(scene.prefix)}\\python.exe -B -c "import tensorflow; print(77)"'
    for lines, works in ([importing], False), ([*plan["paste"], importing], True):
        (tmp_path / "a.bat").write_text("\r\n".join(["@echo off", *lines, ""]))
        done = wine("cmd", "/c", "a.bat", variables=scene.variables, cwd=tmp_path)
        assert (done.stdout.split()[-1:] == ["77"]) == works, done.stderr


def test_an_old_cxx_runtime_in_conda(folder):
    scene = plan_scenes.old_libstdcxx(folder)
    assert_the_plan_cures(scene, ["host-runtime"], ["import matplotlib"], "matplotlib")


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("name", ["L1", "L3", "L7", "L8"])
def test_a_search_path_cures_tensorflow(name, shell, folder):
    scene = plan_scenes.copy_of(SCENES[name](), folder)
    variables = paste_plan(scene.answer("check", "--shell", shell), scene.variables)
    gpus, mapped, log = scene.really_run(variables)
    assert gpus == 1, log
    cured = [path for path in mapped if "/libcudnn.so" in path or "/libnvJitLink" in path]
    assert cured
    assert all(path.startswith(f"{scene.prefix}/") for path in cured)


def test_a_link_cures_tensorflow_0_12(folder):
    scene = plan_scenes.copy_of(SCENES["L4"](), folder)
    paste("sh", scene.answer("check")["plan"]["paste"], scene.variables)
    assert "successfully opened CUDA library libcudnn.so" in scene.really_run()[2]


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_the_plan_cures_each_framework(name, folder):
    framework = FRAMEWORKS[name]
    with framework.fault(plan_scenes.copy_of(framework.healthy(), folder)) as scene:

        def copies(variables):
            mapped = scene.really_run(variables, ATTEMPT.format(framework.use))[1]
            return {path for path in mapped if os.path.basename(path).startswith(framework.library)}

        before = copies(scene.variables)
        variables = paste_plan(scene.answer("check"), scene.variables)
        (cured,) = copies(variables)
        assert {cured} != before
        assert cured.startswith(f"{scene.prefix}/")


@installs.cached
def other_installers(folder):
    installs.conda(folder, "conda", "mamba", "pixi")


@pytest.mark.parametrize("tool", ["conda", "mamba", "micromamba", "pixi"])
def test_each_installer_of_conda_packages(tool, folder):
    """Its libstdc++ is older than that of the compiler which built a module."""
    program = shutil.which(tool, path=f"{other_installers()}/bin:{os.environ['PATH']}")
    variables = plan_scenes.with_installers(Scene(folder, [])).variables
    if tool == "pixi":
        variables["PATH"] = f"{os.path.dirname(program)}:{variables['PATH']}"
        adding = f"pixi add --manifest-path {folder} python=3.10 libstdcxx-ng=9"
        paste("sh", [f"pixi init {folder}", adding], variables)
        folder /= ".pixi/envs/default"
    else:
        variables["CONDA_EXE" if tool == "conda" else "MAMBA_EXE"] = program
        variables["PATH"] += f":{os.path.dirname(program)}"
        installs.conda(folder, "python=3.10", "libstdcxx-ng=9")
    source = folder / "module.cc"
    source.write_text(
        '#include <vector>\nextern "C" void* f(long n) { return new std::vector<int>(n); }'
        "\nvoid g() { std::__throw_bad_array_new_length(); }"
    )
    installs.run("g++", "-shared", "-fPIC", "-o", folder / "module.so", source)
    scene, code = Scene(folder, [], variables), f"import ctypes; ctypes.CDLL('{folder}/module.so')"
    assert scene.answer("check", folder / "module.so")["plan"]["paste"][0].startswith(f"{tool} ")
    assert_the_plan_cures(scene, ["host-runtime"], [code], folder / "module.so")


def test_what_is_kept_in_a_conda_environment_ends_with_it(folder):
    scene = plan_scenes.with_installers(plan_scenes.copy_of(SCENES["L3"](), folder))
    plan = scene.answer("check")["plan"]
    enter = ['eval "$(micromamba shell hook -s bash)"', f"micromamba activate {scene.prefix}"]
    lines = [*plan["commands"], *plan["keep"], *enter, DUMP, "micromamba deactivate"]
    inside, after = paste("sh", lines, scene.variables)
    assert inside["LD_LIBRARY_PATH"] == plan["env"]["LD_LIBRARY_PATH"]
    assert after["LD_LIBRARY_PATH"] == scene.variables["LD_LIBRARY_PATH"]


def test_wheels_that_their_twins_emptied(folder):
    scene = plan_scenes.make("twins", folder)
    installs.run("uv", "pip", "uninstall", "-q", "-p", folder, "opencv-python", "onnxruntime-gpu")
    programs = ["import cv2; cv2.imread", "import onnxruntime; onnxruntime.InferenceSession"]
    assert all(failure(scene, code) for code in programs)
    paste_plan(scene.answer("check", "--all"), scene.variables)
    assert [failure(scene, code) for code in programs] == [None, None]
