"""The rules for a library whose search ends at a file that cannot serve."""

import pytest

from ldscope.formats.elf.versions import VersionNeed
from tests.fixtures.memory import SITE, Link

WHEEL = f"{SITE}/nvidia/cudnn/lib"


def test_shadowed_drops_the_folder(memory):
    memory.torch()
    paths = [memory.cudnn("/old", 90100), memory.cudnn(WHEEL, 90500)]
    memory.search("/old", "/other")
    found = memory.finding("torch")
    assert (found.code, found.paths) == ("shadowed", paths)
    assert found.summary == "an older cuDNN hides the one that PyTorch needs"
    assert found.fixes[0].env == {"LD_LIBRARY_PATH": "/other"}


def test_a_newer_copy_in_front_is_no_fault(memory):
    memory.torch()
    memory.cudnn("/new", 91000)
    memory.cudnn(WHEEL, 90500)
    memory.search("/new")
    assert memory.findings("torch") == []


def test_too_old_says_which_version_is_needed(memory):
    memory.torch()
    memory.cudnn(WHEEL, 90100)
    found = memory.finding("torch")
    assert found.code == "too-old"
    assert "too old: PyTorch needs 9.5 or a later 9.x" in found.summary


def test_a_version_from_a_file_name_supports_only_a_warning(memory):
    memory.torch()
    memory.library(f"{WHEEL}/libcudnn.so.9.1.0", soname="libcudnn.so.9")
    memory.files[f"{WHEEL}/libcudnn.so.9"] = Link("libcudnn.so.9.1.0")
    found = memory.finding("torch")
    assert (found.code, found.severity) == ("too-old", "warning")


def test_renamed(memory):
    memory.torch()
    memory.library(f"{WHEEL}/libcudnn.so.9", soname="libcudnn.so.8")
    assert memory.finding("torch").code == "renamed"


def test_an_empty_file_is_reinstalled(memory):
    memory.torch()
    memory.files[f"{WHEEL}/libcudnn.so.9"] = ""
    memory.record("nvidia-cudnn-cu12", "9.5.0", f"{WHEEL}/libcudnn.so.9")
    found = memory.finding("torch")
    assert (found.code, found.summary) == ("damaged", "libcudnn.so.9 is empty")
    assert "--force-reinstall --no-deps nvidia-cudnn-cu12==9.5.0" in found.fixes[0].commands[0]


def test_cublas_and_cublaslt_of_two_releases(memory):
    memory.package("app", ["libcublas.so.12"])
    for folder, version in ("/old", "12.1.0"), ("/usr/lib64", "12.8.0"):
        memory.library(f"{folder}/libcublasLt.so.12")
        memory.files[f"{folder}/info/index.json"] = (
            f'{{"name": "libcublas", "version": "{version}"}}'
        )
    memory.library("/usr/lib64/libcublas.so.12", ["libcublasLt.so.12"])
    memory.search("/old")
    found = memory.finding("app")
    assert (found.code, found.libraries) == ("mixed-family", ["libcublasLt.so.12"])
    assert found.fixes[0].env == {"LD_LIBRARY_PATH": None}


def test_an_extension_for_another_torch(memory):
    memory.torch(defines=["_ZN3c105ErrorC2Ei"])
    memory.cudnn(WHEEL, 90500)
    extension = memory.package("ops", ["libtorch_cuda.so"], uses=["_ZN3c105ErrorC2El"])
    found = memory.finding("ops")
    assert (found.code, found.paths) == ("abi-mismatch", [extension])
    rows = {row.role: row.text for row in found.evidence}
    assert rows["needs"].endswith("(long)") and rows["has"].endswith("(int)")


def test_an_undefined_symbol_that_no_rule_knows(memory):
    memory.package("app", uses=["vanished"])
    found = memory.finding("app")
    assert found.code == "load-failed"
    assert "vanished" in found.evidence[0].text


def test_noexec(memory):
    memory.package("app")
    memory.files["/proc/self/mounts"] = "a / ext4 rw 0 0\nb /env tmpfs rw,noexec 0 0\n"
    found = memory.finding("app")
    assert found.code == "os-limit"
    assert [row.path for row in found.evidence if row.role == "mount"] == ["/env"]


def test_an_executable_stack_under_a_new_glibc(memory):
    memory.package("app", wants_executable_stack=True)
    assert memory.finding("app").code == "host-runtime"


def test_static_tls_is_cured_by_a_preload(memory):
    memory.package("app", ["libfoo.so.1"])
    library = memory.library("/usr/lib64/libfoo.so.1", static_tls_size=1 << 20)
    found = memory.finding("app")
    assert (found.code, found.fixes[0].env) == ("conflict", {"LD_PRELOAD": library})


@pytest.mark.parametrize("first", ["python", "earlier"])
def test_an_old_runtime_is_charged_to_the_import_that_it_fails(memory, first):
    memory.library("/usr/lib64/libc.so.6", defined_versions={"GLIBC_2.17"})
    memory.package("earlier", ["libc.so.6"])
    if first == "python":
        memory.files["/env/bin/python"].needed = ("libc.so.6",)
    newer = VersionNeed("libc.so.6", "GLIBC_2.38", weak=False)
    memory.package("app", ["libc.so.6"], version_needs={2: newer})
    found = memory.finding("earlier", "app")
    assert found.summary.endswith("too old for app")
    assert [row.text for row in found.evidence if row.role == "effect"] == ['"import app" fails']
