"""The commands that install or repair a library in this environment. They cannot be tried."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ldscope.diagnosis.case import Case
from ldscope.diagnosis.finding import Fix, join_words
from ldscope.diagnosis.library import Library
from ldscope.diagnosis.shells import users_shell
from ldscope.frameworks.base import CpuOnly, Target
from ldscope.inventory.owners import Distribution, distributions, owner_of
from ldscope.inventory.places import site_folders
from ldscope.loaders.runtimes import GLIBC, MSVC
from ldscope.machine.machine import Machine
from ldscope.nvidia.families import CUDNN, NCCL
from ldscope.nvidia.names import cuda_release
from ldscope.nvidia.versions import Match, Number, dotted, parse_number

RUN_AGAIN = "then run ldscope again: the loader may still need to be shown the new folder"


def untried(
    machine: Machine, summary: str, *commands: Sequence[str], caution: str | None = None
) -> Fix:
    shell = users_shell(machine)
    lines = [shell.command(*words) for words in commands]
    return Fix(summary, {}, lines, shell.name, None, lines, caution=caution)


def installed(machine: Machine) -> list[Distribution]:
    return [found for site in site_folders(machine) for found in distributions(machine.files, site)]


def is_conda(machine: Machine) -> bool:
    return machine.files.is_folder(machine.syntax.join(machine.python.prefix, "conda-meta"))


def pip_command(machine: Machine, verb: str, *arguments: str) -> list[str]:
    python, packages = machine.python.executable, installed(machine)
    has_pip = any(package.name == "pip" for package in packages)
    if not has_pip and any(package.installer(machine.files) == "uv" for package in packages):
        return ["uv", "pip", verb, "--python", python, *arguments]
    return [python, "-m", "pip", verb, *arguments]


def conda_command(machine: Machine, *arguments: str, prefix: str | None = None) -> list[str]:
    by_mamba = machine.variable("MAMBA_EXE") and not machine.variable("CONDA_EXE")
    tool = machine.syntax.name(machine.variable("MAMBA_EXE") or "") if by_mamba else "conda"
    verb = "create" if prefix else "install"
    return [tool, verb, "-p", prefix or machine.python.prefix, "-c", "conda-forge", *arguments]


def reinstall(machine: Machine, path: str) -> Fix | None:
    """Plain `pip install` would answer "already satisfied"."""
    owner, prefix = owner_of(machine, path), machine.python.prefix
    if owner is None:
        return None
    folders = site_folders(machine) if owner.manager == "pip" else [prefix]
    real = machine.files.locate(path)
    is_here = any(machine.syntax.below(machine.files.real(f), real) for f in folders)
    if owner.manager in ("pip", "conda") and not is_here:
        return None
    commands = {
        "pip": lambda: pip_command(
            machine, "install", "--force-reinstall", "--no-deps", f"{owner.name}=={owner.version}"
        ),
        "conda": lambda: conda_command(
            machine, "--force-reinstall", f"{owner.name}={owner.version}"
        ),
        "dpkg": lambda: ["sudo", "apt-get", "install", "--reinstall", owner.name],
        "rpm": lambda: ["sudo", "dnf", "reinstall", owner.name],
    }
    caution = "needs admin rights" if owner.manager in ("dpkg", "rpm") else None
    return untried(machine, f"reinstall {owner.name}", commands[owner.manager](), caution=caution)


def gpu_build(machine: Machine, target: Target, build: CpuOnly) -> Fix:
    commands = [pip_command(machine, "install", *build.gpu_wheels)] if build.gpu_wheels else []
    if commands and target.owner and target.owner.manager == "pip":
        removal = pip_command(machine, "uninstall", target.owner.name)
        commands.insert(0, removal)
    return untried(machine, build.advice, *commands)


def host_runtime(machine: Machine, library: Library) -> Fix:
    if MSVC.fullmatch(library.name):
        if is_conda(machine):
            command = conda_command(machine, "vc14_runtime>=14.40")
            return untried(machine, "install the MSVC runtime into this environment", command)
        command = ["winget", "install", "Microsoft.VCRedist.2015+.x64"]
        summary = "install Microsoft's current Visual C++ Redistributable"
        return untried(machine, summary, command, caution="needs admin rights")
    owner = library.file and owner_of(machine, library.file)
    if not GLIBC.fullmatch(library.name) and owner and owner.manager == "conda":
        command = conda_command(machine, "--update-specs", owner.name)
        return untried(machine, f"update {owner.name} in this environment", command)
    summary = "use a build of the package made for this system, or a newer system or container"
    return untried(machine, summary, caution=f"never replace {library.name} by hand")


def install(case: Case, libraries: Sequence[Library]) -> Fix | None:
    machine, target = case.machine, libraries[0].target
    libraries = [
        library for library in libraries if library.family and not library.belongs_to_driver
    ]
    if not libraries or target is None:
        return None
    titles = join_words([library.title for library in libraries])
    if declared := _declared_wheels(target, libraries):
        summary = f"install the wheels that {target.title} names for {titles}"
        return untried(machine, summary, pip_command(machine, "install", *declared))
    cuda = target.cuda or cuda_release([library.name for library in case.libraries])
    if not cuda:
        return untried(machine, f"install {titles}, from the release that has these file names")
    summary = f"install {titles} for CUDA {dotted(cuda[:2])}"
    # NVIDIA's first wheels were of CUDA 11.7, whose names go back to 11.2.
    if not is_conda(machine) and cuda >= (11, 2) and machine.python.version >= (3,):
        wheels = dict.fromkeys(filter(None, (_wheel(library, cuda) for library in libraries)))
        if wheels:
            command = pip_command(machine, "install", *wheels)
            return untried(machine, summary, command, caution=RUN_AGAIN)
    if cuda < (9, 2):
        caution = "no package index has releases this old"
        return untried(machine, f"{summary}, from NVIDIA's download archive", caution=caution)
    packages = dict.fromkeys(spec for library in libraries for spec in _conda_specs(library, cuda))
    prefix = None
    if not is_conda(machine):
        summary += ", in a conda environment of its own"
        prefix = machine.syntax.join(
            machine.home or machine.python.prefix, f"cuda-{dotted(cuda[:2])}"
        )
    command = conda_command(machine, *packages, prefix=prefix)
    return untried(machine, summary, command, caution=RUN_AGAIN)


def _declared_wheels(target: Target, libraries: Sequence[Library]) -> list[str]:
    """The target's own requirements, if they cover every library."""
    declared = [line.partition(";")[0] for line in target.requirements()]
    found = []
    for library in libraries:
        pip = library.family and library.family.pip
        matches = [line for line in declared if re.match(rf"{pip}(?:-cu\d+)?(?![\w-])", line)]
        if not matches:
            return []
        found.append(re.sub(r"[\s()]", "", matches[0]))
    if len(set(found)) > 3 and target.owner and target.gpu_extra:
        return [f"{target.owner.name}[{target.gpu_extra}]=={target.owner.version}"]
    return list(dict.fromkeys(found))


def _range(library: Library) -> str:
    for demand in library.demands:
        low = demand.built_with[: 1 if demand.match is Match.SAME_MAJOR else 2]
        is_exact = demand.match is Match.SAME_MINOR and len(low) > 1
        high = (low[0], low[1] + 1) if is_exact else (low[0] + 1,)
        return f">={dotted(low)},<{dotted(high)}"
    major = parse_number(library.parsed.suffix)[:1]
    return f">={major[0]},<{major[0] + 1}" if major and library.family is CUDNN else ""


def _wheel(library: Library, cuda: Number) -> str | None:
    family = library.family
    if not family or not family.pip:
        return None
    # From CUDA 13 the toolkit's own wheels have no suffix.
    has_suffix = cuda < (13,) or family in (CUDNN, NCCL)
    return family.pip + (f"-cu{cuda[0]}" if has_suffix else "") + _range(library)


def _conda_specs(library: Library, cuda: Number) -> list[str]:
    family = library.family
    own = [family.conda + _range(library)] if family and family.conda else []
    if cuda >= (12,):
        return [f"cuda-version={cuda[0]}", *own]
    # Every CUDA from 11.2 to 11.8 has the same sonames.
    toolkit = (
        f"cudatoolkit>={dotted(cuda[:2])},<12"
        if cuda >= (11, 2)
        else f"cudatoolkit={dotted(cuda[:2])}"
    )
    return [toolkit, *(own if family in (CUDNN, NCCL) else ())]
