"""A library's real version without loading it, from the best evidence at hand."""

from __future__ import annotations

from dataclasses import dataclass

from ldscope.inventory.owners import claims, owner_of
from ldscope.machine.machine import Machine
from ldscope.nvidia.cudnn import version_in_code
from ldscope.nvidia.families import CUDNN, DRIVER
from ldscope.nvidia.names import LibraryName, file_name, parse_name
from ldscope.versions import VersionTuple, dotted, parse_version


@dataclass(frozen=True)
class LibraryVersion:
    """A library's version, and where it was read."""

    number: VersionTuple
    source: str
    is_guess: bool = False
    text: str = ""
    """Its spelling, where leading zeros matter: driver 580.65.06."""

    def __str__(self) -> str:
        return self.text or dotted(self.number)


def own_name(machine: Machine, path: str) -> LibraryName:
    """What the file calls itself, or failing that what it is called."""
    binary, called = machine.files.binary(path), parse_name(machine.path_style.name(path))
    own = parse_name(binary.soname) if binary.soname else called
    # An export table may hold a build-time name, as nvcuda.dll's does.
    return called if binary.format == "pe" and own.family is None else own


def real_version(machine: Machine, path: str) -> LibraryVersion | None:
    binary = machine.files.binary(path)
    if binary.defect:
        return None
    if machine.declared and machine.is_placeholder(path):
        text = machine.declared.driver
        return (
            LibraryVersion(parse_version(text), "the declared machine", text=text) if text else None
        )
    name = own_name(machine, path)
    major = parse_version(name.suffix) if binary.soname and binary.format == "elf" else ()
    if name.family and name.family.in_driver:
        major = ()
    for evidence in (_from_code, _from_resource, _from_package, _from_core, _from_file_name):
        found = evidence(machine, path, name)
        if found and found.number[: len(major[:1])] == major[:1]:
            return found
    return LibraryVersion(major, "its SONAME") if major else None


def _from_code(machine: Machine, path: str, name: LibraryName) -> LibraryVersion | None:
    if name.family is not CUDNN:
        return None
    if number := version_in_code(machine.files.binary(path), name.major):
        return LibraryVersion(number, "its code")
    return _from_core(machine, path, name) if name.is_main_library else None


def core_beside(machine: Machine, path: str, name: LibraryName) -> str | None:
    """Where the core sub-library would be, if it came with this file."""
    sub_libraries = name.family.sub_libraries if name.family else None
    stem = sub_libraries.core(name.major) if sub_libraries else None
    if stem is None:
        return None
    core = file_name(machine.system, stem, dotted(name.major))
    return machine.path_style.join(machine.path_style.parent(path), core)


def _from_core(machine: Machine, path: str, name: LibraryName) -> LibraryVersion | None:
    core = core_beside(machine, machine.files.real(path), name)
    if core and (number := version_in_code(machine.files.binary(core), name.major)):
        return LibraryVersion(number, f"the code of {machine.path_style.name(core)}")
    return None


def _from_resource(machine: Machine, path: str, name: LibraryName) -> LibraryVersion | None:
    number = machine.files.binary(path).stated_version()
    if name.family is DRIVER and len(number) == 4:
        # 31.0.15.3623 is driver 536.23.
        digits = f"{number[2] % 10}{number[3]:04}"
        return LibraryVersion(
            (int(digits[:3]), int(digits[3:])),
            "its version resource",
            text=f"{digits[:3]}.{digits[3:]}",
        )
    is_other_major = name.family is CUDNN and number[:1] != name.major
    # Many of NVIDIA's DLLs say 6.14.11, whatever they are.
    if not any(number) or (name.family and number[:2] == (6, 14)) or is_other_major:
        return None
    return LibraryVersion(number[:3], "its version resource")


def _from_package(machine: Machine, path: str, name: LibraryName) -> LibraryVersion | None:
    family = name.family
    owner = owner_of(machine, path) if family else None
    if not owner or not family:
        return None
    if not any(word and word.lower() in owner.name for word in (family.pip, family.conda)):
        return None
    node = machine.files.node(path)
    recorded = [file.size for _, file in claims(machine.files, node.real_path) if file.size]
    if owner.manager == "pip" and recorded and node.size not in recorded:
        return None
    number = parse_version(owner.version.rpartition(":")[2])[:3]
    return LibraryVersion(number, f"the record of {owner}") if number else None


def _from_file_name(machine: Machine, path: str, name: LibraryName) -> LibraryVersion | None:
    real_name = machine.path_style.name(machine.files.real(path))
    suffix = parse_name(real_name).suffix if ".so" in real_name else ""
    # WSL's libcuda.so.1.1 carries no driver version.
    if "." not in suffix or (name.family is DRIVER and suffix.startswith("1.")):
        return None
    return LibraryVersion(
        parse_version(suffix)[:3],
        "its file name only",
        is_guess=True,
        text=suffix if name.family is DRIVER else "",
    )
