"""Messages that look alarming and are not the problem."""

from __future__ import annotations

import re

from ldscope.logs.clues import Clues
from ldscope.logs.message import Cause, means, noise

TENSORRT = noise("TensorRT is absent, which matters only to programs that use TF-TRT")
WSL_LINK = noise("WSL supplies the driver's libraries as copies; they load all the same")
NCCL_PLUGIN = noise("NCCL looked for an optional plug-in, and uses its own code without it")
PROBE = noise("the program tried an optional library, and went on without it")
DEEPSPEED_PROBE = noise(
    "DeepSpeed tried its optional operations, and went on without those that it could not build",
    "Only offloading to NVMe needs them: `apt-get install libaio-dev`.",
)
OTHER_FFMPEG = noise("torchaudio tried each release of FFmpeg, and one of them loaded")
NO_TENSORRT_PROVIDER = noise(
    "ONNX Runtime's TensorRT provider did not load, so the next provider in the list is used",
    "To be rid of the message, leave TensorrtExecutionProvider out of `providers`. To use "
    "TensorRT, install the major version that it asks for, and put its lib folder on "
    "LD_LIBRARY_PATH (on Windows, PATH).",
)
IMAGE_PLUGIN = noise(
    "one of Qt's image plug-ins did not load, which matters only for images of that format"
)
PADDLE_LINK_NAME = noise(
    "Paddle found the driver as libcuda.so.1, and only warns that the bare name is absent",
    "To be rid of the message, symlink libcuda.so to libcuda.so.1 in a folder on "
    "LD_LIBRARY_PATH; in WSL, add `/usr/lib/wsl/lib` to that variable.",
)
OPTIONAL_NAMES = re.compile(
    r"lib(cufile_rdma|ze_intel_[vn]pu|gdrapi|uct_|ucm_|hcoll|sharp|nvidia-cfg)"
)
PROBING_LINES = re.compile(
    r"NCCL INFO|failed to load adapter|\(ignored\)|mca_base_component|UCX +D|libibverbs: W"
    r"|level=DEBUG|LoadLib\(libhsa-(ext|amd)"
)


def optional_load(clues: Clues) -> Cause | None:
    """The harmless meaning of "not found", if it has one here."""
    name = clues.name
    if re.match(r"lib[nr]ccl-(net|tuner|profiler|env|gin)", name):
        return NCCL_PLUGIN
    line = clues.line
    if PROBING_LINES.search(line) or (OPTIONAL_NAMES.match(name) and "Error:" not in line):
        return PROBE
    if name.startswith(("libcuda.", "libnvidia-ml")) and clues.log.is_amd and "Error" not in line:
        return PROBE
    is_paddles_warning = "that Paddle depends on" in line and "Error" not in line
    if name == "libcuda.so" and is_paddles_warning and clues.log.mentions("driver api version"):
        return PADDLE_LINK_NAME
    if "/plugins/imageformats/" in line:
        return IMAGE_PLUGIN
    if name.startswith("libav") and clues.log.mentions("successfully loaded ffmpeg"):
        return OTHER_FFMPEG
    if name.startswith(("libnvinfer", "nvinfer")) and "providers_tensorrt" in line:
        return NO_TENSORRT_PROVIDER
    return None


MESSAGES = (
    *means(
        noise("a plug-in is registered twice inside the wheel; the E level means nothing here"),
        "Unable to register {tag} factory",
        "computation placer already registered",
    ),
    *means(
        TENSORRT,
        "TF-TRT Warning: Could not find TensorRT",
        "Cannot dlopen some TensorRT libraries",
        by="tensorflow",
    ),
    *means(NO_TENSORRT_PROVIDER, "Please install TensorRT libraries as", by="onnxruntime"),
    *means(
        noise("the GPU has no NUMA node on record; this is printed only once a GPU was seen"),
        "successful NUMA node read from SysFS had negative value",
        "could not open file to read NUMA node",
        "Could not identify NUMA node of platform GPU",
        "Your kernel may have been built without NUMA support",
    ),
    *means(
        noise("TensorFlow is describing its CPU code, which has no bearing on the GPU"),
        "This TensorFlow binary is optimized",
        "Your CPU supports instructions that this TensorFlow binary was not compiled to use",
        "oneDNN custom operations are on",
        by="tensorflow",
    ),
    *means(
        noise("the logger is saying where it writes"),
        "All log messages before absl::InitializeLog()",
    ),
    *means(
        noise(
            "nvidia-smi shows the newest CUDA that the driver can run, not one that is installed"
        ),
        "Driver Version: {n} CUDA Version: {m}",
    ),
    *means(NCCL_PLUGIN, "No plugin found (libnccl-", "Could not find: libnccl-"),
    *means(
        noise("JAX tried a back end for hardware that is not here, and went on"),
        "Unable to initialize backend 'tpu",
        "Unable to initialize backend 'rocm'",
        by="jax",
    ),
    *means(
        noise(
            "torchvision's image decoders did not load, which matters only to torchvision.io",
            "If the program uses that, install the torchvision that is made for this torch, from "
            "the same index or channel.",
        ),
        "Failed to load image Python extension",
        by="torchvision",
    ),
    *means(
        noise(
            "xformers went on without Triton, which only makes some operations faster",
            "On Windows, `pip install triton-windows` supplies it.",
        ),
        "A matching Triton is not available",
        "Triton is not available, some optimizations",
    ),
    *means(
        DEEPSPEED_PROBE,
        "async_io requires the dev libaio",
        "Please specify the CUTLASS repo directory",
        "sparse_attn requires a torch version",
        by="deepspeed",
    ),
    *means(
        noise("PyTorch uses another of its attention kernels, which gives the same result"),
        "Torch was not compiled with flash attention",
        "Torch was not compiled with memory efficient attention",
    ),
    *means(
        noise("the table of AMD's product names is absent, which changes only the GPU's name"),
        "amdgpu.ids: No such file",
    ),
    *means(
        noise("llama.cpp looked for a plug-in's entry point in a library that it has linked"),
        "failed to find ggml_backend_init in",
    ),
    *means(
        noise(
            "a program loaded a library that has no symbol versions, and went on",
            "This is usually conda's copy in a system program. Take the environment's lib folder "
            "off LD_LIBRARY_PATH, or for libtinfo run `conda install -c conda-forge ncurses`.",
        ),
        "{lib}: no version information available",
    ),
    *means(
        noise("Faiss tried its builds for special processors and GPUs, and went on to a plain one"),
        "Could not load library with AVX",
        "Failed to load GPU Faiss",
    ),
    *means(
        noise("a library could not read a detail of the hardware, and went on without it"),
        "GPU device discovery failed",
        "Could not initialize NNPACK",
        "could not determine the L2 cache size",
    ),
    *means(
        noise(
            "two packages each brought a copy of one macOS library, which seldom does harm",
            "If the program does crash there, keep one of the two packages.",
        ),
        "is implemented in both /",
    ),
    *means(
        noise("ONNX Runtime runs a few small nodes on the CPU, on purpose"),
        "Some nodes were not assigned to the preferred execution providers",
        by="onnxruntime",
    ),
    *means(
        noise("cuDNN had no kernel for one plan, and PyTorch went on to the next"),
        "Plan failed with a cudnnException",
    ),
    *means(
        noise("this GPU is too old for FlashAttention 2, so vLLM chooses another attention"),
        "Cannot use FA version 2 is not supported",
        by="vllm",
    ),
    *means(
        noise(
            "PyTorch's extension builder saw no GPU, which matters only if one was wanted",
            "Then torch must be a CUDA build, and nvidia-smi must work here. To build without a "
            "GPU, as in an image, set FORCE_CUDA=1 and TORCH_CUDA_ARCH_LIST.",
        ),
        "No CUDA runtime is found, using CUDA_HOME",
    ),
)
