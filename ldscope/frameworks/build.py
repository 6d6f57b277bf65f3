"""The facts about how an installed package was built. They are read once, and never change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ldscope.enums import StrEnum
from ldscope.inventory.owners import Owner
from ldscope.versions import VersionRequirement, VersionTuple


@dataclass(frozen=True)
class Fact:
    """A fact as `-v` shows it."""

    name: str
    value: str
    source: str


class CpuOnly(NamedTuple):
    """Why a build cannot use a GPU at all."""

    reason: str
    advice: str
    gpu_wheels: tuple[str, ...] = ()
    older_wheels: Mapping[int, str] = {}
    """What to install in their place for an older CUDA, by its major version."""


class Accelerator(StrEnum):
    """What a build computes with in place of CUDA."""

    ROCM = "ROCm"
    XPU = "XPU"
    DIRECTML = "DirectML"
    OPENVINO = "OpenVINO"
    OTHER = "another accelerator"


class Xla(NamedTuple):
    """Where the XLA compiler starts its search for ptxas and libdevice."""

    folder: str
    """That of the binary which holds XLA."""
    toolkit: str | None = None
    """The toolkit's path, as built in."""


@dataclass(frozen=True)
class Build:
    """What a framework's files say of how it was built."""

    version: str | None = None
    owner: Owner | None = None
    cuda: VersionTuple = ()
    """The CUDA release that it was built for."""
    cpu_only: CpuOnly | None = None
    accelerator: Accelerator | None = None
    """Such a build is neither a CPU build nor a CUDA one, and gets no advice about CUDA."""
    requirements: Mapping[str, VersionRequirement] = field(default_factory=dict)
    """The versions that it accepts, by the key of the library's family."""
    needs_avx: bool = False
    xla: Xla | None = None
    more_folders: tuple[str, ...] = ()
    """Those that hold its own binaries, besides the package's folder."""
    facts: tuple[Fact, ...] = ()

    @property
    def is_for_nvidia(self) -> bool:
        """Also true of a framework's build whose CUDA release could not be read."""
        return self.cpu_only is None and self.accelerator is None


def no_cuda_support(title: str, advice: str = "install a CUDA build") -> CpuOnly:
    return CpuOnly(f"this build of {title} has no CUDA support", advice)
