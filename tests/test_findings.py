"""One planted fault for each finding about a library."""

import shutil

import pytest

from tests.fixtures import mini_tensorflow as mini
from tests.fixtures.answers import assert_cured, codes, entry, finding, is_quiet, pasted
from tests.fixtures.compiler import library

AT_LOAD = "void abort(void); int pause(void); __attribute__((constructor)) void f(void) { %s; }"


@pytest.fixture
def wheel(environment):
    return mini.wheel_like(environment) / "cudnn/lib/libcudnn.so.9"


@pytest.fixture
def stray(environment, wheel):
    """A place for a copy that wins over the wheel's."""
    path = environment.root / "stray/libcudnn.so.9"
    path.parent.mkdir()
    environment.search(environment.driver, path.parent)
    return path


def test_missing_offers_the_wheel_that_tensorflow_names(environment, wheel):
    wheel.unlink()
    answer = environment.answer("check")
    (fix,) = finding(answer, "missing")["fixes"]
    assert fix["tested"] is None
    assert fix["commands"][0].endswith("-m pip install 'nvidia-cudnn-cu12<10.0,>=9.10.2.21'")


def test_wrong_major_never_advises_a_link(environment, wheel):
    wheel.unlink()
    other = mini.cudnn(wheel.parent, "8.9.7")
    found = finding(environment.answer("check"), "wrong-major")
    assert found["paths"] == [str(other)]
    assert not any("ln " in command for fix in found["fixes"] for command in fix["commands"])


def test_too_old(environment, wheel):
    mini.cudnn(wheel.parent, "9.3.0")
    answer = environment.answer("check")
    assert codes(answer) == ["too-old"]
    assert entry(answer, "libcudnn.so.9")["version"] == "9.3.0"


def test_a_file_name_that_lies_is_not_believed(environment, stray):
    mini.cudnn(stray.parent, "9.1.0").rename(stray.with_name("libcudnn.so.9.99.0"))
    stray.symlink_to("libcudnn.so.9.99.0")
    assert codes(environment.answer("check", "--no-load")) == ["shadowed"]


def test_a_file_name_alone_gives_no_error_and_an_unknown_version_no_finding(environment, stray):
    library(stray, "int cudnnCreate() { return 0; }")
    assert is_quiet(environment.answer("check"))
    stray.rename(stray.with_name("libcudnn.so.9.1.0"))
    stray.symlink_to("libcudnn.so.9.1.0")
    answer = environment.answer("check")
    assert (codes(answer), codes(answer, "warning")) == ([], ["shadowed"])


def test_the_real_file_lacks_its_link_name(environment, wheel):
    wheel.rename(wheel.with_name("libcudnn.so.9.29.0"))
    answer = environment.answer("check")
    assert codes(answer) == ["broken-link"]
    assert_cured(environment, finding(answer, "broken-link"))


def test_a_dangling_link_before_a_good_copy_is_harmless(environment, stray):
    stray.symlink_to("gone")
    assert environment.answer("check")["findings"] == []


@pytest.mark.parametrize("size", [0, 30, 100])
def test_damaged_file_stops_the_search(environment, stray, wheel, size):
    stray.write_bytes(wheel.read_bytes()[:size])
    answer = environment.answer("check")
    assert codes(answer) == ["damaged"]
    assert entry(answer, "libcudnn.so.9")["path"] == str(stray)
    assert_cured(environment, finding(answer, "damaged"))


def test_a_cut_file_kills_only_its_own_probe(environment, wheel):
    mini.cudnn(wheel.parent, "9.29.0", "char big[200000] = {1};")
    wheel.write_bytes(wheel.read_bytes()[:1000])
    answer = environment.answer("check")
    assert codes(answer) == ["damaged"]
    assert entry(answer, "libcudnn.so.9")["load"]["status"] in ("crashed", "failed")
    assert "--force-reinstall" in finding(answer, "damaged")["fixes"][0]["commands"][0]


def test_a_file_for_another_cpu_is_damaged_not_missing(environment, wheel):
    mini.cudnn(wheel.parent, "9.29.0", target="powerpc64le-linux-gnu")
    assert "built for ppc64" in finding(environment.answer("check"), "damaged")["summary"]


def test_renamed(environment, wheel):
    shutil.move(mini.cudnn(environment.root, "8.9.7"), wheel)
    answer = environment.answer("check")
    assert codes(answer) == ["renamed"]
    assert entry(answer, "libcudnn.so.9")["load"]["status"] == "loaded"


@pytest.mark.parametrize(
    ("deed", "status"), [("abort()", "crashed"), ("for (;;) pause()", "timeout")]
)
def test_a_crash_or_hang_is_a_finding_and_the_rest_is_checked(environment, wheel, deed, status):
    library(wheel.parents[2] / "toolkit/lib/libcufft.so.11", AT_LOAD % deed)
    answer = environment.answer("check", "--timeout", "2")
    assert finding(answer, "load-failed")["libraries"] == ["libcufft.so.11"]
    assert entry(answer, "libcufft.so.11")["load"]["status"] == status
    assert entry(answer, "libcudnn.so.9")["load"]["status"] == "loaded"


def test_no_load_and_stray_copies_run_nothing(environment, wheel):
    marker = environment.root / "ran"
    deed = "int creat();" + AT_LOAD % f'creat("{marker}", 0600)'
    mini.cudnn(environment.site / "other_package", "9.1.0", deed)
    assert environment.answer("find", "cudnn")["copies"][1]["version"] == "9.1.0"
    mini.cudnn(wheel.parent, "9.29.0", deed)
    environment.answer("check", "--no-load")
    assert not marker.exists()
    environment.answer("check")
    assert marker.exists()


def test_the_probe_is_independent_of_the_prediction(environment, wheel):
    """An audit library redirects the real loader, and the model knows nothing of it."""
    old = mini.cudnn(environment.root / "old", "9.1.0")
    source = f"""
    unsigned la_version(unsigned version) {{ return version; }}
    const char *la_objsearch(const char *name, void *cookie, unsigned flag) {{
        for (int i = 0; i < 14; i++) if (name[i] != "libcudnn.so.9"[i]) return name;
        return "{old}";
    }}"""
    environment.variables["LD_AUDIT"] = str(library(environment.root / "audit.so", source))
    answer = environment.answer("check")
    cudnn = entry(answer, "libcudnn.so.9")
    assert (cudnn["path"], cudnn["load"]["path"]) == (str(wheel), str(old))
    assert (codes(answer), codes(answer, "warning")) == (["shadowed"], ["prediction-differs"])
    assert [fix["tested"] for fix in finding(answer, "shadowed")["fixes"]] == ["loaded"]
    assert_cured(environment, finding(answer, "shadowed"))


def test_a_preload_that_shadows(environment, wheel):
    environment.variables["LD_PRELOAD"] = str(mini.cudnn(environment.root / "old", "9.1.0"))
    found = finding(environment.answer("check"), "shadowed")
    assert found["fixes"][0]["env"] == {"LD_PRELOAD": None}
    assert_cured(environment, found)


def test_a_folder_that_others_need_is_not_dropped_for_good(environment, stray):
    mini.cudnn(stray.parent, "9.1.0")
    library(stray.with_name("libmpi.so.40"))
    once, lasting = finding(environment.answer("check"), "shadowed")["fixes"]
    assert "libmpi.so.40" in once["caution"]
    assert str(stray.parent) in lasting["env"]["LD_LIBRARY_PATH"]
    assert_cured(environment, {"fixes": [lasting]})


def test_a_fix_that_would_lose_the_driver_is_not_offered(environment, wheel):
    mini.cudnn(environment.driver, "9.1.0")
    found = finding(environment.answer("check"), "shadowed")
    assert found["fixes"][0]["env"]["LD_LIBRARY_PATH"] == f"{wheel.parent}:{environment.driver}"
    assert_cured(environment, found)


def test_the_fixes_of_two_findings_can_be_pasted_one_after_the_other(environment, stray):
    mini.cudnn(stray.parent, "9.1.0")
    old = mini.nvjitlink(environment.root / "old", 1)
    environment.search(old.parent, environment.driver, stray.parent)
    variables = environment.variables
    for found in environment.answer("check")["findings"]:
        variables = pasted(found["fixes"][0], variables)
    assert variables["LD_LIBRARY_PATH"] == str(environment.driver)


@pytest.mark.parametrize(
    "spelling",
    ['"{}"', "{} ", "~/cuda/lib64", "$HOME/cuda/lib64", "{}/libcudnn.so.9", "{}/..", "{}\\"],
)
def test_a_path_entry_that_cannot_work_is_the_root_cause(environment, wheel, spelling):
    folder = environment.root / "home/cuda/lib64"
    folder.mkdir(parents=True)
    wheel.rename(folder / wheel.name)
    environment.search(environment.driver, spelling.format(folder))
    assert environment.really_import()[0] == ["libcudnn.so.9"]
    answer = environment.answer("check")
    assert codes(answer) == ["path-entry"]
    assert_cured(environment, finding(answer, "path-entry"))


def test_odd_entries_that_break_nothing_are_no_error(environment, wheel):
    environment.search(environment.driver, "/does/not/exist", "$ORIGIN", "", "'/opt'")
    answer = environment.answer("check")
    assert [(f["code"], f["severity"]) for f in answer["findings"]] == [
        ("path-entry", "warning"),
        ("path-entry", "note"),
    ]


@pytest.mark.parametrize("name", ["a b", "it's", '$(touch x)"', "new\nline", "\x1b[31m", "\udcff"])
def test_any_folder_name_survives_the_terminal_and_the_shell(environment, wheel, name):
    folder = environment.root / name / "lib"
    folder.mkdir(parents=True)
    wheel.rename(folder / wheel.name)
    environment.variables["CUDNN_HOME"] = str(folder.parent)
    assert all(line.isprintable() for line in environment.ldscope().stdout.split("\n"))
    assert_cured(environment, finding(environment.answer("check"), "unreachable"))


def test_a_python_that_cannot_start_is_diagnosed(environment, wheel):
    mini.write(environment.root / "bad/libm.so.6", "")
    environment.search(environment.driver, environment.root / "bad")
    answer = environment.answer(
        "check", "--env", f"LD_LIBRARY_PATH={environment.variables.pop('LD_LIBRARY_PATH')}"
    )
    assert finding(answer, "damaged")["libraries"] == ["libm.so.6"]
    assert "Nothing was loaded" in answer["processes"][0]["caveats"][0]
