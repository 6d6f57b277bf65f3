"""The messages of cuDNN itself."""

from __future__ import annotations

from dataclasses import replace

from ldscope.codes import Code
from ldscope.logs.catalogue.absent import not_found
from ldscope.logs.catalogue.symbols import ONE_PLACE
from ldscope.logs.message import LIKELY_UNREACHABLE, Cause, means, symptom
from ldscope.nvidia.families import CUDNN

MIXED_CUDNN = Cause(
    (Code.MIXED_FAMILY,),
    "cuDNN's sub-libraries come from different releases",
    f"{ONE_PLACE} If the wheel lacks a sub-library, the system's is still taken: upgrade the wheel "
    "nvidia-cudnn-cu12 or -cu13, or uninstall the system's cuDNN.",
    family=CUDNN.key,
)


MESSAGES = (
    # cuDNN 9 tries four names for one file. The third is the one that packages supply.
    *means(
        not_found,
        "Unable to load any of {{tag}, {module}, {lib}, ",
        "Unable to load any of {{lib}",
    ),
    *means(
        replace(
            symptom(
                LIKELY_UNREACHABLE,
                "one of cuDNN's sub-libraries did not load",
                "Run `pip install nvidia-cudnn-cu12`, and put `site-packages/nvidia/cudnn/lib` "
                "first on LD_LIBRARY_PATH; on Windows, put its bin folder on PATH. For a cublas "
                "symbol, do so with nvidia-cublas-cu12.",
            ),
            family=CUDNN.key,
        ),
        "Invalid handle. Cannot load symbol",
        "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED",
    ),
    *means(
        MIXED_CUDNN, "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", "CUDNN_STATUS_VERSION_MISMATCH"
    ),
    *means(
        replace(
            MIXED_CUDNN,
            advice="Two packages bring a cuDNN each, most often torch and CTranslate2. Upgrade "
            "both, and import torch first; or delete cudnn64_9.dll from the ctranslate2 folder, so "
            "that torch's is used. Take any other cuDNN off PATH.",
        ),
        "Could not load symbol cudnn{tag}. Error code 127",
    ),
    *means(
        replace(
            symptom((Code.SHADOWED, Code.TOO_OLD), "an incompatible cuDNN was loaded"),
            family=CUDNN.key,
        ),
        "cuDNN version incompatibility",
        "cuDNN version mismatch",
        "Loaded runtime CuDNN library",
    ),
)
