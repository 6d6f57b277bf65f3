"""cuDNN 8 and later is a small front library that opens its parts by name."""

from __future__ import annotations

from functools import partial

from ldscope.frameworks.base import Need, Run, Target
from ldscope.inventory.real_version import CUDNN_CORES, own_name, real_version
from ldscope.loaders.process import Module
from ldscope.nvidia.names import file_name, parse_name
from ldscope.nvidia.versions import dotted, parse_number

PART_NAME = {
    "elf": r"libcudnn_[a-z_]+\.so[.0-9]*",
    "pe": r"cudnn_[a-z_]+64_[0-9]+\.dll",
}
ONLY_SOME_PROGRAMS = ("cudnn_adv", "cudnn_ext", "cudnn_engines_tensor_ir")
EFFECT = "the GPU is listed, then cuDNN aborts the process at its first use"


def open_cudnn_parts(run: Run) -> None:
    for opening, (target, need) in list(run.needs.items()):
        for module in opening.modules if opening.module else ():
            name = own_name(run.process.machine, module.path)
            major = parse_number(name.suffix)[:1]
            if name.stem == "cudnn" and major >= (8,):
                _open_parts(run, target, module, major[0], need.required)


def _open_parts(run: Run, target: Target, front: Module, major: int, required: bool) -> None:
    machine, core = run.process.machine, CUDNN_CORES[min(major, 9)]
    suffixes = [str(major)]
    if major >= 9 and machine.system != "windows":
        version = real_version(machine, front.path)
        number = version.number if version else (major,)
        suffixes = [*dict.fromkeys(dotted(number[:length]) for length in (3, 2, 1)), ""]
    callers = [front]
    done: set[str] = set()
    for caller in callers:
        for stem in sorted(_named_parts(run, caller) - done, key=lambda stem: (stem != core, stem)):
            done.add(stem)
            source = f"named inside {machine.syntax.name(caller.path)}"
            opening = run.first_of(
                target,
                [file_name(machine.system, stem, suffix) for suffix in suffixes],
                partial(run.process.open_natively, caller=caller, lazy=True),
                Need(required and not stem.startswith(ONLY_SOME_PROGRAMS), source, EFFECT),
                usual=file_name(machine.system, stem, str(major)),
            )
            if stem == core and major >= 9 and opening.module:
                callers.append(opening.module)


def _named_parts(run: Run, module: Module) -> set[str]:
    binary = module.binary
    names = run.process.machine.files.remember(
        ("cuDNN parts", binary), lambda: binary.strings(PART_NAME[binary.format])
    )
    return {parse_name(name).stem for name in names}
