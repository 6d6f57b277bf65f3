"""The messages of ONNX Runtime."""

from __future__ import annotations

from dataclasses import replace

from ldscope.codes import Code
from ldscope.findings import Severity
from ldscope.logs.cures.builds import GPU_BUILDS, OTHER_CUDA
from ldscope.logs.cures.nvidia import SHORTCUTS
from ldscope.logs.message import Cause, means, symptom

MESSAGES = (
    *means(
        symptom(
            (Code.WRONG_MAJOR, Code.MISSING, Code.UNREACHABLE),
            "a library that ONNX Runtime's GPU provider needs did not load, so it runs on the CPU",
            f"{SHORTCUTS['onnxruntime']} Or put CUDA and cuDNN on the search path. "
            f"{OTHER_CUDA['onnxruntime']}",
        ),
        "Failed to load library libonnxruntime_providers_cuda.so with error",
        "Require cuDNN {n}.* and CUDA {m}.*",
        "Failed to create CUDAExecutionProvider",
        "CUDA_PATH is set but CUDA wasn",
        by="onnxruntime",
    ),
    *means(
        Cause(
            (Code.UNSUPPORTED_BUILD, Code.OVERWRITTEN),
            "the CPU build of ONNX Runtime is the one in use",
            GPU_BUILDS["onnxruntime"],
        ),
        "'CUDAExecutionProvider' is not in available provider names",
        "invalid choice: 'cuda' (choose from 'cpu'",
        by="onnxruntime",
    ),
    *means(
        Cause(
            (Code.SHADOWED, Code.TOO_OLD),
            "an older ONNX Runtime library was loaded than the program was built for",
            "Windows has its own in System32, which beats PATH. Put yours beside the program.",
        ),
        "The requested API version [{n}] is not available",
        "The given version [{n}] is not supported",
        by="onnxruntime",
    ),
    *means(
        replace(
            symptom(
                (Code.UNREACHABLE, Code.OVERWRITTEN, Code.UNSUPPORTED_BUILD),
                "ONNX Runtime runs on the CPU alone",
                "If a GPU was wanted, import a CUDA torch first, or call "
                "`onnxruntime.preload_dlls()`, so that it finds CUDA and cuDNN. Only its GPU "
                f"package may be installed. {GPU_BUILDS['onnxruntime']}",
                vagueness=6,
            ),
            severity=Severity.WARNING,
        ),
        "Applied providers: ['CPUExecutionProvider']",
        "Available providers: ['AzureExecutionProvider', 'CPUExecutionProvider']",
        by="onnxruntime",
    ),
    *means(
        Cause(
            (Code.MISSING, Code.UNREACHABLE),
            "ONNX Runtime did not find onnxruntime_providers_shared, which GPU providers need",
            "It belongs beside ONNX Runtime's own library. A frozen program must bundle it: "
            "`--collect-binaries onnxruntime`. On the CPU alone, this does no harm.",
            severity=Severity.WARNING,
        ),
        "Init provider bridge failed",
        by="onnxruntime",
    ),
)
