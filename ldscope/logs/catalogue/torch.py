"""The messages of PyTorch."""

from __future__ import annotations

from ldscope.codes import Code
from ldscope.logs.catalogue.frameworks import cpu_build
from ldscope.logs.catalogue.tensorflow import other_cudnn
from ldscope.logs.cures.builds import SHOW_TORCH
from ldscope.logs.message import Cause, means, symptom

MESSAGES = (
    *means(
        symptom(
            (Code.MISSING, Code.UNREACHABLE),
            "PyTorch did not find one of its nvidia-* wheels",
            "Reinstall torch with its dependencies: `pip install --force-reinstall torch`. If "
            "Poetry or another tool left them out, lock again on Linux, or use the CPU build.",
        ),
        ".so.*[0-9] not found in the system path",
        by="torch",
    ),
    *means(
        other_cudnn,
        "PyTorch was compiled against ({built}) but linked against ({triple})",
        "PyTorch was compiled against ({built}) but found runtime version ({triple})",
        "PyTorch was compiled against {m} but linked against {n}",
        by="torch",
    ),
    *means(
        cpu_build,
        "Torch not compiled with CUDA enabled",
        "module 'torch._C' has no attribute '_cuda_",
        "PyTorch is not linked with support for cuda devices",
        by="torch",
    ),
    *means(
        symptom(
            (Code.UNSUPPORTED_BUILD, Code.DRIVER_MISSING, Code.DRIVER_TOO_OLD),
            "PyTorch sees no GPU",
            f"If {SHOW_TORCH} prints None, install a CUDA build of torch from PyTorch's index. "
            "Otherwise nvidia-smi must work here, and show that CUDA or a later one. Without an "
            'NVIDIA GPU, use the device "cpu", as with `map_location="cpu"`.',
            vagueness=4,
        ),
        "but torch.cuda.is_available() is False",
        "Torch is not able to use GPU",
        "Your device does not support the current version of Torch/CUDA",
        "torch.cuda.is_available() should be True but is False",
        "torch.cuda.is_available(): False",
        "only supported with GPUs, no GPUs found",
        "No GPU found. A GPU is needed",
        "cannot find any torch accelerator",
        "Cannot access accelerator device when none is available",
        "ValueError: Invalid CUDA 'device=",
        by="torch",
    ),
    *means(
        Cause(
            (Code.UNSUPPORTED_BUILD,),
            "this PyTorch has no NCCL, as none for Windows or macOS has",
            'Use the backend "gloo", or WSL.',
        ),
        "Distributed package doesn't have NCCL built in",
        by="torch",
    ),
    *means(
        Cause(
            (Code.UNSUPPORTED_BUILD,),
            "this PyTorch has no libuv, which it uses by default",
            "Set `USE_LIBUV=0`, or put `?use_libuv=False` at the end of the init method's address.",
        ),
        "use_libuv was requested but PyTorch was",
        by="torch",
    ),
)
