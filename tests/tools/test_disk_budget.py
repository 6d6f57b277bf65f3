"""Test runs that share the cache of installs do not delete what another is reading."""

import os
import shutil
import threading

from tests.fixtures.mini_tensorflow import write
from tools.scenes import disk_budget


def test_an_idle_install_is_deleted_only_once_no_one_reads_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_budget, "BUDGET", 0)
    monkeypatch.setattr(disk_budget, "_free_when_measured", float("inf"))
    library = write(tmp_path / "install/lib.so", "text")
    write(tmp_path / "install.used", "")
    trimming = threading.Thread(target=disk_budget.trim, args=[tmp_path])
    with disk_budget.cache_held(tmp_path):
        trimming.start()
        trimming.join(0.3)
        assert library.exists()
    trimming.join()
    assert not library.exists()


def test_an_install_that_is_deleted_while_the_cache_is_measured_is_left_out(tmp_path, monkeypatch):
    for name in ("gone", "kept"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "library").write_bytes(os.urandom(1 << 20))
    os.link(tmp_path / "kept/library", tmp_path / "kept/link")
    listed = list(os.walk(tmp_path))
    shutil.rmtree(tmp_path / "gone")
    monkeypatch.setattr(os, "walk", lambda folder: listed)
    assert 1 << 20 <= disk_budget._size(tmp_path) < 2 << 20
