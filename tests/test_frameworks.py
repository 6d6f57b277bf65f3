"""Each framework's own way of loading, on small stand-ins."""

import subprocess

import pytest

from tests.fixtures import mini_frameworks as frameworks
from tests.fixtures import mini_tensorflow as mini
from tests.fixtures.answers import assert_cured, codes, entry, finding, is_quiet
from tests.fixtures.compiler import library
from tests.fixtures.dlls import dll
from tests.fixtures.mini_windows import WindowsInstall


def test_torch_preloads_what_its_rpath_misses_and_ignores_the_variable(environment):
    frameworks.torch(environment)
    environment.search(environment.driver, mini.cudnn(environment.root / "old", "9.1.0").parent)
    answer = environment.answer("check", "--import")
    assert is_quiet(answer)
    assert [entry(answer, name)["rule"] for name in ("libcudart.so.12", "libcudnn.so.9")] == [
        "path",
        "RPATH",
    ]
    assert entry(answer, "libcudnn.so.9")["demand"] == "9.5 or a later 9.x"
    assert answer["processes"][0]["imports"][0] == "import torch (ok)"


def test_each_framework_is_checked_alone_and_named_ones_together(environment):
    mini.wheel_like(environment)
    frameworks.torch(environment)
    alone = environment.answer("check")
    assert [process["targets"] for process in alone["processes"]] == [["tensorflow"], ["torch"]]
    assert is_quiet(alone)
    together = environment.answer("check", "tensorflow", "torch")
    assert codes(together) == ["shadowed"]
    assert entry(together, "libcudnn.so.9")["version"] == "9.5.1"


def test_two_generations_of_cudnn_can_share_a_process(environment):
    environment.search(environment.driver, mini.conda_like(environment))
    frameworks.torch(environment)
    assert is_quiet(environment.answer("check", "torch", "tensorflow"))


def test_one_broken_install_does_not_hide_the_others(environment):
    mini.wheel_like(environment)
    mini.write(environment.site / "torch/__init__.py", "")
    answer = environment.answer("check")
    assert codes(answer) == ["damaged"]
    assert entry(answer, "libcudnn.so.9")["verdict"] == "ok"


def test_jax_preloads_the_wheel_and_demands_its_plugins_cudnn(environment):
    frameworks.jax(environment)
    environment.search(environment.driver, mini.cudnn(environment.root / "old", "9.1.0").parent)
    assert is_quiet(environment.answer("check"))
    (environment.site / "nvidia/cudnn/lib/libcudnn.so.9").unlink()
    assert codes(environment.answer("check")) == ["too-old"]


@pytest.mark.parametrize("name", ["onnxruntime", "ctranslate2"])
def test_wheels_that_nothing_points_to(environment, name):
    getattr(frameworks, name)(environment)
    found = finding(environment.answer("check"), "unreachable")
    assert found["libraries"] == ["libcublas.so.12"]
    assert_cured(environment, found, name)


def test_cupy_finds_wheels_and_nvrtc_needs_its_builtins(environment):
    builtins = frameworks.cupy(environment)
    assert is_quiet(environment.answer("check"))
    builtins.unlink()
    (found,) = environment.answer("check")["findings"]
    assert (found["severity"], found["libraries"]) == ("warning", [builtins.name])


def test_any_package_is_checked_after_the_framework_that_it_links_to(environment):
    frameworks.package(environment, "flash_attn", needs=[frameworks.torch(environment)])
    answer = environment.answer("check", "flash_attn")
    assert is_quiet(answer)
    assert [target["name"] for target in answer["processes"][0]["details"]] == [
        "torch",
        "flash_attn",
    ]


def test_a_package_that_uses_ctypes(environment):
    mini.write(environment.site / "llama_cpp/__init__.py", "import ctypes")
    backend = library(
        environment.site / "llama_cpp/lib/libggml-cuda.so", needs=["libcudart.so.8.0"]
    )
    library(backend.with_name("libllama.so"), needs=[backend], runpath="$ORIGIN")
    (found,) = environment.answer("check", "llama_cpp")["findings"]
    assert (found["severity"], found["libraries"]) == ("error", ["libcudart.so.8.0"])


def test_a_provider_that_crashes_outside_its_framework_is_sound(environment):
    environment.search(environment.driver, frameworks.onnxruntime(environment))
    crash = "__attribute__((constructor)) void f(void) { *(volatile int *)8 = 0; }"
    provider = environment.site / "onnxruntime/capi/libonnxruntime_providers_cuda.so"
    library(provider, crash, needs=["libcublas.so.12"])
    environment.record("onnxruntime-gpu", "1.23.2", [provider])
    frameworks.package(environment, "other")
    answer = environment.answer("check", "onnxruntime", "other")
    assert is_quiet(answer)
    assert entry(answer, "libcublas.so.12")["load"]["status"] == "loaded"


def test_a_library_that_the_package_loads_before_its_module(environment):
    own = library(environment.site / "audio/lib/libaudio.so")
    frameworks.package(environment, "audio", needs=[own])
    answer = environment.answer("check", "audio")
    assert is_quiet(answer)
    assert "libaudio.so" in answer["processes"][0]["caveats"][0]
    own.unlink()
    assert codes(environment.answer("check", "audio")) == ["missing"]


@pytest.mark.parametrize(
    ("name", "severity"), [("libnowhere.so.12", "warning"), ("libcublas.so.7", "error")]
)
def test_what_only_one_of_several_modules_needs(environment, name, severity):
    folder = frameworks.package(environment, "jit").parent
    library(folder / "pool.so", "int PyInit_pool;", needs=[name])
    (found,) = [f for f in environment.answer("check", "jit")["findings"] if name in f["libraries"]]
    assert found["severity"] == severity


def test_a_wheels_copies_of_one_library_are_not_renamed_files(environment):
    mini.write(environment.site / "profiler/__init__.py", "")
    for name in ("libcupti.so", "libcupti.so.12", "libcupti.so.2025.1.1"):
        library(environment.site / "profiler" / name, soname="libcupti.so.12")
    answer = environment.answer("check", "profiler")
    assert is_quiet(answer)
    assert [k["path"] for k in answer["libraries"] if k["family"]] == [
        str(environment.site / "profiler/libcupti.so.12")
    ]


def test_a_plug_in_that_no_import_loads_is_at_most_a_warning(environment):
    library(environment.site / "vendor/lib/transport_mpi.so", needs=["libnowhere.so.40"])
    answer = environment.answer("check", "vendor")
    assert (codes(answer), codes(answer, "warning")) == ([], ["missing"])


def test_a_package_in_a_frameworks_wheel_stands_for_the_framework(environment):
    frameworks.cupy(environment)
    core = library(environment.site / "cupy/_core.so")
    extra = frameworks.package(environment, "cupyx", needs=["libcublas.so.12"])
    environment.record("cupyx", "1.0", [core, extra])
    answer = environment.answer("check", "cupyx", "cupy")
    assert is_quiet(answer)
    assert [target["name"] for target in answer["processes"][0]["details"]] == ["cupy"]


def test_import_reports_what_the_libraries_do_not_explain(environment):
    frameworks.package(environment, "broken")
    mini.write(environment.site / "broken/__init__.py", "import no_such_dependency")
    assert is_quiet(environment.answer("check", "broken"))
    found = finding(environment.answer("check", "broken", "--import"), "load-failed")
    assert "no_such_dependency" in found["evidence"][0]["text"]


def test_import_sees_a_preload_that_no_model_knows(environment):
    mini.wheel_like(environment)
    old = mini.cudnn(environment.root / "old", "9.1.0")
    source = environment.site / "tensorflow/__init__.py"
    source.write_text(f"import ctypes; ctypes.CDLL({str(old)!r})\n" + source.read_text())
    answer = environment.answer("check", "--import")
    assert (codes(answer), codes(answer, "warning")) == (["shadowed"], ["prediction-differs"])


@pytest.mark.parametrize(
    ("body", "outcome"), [("pass", "ok"), ("__import__('os').abort()", "crashed")]
)
def test_import_runs_a_convolution_if_the_driver_can_compute(environment, body, outcome):
    frameworks.torch(environment)
    library(environment.driver / "libcuda.so.1", "int cuInit() { return 0; } int cuLaunchKernel;")
    with open(environment.site / "torch/__init__.py", "a") as source:
        source.write(f"def ones(*a, **k):\n {body}\n return nn\n")
        source.write("class nn:\n cpu = int\n class functional:\n  conv2d = lambda x, w: x\n")
    answer = environment.answer("check", "--import")
    assert answer["processes"][0]["imports"][-1] == f"a small convolution in PyTorch ({outcome})"
    assert answer["exit"] == (outcome != "ok")


@pytest.fixture
def running(environment):
    processes = []

    def start(code, variables):
        code += "; print(flush=True); input()"
        command = [environment.python, "-c", code, "ipykernel_launcher"]
        processes.append(subprocess.Popen(command, env=variables, stdin=-1, stdout=-1))
        processes[-1].stdout.readline()
        return processes[-1].pid

    yield start
    for process in processes:
        process.communicate(b"\n")


def test_a_kernel_with_another_path_is_mentioned_and_can_be_checked(environment, running):
    mini.wheel_like(environment)
    old = mini.cudnn(environment.root / "old", "9.1.0")
    same = running("pass", environment.variables)
    other = running(
        "pass", environment.variables | {"LD_LIBRARY_PATH": f"{environment.driver}:{old.parent}"}
    )
    (caveat,) = environment.answer("check")["processes"][0]["caveats"]
    assert caveat.endswith(f"ldscope --pid {other}")
    assert is_quiet(environment.answer("--pid", same, python=False))
    answer = environment.answer("--pid", other, python=False)
    assert answer["processes"][0]["python"] == str(environment.python)
    assert codes(answer) == ["shadowed"]


def test_a_running_process_keeps_what_it_has_mapped(environment, running):
    mini.wheel_like(environment)
    old = mini.cudnn(environment.root / "old", "9.1.0")
    pid = running(
        f"import ctypes; ctypes.CDLL({str(old)!r}); import tensorflow", environment.variables
    )
    answer = environment.answer("--pid", pid, python=False)
    assert (codes(answer), entry(answer, "libcudnn.so.9")["path"]) == (["shadowed"], str(old))


def test_a_pid_that_is_not_python_is_refused(environment):
    with subprocess.Popen(["cat"], stdin=-1) as cat:
        assert (
            "not Python" in environment.answer("--pid", cat.pid, python=False)["error"]["message"]
        )
    assert "no process" in environment.answer("--pid", cat.pid, python=False)["error"]["message"]


def test_torch_on_windows_falls_back_to_path_and_cudnn_8_needs_zlibwapi(tmp_path):
    install = WindowsInstall(tmp_path)
    folder = install.site / "torch"
    mini.write(folder / "__init__.py", "")
    mini.write(folder / "version.py", "cuda = '11.8'")
    dll(folder / "_C.cp38-win_amd64.pyd", imports={"torch_cuda.dll": ["marker"]})
    dll(
        folder / "lib/torch_cuda.dll",
        imports={"cudnn64_8.dll": ["marker"], "helper.dll": ["marker"]},
    )
    install.cudnn("py/Lib/site-packages/torch/lib", "8.5.0")
    dll(tmp_path / "tools/helper.dll")
    install.search("C:\\tools")
    (found,) = install.findings()
    assert (found.code, found.libraries) == ("missing", ["zlibwapi.dll"])
    install.cudnn("py/Lib/site-packages/torch/lib", "8.9.5")
    assert install.findings() == []
