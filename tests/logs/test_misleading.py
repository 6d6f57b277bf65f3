"""Logs in which the usual cause or the usual cure of a message would be the wrong one."""

import pytest

from ldscope import triage
from tests.fixtures.logs import ABSENT, SITE, WINDOWS_SITE
from tests.logs.test_reasoning import NO_SYMBOL, first, frame, lacking, raised

NO_VLLM = "Failed to import from vllm._C with ModuleNotFoundError(\"No module named 'vllm._C'\")"
CPU_TORCH = "AssertionError: Torch not compiled with CUDA enabled"
NO_FRAMEWORK = "Library not loaded: /Library/Frameworks/Python.framework/Versions/3.12/Python"
OLD_RUNTIME = "/c/lib/libstdc++.so.6: version `GLIBCXX_3.4.29' not found"


@pytest.mark.parametrize(
    ("log", "right", "wrong"),
    [
        ("/a/_C.so: undefined symbol: _Z3cogRN2at6TensorE", "build is stale", "exactly this torch"),
        ("/a/_C.so: undefined symbol: _ZN2at3addERKN2at6TensorE", "exactly this torch", "stale"),
        ("AttributeError: /a/libcog.so: undefined symbol: cog_init", "binding", "unset"),
        (raised(f"ImportError: /a/b.so: {NO_SYMBOL}", "apex/a.py"), "its source", "isolation apex"),
        ("ModuleNotFoundError: No module named 'simple_knn'", "submodules", "often simple-knn"),
        ("ImportError: No module named 'bias_act_plugin'", "torch_extensions", "PyPI"),
        ("can't start because api-ms-win-core-a.dll is missing", "later Windows", "SDK"),
        ("Library not loaded: libz.1.dylib\n(load command 0x80000034 is unknown)", "macOS", "brew"),
        ("unspecified launch failure\nCUDNN_STATUS_INTERNAL_ERROR", "Xid", "TF_FORCE"),
        ('[WinError 127] x Error loading "c:\\backend_with_compiler.dll"', "oneAPI", "Paddle"),
        (lacking("libx.so.1", "transformers/a.py", "deepspeed/a.py"), "uninstall it", "apt-get"),
        (f"dlopen(/a/libcog.so, 0x0006): {NO_FRAMEWORK}", "from source", "removed it"),
        (f"dyld[7]: {NO_FRAMEWORK}", "removed it", "from source"),
        ("ImportError: cannot import name 'cog' from 'cv2.ximgproc'", "contrib", "pip check"),
        ("BadZipFile: Bad CRC-32 for file 'cog/lib/cog.dll'", "--no-cache-dir", "PATH"),
        (NO_VLLM, "never built", "exactly one torch"),
        (frame("a.py", WINDOWS_SITE) + NO_VLLM, "WSL 2", "pip install"),
        ("UserWarning: Failed to initialize NumPy: No module named 'numpy'", "Install", "numpy<2"),
        ("Failed to load a.dll, error code: 1114", "Redistributable", "on the disk"),
        (raised(f"ImportError: /a/b.so: {NO_SYMBOL}", "torch/a.py"), "rebuild", "two installs"),
        (f"torchcodec\nOSError: libavutil.so.56: {ABSENT}", "another torch", "FFmpeg 4"),
        (f"{OLD_RUNTIME} (required by /c/envs/e/a.so)", "$CONDA_PREFIX/lib", "conda's copy"),
        ("RuntimeError: cuDNN error: CUDNN_STATUS_NOT_INITIALIZED", "driver", "TF_FORCE"),
        ("E external/xla/xla/a.cc:4] Could not create cudnn handle", "XLA_PYTHON", "TF_FORCE"),
        ("symbol not found in flat namespace '_sprocket'", "wheel for this Mac", "unset"),
        ("ModuleNotFoundError: No module named 'cairo'", "pycairo", "often cairo"),
        ("macOS 26 (2600) or later required, have instead 16", "Apple's", "earlier release"),
        ("level_zero backend failed with error: 39 (UR_RESULT_ERROR_OUT_OF_", "batch", "setvars"),
        ("RuntimeError: nvcc compilation failed", "nvcc -V", "DeepGEMM"),
        ("RuntimeError: cutlassF: no kernel found to launch!", "float16", "rebuild"),
        ("Faulting module name: MSVCP140.dll\n0xc0000005", "that copy wins", "faulthandler"),
        ("undefined symbol: iJIT_NotifyEvent", "mkl<2024.1", "unset"),
        (f"pip install torch\nlibcudnn_ops.so.9: {ABSENT}", "ctranslate2", "Reinstall torch"),
        (f"ImportError: libnvrtc.so.11.2: {ABSENT}", "CUDA 11.", "CUDA 11.8"),
        ("MIOpen(HIP): Error: unspecified launch failure", "MIOpen", "Xid"),
        (lacking("libcudart.so.10.1", "mmcv/a.py"), "torch for CUDA 10", "cu118"),
        (f"ImportError: libQt5Core.so.5: {ABSENT}", "ABI-tag", "PyQt6"),
        (
            f"ImportError: dlopen({SITE}/cog/a.so, 2): Library not loaded: @rpath/libcog.dylib\n"
            f"Reason: tried: '{SITE}/cog/lib/libcog.dylib' (no such file)",
            "incomplete",
            "SDK",
        ),
    ],
)
def test_the_advice_follows_what_the_log_shows(log, right, wrong):
    advice = first(log).advice
    assert right in advice
    assert wrong not in advice


@pytest.mark.parametrize(
    ("log", "start"),
    [
        (f"Device: AMD Radeon RX 7600\n{CPU_TORCH}", "The log shows an AMD GPU"),
        (f"AMD Radeon RX 7600\nGeForce RTX 4060\n{CPU_TORCH}", "With an NVIDIA GPU"),
        ("/tmp/.mount_a/a.py\nModuleNotFoundError: No module named 'a'", "This is a packaged"),
        (f"/nix/store/a-python3/bin/python\n{lacking('libsprocket.so.1')}", "Nix has no"),
        (f"/opt/ros/jazzy/a.py\n{lacking('libsprocket.so.1')}", "With ROS"),
    ],
)
def test_the_setting_comes_before_the_usual_advice(log, start):
    assert first(log).advice.startswith(start)


@pytest.mark.parametrize(
    "log",
    [
        "GET http://example.com/3221225785/a",
        "commit 5f887a0005c1",
        "Your backend failed to start",
        "JIT compilation failed, falling back to the interpreter",
    ],
)
def test_words_that_belong_to_something_else_are_no_finding(log):
    assert not triage(log).findings


def test_an_image_plug_in_of_qt_is_optional():
    log = f"Cannot load library {SITE}/Qt/plugins/imageformats/a.so: (libwebp.so.6: {ABSENT})"
    assert first(log).code == "harmless"


@pytest.mark.parametrize(("folder", "severity"), [(SITE, "warning"), ("/opt", "error")])
def test_ldd_does_not_see_what_a_wheel_loads_itself(folder, severity):
    assert first(f"ldd {folder}/cog/a.so\n\tlibsprocket.so => not found").severity == severity


def test_a_probe_for_another_vendors_gpu_is_harmless():
    log = "DEBUG Exception happens when checking CUDA platform: NVML Shared Library Not Found"
    assert first(log).code == "harmless"


@pytest.mark.parametrize(
    "wrapper",
    [
        "RuntimeError: Engine core initialization failed. See root cause above.",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ",
    ],
)
def test_a_parent_that_reports_its_workers_death_is_an_effect(wrapper):
    (finding,) = triage(lacking("libsprocket.so.1") + wrapper).findings
    assert finding.libraries == ["libsprocket.so.1"]
    assert first(wrapper).advice


def test_a_backslash_before_a_private_name_is_no_markdown_escape():
    log = f"FileNotFoundError: Could not find module '{WINDOWS_SITE}\\cog\\_C.pyd' (or one of its"
    assert first(log).libraries == ["_C.pyd"]


def test_paddles_warning_about_the_bare_name_is_harmless_once_it_has_reached_the_driver():
    warning = (
        "W0101 1 dynamic_loader.cc:9] The third-party dynamic library (libcuda.so) that Paddle "
        f"depends on is not configured correctly. (error code is libcuda.so: {ABSENT})\n"
    )
    device = "W0101 1 gpu_resources.cc:9] Please NOTE: device: 0, Driver API Version: 12.4"
    assert first(warning + device).code == "harmless"
    assert first(warning).severity == "error"
    assert first(f"RuntimeError: {warning}{device}").severity == "error"
