"""The finding codes, each with its long explanation."""

from __future__ import annotations

from typing import NamedTuple

from ldscope.enums import StrEnum


class Code(StrEnum):
    MISSING = "missing"
    UNREACHABLE = "unreachable"
    WRONG_MAJOR = "wrong-major"
    SHADOWED = "shadowed"
    TOO_OLD = "too-old"
    BROKEN_LINK = "broken-link"
    DAMAGED = "damaged"
    RENAMED = "renamed"
    MIXED_FAMILY = "mixed-family"
    ABI_MISMATCH = "abi-mismatch"
    OVERWRITTEN = "overwritten"
    CONFLICT = "conflict"
    HOST_RUNTIME = "host-runtime"
    UNSUPPORTED_BUILD = "unsupported-build"
    OS_LIMIT = "os-limit"
    DRIVER_MISSING = "driver-missing"
    DRIVER_STUB = "driver-stub"
    DRIVER_MISMATCH = "driver-mismatch"
    DRIVER_FAULT = "driver-fault"
    DRIVER_TOO_OLD = "driver-too-old"
    PATH_ENTRY = "path-entry"
    LOAD_FAILED = "load-failed"
    PREDICTION_DIFFERS = "prediction-differs"
    NOT_CHECKED = "not-checked"
    NOT_LOADER = "not-loader"
    TOOLCHAIN = "toolchain"
    HARMLESS = "harmless"


class Explanation(NamedTuple):
    meaning: str
    explanation: str
    cure: str
    harmful: str = ""


CODES: dict[str, Explanation] = {
    Code.MISSING: Explanation(
        "No version of the library was found",
        "No version of the library is on the search path, in this environment or in a toolkit "
        "folder, and no other environment has a compatible copy. The library may be a "
        "dependency of the one that the error message names.",
        "Install it into this environment, from its maker's own package.",
        "Never take a DLL from a download site. Linking another library under the missing name "
        "silences the check and supplies nothing.",
    ),
    Code.UNREACHABLE: Explanation(
        "A compatible copy is on disk, in a folder that is not searched",
        "Each object searches by its own rules. conda's Python finds the environment's lib folder "
        "through an RPATH, but a library with a RUNPATH, as TensorFlow's have, ignores every "
        "RPATH. So ctypes can load a file that TensorFlow cannot.",
        "Add one folder to the search path, for this environment only. If the folder also holds "
        "copies of system libraries, use a folder of links to the GPU libraries alone.",
        "Setting os.environ['LD_LIBRARY_PATH'] in a running process does nothing. An export in "
        "~/.bashrc can later hide newer libraries. conda's whole lib folder on LD_LIBRARY_PATH "
        "can break ssh, git and vim. `ldconfig DIR` is lost at the next rebuild of the cache.",
    ),
    Code.WRONG_MAJOR: Explanation(
        "Only another major version is installed",
        "The number in a library's name is its major version, and those are not "
        "interchangeable. It is not the CUDA version: cuSOLVER is 10 in CUDA 11.0, and 11 in both "
        "CUDA 11.1 and CUDA 12.",
        "Install the major version that is needed, beside the other, or use a release of the "
        "framework made for what you have. The driver need not change.",
        "Do not rename or link one major version as another. It may load, and then crash or "
        "compute wrong results.",
    ),
    Code.SHADOWED: Explanation(
        "An incompatible copy wins over a compatible one of the same name",
        "The loader takes the first file of the right name, whatever its version, and a name that "
        "is already loaded is never searched for again. LD_LIBRARY_PATH beats a RUNPATH, so a "
        "system toolkit can hide the wheels installed for the framework.",
        "Remove or demote the path entry, preload or package that brings the incompatible copy.",
        "Installing yet another copy, or appending the right folder to the end of the path, "
        "changes nothing. Do not overwrite another package's file, or copy into System32.",
    ),
    Code.TOO_OLD: Explanation(
        "The copy that loads is incompatible, and no compatible one exists",
        "The file has the right name, but it fails the framework's version rule, or lacks a "
        "symbol or a symbol version that something imports. TensorFlow from 1.8 wants the cuDNN "
        "major that it was built with and at least the same minor; before that, the same minor.",
        "Install a version that fits into this environment.",
        "Switching a framework's version check off only moves the failure to a later call.",
    ),
    Code.BROKEN_LINK: Explanation(
        "The name is a dangling or looping symlink, or the real file lacks its link name",
        "Libraries are asked for by a short name that is usually a link to the real file. Copying "
        "part of a set, or deleting an old version, leaves links that lead nowhere. The loader "
        "skips them and reports 'No such file or directory'.",
        "Make the link again, to the same library and the same major version.",
        "Never link across major versions, and never point libcuda.so.1 at the toolkit's stub.",
    ),
    Code.DAMAGED: Explanation(
        "Empty, cut short, not a library, or for another CPU or OS",
        "An empty or non-library file ends the search, even when a good copy comes later. A file "
        "cut short can kill the process with a bus error. A file for another CPU is skipped, and "
        "the message then says that it does not exist.",
        "Reinstall the package that owns it, by force. Check for a full disk first.",
        "A plain `pip install` answers 'already satisfied' and repairs nothing.",
    ),
    Code.RENAMED: Explanation(
        "The file is another library or major version than its name says",
        "A library records its own name: the SONAME on Linux, the export table's name on Windows. "
        "This one was renamed or linked, usually to silence an earlier 'not found'.",
        "Undo the rename, and install the major version that is asked for.",
        "That it loads proves nothing: structures and calls differ between major versions.",
    ),
    Code.MIXED_FAMILY: Explanation(
        "Libraries of one cuDNN or CUDA release come from different releases",
        "cuDNN is a small dispatcher that opens its sub-libraries by name, and cuBLAS links to "
        "cuBLASLt. Each name is searched for on its own, so two installs can mix although every "
        "file is sound. Some names also span releases: libcusolver.so.11 is in CUDA 11 and 12.",
        "Let all of them come from one place.",
        "Copying one file of a set, or adding more folders to the path, makes more mixtures.",
    ),
    Code.ABI_MISMATCH: Explanation(
        "A package was built for another version of its framework, CUDA, NumPy or Python",
        "A compiled extension uses the framework's C++ symbols, which change with each release "
        "and with the _GLIBCXX_USE_CXX11_ABI setting. ldscope shows the missing symbol and the "
        "nearest one that is there. A module that was compiled against NumPy 1 cannot use NumPy 2. "
        "Python passes over a module whose file name is for another Python or system.",
        "Install the package's release for exactly this framework, or build it against that, "
        "without pip's cache and without build isolation.",
        "Changing CUDA or any search path does nothing. A plain reinstall takes the same cached "
        "wheel again.",
    ),
    Code.OVERWRITTEN: Explanation(
        "Two packages own one file, or a file differs from its package's record",
        "pip lets two packages install the same path, and the last one wins: onnxruntime and "
        "onnxruntime-gpu do, and so do the cu11, cu12 and cu13 wheels of cuDNN. Files above 4 MB "
        "are compared with the record by size alone. conda lets an old package overwrite a newer "
        "one's link to its library.",
        "Uninstall both wheels, then install the one that you want. With conda, reinstall the "
        "package that was overwritten.",
        "Uninstalling only one deletes the files that they share.",
    ),
    Code.CONFLICT: Explanation(
        "Import order, two OpenMP runtimes, static TLS, a symbol clash",
        "Each part works alone, but not in this order in one process.",
        "Change the import order, or keep the two in separate processes. For static TLS, preload "
        "the exact file that the message names.",
        "KMP_DUPLICATE_LIB_OK=TRUE hides the check, and can give silently wrong results.",
    ),
    Code.HOST_RUNTIME: Explanation(
        "glibc, libstdc++, the MSVC runtime, executable stack, CPU features",
        "The binary needs more of the system than the system has. The GPU libraries are not at "
        "fault.",
        "For libstdc++ or the MSVC runtime, update the copy that is named. For glibc, use another "
        "build of the package, or a newer system or container.",
        "Never replace glibc or libstdc++ by hand: the system may not start again.",
    ),
    Code.UNSUPPORTED_BUILD: Explanation(
        "A CPU-only build, or no code for this GPU",
        "The package, or the library that the finding names, was built without what is needed. "
        "A GPU runs machine code of its own major version, or PTX that its driver can compile. "
        "TensorFlow 2.10 is the last release with GPU support on native Windows.",
        "Install another build of it, or build it again for this GPU.",
        "Reinstalling the same release changes nothing.",
    ),
    Code.OS_LIMIT: Explanation(
        "Address space, page file, noexec, permissions, policy",
        "The file is intact, and the system refuses to read or map it.",
        "Lift the limit, or move the environment to where it does not apply.",
        "Reinstalling in the same place changes nothing.",
    ),
    Code.DRIVER_MISSING: Explanation(
        "The NVIDIA driver's library was not found",
        "libcuda.so.1 (nvcuda.dll on Windows) comes with the driver, never with a toolkit, a "
        "wheel or a conda package. Login nodes, image builds and containers started without GPU "
        "access do not have it.",
        "Install the driver on the host, start the container with --gpus all, or move to a GPU "
        "node. In an image build, pass --assume-driver.",
        "Do not link the toolkit's stubs/libcuda.so as libcuda.so.1, and do not install a driver "
        "inside a container or inside WSL.",
    ),
    Code.DRIVER_STUB: Explanation(
        "The toolkit's stub is loaded in place of the driver",
        "lib64/stubs/libcuda.so lets programs link on a machine with no driver. It loads cleanly, "
        "and every call returns error 34. It wins once it is linked as libcuda.so.1 in a searched "
        "folder, as many Dockerfiles do.",
        "Take the stubs folder off the run-time search path, or remove the link.",
        "Never link the stub as libcuda.so.1 to silence 'not found'.",
    ),
    Code.DRIVER_MISMATCH: Explanation(
        "The driver's library does not match its kernel module",
        "An update replaces the library at once and the kernel module at the next start (error "
        "803). cuda-compat is a newer library for older kernel modules, on data-centre GPUs only "
        "(804 elsewhere). Under WSL the only right library is the one in /usr/lib/wsl.",
        "Restart the machine; or take the compat folder off the path; or remove the Linux driver "
        "packages from WSL.",
        "Do not install a driver inside a container or WSL, or add compat to ld.so.conf for all.",
    ),
    Code.DRIVER_FAULT: Explanation(
        "The driver loads, and offers no GPU",
        "CUDA_VISIBLE_DEVICES may hide every GPU, the job or container may have been given none, "
        "or the kernel module may be stuck, as it can be after a suspend.",
        "Unset the variable, ask for a GPU, or reload the nvidia_uvm module.",
        "Reinstalling CUDA, cuDNN or the framework changes nothing.",
    ),
    Code.DRIVER_TOO_OLD: Explanation(
        "The driver is older than the framework's CUDA needs",
        "From CUDA 11 on, any driver of the same major version works; before that, the driver must "
        "support the exact release. The 'CUDA Version' that nvidia-smi prints is the newest that "
        "the driver supports, not an installed toolkit.",
        "Upgrade the driver, or install a build of the framework for an older CUDA.",
        "Installing another toolkit changes nothing.",
    ),
    Code.PATH_ENTRY: Explanation(
        "A path variable entry that cannot work as meant",
        "The loader takes each entry literally: quotes, ~, variables and spaces are not expanded "
        "or removed, a file is not a folder, and subfolders are not searched. On Linux an empty "
        "entry means the current folder.",
        "Correct the entry where it is set.",
        "`export LD_LIBRARY_PATH=DIR:$LD_LIBRARY_PATH` leaves an empty entry when the variable "
        "was unset.",
    ),
    Code.LOAD_FAILED: Explanation(
        "The real load failed, crashed or hung, and no other code explains it",
        "ldscope loads libraries in a child process, so a crash or a hang costs only that "
        "library. The loader's or the library's own words are shown. A program may also start, "
        "and die later in a call to a function that none of its libraries defines.",
        "Reinstall the package that owns the file. On a slow network disk, raise --timeout.",
    ),
    Code.PREDICTION_DIFFERS: Explanation(
        "The real loader chose another file than the model",
        "This is a bug in ldscope, or something that it does not model, such as an LD_AUDIT "
        "library or one that opens others as it starts. The other findings follow what the real "
        "loader did.",
        "Please report it, with the output of `ldscope check --json`.",
    ),
    Code.NOT_CHECKED: Explanation(
        "The target loads libraries that ldscope could not work out",
        "A package can build a library's name at run time, and a new release can load its "
        "libraries in a way that ldscope does not know. This is not a fault, but it is no "
        "all-clear either: a fault among those libraries would not have been seen.",
        "Run the program under `ldscope run`, which records what it really loads.",
    ),
    Code.NOT_LOADER: Explanation(
        "A real failure whose cause is not a library",
        "The program failed, and no library that it asked for is to blame: it raised an error of "
        "its own, ran out of memory, or ended with a status. Loads that failed along the way were "
        "probes, after which it carried on.",
        "Read the program's own message.",
        "Reinstalling CUDA or changing the search path will not help, and can break what works.",
    ),
    Code.TOOLCHAIN: Explanation(
        "A package compiles at run time, and lacks a compiler, a header or a link name",
        "triton, DeepSpeed, FlashInfer and PyTorch's extensions build code when they are first "
        "used. That takes files which running a library does not: a compiler, Python.h, ninja, "
        "the link name libcuda.so, or an nvcc of PyTorch's own CUDA major version.",
        "Install the tool, or set the variable through which the package looks for it.",
        "Never put a toolkit's stubs folder on LD_LIBRARY_PATH to supply libcuda.so. The stub can "
        "then be loaded in place of the driver.",
    ),
    Code.HARMLESS: Explanation(
        "A message in a log that is not the problem",
        "Frameworks print warnings on healthy machines too: about TensorRT, NUMA nodes, or a "
        "factory that is already registered. Only `triage` gives this code, and it clears only "
        "the message that it names, never the rest of the log.",
        "Nothing. If the program fails, look for another message, or run `ldscope check`.",
        "Installing libraries or setting variables to silence these can break a working set-up.",
    ),
}
