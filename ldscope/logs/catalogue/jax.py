"""The messages of JAX."""

from __future__ import annotations

from ldscope.codes import Code
from ldscope.logs.cures.builds import GPU_BUILDS
from ldscope.logs.message import Cause, means, symptom

JAX_WHEELS = (
    "Run `unset LD_LIBRARY_PATH`, since a system CUDA on it hides JAX's wheels. Then run `pip "
    'install -U "jax[cuda12]"`, which brings the libraries that it needs.'
)


MESSAGES = (
    *means(
        symptom(
            (Code.SHADOWED, Code.UNREACHABLE, Code.MISSING),
            "JAX could not load a CUDA library",
            JAX_WHEELS,
        ),
        "Unable to load {tag}. Is it installed?",
        "failed: The cu{tag} library was not found",
        "cudaGetErrorString symbol not found",
        "jaxlib/cuda/versions_helpers.cc:{n}: operation",
        "Jax plugin configuration error: Exception when calling jax_plugins.xla_cuda",
        by="jax",
    ),
    *means(
        Cause(
            (Code.SHADOWED, Code.TOO_OLD),
            "JAX loaded a CUDA library that is older than it needs",
            JAX_WHEELS,
        ),
        "Outdated {tag} installation found",
        "but JAX was built against version",
        by="jax",
    ),
    *means(
        symptom(
            (Code.UNSUPPORTED_BUILD, Code.SHADOWED, Code.UNREACHABLE),
            "JAX fell back to the CPU",
            f"Its CUDA plug-in is absent, or failed to load. {GPU_BUILDS['jax']}",
            vagueness=4,
        ),
        "a CUDA-enabled jaxlib is not installed",
        "No GPU/TPU found, falling back to CPU",
        "Unknown backend: 'gpu' requested",
        "Unknown backend cuda",
        "Backend 'cuda' is not in the list of known backends",
        by="jax",
    ),
    *means(
        Cause(
            (Code.ABI_MISMATCH,),
            "jax, jaxlib and the GPU plug-in are of different versions",
            "Run `pip uninstall -y jax jaxlib jax-cuda12-plugin jax-cuda12-pjrt`, then install "
            'them together: `pip install "jax[cuda12]"`.',
        ),
        "Mismatched PJRT plugin PJRT API version",
        "is not compatible with the installed jaxlib version",
        "but this version of jax requires version",
        "is newer than and incompatible with jax version",
        "Unexpected PJRT_{tag} size",
        "No registered implementation for custom call to",
        "No FFI handler registered for",
        by="jax",
    ),
    *means(
        Cause(
            (Code.ABI_MISMATCH,),
            "this JAX does not fit the installed nvidia-cuda-nvcc wheel",
            'Upgrade JAX, or run `pip install "nvidia-cuda-nvcc-cu12<12.9"`.',
        ),
        "pathlib.Path(cuda_nvcc.__file__)",
        by="jax",
    ),
)
