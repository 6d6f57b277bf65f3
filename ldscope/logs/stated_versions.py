"""The versions that a log prints: in package lists, in reports of the environment, in paths."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ldscope.nvidia.versions import cudnn_number
from ldscope.versions import dotted

PREFIXES = (
    *("pytorch", "nvidia", "cuda", "cudnn", "mkl", "numpy", "opencv", "pyqt", "pyside"),
    "python(?= )",
)
VERSION = r"\d{1,4}\.\d[\w.+]{0,30}"
NAME = r"[A-Za-z][\w.-]{0,50}?"
# A row of pip list, pip freeze or conda list. Prose ("tensorflow 2.1 fails too") is not one.
ROW = re.compile(
    rf"\n(?:\[(?:pip3?|conda)\] |[+*-] |Name: )?({NAME})(?: |==?|: |\nVersion: | [Vv]ersion ?: )"
    rf"({VERSION})(?=\n|[ =][\w.]{{0,40}}[_\d]\w{{0,40}}(?: [\w/.:-]{{1,80}})?\n)"
)
INSTALLED = re.compile(r"Successfully installed ((?:[\w.+-]{1,80}\d\w{0,9}\s){1,400})")
INSTALLED_ONE = re.compile(rf"({NAME})-({VERSION})")
STATED = {
    "python": (r"/python([23]\.\d{1,2})t?/",),
    "driver": (r"Driver Version: (\d{3}\.[\d.]{1,8})", r"driver version ?: (\d{3}\.[\d.]{1,8})"),
    "driver's kernel module": (r"kernel reported version is: (\d{3}\.[\d.]{1,8})",),
    "tensorflow": (rf"TensorFlow version[^:\n]{{0,40}}:?\s(?:tf )?({VERSION})",),
    "torch": (
        rf"orch [Vv]ersion ?[:(] ?({VERSION})",
        r"with CUDA \w{3,4} \(you have (\d\.\d[\w.+]{0,30})",
        r"orch[ :=-]{1,3}(\d\.\d[\w.]{0,20}\+(?:cu\d{2,3}|cpu|xpu|rocm[\d.]{1,6}))\b(?! with)",
    ),
    "torch's cuda": (r"CUDA used to build PyTorch ?: (\d{1,2}\.\d)",),
    "onnxruntime in use": (rf"Current ORT Version is: ({VERSION})",),
    "cuda on the path": (r"LD_LIBRARY_PATH ?[:=] ?\S{0,300}?/cuda-(\d{1,2}\.\d)",),
    "cuda toolkit": (
        r"Cuda compilation tools, release (\d{1,2}\.\d)",
        r"/usr/local/cuda-(\d{1,2}\.\d)/\S{0,40}lib\S{0,20}/lib",
        r"Computing Toolkit\\+CUDA\\+v(\d{1,2}\.\d)",
    ),
}
"""Each pattern starts with plain words, which keeps its search quick."""
LOADED_CUDNN = re.compile(r"Loaded cuDNN version (\d{4,5})\b")


def listed_packages(text: str, import_names: Iterable[str]) -> dict[str, str]:
    """By canonical name: those that start like one of `import_names`, and the GPU libraries."""
    rows = [(match[1], match[2]) for match in ROW.finditer(text)]
    for line in INSTALLED.finditer(text):
        words = (INSTALLED_ONE.fullmatch(word) for word in line[1].split())
        rows += [(match[1], match[2]) for match in words if match]
    wanted = "|".join([*(name.lower().replace("_", "-") for name in import_names), *PREFIXES])
    named = ((re.sub(r"[-_.]+", "-", name).lower(), version) for name, version in rows)
    return {name: version for name, version in named if re.match(wanted, f"{name} ")}


def stated_versions(text: str) -> dict[str, str]:
    found = {}
    for name, patterns in STATED.items():
        matches = (re.search(pattern, text) for pattern in patterns)
        if match := next(filter(None, matches), None):
            found[name] = match[1].rstrip(".")
    if packed := LOADED_CUDNN.search(text):
        found["cudnn in use"] = dotted(cudnn_number(int(packed[1])))
    return found
