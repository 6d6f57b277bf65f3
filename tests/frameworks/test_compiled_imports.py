"""What a package's compiled code imports, which its Python source does not show."""

import pytest

from tests.fixtures.memory import SITE, MemoryMachine

GONE = ["libgone.so.1"]
CYTHON = ["cython_runtime"]


def severities(memory, target="app"):
    return [finding.severity for finding in memory.findings(target)]


def app(texts=(), requires=(), **fields):
    memory = MemoryMachine()
    extension = memory.package("app", texts=list(texts), **fields)
    memory.record("app", "1.0", f"{SITE}/app/__init__.py", extension, requires=requires)
    return memory


def cffi_backend(memory, needs=(), suffix=".so"):
    memory.library(f"{SITE}/_cffi_backend{suffix}", needs, defines=["PyInit__cffi_backend"])


@pytest.mark.parametrize(("texts", "expected"), [(["_cffi_backend"], ["error"]), ([], [])])
def test_a_module_that_cffi_made_needs_its_backend(texts, expected):
    memory = app(texts, requires=["cffi"])
    cffi_backend(memory, GONE)
    assert severities(memory) == expected


def test_so_does_cffi_itself():
    memory = MemoryMachine()
    memory.files[f"{SITE}/cffi/__init__.py"] = ""
    memory.files[f"{SITE}/app/__init__.py"] = "import cffi"
    cffi_backend(memory, GONE)
    assert severities(memory) == ["error"]


def test_an_absent_cffi_is_named():
    finding = app(["_cffi_backend"], requires=["cffi"]).finding("app")
    assert finding.code == "not-checked"
    assert [row.text for row in finding.evidence] == [
        "app cannot be imported until cffi is installed for this Python."
    ]


def test_a_cffi_for_another_python_is_named():
    memory = app(["_cffi_backend"], requires=["cffi"])
    cffi_backend(memory, suffix=".cpython-27-x86_64-linux-gnu.so")
    assert "cpython-27-x86_64-linux-gnu.so is for another Python" in repr(memory.findings("app"))


@pytest.mark.parametrize(
    ("name", "texts", "requirement", "expected"),
    [
        ("dates", CYTHON, "dates", ["warning"]),
        ("dates", CYTHON, "dates; python_version > '3'", ["warning"]),
        ("dates", CYTHON, "dates; extra == 'all'", []),
        ("dates", [], "dates", []),
        ("numpy", ["numpy._core._multiarray_umath"], "numpy", ["warning"]),
        ("numpy", [], "numpy", []),
    ],
)
def test_compiled_code_may_import_a_required_wheel(name, texts, requirement, expected):
    memory = app(texts, requires=[requirement])
    memory.record(name, "1.0", f"{SITE}/{name}/__init__.py", memory.package(name, GONE))
    assert severities(memory) == expected


def test_such_a_wheel_may_have_been_built_for_numpy_1():
    memory = app(CYTHON, requires=["dates"])
    texts = ["numpy.core._multiarray_umath", "_ARRAY_API is not PyCapsule object"]
    memory.library("/lib/libcapsule.so", defines=["PyCapsule_GetPointer"])
    old = memory.package(
        "dates", ["/lib/libcapsule.so"], texts=texts, uses=["PyCapsule_GetPointer"]
    )
    memory.record("dates", "1.0", f"{SITE}/dates/__init__.py", old)
    memory.record("numpy", "2.1.0")
    finding = memory.finding("app")
    assert (finding.code, finding.severity) == ("abi-mismatch", "warning")


@pytest.mark.parametrize(
    ("texts", "source", "expected"),
    [
        (CYTHON, "other.py", []),
        (CYTHON, "deep/other.py", []),
        (CYTHON, "_part.py", ["warning"]),
        (CYTHON, "tests/test_part.py", ["warning"]),
        ([], "_part.py", []),
    ],
)
def test_a_cython_module_that_no_source_names_is_there_for_compiled_code(texts, source, expected):
    memory = app(texts)
    memory.library(f"{SITE}/app/_part.so", GONE, defines=["PyInit__part"], texts=CYTHON)
    memory.files[f"{SITE}/app/{source}"] = "from app import _part"
    assert severities(memory) == expected


@pytest.mark.parametrize(("has_another", "expected"), [(False, ["warning"]), (True, [])])
def test_a_package_that_carries_on_without_its_only_module(has_another, expected):
    memory = MemoryMachine()
    memory.package("app", GONE)
    if has_another:
        memory.library(f"{SITE}/app/_other.so", defines=["PyInit__other"])
    memory.files[f"{SITE}/app/__init__.py"] = (
        "try:\n    from . import _ext\nexcept ImportError:\n    pass"
    )
    assert severities(memory) == expected


@pytest.mark.parametrize(
    ("library", "expected"), [("libmath.so.1", []), ("libgone.so.1", ["error"])]
)
def test_a_compiled_module_is_imported_after_its_package(library, expected):
    memory = MemoryMachine()
    memory.package("app", ["libmath.so.1"] if not expected else [])
    memory.library("/opt/math/libmath.so.1")
    memory.files[f"{SITE}/app/__init__.py"] = f"import ctypes\nctypes.CDLL('/opt/math/{library}')"
    assert severities(memory, "app._ext") == expected


def test_a_module_that_its_package_can_do_without_is_needed_once_it_is_named():
    memory = MemoryMachine()
    memory.package("app", GONE)
    memory.files[f"{SITE}/app/__init__.py"] = "try:\n    from . import _ext\nexcept:\n    pass"
    assert severities(memory, "app._ext") == ["error"]


def test_a_bridge_to_a_framework_is_imported_only_after_that():
    memory = app(CYTHON)
    fields = {"defines": ["PyInit__bridge"], "uses": ["aoti_torch_get_dim"], "texts": CYTHON}
    memory.library(f"{SITE}/app/_bridge.so", **fields)
    assert severities(memory) == []
