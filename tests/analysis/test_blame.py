"""An undefined symbol with no version names no library. The one that lacks it is worked out."""

import pytest

from tests.fixtures import mini_frameworks as frameworks
from tests.fixtures.answers import assert_cured, codes, finding
from tests.fixtures.compiler import library
from tests.fixtures.memory import SITE, Link, MemoryMachine

OLD, NEW = "int XML_Parse;", "int XML_Parse, XML_Reset;"
USER = "extern int XML_Parse, XML_Reset; int *used[] = {&XML_Parse, &XML_Reset};"


def test_an_older_copy_that_was_preloaded(environment):
    new = library(environment.prefix / "lib/libparse.so.1", NEW)
    old = library(environment.root / "old/libparse.so.1", OLD)
    frameworks.package(environment, "app", USER, needs=[new], rpath=new.parent)
    environment.variables["LD_PRELOAD"] = str(old)
    found = finding(environment.answer("check", "app"), "shadowed")
    assert found["paths"] == [str(old), str(new)]
    assert_cured(environment, found, "app")


def test_an_older_copy_that_another_package_loaded(environment):
    for name, source, user in (("first", OLD, ""), ("app", NEW, USER)):
        own = library(environment.site / name / "libparse.so.1", source)
        frameworks.package(environment, name, user, needs=[own], rpath="$ORIGIN", soname=None)
    answer = environment.answer("check", "first", "app")
    assert codes(answer, "error") == ["shadowed"]
    assert finding(answer, "shadowed")["fixes"][0]["import_order"] == ["app", "first"]


def test_a_newer_copy_that_the_search_does_not_reach(environment):
    new = library(environment.prefix / "lib/libparse.so.1", NEW)
    old = library(environment.root / "old/libparse.so.1", OLD)
    frameworks.package(environment, "app", USER, needs=[new], runpath=old.parent)
    assert_cured(environment, finding(environment.answer("check", "app"), "shadowed"), "app")


def app_that_lacks(symbol, beside, folder="/opt/lib"):
    memory = MemoryMachine()
    memory.library("/opt/lib/libother.so.1", defines=["other_open"])
    parser = memory.library(f"{folder}/libparse.so.1", defines=[beside])
    extension = memory.package(
        "app",
        ["libother.so.1", "libparse.so.1"],
        uses=["other_open", beside, symbol],
        rpath=f"/env/lib:{folder}:/opt/lib",
    )
    memory.record("app", "1.0", extension, *([parser] if folder.startswith(SITE) else []))
    return memory


@pytest.mark.parametrize(
    ("symbol", "beside", "code"),
    [
        ("XML_Reset", "XML_Parse", "too-old"),
        ("PQsetTraceFlags", "PQexec", "too-old"),
        ("H5Pset_fapl_ros3", "H5Fopen", "too-old"),
        ("sqlite3_deserialize", "sqlite3_open", "too-old"),
        ("xmlCtxtSetOptions", "xmlFree", "too-old"),
        ("_ZN5arrow5Table4MakeEv", "_ZNK5arrow5Array6LengthEv", "too-old"),
        ("_ZTIN5arrow5TableE", "_ZN5arrow5Array4MakeEv", "too-old"),
        ("_ZN6google4InitEv", "_ZN5arrow5Array4MakeEv", "load-failed"),
        ("PyUnicode_New", "PyLong_AsLong", "load-failed"),
        ("gone_open", "XML_Parse", "load-failed"),
    ],
)
def test_the_library_that_has_the_like_of_it_is_blamed(symbol, beside, code):
    assert app_that_lacks(symbol, beside).finding("app").code == code


def test_with_no_better_copy_a_reinstall_is_not_offered():
    (fix,) = app_that_lacks("XML_Reset", "XML_Parse").finding("app").fixes
    assert "the release of libparse.so.1 that app was built with" in fix.summary


def test_a_library_of_the_same_wheel_is_not_blamed():
    found = app_that_lacks("XML_Reset", "XML_Parse", f"{SITE}/app/lib").finding("app")
    assert found.code == "load-failed"


def test_a_broken_link_may_be_why_the_older_copy_wins():
    memory = app_that_lacks("XML_Reset", "XML_Parse")
    memory.files["/env/lib/libparse.so.1"] = Link("libparse.so.1.9")
    found = memory.finding("app")
    assert (found.code, found.paths[0]) == ("broken-link", "/env/lib/libparse.so.1")


def test_a_preloaded_library_whose_names_have_no_prefix_of_their_own():
    memory = MemoryMachine()
    memory.library("/env/lib/libglib.so.0", defines=["g_free", "g_list_new"])
    memory.library("/env/lib/libgobject.so.0", defines=["g_object_new"])
    memory.variables["LD_PRELOAD"] = memory.library("/old/libglib.so.0", defines=["g_free"])
    needs, uses = ["libgobject.so.0", "libglib.so.0"], ["g_free", "g_object_new", "g_list_new"]
    memory.package("app", needs, uses=uses, rpath="/env/lib")
    assert memory.finding("app").libraries == ["libglib.so.0"]


def test_a_symbol_of_a_sister_library_that_was_not_linked():
    memory = app_that_lacks("_ZN2cv6resizeEv", "_ZN2cv3Mat4onesEv")
    memory.library("/opt/lib/libparse_images.so.1", defines=["_ZN2cv6resizeEv"])
    assert memory.finding("app").code == "load-failed"
