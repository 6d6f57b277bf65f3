import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.fixtures")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--real", action="store_true", help="test on real wheels: tens of gigabytes")


def pytest_ignore_collect(collection_path, config):
    if collection_path.name.startswith("test_"):
        return (collection_path.parent.name == "real") != config.getoption("--real")
    return None


@pytest.fixture
def environment(tmp_path):
    from tests.fixtures.mini_tensorflow import Environment

    return Environment(tmp_path)


@pytest.fixture
def world(tmp_path):
    from tests.fixtures.elf_worlds import World

    return World(tmp_path)
