"""ctypes.util.find_library, whose search is not the loader's.

On Linux it reads `ldconfig -p`, then asks gcc and then ld to link with -lNAME, and has objdump read
the soname. So LD_LIBRARY_PATH helps only where there is a libNAME.so, and binutils are installed.
On Windows it looks along PATH alone.
"""

from __future__ import annotations

from collections.abc import Iterator

from ldscope.formats.ld_cache import parse_ld_cache
from ldscope.inventory.programs import entries_of, first_with
from ldscope.loaders.glibc.cache import ACCEPTED_FLAGS, CACHE_FILE
from ldscope.machine.machine import Machine

LINKER_FOLDERS = ("/usr/local/lib64", "/lib64", "/usr/lib64", "/usr/local/lib", "/lib", "/usr/lib")
TRIPLETS = {"x86-64": "x86_64", "ppc64": "powerpc64le", "x86": "i386"}


def find_library(machine: Machine, name: str) -> str | None:
    if machine.system == "windows":
        spellings = [name] if name.lower().endswith(".dll") else [name, f"{name}.dll"]
        return first_with(machine, entries_of(machine, "PATH"), *spellings)
    if machine.system == "macos":
        folders = [*entries_of(machine, "DYLD_LIBRARY_PATH"), "/usr/local/lib", "/usr/lib"]
        return first_with(machine, folders, f"lib{name}.dylib", f"{name}.dylib")
    return _in_cache(machine, name) or _by_linking(machine, name) or _in_prefix(machine, name)


def usual_file(machine: Machine, name: str) -> str:
    """A name under which to report that find_library found nothing."""
    if machine.system == "windows":
        return name if name.lower().endswith(".dll") else f"{name}.dll"
    file = f"lib{name}.dylib" if machine.system == "macos" else f"lib{name}.so"
    # The loader would find a copy on LD_LIBRARY_PATH that find_library cannot.
    is_on_path = first_with(machine, entries_of(machine, "LD_LIBRARY_PATH"), file)
    return f"/usr/local/lib/{file}" if is_on_path else file


def _has_program(machine: Machine, *names: str) -> bool:
    return first_with(machine, entries_of(machine, "PATH"), *names) is not None


def _in_cache(machine: Machine, name: str) -> str | None:
    if not machine.files.is_file("/sbin/ldconfig"):
        return None
    accepted = ACCEPTED_FLAGS.get(machine.files.binary(machine.python.program).cpu, (1, 3))
    for entry in machine.files.parsed(CACHE_FILE, parse_ld_cache):
        if entry.name.startswith(f"lib{name}.") and entry.flags in accepted:
            return entry.name
    return None


def _by_linking(machine: Machine, name: str) -> str | None:
    if not _has_program(machine, "objdump") or not _has_program(machine, "ld"):
        return None
    for folder in _link_folders(machine):
        path = f"{folder}/lib{name}.so"
        if machine.files.is_file(path) and (soname := machine.files.binary(path).soname):
            return soname
    return None


def _link_folders(machine: Machine) -> Iterator[str]:
    cpu = machine.files.binary(machine.python.program).cpu
    triplet = f"{TRIPLETS.get(cpu, cpu)}-linux-gnu"
    if _has_program(machine, "gcc", "cc"):
        yield f"/usr/lib/{triplet}"
        yield from entries_of(machine, "LIBRARY_PATH")
    if machine.python.version >= (3, 6):
        yield from entries_of(machine, "LD_LIBRARY_PATH")
        yield from (f"{folder}/{triplet}" for folder in ("/usr/local/lib", "/usr/lib"))
        yield from LINKER_FOLDERS


def _in_prefix(machine: Machine, name: str) -> str | None:
    """conda patches its Python to look in the environment, and Alpine in the loader's folders."""
    files, prefix = machine.files, machine.python.base_prefix
    if files.is_folder(f"{prefix}/conda-meta"):
        return first_with(machine, [f"{prefix}/lib"], name, f"lib{name}.so", f"lib{name}")
    if files.is_file("/etc/alpine-release"):
        for folder in [
            *entries_of(machine, "LD_LIBRARY_PATH"),
            "/lib",
            "/usr/local/lib",
            "/usr/lib",
        ]:
            for path in files.glob(folder, f"lib{name}.so*"):
                return machine.path_style.name(path)
    return None
