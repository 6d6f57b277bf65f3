"""The catalogue of NVIDIA libraries: one record for each."""

from __future__ import annotations

import re
from functools import lru_cache

from ldscope.formats.binary import StringQuery
from ldscope.nvidia.family import RELEASE, Family, SubLibraries, VersionCall
from ldscope.nvidia.versions import cuda_number, cudnn_number, nccl_number

DRIVER = Family(
    key="cuda",
    title="the NVIDIA driver",
    stems="cuda|nvcuda",
    symbols="cu[A-Z][a-z]",
    known_function="cuInit",
    fixed_suffix="1",
    windows_name="nvcuda.dll",
    in_driver=True,
)
NVML = Family(
    key="nvidia-ml",
    title="NVML",
    stems="nvidia-ml|nvml",
    symbols="nvml[A-Z]",
    fixed_suffix="1",
    windows_name="nvml.dll",
    in_driver=True,
)
CUDART = Family(
    key="cudart",
    title="the CUDA runtime",
    symbols="(?:__)?cuda[A-Z]",
    known_function="cudaMalloc",
    version_calls=(VersionCall("cudaRuntimeGetVersion", "pointer", cuda_number),),
    suffixes={(10, 1): RELEASE, (11, 0): "11.0", (12, 0): "12", (13, 0): "13"},
    pip="nvidia-cuda-runtime",
    conda="cuda-cudart",
)
CUDNN = Family(
    key="cudnn",
    title="cuDNN",
    stems=r"cudnn(?:_[a-z_]+)?",
    symbols="cudnn[A-Z]",
    known_function="cudnnCreate",
    version_calls=(
        VersionCall("cudnnGetProperty", "property"),
        VersionCall("cudnnGetVersion", "result", cudnn_number),
    ),
    pip="nvidia-cudnn",
    root_variable="CUDNN_PATH",
    conda="cudnn",
    in_toolkit=False,
    opens={
        "elf": StringQuery("cudnn-sub-libraries", r"libcudnn_[a-z_]+\.so[.0-9]*"),
        "pe": StringQuery("cudnn-sub-libraries", r"cudnn_[a-z_]+64_[0-9]+\.dll"),
    },
    sub_libraries=SubLibraries(
        cores={8: "cudnn_ops_infer", 9: "cudnn_graph"},
        optional=("cudnn_adv", "cudnn_ext", "cudnn_engines_tensor_ir"),
    ),
)
CUBLAS = Family(
    key="cublas",
    title="cuBLAS",
    symbols="cublas(?!Lt)[A-Z]",
    known_function="cublasCreate_v2",
    version_calls=(VersionCall("cublasGetProperty", "property"),),
    pip="nvidia-cublas",
    conda="libcublas",
    links_to=("cublasLt",),
    tells_cuda_major=True,
)
CUBLASLT = Family(
    key="cublasLt",
    title="cuBLASLt",
    symbols="cublasLt[A-Z]",
    known_function="cublasLtCreate",
    version_calls=(VersionCall("cublasLtGetProperty", "property"),),
    pip="nvidia-cublas",
    conda="libcublas",
    same_release_as="cublas",
    tells_cuda_major=True,
)
CUFFT = Family(
    key="cufft",
    title="cuFFT",
    symbols="cufft[A-Z]",
    known_function="cufftCreate",
    version_calls=(VersionCall("cufftGetProperty", "property"),),
    suffixes={(10, 1): "10", (12, 0): "11", (13, 0): "12"},
    pip="nvidia-cufft",
    conda="libcufft",
    opens_neighbours=True,
)
CURAND = Family(
    key="curand",
    title="cuRAND",
    symbols="curand[A-Z]",
    known_function="curandCreateGenerator",
    version_calls=(VersionCall("curandGetProperty", "property"),),
    suffixes={(10, 1): "10"},
    pip="nvidia-curand",
    conda="libcurand",
)
CUSOLVER = Family(
    key="cusolver",
    title="cuSOLVER",
    symbols="cusolver[A-Z]",
    known_function="cusolverDnCreate",
    version_calls=(VersionCall("cusolverGetProperty", "property"),),
    suffixes={(10, 1): "10", (11, 1): "11", (13, 0): "12"},
    pip="nvidia-cusolver",
    conda="libcusolver",
    links_to=("nvJitLink", "cusparse", "cublasLt", "cublas"),
)
CUSPARSE = Family(
    key="cusparse",
    title="cuSPARSE",
    symbols="cusparse(?!Lt)[A-Z]",
    known_function="cusparseCreate",
    version_calls=(VersionCall("cusparseGetProperty", "property"),),
    suffixes={(10, 1): "10", (11, 0): "11", (12, 0): "12"},
    pip="nvidia-cusparse",
    conda="libcusparse",
    links_to=("nvJitLink",),
)
NVRTC = Family(
    key="nvrtc",
    title="NVRTC",
    stems="nvrtc(?:-builtins)?",
    symbols="nvrtc[A-Z]",
    version_calls=(VersionCall("nvrtcVersion", "pair"),),
    suffixes={(10, 1): RELEASE, (11, 2): "11.2", (12, 0): "12", (13, 0): "13"},
    windows_name="nvrtc64_{}_0.dll",
    pip="nvidia-cuda-nvrtc",
    conda="cuda-nvrtc",
    opens_neighbours=True,
    opens={
        "elf": StringQuery("nvrtc-builtins", r"libnvrtc-builtins\.so[.0-9]*"),
        "pe": StringQuery("nvrtc-builtins", r"nvrtc-builtins64_[0-9]+\.dll"),
    },
)
NCCL = Family(
    key="nccl",
    title="NCCL",
    symbols="nccl[A-Z]",
    version_calls=(VersionCall("ncclGetVersion", "pointer", nccl_number),),
    fixed_suffix="2",
    pip="nvidia-nccl",
    root_variable="NCCL_HOME",
    conda="nccl",
    in_toolkit=False,
)
NVJITLINK = Family(
    key="nvJitLink",
    title="nvJitLink",
    symbols="(?:__)?nvJitLink[A-Z]",
    version_calls=(VersionCall("nvJitLinkVersion", "pair"),),
    windows_name="nvJitLink_{}_0.dll",
    pip="nvidia-nvjitlink",
    conda="libnvjitlink",
    tells_cuda_major=True,
)
NVVM = Family(
    key="nvvm",
    title="NVVM",
    symbols="nvvm[A-Z]",
    suffixes={(6, 0): "3", (11, 2): "4"},
    windows_name="nvvm64_{}_0.dll",
    pip="nvidia-cuda-nvcc",
    pip_from_13="nvidia-nvvm",
    wheel_folders=("nvidia/cu13", "nvidia/cuda_nvcc/nvvm"),
    toolkit_folder="nvvm",
    conda="cuda-nvvm",
)
NVFATBIN = Family(
    key="nvfatbin",
    title="nvFatbin",
    symbols="nvFatbin[A-Z]",
    windows_name="nvfatbin_{}_0.dll",
    pip="nvidia-nvfatbin",
    conda="libnvfatbin",
)
CUPTI = Family(
    key="cupti",
    title="CUPTI",
    symbols="cupti[A-Z]",
    known_function="cuptiSubscribe",
    suffixes={(10, 1): RELEASE, (12, 0): "12", (13, 0): "13"},
    pip="nvidia-cuda-cupti",
    toolkit_folder="extras/CUPTI",
    conda="cuda-cupti",
)
CUSPARSELT = Family(
    key="cusparseLt",
    title="cuSPARSELt",
    symbols="cusparseLt[A-Z]",
    fixed_suffix="0",
    windows_name="cusparseLt.dll",
    pip="nvidia-cusparselt",
    wheel_folders=("nvidia/cu13", "nvidia/cusparselt"),
    in_toolkit=False,
)
CUFILE = Family(
    key="cufile",
    title="cuFile",
    symbols="cuFile[A-Z]",
    fixed_suffix="0",
    pip="nvidia-cufile",
    conda="libcufile",
)
NVTX = Family(
    key="nvToolsExt",
    title="NVTX",
    symbols="nvtx[A-Z]",
    fixed_suffix="1",
    pip="nvidia-nvtx",
    conda="cuda-nvtx",
)
NVSHMEM = Family(
    key="nvshmem_host",
    title="NVSHMEM",
    symbols="nvshmemx?_",
    fixed_suffix="3",
    pip="nvidia-nvshmem",
    in_toolkit=False,
)
CUTENSOR = Family(
    key="cutensor",
    title="cuTENSOR",
    symbols="cutensor[A-Z]",
    pip="cutensor",
    wheel_folders=("cutensor",),
    conda="cutensor",
    in_toolkit=False,
)
TENSORRT = Family(key="nvinfer", title="TensorRT", pip="tensorrt-cu{}-libs", in_toolkit=False)
TENSORRT_PLUGINS = Family(
    key="nvinfer_plugin", title="TensorRT's plugins", pip=TENSORRT.pip, in_toolkit=False
)
TENSORRT_ONNX = Family(
    key="nvonnxparser",
    title="TensorRT's ONNX parser",
    pip=TENSORRT.pip,
    in_toolkit=False,
)
TENSORRT_LEAN = Family(
    key="nvinfer_lean",
    title="TensorRT's lean runtime",
    pip="tensorrt-lean-cu{}-libs",
    in_toolkit=False,
)
TENSORRT_DISPATCH = Family(
    key="nvinfer_dispatch",
    title="TensorRT's dispatch runtime",
    pip="tensorrt-dispatch-cu{}-libs",
    in_toolkit=False,
)

FAMILIES = {
    family.key: family
    for family in (
        DRIVER,
        NVML,
        CUDART,
        CUDNN,
        CUBLAS,
        CUBLASLT,
        CUFFT,
        CURAND,
        CUSOLVER,
        CUSPARSE,
        NVRTC,
        NCCL,
        NVJITLINK,
        NVVM,
        NVFATBIN,
        CUPTI,
        CUSPARSELT,
        CUFILE,
        NVTX,
        NVSHMEM,
        CUTENSOR,
        TENSORRT,
        TENSORRT_PLUGINS,
        TENSORRT_ONNX,
        TENSORRT_LEAN,
        TENSORRT_DISPATCH,
    )
}
_BY_STEM = list(FAMILIES.values())
# cuFileRead also looks like a driver call, so the driver is tried last.
_BY_SYMBOL = [family for family in reversed(_BY_STEM) if family.symbols]
# In these, each family has one group, whose number is its place in the list.
_STEMS = "|".join(f"({family.stems or family.key})" for family in _BY_STEM)
_SYMBOLS = "|".join(f"({family.symbols})" for family in _BY_SYMBOL)


def family_of_stem(stem: str) -> Family | None:
    match = re.fullmatch(_STEMS, stem, re.IGNORECASE)
    return _BY_STEM[match.lastindex - 1] if match and match.lastindex else None


@lru_cache(maxsize=1 << 15)
def family_of_symbol(symbol: str) -> Family | None:
    match = re.match(_SYMBOLS, symbol)
    return _BY_SYMBOL[match.lastindex - 1] if match and match.lastindex else None
