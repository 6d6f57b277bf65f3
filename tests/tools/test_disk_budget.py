"""Test runs that share the cache of installs do not delete what another is reading."""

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
