"""The commands that install or repair a library in this environment. They cannot be tried."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ldscope.analysis.library import Library
from ldscope.analysis.process import ProcessAnalysis
from ldscope.diagnosis.faults import Faults
from ldscope.diagnosis.fixes.installers import conda_command, pip_command, untried
from ldscope.findings import Fix
from ldscope.inventory.owners import owner_of
from ldscope.inventory.packages import is_conda
from ldscope.inventory.places import site_folders
from ldscope.inventory.real_version import own_name, real_version
from ldscope.machine.machine import Machine
from ldscope.nvidia import cudnn, toolkit
from ldscope.nvidia.family import Family
from ldscope.nvidia.names import cuda_release, toolkit_file_name
from ldscope.nvidia.nvrtc import builtins_release
from ldscope.versions import VersionTuple, dotted
from ldscope.words import join_words

NEEDS_ADMIN = "needs admin rights"


def reinstall(machine: Machine, path: str | None) -> Fix | None:
    """Plain `pip install` would answer "already satisfied"."""
    owner = owner_of(machine, path) if path else None
    if path is None or owner is None:
        return None
    summary = f"reinstall {owner.name}"
    if owner.manager == "dpkg":
        return untried(
            machine,
            summary,
            ["sudo", "apt-get", "install", "--reinstall", owner.name],
            caution=NEEDS_ADMIN,
        )
    if owner.manager == "rpm":
        return untried(
            machine, summary, ["sudo", "dnf", "reinstall", owner.name], caution=NEEDS_ADMIN
        )
    if owner.manager == "pip":
        folders = site_folders(machine)
        command = pip_command(
            machine, "install", "--force-reinstall", "--no-deps", f"{owner.name}=={owner.version}"
        )
    else:
        folders = [machine.python.prefix]
        command = conda_command(machine, "--force-reinstall", f"{owner.name}={owner.version}")
    real = machine.files.locate(path)
    is_here = any(machine.path_style.below(machine.files.real(folder), real) for folder in folders)
    return untried(machine, summary, command) if is_here else None


def repair(faults: Faults) -> Fix | None:
    """Reinstalls the package that owns the culprit."""
    return reinstall(faults.machine, faults[0].culprit)


def other_versions(faults: Faults) -> list[Fix | None]:
    """The ways out when only the wrong version is installed."""
    return [
        install(faults.analysis, faults.libraries),
        _system_upgrade(faults.machine, faults[0].library),
        _other_release(faults),
        _other_build(faults),
    ]


def _other_build(faults: Faults) -> Fix | None:
    """Only NVIDIA's libraries have known releases, so for the rest no command can be given."""
    machine, library = faults.machine, faults[0].library
    referrer = next((each.referrer for each in library.failures if each.referrer), None)
    if library.family or referrer is None:
        return None
    owner = owner_of(machine, referrer.path)
    user = owner.name if owner else machine.path_style.name(referrer.path)
    return untried(
        machine,
        f"install the release of {library.name} that {user} was built with, "
        f"or a build of {user} for this one",
    )


def _system_upgrade(machine: Machine, library: Library) -> Fix | None:
    owner = owner_of(machine, library.file) if library.file else None
    if not owner or owner.manager not in ("dpkg", "rpm"):
        return None
    tool = (
        ["apt-get", "install", "--only-upgrade"] if owner.manager == "dpkg" else ["dnf", "upgrade"]
    )
    return untried(
        machine, f"upgrade {owner.name}", ["sudo", *tool, owner.name], caution=NEEDS_ADMIN
    )


def _other_release(faults: Faults) -> Fix | None:
    """The release of the framework that fits what is installed already."""
    machine, target = faults.machine, faults[0].library.target
    paths = [lib.file for lib in faults.analysis.libraries if lib.file and lib.is_main_library]
    paths += (
        copy.path for fault in faults for copy in fault.copies.incompatible if copy.location.is_near
    )
    versions: dict[str, VersionTuple] = {}
    for path in paths:
        stem, version = own_name(machine, path).stem, real_version(machine, path)
        number = version.number if version else cuda_release([machine.path_style.name(path)])
        versions[stem] = max(versions.get(stem, ()), number)
    requirement = target.release_for(versions) if target else None
    if not target or not requirement:
        return None
    return untried(
        machine,
        f"use the release of {target.title} that fits what is installed",
        pip_command(machine, "install", requirement),
        caution="it may need another version of Python",
    )


def install(analysis: ProcessAnalysis, libraries: Sequence[Library]) -> Fix | None:
    """Installs NVIDIA libraries, for the CUDA release that their target was built for."""
    machine, target = analysis.machine, libraries[0].target
    if libraries[0].name.lower() == cudnn.ZLIB_DLL:
        return _zlib_for_cudnn(machine)
    wanted = {lib: lib.family for lib in libraries if lib.family and not lib.belongs_to_driver}
    if not wanted or target is None:
        return None
    titles = join_words(library.title for library in wanted)
    # These modules read requirements, which takes an import that a sound check can do without.
    from ldscope.diagnosis.fixes import wheel_choice
    from ldscope.diagnosis.fixes.wheels import RUN_AGAIN, install_wheels, searching_last

    if fix := wheel_choice.as_declared(target, wanted, titles):
        return fix
    cuda = target.build.cuda or cuda_release([library.name for library in analysis.libraries])
    cuda = cuda or builtins_release(libraries[0].name)
    if not cuda:
        return untried(machine, f"install {titles}, from the release that has these file names")
    summary = f"install {titles} for CUDA {dotted(cuda[:2])}"
    if cuda == (11, 0) and not _has_a_name_of_11_0_alone(analysis):
        # Every CUDA 11 calls its runtime libcudart.so.11.0.
        summary, cuda = f"install {titles} for CUDA 11", toolkit.LAST_OF_11
    wheels = wheel_choice.for_cuda(wanted, cuda)
    can_use_wheels = cuda >= toolkit.OLDEST_WITH_WHEELS and machine.python.version >= (3,)
    if wheels and can_use_wheels and not is_conda(machine):
        return install_wheels(target, list(wanted), wheels, summary)
    if cuda < toolkit.OLDEST_IN_CONDA:
        caution = "no package index has releases this old"
        return untried(machine, f"{summary}, from NVIDIA's download archive", caution=caution)
    packages = [
        spec for library, family in wanted.items() for spec in _conda_specs(library, family, cuda)
    ]
    prefix = None
    if not is_conda(machine):
        summary += ", in a conda environment of its own"
        prefix = machine.path_style.join(
            machine.home or machine.python.prefix, f"cuda-{dotted(cuda[:2])}"
        )
    command = conda_command(machine, *dict.fromkeys(packages), prefix=prefix)
    if prefix and machine.system == "linux":
        return untried(
            machine, summary, command, variables=searching_last(machine, [f"{prefix}/lib"])
        )
    return untried(machine, summary, command, caution=RUN_AGAIN)


def _has_a_name_of_11_0_alone(analysis: ProcessAnalysis) -> bool:
    """Such as libcusolver.so.10, which CUDA 11.1 renamed."""
    name_in = partial(toolkit_file_name, analysis.machine.system)
    return any(
        library.name == name_in(family.key, (11, 0)) != name_in(family.key, toolkit.LAST_OF_11)
        for library in analysis.libraries
        if (family := library.family)
    )


def _zlib_for_cudnn(machine: Machine) -> Fix:
    if is_conda(machine):
        return untried(machine, "install it", conda_command(machine, "zlib-wapi"))
    version = dotted(cudnn.FIRST_WITHOUT_ZLIB)
    return untried(machine, f"use cuDNN {version} or a later 8.x, which does not need it")


def _conda_specs(library: Library, family: Family, cuda: VersionTuple) -> list[str]:
    own = [family.conda + library.version_range] if family.conda else []
    if cuda >= toolkit.FIRST_SPLIT_IN_CONDA:
        return [f"cuda-version={cuda[0]}", *own]
    # Every CUDA from 11.2 to 11.8 has the same sonames.
    release = dotted(cuda[:2])
    whole = f"cudatoolkit>={release},<12" if cuda >= (11, 2) else f"cudatoolkit={release}"
    return [whole] if family.in_toolkit else [whole, *own]
