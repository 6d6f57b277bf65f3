"""An install stays on the disk for as long as the test or the fixture that asked for it."""

import pytest

from tools.scenes import disk_budget
from tools.scenes.installs import CACHE


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(request):
    try:
        return (yield)
    finally:
        for lock in disk_budget.take_locks():
            request.addfinalizer(lock.close)


@pytest.fixture(autouse=True)
def within_the_disk_budget(request):
    with disk_budget.turn_to_run(CACHE, alone=bool(request.node.get_closest_marker("alone"))):
        yield
        disk_budget.release()
        disk_budget.trim(CACHE)
