"""Keeps the cache of installs within a budget, by deleting those that were used longest ago."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

GIGABYTE = 1 << 30
BUDGET = float(os.environ.get("LDSCOPE_SCENES_GB", "17")) * GIGABYTE
"""For what is kept between tests. One test's own installs come on top."""
_locks = []
_free_when_measured = float("inf")


def hold(install):
    """No process deletes the install until the lock, which `take_locks` returns, is closed."""
    _locks.append(open(f"{install}.used", "w"))  # noqa: SIM115
    fcntl.flock(_locks[-1], fcntl.LOCK_SH)
    os.utime(f"{install}.used")


def take_locks():
    taken = list(_locks)
    _locks.clear()
    return taken


def release():
    """This test no longer needs the installs that it asked for."""
    for lock in take_locks():
        lock.close()


@contextmanager
def cache_held(cache, how=fcntl.LOCK_SH):
    """Nothing is deleted while a test installs from conda's packages, or reads other installs."""
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "cache.lock", "w") as lock:
        fcntl.flock(lock, how)
        yield


@contextmanager
def turn_to_run(cache, alone):
    """A test that fills much of the disk waits for the others, and they wait for it."""
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "turn.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def trim(cache):
    global _free_when_measured
    # Measuring takes seconds, so it waits until the disk has filled by another gigabyte.
    if not cache.exists() or shutil.disk_usage(cache).free > _free_when_measured - GIGABYTE:
        return
    if _size(cache) > BUDGET:
        with cache_held(cache, fcntl.LOCK_EX):
            _delete_to_fit(cache, BUDGET)
    _free_when_measured = shutil.disk_usage(cache).free


def clear(cache):
    """Deletes all that no test holds, for a test that needs much room of its own."""
    with cache_held(cache, fcntl.LOCK_EX):
        _delete_to_fit(cache, 0)


def _delete_to_fit(cache, budget):
    excess = _size(cache) - budget
    for mark in sorted(cache.glob("*.used"), key=os.path.getmtime):
        if excess > 0 and mark.with_suffix("").exists():
            excess -= _delete_if_idle(mark.with_suffix(""))
    # Installs are hard links into conda's and uv's packages, which keep the space taken.
    if _size(cache) > budget:
        shutil.rmtree(cache / "mamba/pkgs", ignore_errors=True)
    if _size(cache) > budget and shutil.which("uv"):
        subprocess.run(["uv", "cache", "clean", "-q", "--cache-dir", cache / "uv"], check=True)


def _size(folder):
    """A file with many links counts once. Another test may delete files during the walk."""
    blocks = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(f"{parent}/{name}")
                blocks[status.st_ino] = status.st_blocks
    return sum(blocks.values()) * 512


def _delete_if_idle(install):
    """Returns the bytes that it held."""
    with open(f"{install}.used") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return 0
        size = _size(install)
        Path(f"{install}.done").unlink(missing_ok=True)
        shutil.rmtree(install)
        return size
