"""How NVRTC finds its builtins, a second library that must be of the same minor release."""

from __future__ import annotations

from ldscope.nvidia.names import parse_name, release_number
from ldscope.versions import VersionTuple

BUILTINS_STEM = "nvrtc-builtins"


def builtins_release(file_name: str) -> VersionTuple:
    """The major and minor release in the name of the builtins; empty for any other name."""
    name = parse_name(file_name)
    if name.stem != BUILTINS_STEM:
        return ()
    release = release_number(name.suffix if ".so" in file_name else f"64_{name.suffix}")
    return release[:2] if len(release) > 1 else ()


def builtins_function(release: VersionTuple) -> str:
    """On Linux, NVRTC opens no file if dlsym finds this in its scope (seen in 11.8 to 13.0)."""
    return f"__nvrtc_builtins__{release[0]}_{release[1]}_getArchBuiltins"
