"""Archives that umoci and skopeo make of a real scene give the answer of that scene unpacked."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

import ldscope
from tools.scenes import disk_budget, image_scenes, linux_scenes
from tools.scenes.installs import CACHE


def essence(answer):
    findings = [(f.code, f.severity, f.summary, f.libraries, f.paths) for f in answer.findings]
    return answer.processes[0].python, answer.libraries, findings


@pytest.mark.parametrize("archive", [*image_scenes.ARCHIVES, "oci"])
def test_l4(archive):
    folder, scene = image_scenes.images_of_l4(), linux_scenes.SCENES["L4"]()
    unpacked = {"root": folder / "unpacked/rootfs", "env": image_scenes.variables(scene)}
    answer = ldscope.check(root=folder / archive)
    assert essence(answer) == essence(ldscope.check(**unpacked))
    live = scene.answer("check", "--no-load")["findings"]
    # The live warnings depend on this machine's own CUDA, which the image lacks.
    errors = [(f["code"], f["libraries"]) for f in live if f["severity"] == "error"]
    assert [(f.code, f.libraries) for f in answer.findings] == errors
    (broken,) = [finding for finding in answer.findings if finding.code == "broken-link"]
    assert "from layer 3 of 4: RUN cp cuda/lib64/* /toolkit" in [e.text for e in broken.evidence]
    copies = ldscope.find("libcud*", "/opt", root=folder / archive).copies
    assert [copy.path for copy in copies] == ["/opt/linked/libcudart.so.8.0"]
    assert copies == ldscope.find("libcud*", "/opt", **unpacked).copies


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_it_is_stopped_while_unpacking(tmp_path, stop):
    archive = image_scenes.images_of_l4() / "oci-gzip.tar"
    process = psutil.Popen(
        [sys.executable, "-m", "ldscope", "--root", archive],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.io_counters().write_chars < 10 << 20:
        time.sleep(0.01)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode in (130, -stop)
    assert os.listdir(tmp_path) == []


@pytest.mark.alone
def test_memory_stays_under_300_mb_for_10_gb():
    folder, prefixes = CACHE / "large image", image_scenes.large_installs()
    shutil.rmtree(folder, ignore_errors=True)
    disk_budget.clear(CACHE)
    try:
        size, count = image_scenes.write_large_image(folder, prefixes)
        # The image holds the installs now, and unpacking it needs their room.
        disk_budget.release()
        disk_budget.clear(CACHE)
        peak = linux_scenes.Scene(prefixes[-1], []).peak_megabytes("check", "--root", str(folder))
        answer = ldscope.check(root=folder, python=prefixes[0], assume_driver=True)
    finally:
        shutil.rmtree(folder)
    print(f"{size / 1e9:.1f} GB in {count} files: {peak:.0f} MB")
    assert (answer.ok, answer.processes[0].targets) == (True, ["tensorflow"])
    assert size > 10e9
    assert peak < 300
