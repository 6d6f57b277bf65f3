"""Findings that do not start from one library's problem."""

from __future__ import annotations

from collections.abc import Iterator

from ldscope.diagnosis.case import Case
from ldscope.diagnosis.finding import ERROR, NOTE, WARNING, Evidence, Finding
from ldscope.diagnosis.installs import gpu_build, host_runtime
from ldscope.diagnosis.library import Library
from ldscope.diagnosis.wording import describe_file, how_found
from ldscope.nvidia.families import DRIVER


def prediction_differs(case: Case, about: set[Library] | None) -> Iterator[Finding]:
    files = case.machine.files
    differing = [
        library
        for library in case.libraries
        if about is None or library in about
        if not files.same(library.file, library.path)
        or (library.lookup is library.opening.lookups[0] and case.is_disproved(library.opening))
    ]
    evidence = []
    for library in differing:
        failure = library.opening.failures[0].message if library.opening.failures else ""
        evidence.append(Evidence("model", failure or "", library.path))
        evidence.append(
            Evidence("loader", "" if library.file else f"{library.name} not found", library.file)
        )
    if differing:
        yield Finding(
            "prediction-differs",
            WARNING,
            "the real loader did not do what ldscope predicted. This is a bug in ldscope: please "
            "report it. The other findings follow the real loader",
            [library.name for library in differing],
            [row.path for row in evidence if row.path],
            evidence,
        )


def unsupported_build(case: Case, assume_driver: bool) -> Iterator[Finding]:
    """A CPU build is a fault only where there is a GPU to use."""
    has_driver = assume_driver or any(k.family is DRIVER and k.file for k in case.libraries)
    for target in case.targets:
        if target.cpu_only:
            yield Finding(
                "unsupported-build",
                ERROR if has_driver else NOTE,
                target.cpu_only.reason,
                paths=[target.folder],
                evidence=[Evidence("effect", "it runs on the CPU, whatever CUDA is installed")],
                fixes=[gpu_build(case.machine, target, target.cpu_only)],
            )


def old_msvc_runtime(case: Case) -> Iterator[Finding]:
    """Code built by Visual C++ 14.40 or later crashes in std::mutex on an older msvcp140.dll."""
    for library in case.libraries:
        if library.name.lower() != "msvcp140.dll" or not library.file:
            continue
        version = case.machine.files.binary(library.file).stated_version()[:2]
        newer = [
            m for m in library.requesters if getattr(m.binary, "linker_version", ()) >= (14, 40)
        ]
        if newer and (14,) < version < (14, 40):
            built = case.machine.syntax.name(newer[0].path)
            yield Finding(
                "host-runtime",
                WARNING,
                f"the MSVC runtime is older than the compiler of {built}",
                [library.name],
                [library.file],
                [
                    Evidence("needs", "msvcp140.dll 14.40 or later"),
                    describe_file(case, "loads", library.file, how_found(case, library.lookup)),
                    Evidence("effect", "the import can crash, or fail with error 1114"),
                ],
                [host_runtime(case.machine, library)],
            )
