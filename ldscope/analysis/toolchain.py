"""The searches that packages make for their tools when they compile at run time.

Each follows the package's own source. Nothing is run: nvcc's version is read from its file.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ldscope.formats.binary import StringQuery
from ldscope.formats.ld_cache import parse_ld_cache
from ldscope.formats.sources import c_defines, python_constants, words
from ldscope.frameworks.discovery import locate
from ldscope.inventory.programs import entries_of, first_with, which
from ldscope.machine.machine import Machine
from ldscope.nvidia.versions import cuda_number
from ldscope.versions import VersionTuple, dotted, parse_version

DRIVER_FILE, DRIVER_LINK, RUNTIME_LINK = "libcuda.so.1", "libcuda.so", "libcudart.so"
TRITON_DRIVER_VARIABLE = "TRITON_LIBCUDA_PATH"
NVCC_RELEASE = StringQuery("nvcc-release", r"Cuda compilation tools, release [0-9][\s -~]{0,200}")
LINKER_FOLDERS = (
    *(f"{top}/lib/{cpu}-linux-gnu" for top in ("/usr", "") for cpu in ("x86_64", "aarch64")),
    *(f"{top}/{lib}" for top in ("/usr", "", "/usr/local") for lib in ("lib64", "lib")),
)
"""Those that gcc or ld searches unasked, on one distribution or another."""


class Tool(Enum):
    C_COMPILER = auto()
    CXX_COMPILER = auto()
    PYTHON_HEADER = auto()
    NINJA = auto()
    NVCC = auto()
    LINK_NAME = auto()


class Lack(NamedTuple):
    """Something that a package looks for, and does not find or cannot use."""

    tool: Tool
    name: str
    searched: str
    """Where it looks, as a phrase."""
    variable: str | None = None
    """The one through which the package can be shown it."""
    found: str | None = None
    """The nvcc of another CUDA; or, for a link name, the library that it should lead to."""
    found_cuda: VersionTuple = ()


Search = Callable[[Machine], Iterator[Lack]]


def triton(machine: Machine) -> Iterator[Lack]:
    """It builds a C module that links to the driver. It brings its own ptxas and cuda.h."""
    yield from _compiler(machine, Tool.C_COMPILER, "CC", ["gcc", "clang"], is_one_word=True)
    yield from _python_header(machine)
    folder = locate(machine, "triton")
    if folder and machine.system == "linux" and (driver := find_driver(machine)):
        yield from _triton_driver(machine, folder, driver)


def torch_extension(machine: Machine, checks_cuda: bool = True) -> Iterator[Lack]:
    """That of torch.utils.cpp_extension."""
    yield from _cxx_tools(machine)
    yield from _python_header(machine)
    if cuda := torch_cuda(machine):
        home = cuda_home(machine)
        lacks = list(_nvcc(machine, home, cuda if checks_cuda else ()))
        # A toolkit of the right release will bring its own libraries.
        yield from lacks or _runtime_link(machine, home, ["lib64", "lib"])


def deepspeed(machine: Machine) -> Iterator[Lack]:
    return torch_extension(machine, checks_cuda=machine.variable("DS_SKIP_CUDA_CHECK") != "1")


def flashinfer(machine: Machine) -> Iterator[Lack]:
    """It writes its own ninja files, and does not compare nvcc with PyTorch."""
    yield from _cxx_tools(machine)
    home = cuda_home(machine)
    if not machine.variable("FLASHINFER_NVCC") and (lacks := list(_nvcc(machine, home, ()))):
        yield from lacks
        return
    yield from _runtime_link(machine, home, ["lib64"])
    if home and machine.system == "linux" and (driver := find_driver(machine)):
        yield from _link_name(
            machine, DRIVER_LINK, [f"{home}/lib64", f"{home}/lib64/stubs"], driver
        )


def _compiler(
    machine: Machine, tool: Tool, variable: str, usual: list[str], is_one_word: bool = False
) -> Iterator[Lack]:
    # On Windows, Visual Studio is found through its installer's records, which are not read.
    if machine.system == "windows":
        return
    title = "a C compiler" if tool is Tool.C_COMPILER else "a C++ compiler"
    chosen = machine.variable(variable)
    if chosen is None:
        if not any(which(machine, name) for name in usual):
            yield Lack(tool, title, f"{' or '.join(usual)} on PATH", variable)
    elif not which(machine, chosen if is_one_word else chosen.strip().partition(" ")[0]):
        yield Lack(tool, title, f'the program "{chosen}", which {variable} names', variable)


def _cxx_tools(machine: Machine) -> Iterator[Lack]:
    yield from _compiler(machine, Tool.CXX_COMPILER, "CXX", ["c++"])
    if not which(machine, "ninja"):
        yield Lack(Tool.NINJA, "ninja", "ninja on PATH", "PATH")


def _python_header(machine: Machine) -> Iterator[Lack]:
    python = machine.python
    folders = [machine.path_style.join(python.base_prefix, "include")]
    if machine.system != "windows":
        usual = f"{folders[0]}/python{dotted(python.version[:2])}"
        folders = [usual + abi for abi in ("", "t", "m", "d")]
    for variable in ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"):
        folders += entries_of(machine, variable)
    if not first_with(machine, folders, "Python.h"):
        yield Lack(Tool.PYTHON_HEADER, "Python.h", f"Python.h in {folders[0]}", "CPATH")


def _cached_folders(machine: Machine, name: str) -> list[str]:
    """Those of the lines of `ldconfig -p` that hold this name."""
    entries = machine.files.parsed("/etc/ld.so.cache", parse_ld_cache)
    return [machine.path_style.parent(entry.path) for entry in entries if name in entry.name]


def _linkable(machine: Machine, folders: Sequence[str], name: str) -> str | None:
    """The linker passes over a library for another CPU, such as the driver's 32-bit copy."""
    files = machine.files
    cpu = files.binary(machine.python.program).cpu
    paths = filter(files.is_file, (machine.path_style.join(folder, name) for folder in folders))
    return next((path for path in paths if files.binary(path).cpu == cpu), None)


def find_driver(machine: Machine) -> str | None:
    if machine.declared:
        return None  # Where that machine keeps it, and under which names, is not known.
    folders = [*entries_of(machine, "LD_LIBRARY_PATH"), *_cached_folders(machine, DRIVER_FILE)]
    return _linkable(machine, [*folders, *LINKER_FOLDERS], DRIVER_FILE)


def _can_link(machine: Machine, name: str, given: Sequence[str]) -> bool:
    # conda's compilers also search their own environment.
    own = f"{machine.python.prefix}/lib"
    folders = [*given, *entries_of(machine, "LIBRARY_PATH"), *LINKER_FOLDERS, own]
    return _linkable(machine, folders, name) is not None


def _link_name(
    machine: Machine, name: str, given: Sequence[str], library: str | None
) -> Iterator[Lack]:
    if not _can_link(machine, name, given):
        searched = f"{name} in {', '.join(given)} and the linker's own folders"
        yield Lack(Tool.LINK_NAME, name, searched, "LIBRARY_PATH", library)


def _runtime_link(machine: Machine, home: str | None, subfolders: list[str]) -> Iterator[Lack]:
    if home and machine.system == "linux":
        # NVIDIA's wheels have the library under its soname only.
        copies = machine.files.glob(f"{home}/lib", f"{RUNTIME_LINK}*")
        given = [f"{home}/{subfolder}" for subfolder in subfolders]
        yield from _link_name(machine, RUNTIME_LINK, given, next(iter(copies), None))


def _triton_driver(machine: Machine, folder: str, driver: str) -> Iterator[Lack]:
    files = machine.files
    if files.is_file(source := f"{folder}/backends/nvidia/driver.py"):
        # From 3.6 it links to the soname, and needs no link name.
        by_soname = DRIVER_FILE in files.parsed(source, python_constants).get("libraries", ())
        sought, linked = DRIVER_FILE, DRIVER_FILE if by_soname else DRIVER_LINK
        is_steerable = True
    elif files.is_file(source := f"{folder}/common/build.py"):
        sought = linked = DRIVER_LINK
        is_steerable = TRITON_DRIVER_VARIABLE in files.parsed(source, words)
    else:
        return
    variable = TRITON_DRIVER_VARIABLE if is_steerable else None
    if is_steerable and (chosen := machine.variable(TRITON_DRIVER_VARIABLE)):
        folders = [chosen]
    elif is_steerable and not files.is_file("/sbin/ldconfig"):
        yield Lack(Tool.LINK_NAME, sought, "it by running /sbin/ldconfig", variable, driver)
        return
    else:
        folders = _cached_folders(machine, sought)
        searched = f"{sought} in the folders that ldconfig lists for the driver"
        if is_steerable and not folders:
            on_path = entries_of(machine, "LD_LIBRARY_PATH")
            folders = [each for each in on_path if files.is_file(f"{each}/{sought}")]
            searched = f"{sought} in ldconfig's cache and on LD_LIBRARY_PATH"
        if not first_with(machine, folders, sought):
            yield Lack(Tool.LINK_NAME, sought, searched, variable, driver)
            return
    if not _can_link(machine, linked, [*folders, f"{folder}/backends/nvidia/lib"]):
        searched = f"{linked} in {', '.join(dict.fromkeys(folders))} and the linker's own folders"
        yield Lack(Tool.LINK_NAME, linked, searched, variable, driver)


def torch_cuda(machine: Machine) -> VersionTuple:
    """Empty if PyTorch is absent or is not built for CUDA."""
    folder = locate(machine, "torch")
    if not folder:
        return ()
    facts = machine.files.parsed(machine.path_style.join(folder, "version.py"), python_constants)
    return parse_version(str(facts.get("cuda") or ""))


def cuda_home(machine: Machine) -> str | None:
    """PyTorch and FlashInfer take the first of these, whether or not it holds a compiler."""
    if chosen := machine.variable("CUDA_HOME") or machine.variable("CUDA_PATH"):
        return chosen
    if on_path := which(machine, "nvcc"):
        return machine.path_style.parent(machine.path_style.parent(on_path))
    if machine.system == "windows":
        usual = machine.files.glob("C:\\Program Files", "NVIDIA GPU Computing Toolkit/CUDA/v*.*")
        return next(iter(usual), None)
    return "/usr/local/cuda" if machine.files.is_folder("/usr/local/cuda") else None


def nvcc_in(machine: Machine, home: str) -> str | None:
    return which(machine, machine.path_style.join(home, "bin", "nvcc"))


def _nvcc(machine: Machine, home: str | None, wanted: VersionTuple) -> Iterator[Lack]:
    if home is None:
        yield Lack(Tool.NVCC, "nvcc", "CUDA_HOME, nvcc on PATH, and the usual folder", "CUDA_HOME")
    elif not (nvcc := nvcc_in(machine, home)):
        yield Lack(Tool.NVCC, "nvcc", f"bin/nvcc in {home}", "CUDA_HOME")
    elif wanted:
        release = _nvcc_release(machine, home, nvcc)
        if release and release[0] != wanted[0]:
            yield Lack(Tool.NVCC, "nvcc", f"bin/nvcc in {home}", "CUDA_HOME", nvcc, release)


def _nvcc_release(machine: Machine, home: str, nvcc: str) -> VersionTuple:
    """Where nvcc is a script, as on Debian, the toolkit's header tells. Empty if nothing does."""
    for banner in machine.files.binary(nvcc).strings(NVCC_RELEASE):
        return parse_version(banner.partition("release ")[2])[:2]
    header = machine.path_style.join(home, "include", "cuda_runtime_api.h")
    packed = parse_version(machine.files.parsed(header, c_defines).get("CUDART_VERSION"))
    return cuda_number(packed[0])[:2] if packed else ()
