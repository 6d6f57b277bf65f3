"""Loads that no import table shows: cuDNN's sub-libraries, NVRTC's builtins, delay imports."""

from __future__ import annotations

from functools import partial

from ldscope.frameworks.coverage import note_coverage
from ldscope.frameworks.loads import (
    Loader,
    Need,
    Purpose,
    Simulation,
    expected,
    optional,
)
from ldscope.inventory.real_version import own_name, real_version
from ldscope.loaders.process import Module, breadth_first
from ldscope.machine.machine import Machine
from ldscope.nvidia import cudnn, nvrtc
from ldscope.nvidia.families import CUBLASLT, CUDNN, DRIVER, NVRTC
from ldscope.nvidia.names import (
    LibraryName,
    file_name,
    parse_name,
)
from ldscope.versions import dotted

ABORTS = "the GPU is listed, then cuDNN aborts the process at its first use"
BUILTINS = expected(
    "named inside NVRTC", 'compiling a kernel fails: "nvrtc: error: failed to open ..."'
)


def make_hidden_loads(simulation: Simulation) -> None:
    machine = simulation.process.machine
    for module, (target, _) in _loaded(simulation).items():
        if module.binary.delayed() and target.holds(module):
            _open_delay_imports(Loader(simulation, target), module)
    for module, (target, need) in _loaded(simulation).items():
        name, load = own_name(machine, module.path), Loader(simulation, target)
        if not name.is_main_library or not (need.required or need.expected):
            continue
        if name.family is CUDNN and _core_of(name):
            _open_cudnn_sub_libraries(load, module, need._replace(effect=ABORTS))
        elif name.family is NVRTC:
            for builtins in names_opened_by(machine, module.path)[-1:]:
                if not _has_renamed_builtins(machine, module, builtins):
                    load.dlopen(builtins, BUILTINS, module)
    note_coverage(simulation)


def _has_renamed_builtins(machine: Machine, library: Module, builtins: str) -> bool:
    """A wheel may bundle them under another name, and link its own module to them."""
    release = nvrtc.builtins_release(builtins)
    if not release or library.binary.format != "elf":
        return False
    with machine.unknowns.skipping("whether NVRTC's builtins are linked in"):
        return any(
            module.binary.exports(nvrtc.builtins_function(release))
            for module in library.scope
            if (name := module.binary.soname or "") != builtins and nvrtc.builtins_release(name)
        )
    return False


def names_opened_by(machine: Machine, path: str) -> list[str]:
    """The libraries that an NVIDIA library names in its read-only data, to open at run time."""
    binary, name = machine.files.binary(path), own_name(machine, path)
    query = name.family.opens.get(binary.format) if name.family else None
    if query is None or not _opens_others(name):
        return []
    return machine.files.remember((query, binary), partial(binary.strings, query))


def _core_of(name: LibraryName) -> str | None:
    sub_libraries = name.family.sub_libraries if name.family else None
    return sub_libraries.core(name.major) if sub_libraries else None


def _opens_others(name: LibraryName) -> bool:
    if name.family is not CUDNN:
        return name.is_main_library
    core = _core_of(name)
    if name.is_main_library:
        return core is not None
    return name.stem == core and cudnn.core_opens_sub_libraries(name.major)


def _loaded(simulation: Simulation) -> dict[Module, Purpose]:
    """Each module that stays loaded, with the strongest need for it."""
    found: dict[Module, Purpose] = {}
    for call, purpose in simulation.purposes.items():
        if call.module is None:
            continue
        for module in breadth_first([call.module]):
            if module not in found or (purpose.need.required and not found[module].need.required):
                found[module] = purpose
    return found


def _open_delay_imports(load: Loader, module: Module) -> None:
    for name in module.binary.delayed():
        is_driver = parse_name(name).family is DRIVER
        need = Need("a delay import", "its first call ends the process", required=is_driver)
        load.dlopen(name, need, module)


def _open_cudnn_sub_libraries(load: Loader, dispatcher: Module, need: Need) -> None:
    machine = load.machine
    name, found = own_name(machine, dispatcher.path), real_version(machine, dispatcher.path)
    version, core = found.number if found else name.major, _core_of(name)
    if machine.system == "windows" and cudnn.needs_zlib_dll(version):
        source = f"cuDNN {dotted(version)} needs it, and does not ship it"
        load.dlopen(cudnn.ZLIB_DLL, need._replace(source=source), dispatcher)
    suffixes = cudnn.sub_library_suffixes(machine.system, version)
    only_some_need = CUDNN.sub_libraries.optional if CUDNN.sub_libraries else ()
    callers = [dispatcher]
    opened: dict[str, Module | None] = {}
    for caller in callers:
        stems = {parse_name(name).stem for name in names_opened_by(machine, caller.path)}
        for stem in sorted(stems - opened.keys(), key=lambda stem: (stem != core, stem)):
            own_need = need._replace(
                source=f"named inside {machine.path_style.name(caller.path)}",
                required=need.required and not stem.startswith(only_some_need),
            )
            call = load.first_of(
                [file_name(machine.system, stem, suffix) for suffix in suffixes],
                partial(load.dlopen, need=own_need, caller=caller, lazy=True),
                usual=file_name(machine.system, stem, dotted(name.major)),
            )
            opened[stem] = call.module
            if stem == core and call.module:
                callers.append(call.module)
    core_module, engines = opened.get(core or ""), opened.get(cudnn.CUBLASLT_OPENER)
    if machine.system == "linux" and core_module and engines:
        with machine.unknowns.skipping("the CUDA libraries that cuDNN opens"):
            _open_cudnn_toolkit_libraries(load, core_module, engines)


def _open_cudnn_toolkit_libraries(load: Loader, core: Module, engines: Module) -> None:
    """cuDNN 9 opens those of the CUDA that it was built for, which need not be the framework's."""
    major = cudnn.cuda_major_in_code(core.binary)
    if major is None:
        # The name is there too, but a search of so large a file takes a while.
        names = engines.binary.strings(cudnn.CUBLASLT_NAME)
        major = next((parse_name(name).major[0] for name in names), None)
    if major is None:
        return
    source = f"this cuDNN is built for CUDA {major}, and opens it"
    need = expected(source, "cuDNN fails, or aborts the process, when an engine needs it")
    load.dlopen(file_name("linux", CUBLASLT.key, str(major)), need, engines)
    need = optional(source, "cuDNN does without the engines that it compiles at run time")
    names = [file_name("linux", NVRTC.key, suffix) for suffix in (str(major), "")]
    load.first_of(names, partial(load.dlopen, need=need, caller=core), usual=names[0])
