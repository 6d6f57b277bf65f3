"""Shows a package a tool that is already here, or says how to install one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ldscope.analysis.toolchain import (
    DRIVER_FILE,
    DRIVER_LINK,
    RUNTIME_LINK,
    Lack,
    Search,
    Tool,
    nvcc_in,
    torch_cuda,
)
from ldscope.diagnosis.fixes.candidates import CandidateFix, OwnCheck
from ldscope.diagnosis.fixes.installers import conda_command, pip_command, untried
from ldscope.diagnosis.fixes.shells import users_shell
from ldscope.findings import Fix
from ldscope.inventory.packages import is_conda
from ldscope.inventory.places import site_folders
from ldscope.inventory.programs import entries_of, which
from ldscope.machine.machine import Change, Machine
from ldscope.nvidia import toolkit
from ldscope.steps import Link, MakeFolder
from ldscope.versions import dotted

NEEDS_ADMIN = "needs admin rights"
COMPILERS = {Tool.C_COMPILER: ("gcc", "clang", "cc"), Tool.CXX_COMPILER: ("g++", "clang++", "c++")}
CONDA_COMPILER_PREFIXES = ("x86_64-conda-linux-gnu-", "aarch64-conda-linux-gnu-")
UNPACK_DEB = 'mkdir -p "$1" && cd "$1" && apt-get download "$2" && dpkg -x "$2"_*.deb .'


def candidates(machine: Machine, lack: Lack, searches: Sequence[Search]) -> Iterator[CandidateFix]:
    """Each is tried by making the packages' own searches again."""
    check = OwnCheck(partial(_is_cured, lack, searches), f"the search for {lack.name} succeeds")
    ways = {
        Tool.C_COMPILER: _other_compilers,
        Tool.CXX_COMPILER: _other_compilers,
        Tool.NINJA: _own_ninja,
        Tool.NVCC: _other_toolkits,
        Tool.LINK_NAME: _folder_of_links,
    }
    if way := ways.get(lack.tool):
        yield from (replace(candidate, own_check=check) for candidate in way(machine, lack))


def _is_cured(lack: Lack, searches: Sequence[Search], machine: Machine) -> bool:
    left = [each for search in searches for each in search(machine)]
    if lack.tool is Tool.NVCC and any(each.name == RUNTIME_LINK for each in left):
        return False
    return all((each.tool, each.name) != (lack.tool, lack.name) for each in left)


def _programs_folder(machine: Machine) -> str:
    name = "Scripts" if machine.system == "windows" else "bin"
    return machine.path_style.join(machine.python.prefix, name)


def _in_front(machine: Machine, variable: str, *folders: str) -> dict[str, str]:
    entries = dict.fromkeys([*folders, *entries_of(machine, variable)])
    return {variable: machine.path_style.list_separator.join(entries)}


def _own_place(machine: Machine, name: str) -> str:
    """A folder that needs no admin rights."""
    prefix = machine.python.prefix
    is_private = prefix != machine.python.base_prefix or is_conda(machine)
    in_prefix = is_private and machine.files.is_writable(prefix)
    return machine.path_style.join(prefix if in_prefix else machine.home or prefix, name)


def _other_compilers(machine: Machine, lack: Lack) -> Iterator[CandidateFix]:
    variable, names = lack.variable or "", COMPILERS[lack.tool]
    if machine.variable(variable) is not None:
        yield CandidateFix(
            f"unset {variable}, so that the usual one is used", Change({variable: None})
        )
    in_conda = [prefix + names[0] for prefix in CONDA_COMPILER_PREFIXES]
    for name in (*names, *in_conda):
        if path := which(machine, name) or which(machine, f"{_programs_folder(machine)}/{name}"):
            yield CandidateFix(f"use {name}, which is installed", Change({variable: path}))


def _own_ninja(machine: Machine, lack: Lack) -> Iterator[CandidateFix]:
    change = Change(_in_front(machine, "PATH", _programs_folder(machine)))
    yield CandidateFix("put this environment's programs on PATH, as activating it does", change)


def _other_toolkits(machine: Machine, lack: Lack) -> Iterator[CandidateFix]:
    files, homes = machine.files, [machine.python.prefix]
    if machine.system == "windows":
        homes += files.glob("C:\\Program Files", toolkit.WINDOWS_TOOLKITS[0])[::-1]
    else:
        for folder in filter(None, ("/usr/local", "/opt", machine.home)):
            homes += files.glob(folder, "cuda*")[::-1]
    homes += (
        home for site in site_folders(machine) for home in files.glob(site, "nvidia/cu[0-9]*")
    )
    if on_path := which(machine, "nvcc"):
        homes.insert(0, machine.path_style.parent(machine.path_style.parent(files.real(on_path))))
    for home in homes:
        if nvcc_in(machine, home):
            yield CandidateFix("use the toolkit that is installed", Change({"CUDA_HOME": home}))


def _folder_of_links(machine: Machine, lack: Lack) -> Iterator[CandidateFix]:
    if not lack.found or not lack.variable:
        return
    shell, library = users_shell(machine), lack.found
    is_runtime = lack.name == RUNTIME_LINK
    folder = _own_place(machine, "cudart-links" if is_runtime else "libcuda-links")
    names = [RUNTIME_LINK] if is_runtime else [DRIVER_LINK, DRIVER_FILE]
    links = {f"{folder}/{name}": library for name in names}
    variables = {lack.variable: folder}
    if lack.variable == "LIBRARY_PATH":
        variables = _in_front(machine, lack.variable, folder)
    yield CandidateFix(
        "make the link in a folder of your own",
        Change(variables, links),
        steps=[MakeFolder(folder), *(Link(library, link) for link in links)],
        undo=[shell.remove_folder(folder)],
    )


def advice(machine: Machine, lack: Lack) -> Iterator[Fix]:
    """What needs no admin rights comes first."""
    if lack.tool in COMPILERS:
        yield from _install_compiler(machine, lack)
    elif lack.tool is Tool.PYTHON_HEADER:
        yield from _install_headers(machine)
    elif lack.tool is Tool.NINJA:
        command = pip_command(machine, "install", "ninja")
        yield untried(machine, "install ninja", command, variables=_reaching_programs(machine))
    elif lack.tool is Tool.LINK_NAME and lack.name != RUNTIME_LINK and lack.found:
        link = machine.path_style.join(machine.path_style.parent(lack.found), DRIVER_LINK)
        commands = ["sudo", "ln", "-s", lack.found, link], ["sudo", "ldconfig"]
        yield untried(machine, "make the link beside the driver", *commands, caution=NEEDS_ADMIN)
    else:
        yield _install_toolkit(machine)


def _reaching_programs(machine: Machine) -> dict[str, str]:
    folder = _programs_folder(machine)
    is_on_path = any(machine.files.same(folder, entry) for entry in entries_of(machine, "PATH"))
    return {} if is_on_path else _in_front(machine, "PATH", folder)


def _has_debians_python(machine: Machine) -> bool:
    return machine.python.base_prefix == "/usr" and which(machine, "/usr/bin/apt-get") is not None


def _from_the_system(
    machine: Machine,
    what: str,
    apt: str,
    dnf: str,
    apk: str,
    variables: Mapping[str, str | None] | None = None,
) -> Iterator[Fix]:
    commands = {
        "/usr/bin/apt-get": ["apt-get", "install", apt],
        "/usr/bin/dnf": ["dnf", "install", dnf],
        "/sbin/apk": ["apk", "add", apk],
    }
    for installer, command in commands.items():
        if machine.files.is_file(installer):
            summary = f"install {what} for the whole system"
            yield untried(
                machine, summary, ["sudo", *command], caution=NEEDS_ADMIN, variables=variables
            )
            return


def _install_compiler(machine: Machine, lack: Lack) -> Iterator[Fix]:
    variable, name = lack.variable or "", COMPILERS[lack.tool][0]
    # Debian keeps part of Python's headers in a folder that conda's compiler does not search.
    if not _has_debians_python(machine):
        prefix = None if is_conda(machine) else _own_place(machine, "compilers")
        command = conda_command(machine, "gcc", "gxx", prefix=prefix)
        chosen = {variable: f"{prefix or machine.python.prefix}/bin/{name}"}
        yield untried(machine, "install a compiler with conda", command, variables=chosen)
    stale = {} if machine.variable(variable) is None else {variable: None}
    packages = "build-essential", "gcc-c++", "build-base"
    yield from _from_the_system(machine, "a compiler", *packages, variables=stale)


def _install_headers(machine: Machine) -> Iterator[Fix]:
    version = dotted(machine.python.version[:2])
    if machine.python.base_prefix != "/usr":
        folders = "include and libs folders" if machine.system == "windows" else "include folder"
        summary = (
            f"copy the {folders} of a whole Python {version} into {machine.python.base_prefix}"
        )
        yield untried(machine, summary)
        return
    if _has_debians_python(machine):
        folder = _own_place(machine, "python-headers")
        command = ["sh", "-c", UNPACK_DEB, "sh", folder, f"libpython{version}-dev"]
        summary = "unpack Python's headers into a folder of your own"
        include = f"{folder}/usr/include"
        variables = _in_front(machine, "CPATH", f"{include}/python{version}", include)
        yield untried(machine, summary, command, variables=variables)
    names = f"python{version}-dev", f"python{version}-devel", "python3-dev"
    yield from _from_the_system(machine, "Python's headers", *names)


def _install_toolkit(machine: Machine) -> Fix:
    cuda = torch_cuda(machine)[:2]
    what = f"the CUDA {dotted(cuda)} toolkit" if cuda else "the CUDA toolkit"
    if machine.system == "windows" or cuda < toolkit.FIRST_SPLIT_IN_CONDA:
        return untried(machine, f"install {what} from NVIDIA, and set CUDA_HOME to its folder")
    prefix = None if is_conda(machine) else _own_place(machine, f"cuda-{dotted(cuda)}")
    packages = ["cuda-nvcc", "cuda-libraries-dev", f"cuda-version={dotted(cuda)}"]
    command = conda_command(machine, *packages, prefix=prefix)
    home = prefix or machine.python.prefix
    # conda's toolkit keeps its headers and stubs where only its own compilers look.
    is_arm = machine.files.binary(machine.python.program).cpu == "aarch64"
    target = f"{home}/targets/{'sbsa' if is_arm else 'x86_64'}-linux"
    variables = {
        "CUDA_HOME": home,
        **_in_front(machine, "CPATH", f"{target}/include"),
        **_in_front(machine, "LIBRARY_PATH", f"{target}/lib", f"{target}/lib/stubs"),
    }
    return untried(machine, f"install {what} with conda", command, variables=variables)
