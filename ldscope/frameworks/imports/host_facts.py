"""What the standard library would tell the source about the inspected machine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ldscope.frameworks.imports.values import UNKNOWN, External, Record
from ldscope.inventory.programs import which
from ldscope.machine.machine import Machine

RTLD = {"RTLD_LOCAL": 0, "RTLD_LAZY": 1, "RTLD_NOW": 2, "RTLD_NOLOAD": 4, "RTLD_GLOBAL": 256}


class Spellings(NamedTuple):
    platform: str
    system: str
    suffix: str
    """Of extension modules."""


SPELLINGS = {
    "linux": Spellings("linux", "Linux", ".so"),
    "windows": Spellings("win32", "Windows", ".pyd"),
    "macos": Spellings("darwin", "Darwin", ".so"),
}


def constants(machine: Machine) -> dict[str, Any]:
    python, style = machine.python, machine.path_style
    is_old_linux = machine.system == "linux" and python.version < (3, 3)
    return {
        "sys.platform": "linux2" if is_old_linux else SPELLINGS[machine.system].platform,
        "sys.version_info": (*python.version[:3], "final", 0),
        "sys.version_info.major": python.version[0],
        "sys.version_info.minor": python.version[1],
        "sys.maxsize": 2 ** (_bits(machine) - 1) - 1,
        "sys.prefix": python.prefix,
        "sys.exec_prefix": python.prefix,
        "sys.base_prefix": python.base_prefix,
        "sys.executable": python.executable,
        "sys.implementation.name": python.implementation.lower(),
        "sys.argv": ["-c"],
        "sys.version": ".".join(map(str, python.version[:3])),
        "sys.path": list(python.import_path),
        "os.name": "nt" if machine.system == "windows" else "posix",
        **{f"{module}.sep": style.separator for module in ("os", "os.path")},
        **{f"{module}.pathsep": style.list_separator for module in ("os", "os.path")},
        **{f"{module}.pardir": ".." for module in ("os", "os.path")},
        **{f"{module}.{name}": RTLD[name] for module in ("os", "ctypes") for name in RTLD},
        "ctypes.DEFAULT_MODE": 0,
        "ctypes.cdll._dlltype": External("ctypes.CDLL"),
        "typing.TYPE_CHECKING": False,
        "builtins.TYPE_CHECKING": False,
    }


def questions(machine: Machine) -> dict[str, Callable[..., Any]]:
    spelt, python = SPELLINGS[machine.system], machine.python
    cpu = machine.files.binary(python.program).cpu.replace("-", "_")
    if machine.system == "windows":
        cpu = {"x86_64": "AMD64", "aarch64": "ARM64"}.get(cpu, cpu)
    sites = [folder for folder in python.import_path if folder.endswith("-packages")]
    paths = dict.fromkeys(("purelib", "platlib"), sites[0]) if sites else {}
    paths["data"] = python.prefix
    tag = {"linux": "linux", "windows": "win"}.get(machine.system)
    return {
        "platform.system": lambda: spelt.system,
        "platform.machine": lambda: cpu,
        "platform.architecture": lambda *_: (f"{_bits(machine)}bit", UNKNOWN),
        "platform.python_implementation": lambda: python.implementation,
        "platform.uname": lambda: Record({"system": spelt.system, "machine": cpu}),
        "os.uname": lambda: Record({"sysname": spelt.system, "machine": cpu}),
        "os.getcwd": lambda: machine.files.cwd,
        "struct.calcsize": lambda code: _bits(machine) // 8 if code == "P" else UNKNOWN,
        "shutil.which": lambda name: which(machine, name) if isinstance(name, str) else UNKNOWN,
        "site.getsitepackages": lambda: list(sites),
        "sysconfig.get_path": lambda name: paths.get(name, UNKNOWN),
        "sysconfig.get_platform": lambda: f"{tag}-{cpu.lower()}" if tag else UNKNOWN,
        "sysconfig.get_paths": lambda: dict(paths),
        "sys.getdlopenflags": lambda: RTLD["RTLD_NOW"],
    }


def has_attribute(machine: Machine, name: str) -> Any:
    """hasattr, for the attributes by which packages tell systems apart."""
    on_windows = machine.system == "windows"
    if name == "os.add_dll_directory":
        return on_windows and machine.python.version >= (3, 8)
    if name in ("ctypes.windll", "ctypes.WinDLL", "sys.getwindowsversion"):
        return on_windows
    if name in ("sys.getdlopenflags", "sys.setdlopenflags", "os.RTLD_GLOBAL"):
        return not on_windows
    if name in ("sys.frozen", "sys._MEIPASS", "sys.pypy_version_info", "sys.getandroidapilevel"):
        return False
    return UNKNOWN


def _bits(machine: Machine) -> int:
    return machine.files.binary(machine.python.program).bits or 64
