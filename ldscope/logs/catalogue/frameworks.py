"""The messages that several frameworks share, and those of the smaller ones."""

from __future__ import annotations

from dataclasses import replace

from ldscope.codes import Code
from ldscope.findings import Severity
from ldscope.logs.catalogue import vendors
from ldscope.logs.catalogue.absent import INSTALL_MSVC, not_found
from ldscope.logs.catalogue.extensions import no_torchcodec
from ldscope.logs.catalogue.tensorflow import no_gpu_code, other_cudnn
from ldscope.logs.clues import Clues
from ldscope.logs.cures.builds import GPU_BUILDS, OTHER_CUDA, gpu_build
from ldscope.logs.message import ANY_FAULT, LIKELY_UNREACHABLE, Cause, means, symptom
from ldscope.nvidia.families import CUDNN


def cpu_build(clues: Clues) -> Cause:
    summary = f"this {clues.speaker} is a CPU-only build"
    return Cause((Code.UNSUPPORTED_BUILD,), summary, gpu_build(clues.speaker, clues.log))


def _maybe_cpu_build(clues: Clues) -> Cause:
    return replace(cpu_build(clues), follows=ANY_FAULT)


def _wrapped(clues: Clues) -> Cause:
    return replace(not_found(clues), follows=ANY_FAULT, vagueness=1)


MESSAGES = (
    *means(
        not_found,
        "Could not locate {lib}. Please make sure",
        "nvrtc: error: failed to open {lib}",
        "Unable to load library: {lib}",
        "{lib} not found in the system path",
        'Failure finding "{lib}"',
    ),
    *means(_wrapped, "Could not load library {lib}", "make sure {lib} is in your library path"),
    *means(
        Cause(
            (Code.MISSING, Code.UNREACHABLE),
            "Numba did not find NVVM",
            "Install the CUDA toolkit, and set CUDA_HOME (on Windows, CUDA_PATH) to it. Or run "
            '`pip install "numba-cuda[cu12]"`, or `conda install -c conda-forge cuda-nvcc`.',
        ),
        "libNVVM cannot be found",
    ),
    *means(no_torchcodec, "Could not load libtorchcodec", by="torchcodec"),
    *means(
        no_gpu_code,
        "CUDA capability sm_{n} is not compatible",
        "which is of compute capability (CC)",
        "no kernel image is available",
        "no longer supports this GPU because it is too old",
        "Minimum and Maximum cuda capability supported by this",
        "cudaErrorNoKernelImageForDevice",
        "CUDA error: invalid device function",
        "CUBLAS_STATUS_ARCH_MISMATCH",
        "CUDNN_STATUS_ARCH_MISMATCH",
        "is not compatible with devices with SM <",
        "is not supported by this TensorRT release",
    ),
    *means(not_found, "Library {lib} is not found or cannot be loaded", by="ctranslate2"),
    *means(cpu_build, "CTranslate2 package was not compiled with CUDA", by="ctranslate2"),
    *means(_wrapped, "CuPy failed to load {lib}", by="cupy"),
    *means(
        symptom(LIKELY_UNREACHABLE, "CuPy did not load", OTHER_CUDA["cupy"], vagueness=3),
        "Failed to import CuPy",
        by="cupy",
    ),
    *means(
        replace(
            symptom(
                (Code.BROKEN_LINK, Code.UNREACHABLE, Code.MISSING),
                "Paddle could not load cuDNN",
                "Install cuDNN, and put its folder on LD_LIBRARY_PATH. Paddle asks for "
                "libcudnn.so, a name that wheels leave out: symlink it to the numbered file.",
            ),
            family=CUDNN.key,
        ),
        "Cannot load cudnn shared library",
        by="paddle",
    ),
    *means(
        not_found,
        "dynamic library ({module};{lib}) that Paddle depends on",
        "dynamic library ({lib}) that Paddle depends on",
        by="paddle",
    ),
    *means(cpu_build, "you have installed CPU version PaddlePaddle", by="paddle"),
    *means(cpu_build, "XGBoost version not compiled with GPU support", by="xgboost"),
    *means(cpu_build, "Tree Learner was not enabled in this build", by="lightgbm"),
    *means(cpu_build, "has no attribute 'StandardGpuResources'", by="faiss"),
    *means(
        other_cudnn,
        "compiled with CUDNN {m}, but CUDNN version in your machine is {n}",
        by="paddle",
    ),
    *means(
        vendors.NO_BITSANDBYTES,
        "Required library version not found: {lib}",
        "Could not find the bitsandbytes CUDA binary at {...}('{lib}')",
        "Could not find the bitsandbytes CUDA binary at {lib}",
        "Configured CUDA binary not found at {lib}",
        by="bitsandbytes",
    ),
    *means(
        _maybe_cpu_build,
        "bitsandbytes was compiled without GPU support",
        by="bitsandbytes",
    ),
    *means(
        symptom(
            (Code.UNSUPPORTED_BUILD, Code.UNREACHABLE, Code.MISSING),
            "bitsandbytes could not set up CUDA",
            f"{GPU_BUILDS['bitsandbytes']} Old releases search for a toolkit, and fail on Windows.",
        ),
        "CUDA Setup failed despite",
        by="bitsandbytes",
    ),
    *means(
        symptom(LIKELY_UNREACHABLE, "{libs}, or a library that it needs, did not load"),
        "Failed to load shared library '{lib}'",
    ),
    *means(
        symptom(
            (Code.MISSING, Code.HOST_RUNTIME),
            "XGBoost's library did not load, most often for lack of OpenMP",
            "On macOS, run `brew install libomp`, and on Linux, `apt-get install libgomp1`. On "
            f"Windows: {INSTALL_MSVC}",
        ),
        "XGBoost Library ({lib}) could not be loaded",
        by="xgboost",
    ),
    *means(
        Cause(
            (Code.ABI_MISMATCH,),
            "a TensorRT engine was built with another version of TensorRT, or for another GPU",
            "Delete the engine, and build it again with this TensorRT on this GPU.",
        ),
        "Version tag does not match",
        "The engine plan file is not compatible with this version of TensorRT",
        "The engine plan file is generated on an incompatible device",
        "Magic tag does not match",
    ),
    *means(
        Cause(
            (Code.MISSING, Code.DAMAGED),
            "llama-cpp's own library is absent",
            "A checkout of its source in the current folder may hide the installed package: run "
            "from another folder. Otherwise run `pip install --force-reinstall --no-cache-dir "
            "llama-cpp-python`.",
        ),
        "Shared library with base name '{tag}' not found",
        by="llama_cpp",
    ),
    *means(
        Cause(
            (Code.OVERWRITTEN,),
            "several CuPy packages have overwritten each other",
            "Uninstall all that the message lists, and install only the one for your CUDA.",
        ),
        "multiple CuPy packages are installed",
        by="cupy",
    ),
    *means(
        Cause(
            (Code.UNSUPPORTED_BUILD,),
            "from 2.11, TensorFlow has no GPU support on native Windows",
            "Use it under WSL2, or install 2.10 with CUDA 11.2 and cuDNN 8.1.",
            severity=Severity.WARNING,
        ),
        "GPU support is not available on native Windows",
        by="tensorflow",
    ),
    *means(
        Cause(
            (Code.UNSUPPORTED_BUILD, Code.NOT_LOADER),
            "this Paddle's oneDNN code cannot run the model",
            "Pass `enable_mkldnn=False`, or install an earlier paddlepaddle.",
        ),
        "ConvertPirAttribute2RuntimeAttribute not support",
        by="paddle",
    ),
)
