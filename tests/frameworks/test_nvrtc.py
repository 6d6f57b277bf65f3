"""NVRTC and its builtins. tests/real/test_nvrtc.py holds the same rules to the real library."""

import pytest

from ldscope.nvidia.nvrtc import builtins_release
from tests.fixtures.compiler import library

RENAMED = "libnvrtc-builtins-0123abcd.so.12.6.85"


@pytest.mark.parametrize(
    ("name", "release"),
    [
        ("libnvrtc-builtins.so.12.6", (12, 6)),
        (RENAMED, (12, 6)),
        ("nvrtc-builtins64_126.dll", (12, 6)),
        ("nvrtc-builtins64_92.dll", (9, 2)),
        ("libnvrtc-builtins.so", ()),
        ("libnvrtc.so.11.2", ()),
    ],
)
def test_the_release_in_a_name(name, release):
    assert builtins_release(name) == release


def findings_of_a_bundle(environment, needs, release):
    folder = environment.site / "app"
    library(folder / "libnvrtc.so.12", 'const char name[] = "libnvrtc-builtins.so.12.6";')
    library(folder / RENAMED, f"int __nvrtc_builtins__{release}_getArchBuiltins;")
    module = library(folder / "core.so", needs=["libnvrtc.so.12", *needs], runpath="$ORIGIN")
    return environment.answer("check", module)["findings"]


def test_renamed_builtins_serve_if_they_are_linked_in(environment):
    assert findings_of_a_bundle(environment, [RENAMED], "12_6") == []


@pytest.mark.parametrize(("needs", "release"), [([], "12_6"), ([RENAMED], "12_9")])
def test_otherwise_the_fix_installs_the_same_minor_release(environment, needs, release):
    (found,) = findings_of_a_bundle(environment, needs, release)
    assert (found["code"], found["libraries"]) == ("missing", ["libnvrtc-builtins.so.12.6"])
    assert "nvidia-cuda-nvrtc-cu12>=12.6,<12.7" in found["fixes"][0]["commands"][0]
