"""Files that are not what their package installed."""

import pytest

from tests.fixtures import mini_frameworks as frameworks
from tests.fixtures import mini_tensorflow as mini
from tests.fixtures.answers import codes, finding, is_quiet
from tests.fixtures.compiler import library


@pytest.fixture
def nvidia(environment):
    return mini.wheel_like(environment)


def test_two_packages_own_one_file(environment):
    environment.search(environment.driver, frameworks.onnxruntime(environment))
    assert is_quiet(environment.answer("check"))
    frameworks.onnxruntime(environment, "onnxruntime", "int cpu_build;")
    found = finding(environment.answer("check"), "overwritten")
    removal, installation = found["fixes"][0]["commands"]
    assert found["severity"] == "error"
    assert removal.endswith("uninstall -y onnxruntime onnxruntime-gpu")
    assert installation.endswith("onnxruntime-gpu==1.23.2")


def test_a_file_that_differs_from_its_record(environment, nvidia):
    mini.cudnn(nvidia / "cudnn/lib", "9.28.0")
    answer = environment.answer("check")
    assert (codes(answer), codes(answer, "warning")) == ([], ["overwritten"])


@pytest.mark.parametrize(("is_shared", "code"), [(True, "overwritten"), (False, "too-old")])
def test_an_old_conda_package_that_took_over_a_link(environment, is_shared, code):
    folder, name = environment.prefix / "lib", "libdb.so.0"
    old = library(folder / f"{name}.8", "int db_open;", soname=name)
    new = library(folder / "libdb.so.3.5", "int db_open, db_save;", soname=name)
    (folder / name).symlink_to(old.name)
    environment.conda_record("db", "3.1", [folder / name, old])
    environment.conda_record("libdb", "3.5", [folder / name, new] if is_shared else [new])
    user = "extern int db_open, db_save; int *used[] = {&db_open, &db_save};"
    frameworks.package(environment, "app", user, needs=[new], rpath=folder)
    found = finding(environment.answer("check", "app"), code)
    assert ("--force-reinstall libdb=3.5" in str(found["fixes"])) == is_shared
