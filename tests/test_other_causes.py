"""Causes that are no plain search fault. Each test also has the healthy twin, which stays quiet."""

import resource
import shutil
import subprocess

import pytest

from tests.fixtures import mini_frameworks as frameworks
from tests.fixtures import mini_tensorflow as mini
from tests.fixtures.answers import assert_cured, codes, entry, finding, is_quiet
from tests.fixtures.compiler import driver, library

KERNEL = "/proc/driver/nvidia/version"


@pytest.fixture
def nvidia(environment):
    return mini.wheel_like(environment)


@pytest.fixture
def cudnn(environment, nvidia):
    shutil.rmtree(next(environment.site.glob("nvidia_cudnn*")))
    return frameworks.split_cudnn(nvidia / "cudnn/lib", "9.29.0").parent


def test_a_missing_part_of_cudnn_is_named_though_the_front_aborts(environment, cudnn):
    (cudnn / "libcudnn_adv.so.9").unlink()
    assert is_quiet(environment.answer("check"))
    (cudnn / "libcudnn_graph.so.9").unlink()
    answer = environment.answer("check")
    assert codes(answer) == ["missing"]
    assert finding(answer, "missing")["libraries"] == ["libcudnn_graph.so.9"]
    assert entry(answer, "libcudnn.so.9")["load"]["status"] == "crashed"


@pytest.mark.parametrize("mode", [(), ("--no-load",)])
def test_a_part_from_another_cudnn(environment, cudnn, mode):
    other = environment.root / "other"
    environment.search(environment.driver, other)
    library(other / "libcudnn_graph.so.9", mini.cudnn_source("9.29.0"))
    assert is_quiet(environment.answer("check", *mode))
    library(other / "libcudnn_graph.so.9", mini.cudnn_source("9.1.0"))
    answer = environment.answer("check", *mode)
    assert codes(answer) == ["mixed-family"]
    assert_cured(environment, finding(answer, "mixed-family"))


def test_a_front_shipped_alone_takes_the_parts_of_any_one_release(environment, cudnn):
    whole = environment.root / "whole"
    whole.mkdir()
    for part in cudnn.glob("libcudnn_*"):
        part.rename(whole / part.name)
    for name in ("graph", "ops", "adv"):
        (whole / f"libcudnn_{name}.so.9").rename(whole / f"libcudnn_{name}.so.9.29.0")
        (whole / f"libcudnn_{name}.so.9").symlink_to(f"libcudnn_{name}.so.9.29.0")
    environment.record("nvidia-cudnn-cu12", "9.20.0.1", [cudnn / "libcudnn.so.9"])
    environment.variables["CUDNN_HOME"] = str(whole)
    assert codes(environment.answer("check")) == ["unreachable"]
    environment.search(environment.driver, whole)
    assert is_quiet(environment.answer("check"))


def test_cudnn_9_tries_a_parts_full_version_first(environment, cudnn):
    planted = library(environment.root / "other/libcudnn_ops.so.9.29.0", soname="libcudnn_ops.so.9")
    environment.search(environment.driver, planted.parent)
    assert entry(environment.answer("check"), planted.name)["load"]["path"] == str(planted)


def test_one_soname_from_another_cuda_major(environment):
    lib = mini.conda_like(environment)
    library(lib / "libcusolver.so.11", needs=["libcublas.so.11"])
    environment.search(environment.driver, environment.root / "cuda12", lib)
    assert is_quiet(environment.answer("check"))
    library(environment.root / "cuda12/libcusolver.so.11", needs=["libnvJitLink.so.12"])
    answer = environment.answer("check")
    assert codes(answer) == ["mixed-family"]
    assert finding(answer, "mixed-family")["libraries"] == ["libcusolver.so.11"]
    assert_cured(environment, finding(answer, "mixed-family"))


def test_a_crash_in_one_import_order_only(environment):
    frameworks.package(
        environment,
        "first",
        "int clash;",
        needs=[library(environment.site / "first/libfirst.so", "int clash;")],
        rpath="$ORIGIN",
    )
    hates_first = """void *dlopen(const char *, int), abort(void);
    __attribute__((constructor)) void f(void) { if (dlopen("libfirst.so", 5)) abort(); }"""
    frameworks.package(environment, "second", hates_first, soname=None)
    assert is_quiet(environment.answer("check", "second", "first"))
    (fix, *_) = finding(environment.answer("check", "first", "second"), "conflict")["fixes"]
    assert (fix["import_order"], fix["tested"]) == (["second", "first"], "loaded")


@pytest.mark.parametrize(("runtime", "warnings"), [("libgomp", []), ("libiomp5", ["conflict"])])
def test_two_openmp_runtimes(environment, runtime, warnings):
    for name in ("aaaaaaaa", "bbbbbbbb"):
        own = library(environment.site / f"{name}.libs/{runtime}-{name}.so")
        frameworks.package(environment, name, needs=[own], rpath=f"$ORIGIN/../{name}.libs")
    assert codes(environment.answer("check", "aaaaaaaa", "bbbbbbbb"), "warning") == warnings


def test_static_tls(environment):
    source = (
        '__attribute__((tls_model("initial-exec"))) __thread char b[%d]; char *f() { return b; }'
    )
    for size, errors in ((64, []), (9000, ["conflict"])):
        gomp = library(environment.site / "p.libs/libgomp-0123abcd.so.1", source % size)
        frameworks.package(environment, "p", needs=[gomp], rpath="$ORIGIN/../p.libs")
        answer = environment.answer("check", "p")
        assert codes(answer) == errors
    assert finding(answer, "conflict")["fixes"][0]["env"] == {"LD_PRELOAD": str(gomp)}
    assert_cured(environment, finding(answer, "conflict"), "p")


def test_a_global_definition_takes_a_cuda_call(environment):
    real = mini.cudnn(environment.site / "p.libs", "7.6.5")
    uses = "int cudnnCreate(); int f() { return cudnnCreate(); }"
    frameworks.package(environment, "p", uses, needs=[real], rpath="$ORIGIN/../p.libs")
    frameworks.torch(environment, cuda=None)
    environment.search()
    assert is_quiet(environment.answer("check", "torch", "p"))
    library(
        environment.site / "torch/lib/libtorch_global_deps.so", "int cudnnCreate() { return 1; }"
    )
    assert "conflict" in codes(environment.answer("check", "torch", "p"), "warning")


def test_abi_mismatch_shows_the_near_twin(environment):
    core = frameworks.torch(environment)
    for symbol, errors in (
        (frameworks.ERROR_NEW_ABI, []),
        (frameworks.ERROR_OLD_ABI, ["abi-mismatch"]),
    ):
        source = f'void e(void) __asm__("{symbol}"); void f(void) {{ e(); }}'
        frameworks.package(environment, "flash_attn", source, needs=[core])
        answer = environment.answer("check", "flash_attn")
        assert codes(answer) == errors
    found = finding(answer, "abi-mismatch")
    said = {row["role"]: row["text"] for row in found["evidence"]}
    assert said["needs"] == "c10::Error::{base ctor}(std::string)"
    assert "std::__cxx11::basic_string" in said["has"]
    assert "CXX11_ABI" in said["why"]
    assert "--no-build-isolation" in found["fixes"][0]["commands"][0]


@pytest.mark.parametrize(
    ("name", "version"), [("libc.so.6", "GLIBC_2.99"), ("libstdc++.so.6", "GLIBCXX_3.4.99")]
)
def test_a_host_runtime_that_is_too_old(environment, name, version):
    frameworks.package(environment, "p", needs=["libc.so.6"])
    assert is_quiet(environment.answer("check", "p"))
    future = library(
        environment.root / name, "int newer() { return 0; }", versions=f"{version} {{ *; }};"
    )
    frameworks.package(environment, "p", "int newer(); int f() { return newer(); }", needs=[future])
    assert finding(environment.answer("check", "p"), "host-runtime")["libraries"] == [name]


def test_a_cpu_without_avx(environment, nvidia):
    assert environment.findings_if(has_avx=True) == []
    assert [found.code for found in environment.findings_if(has_avx=False)] == ["host-runtime"]


def test_two_packages_own_one_file(environment):
    environment.search(environment.driver, frameworks.onnxruntime(environment))
    assert is_quiet(environment.answer("check"))
    frameworks.onnxruntime(environment, "onnxruntime", "int cpu_build;")
    found = finding(environment.answer("check"), "overwritten")
    removal, installation = found["fixes"][0]["commands"]
    assert found["severity"] == "error"
    assert removal.endswith("uninstall onnxruntime onnxruntime-gpu")
    assert installation.endswith("onnxruntime-gpu==1.23.2")


def test_a_file_that_differs_from_its_record(environment, nvidia):
    mini.cudnn(nvidia / "cudnn/lib", "9.28.0")
    answer = environment.answer("check")
    assert (codes(answer), codes(answer, "warning")) == ([], ["overwritten"])


@pytest.mark.parametrize(
    ("capability", "architectures", "errors"),
    [
        (86, "sm_75 sm_80", []),
        (120, "sm_80 compute_90", []),
        (120, "sm_80 sm_90", ["unsupported-build"]),
        (37, "sm_35 sm_50", ["unsupported-build"]),
    ],
)
def test_code_for_this_gpu(environment, capability, architectures, errors):
    frameworks.torch(environment, architectures=architectures)
    driver(environment.driver, CAPABILITY=capability)
    assert codes(environment.answer("check")) == errors


def test_a_cpu_build_is_a_fault_only_beside_a_driver(environment):
    frameworks.torch(environment, cuda=None)
    assert codes(environment.answer("check")) == ["unsupported-build"]
    environment.search()
    assert is_quiet(environment.answer("check"))


def test_the_address_space_limit(environment):
    frameworks.package(environment, "p", "char big[1u << 30];")

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (900 << 20, 900 << 20))

    assert is_quiet(environment.answer("check", "p"))
    found = finding(environment.answer("check", "p", preexec_fn=limit), "os-limit")
    assert "ulimit -v is 921600" in [row["text"] for row in found["evidence"]]


def test_a_noexec_mount(environment, nvidia):
    for options, expected in (("rw", []), ("rw,noexec", ["os-limit"])):
        mounts = mini.write(
            environment.root / "mounts", f"/dev/a / x rw 0 0\n/dev/b {nvidia} x {options} 0 0"
        )
        assert [
            found.code for found in environment.findings_if({"/proc/self/mounts": mounts})
        ] == expected


@pytest.mark.parametrize(
    ("macros", "errors"),
    [
        ({"NEWEST_CUDA": 12000}, []),
        ({"NEWEST_CUDA": 11080}, ["driver-too-old"]),
        ({"INIT_RESULT": 34}, ["driver-stub"]),
        ({"INIT_RESULT": 803}, ["driver-mismatch"]),
        ({"INIT_RESULT": 100}, ["driver-fault"]),
        ({"INIT_RESULT": 999}, ["driver-fault"]),
        ({"INIT_RESULT": "(__builtin_trap(), 0)"}, ["driver-fault"]),
    ],
)
def test_what_the_driver_answers(environment, nvidia, macros, errors):
    driver(environment.driver, **macros)
    answer = environment.answer("check")
    assert codes(answer) == errors
    assert all(found["fixes"] for found in answer["findings"])


@pytest.mark.parametrize(
    ("folder", "result", "code"), [("stubs", 34, "driver-stub"), ("compat", 804, "driver-mismatch")]
)
def test_a_false_driver_before_the_real_one(environment, nvidia, folder, result, code):
    false = driver(environment.root / "cuda" / folder, INIT_RESULT=result)
    environment.search(environment.driver, false)
    assert is_quiet(environment.answer("check"))
    environment.search(false, environment.driver)
    answer = environment.answer("check")
    assert codes(answer) == [code]
    assert_cured(environment, finding(answer, code))


def test_a_working_cuinit_outranks_a_folders_name(environment, nvidia):
    environment.search(driver(environment.root / "stubs"))
    assert codes(environment.answer("check", "--no-load")) == ["driver-stub"]
    assert is_quiet(environment.answer("check"))


def test_kernel_module_against_library(environment, nvidia):
    (environment.driver / "libcuda.so.1").rename(environment.driver / "libcuda.so.550.54.14")
    (environment.driver / "libcuda.so.1").symlink_to("libcuda.so.550.54.14")
    for version, expected in (("550.54.14", []), ("535.54.03", ["driver-mismatch"])):
        text = f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Tue Jun  6 2023"
        links = {KERNEL: mini.write(environment.root / "version", text)}
        assert [found.code for found in environment.findings_if(links)] == expected


def test_wsl_and_containers(environment, nvidia):
    marker = mini.write(environment.root / "marker", "")
    assert [found.code for found in environment.findings_if({"/dev/dxg": marker})] == [
        "driver-mismatch"
    ]
    environment.search()
    (found,) = environment.findings_if({"/.dockerenv": marker})
    assert found.code == "driver-missing"
    assert "--gpus all" in found.fixes[0].summary


@pytest.mark.parametrize(
    ("value", "errors"), [("0,1", []), ("", ["driver-fault"]), ("-1", ["driver-fault"])]
)
def test_hidden_gpus(environment, nvidia, value, errors):
    environment.variables["CUDA_VISIBLE_DEVICES"] = value
    answer = environment.answer("check")
    assert codes(answer) == errors
    assert [f["fixes"][0]["env"] for f in answer["findings"]] == [
        {"CUDA_VISIBLE_DEVICES": None}
    ] * len(errors)


def test_libdevice_where_conda_puts_it(environment, nvidia):
    no_toolkit = {"/usr/local/cuda": "", "/opt/cuda": ""}
    assert environment.findings_if(no_toolkit) == []
    shutil.move(nvidia / "cuda_nvcc/nvvm/libdevice/libdevice.10.bc", environment.prefix / "lib")
    (found,) = environment.findings_if(no_toolkit)
    assert (found.severity, found.code, found.libraries) == (
        "warning",
        "unreachable",
        ["libdevice.10.bc"],
    )
    assert found.fixes[0].tested == "simulated"
    assert "--xla_gpu_cuda_data_dir=" in found.fixes[0].env["XLA_FLAGS"]


def test_where_the_entry_is_set_and_how_to_keep_the_cure(environment, nvidia):
    old = mini.cudnn(environment.root / "home/old", "9.1.0").parent
    environment.search(environment.driver, old)
    lines = "# LD_LIBRARY_PATH=~/old\nLD_LIBRARY_PATH=~/older\n"
    lines += "export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$HOME/old/"
    bashrc = mini.write(environment.root / "home/.bashrc", lines)
    found = finding(environment.answer("check"), "shadowed")
    assert [row["path"] for row in found["evidence"] if row["role"] == "set in"] == [f"{bashrc}:3"]
    (keep,) = found["fixes"][0]["keep"]
    script = f"{keep}; . {environment.prefix}/bin/activate; echo $LD_LIBRARY_PATH"
    after = subprocess.check_output(["bash", "-c", script], env=environment.variables, text=True)
    assert after.strip() == str(environment.driver)


def test_the_installer_is_this_environments_and_a_fitting_release_is_offered(environment):
    environment.stub_tensorflow("2.4.0", "11.0", mini.CUDA_11 | {"cusolver": "10"})
    folder = mini.toolkit(environment.root / "cuda", mini.CUDA_11)
    (folder / "libcudart.so.11.0").rename(folder / "libcudart.so.11.2.152")
    (folder / "libcudart.so.11.0").symlink_to("libcudart.so.11.2.152")
    environment.search(environment.driver, mini.cudnn(folder, "8.1.1").parent)
    mini.write(environment.site / "tensorflow-2.4.0.dist-info/INSTALLER", "uv")
    environment.conda_record("python", "3.8", [])
    toolkit, release = finding(environment.answer("check"), "wrong-major")["fixes"]
    assert toolkit["commands"] == [
        f"conda install -p {environment.prefix} -c conda-forge cudatoolkit=11.0"
    ]
    assert release["commands"] == [
        f"uv pip install --python {environment.python} 'tensorflow==2.11.*'"
    ]
