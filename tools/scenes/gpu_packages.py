"""Sound installs of GPU packages that load their libraries in ways of their own."""

from tools.scenes.framework_gaps import uv_venv
from tools.scenes.installs import cached


@cached
def rapids(folder):
    uv_venv(folder, "--prerelease=allow", "cudf-cu12==26.10.*")


@cached
def self_loading_wheels(folder):
    uv_venv(folder, "faiss-gpu-cu12==1.14.1.post1", "nvidia-cutlass-dsl==4.9.1")


@cached
def companions_of_vllm(folder):
    wheels = "torch-c-dlpack-ext==0.1.5", "nccl-extensions[cu13]==0.1.0", "torchao==0.18.0"
    uv_venv(folder, "torch==2.14.0", *wheels)


@cached
def bundled_nvrtc(folder):
    """Its wheel has NVRTC and the builtins under names of its own."""
    uv_venv(folder, "cumm-cu126==0.7.11")
