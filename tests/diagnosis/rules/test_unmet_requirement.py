"""An environment whose records require what it does not have."""

import json

import pytest

from tests.fixtures.memory import SITE, Link, MemoryMachine

LIB = "/env/lib"


def record(memory, name, version, *paths, depends=()):
    files = [path.removeprefix("/env/") for path in paths]
    fields = {"name": name, "version": version, "files": files, "depends": list(depends)}
    memory.files[f"/env/conda-meta/{name}-{version}-h0_0.json"] = json.dumps(fields)


def app(needs, depends, uses=()):
    memory = MemoryMachine()
    extension = memory.package("app", [needs], rpath=LIB, uses=uses)
    record(memory, "app", "1.0", extension, depends=["__glibc >=2.17", *depends])
    return memory


def installs(finding):
    return [fix.commands[0].rpartition("conda-forge ")[2] for fix in finding.fixes]


def test_a_dependency_that_was_removed_is_installed_and_not_borrowed():
    memory = app("libgrid_hl.so.3", ["grid >=3.1,<3.2.0a0 nompi_*"])
    memory.library("/usr/local/lib/grid/libgrid_hl.so.3")
    found = memory.finding("app")
    assert found.summary == "app 1.0 requires grid, which is not installed"
    assert installs(found) == ["'grid >=3.1,<3.2.0a0 nompi_*'"]


@pytest.mark.parametrize(
    ("bounds", "is_unmet"),
    [
        (">=3.1,<3.2.0a0", True),
        ("3.1.*", True),
        ("3.1.0 h0_0", True),
        (">=2", False),
        ("2.9.*|3.1.*", False),
        ("* nompi_*", False),
    ],
)
def test_a_dependency_in_another_version(bounds, is_unmet):
    memory = app("libgrid.so.3", [f"grid {bounds}"])
    record(memory, "grid", "2.9.0", memory.library(f"{LIB}/libgrid.so.2"))
    assert ("than the installed 2.9.0" in memory.finding("app").summary) == is_unmet


def test_a_dependency_that_lacks_a_symbol():
    memory = app("libxp.so.1", ["expat >=2.7"], uses=["XML_Parse", "XML_Reset"])
    record(memory, "expat", "2.5.0", memory.library(f"{LIB}/libxp.so.1", defines=["XML_Parse"]))
    found = memory.finding("app")
    assert (found.code, installs(found)) == ("too-old", ["'expat >=2.7'"])


def test_a_link_into_a_package_that_a_metapackage_requires():
    memory = app("libcblas.so.3", ["libcblas"])
    memory.files[f"{LIB}/libcblas.so.3"] = Link("libopenblasp-r0.3.so")
    record(memory, "libcblas", "3.9", f"{LIB}/libcblas.so.3", depends=["libblas"])
    record(memory, "libblas", "3.9", depends=["libopenblas"])
    assert installs(memory.finding("app")) == ["libopenblas"]


def test_an_unmet_need_for_something_else_is_not_blamed():
    found = app("libgrid.so.3", ["numpy >=2"]).finding("app")
    assert found.summary == "libgrid.so.3 is not installed"


def wheel(requires, needs="libQt6Core.so.6", uses=()):
    memory = MemoryMachine()
    extension = memory.package("app", [needs], rpath=f"{SITE}/qt", uses=uses)
    memory.record("app", "6.8", extension, requires=requires)
    return memory


def pip_installs(finding):
    return [fix.commands[0].partition(" install ")[2] for fix in finding.fixes]


def test_a_wheel_that_was_left_out_is_no_matter_for_the_system():
    found = wheel(["app-sip", "App-Qt6>=6.8; sys_platform == 'linux'"]).finding("app")
    assert (found.code, pip_installs(found)) == ("missing", ["'app-qt6>=6.8'"])


@pytest.mark.parametrize(
    "requirement",
    ["app-qt6; extra == 'qt'", "app-qt6; sys_platform == 'win32'", "app-qt6 @ file:///a", "numpy"],
)
def test_a_requirement_that_does_not_apply(requirement):
    assert "requires" not in wheel([requirement]).finding("app").summary


@pytest.mark.parametrize(
    ("soname", "uses", "code"),
    [
        ("libpool.so.1", [], "wrong-major"),
        ("libpool.so.2", ["pool_open", "pool_close"], "too-old"),
        ("libpool.so.2", ["_ZN6pool264openEv"], "too-old"),
    ],
)
def test_a_wheel_in_another_version(soname, uses, code):
    memory = wheel(["engine==2.*"], "libpool.so.2", uses)
    memory.record("engine", "1.5", memory.library(f"{SITE}/qt/{soname}", defines=["pool_open"]))
    found = memory.finding("app")
    assert (found.code, pip_installs(found)) == (code, ["'engine==2.*'"])
    assert found.fixes[0].caution is None


def test_the_fix_says_whose_pin_it_breaks():
    memory = wheel(["engine==2.*"], "libpool.so.2")
    memory.record("engine", "1.5", memory.library(f"{SITE}/qt/libpool.so.1"))
    memory.record("other", "1.0", requires=["engine<2"])
    assert "the pin of other" in memory.finding("app").fixes[0].caution


def test_a_hidden_copy_that_would_serve_is_the_cause_whatever_its_version():
    memory = MemoryMachine()
    uses = ["pool_open", "pool_close"]
    extension = memory.package("app", ["libpool.so.2"], runpath=f"{SITE}/qt", uses=uses)
    memory.record("app", "6.8", extension, requires=["pool==2.*"])
    memory.record("pool", "1.5", memory.library(f"{SITE}/qt/libpool.so.2", defines=uses))
    memory.library("/old/libpool.so.2", defines=uses[:1])
    memory.search("/old")
    assert memory.finding("app").code == "shadowed"


def test_a_wheel_that_a_required_wheel_requires():
    memory = wheel(["middle"], "libpool.so.2")
    memory.record("middle", "3.0", requires=["pool>=2"])
    assert memory.finding("app").summary == "middle 3.0 requires pool, which is not installed"


def test_a_wheel_that_has_its_libraries_in_the_environments_lib():
    memory = wheel(["engine==2.*"], "libpool.so.2")
    memory.record("engine", "1.5", memory.library(f"{LIB}/libpool.so.1"))
    assert pip_installs(memory.finding("app")) == ["'engine==2.*'"]


@pytest.mark.parametrize(("other", "findings"), [("libintlc.so.5", 1), ("libGL.so.1", 2)])
def test_what_no_distribution_has_is_taken_to_come_with_it(other, findings):
    memory = MemoryMachine()
    extension = memory.package("app", ["libsycl.so.8", other])
    memory.record("app", "1.0", extension, requires=["intel-sycl-rt"])
    assert len(memory.findings("app")) == findings


def test_a_library_that_only_an_extra_brings():
    extras = ["app-cpu; extra == 'cpu'", "app-cuda; extra == 'cuda'", "pytest; extra == 'dev'"]
    found = wheel(extras, "libapp.so").finding("app")
    assert pip_installs(found) == ["'app[cpu]==6.8'", "'app[cuda]==6.8'"]
