import os

import pytest

from tests import engines


@pytest.fixture(scope="session", params=engines.chosen())
def running_engine(request, tmp_path_factory):
    with engines.start(request.param, tmp_path_factory.mktemp(request.param)) as started:
        yield started


@pytest.fixture
def engine(running_engine):
    """Runs a test once on each SQL engine: see tests/engines.py."""
    yield running_engine
    running_engine.drop_tables()


def pytest_ignore_collect(collection_path):
    """LightGBM needs the system's OpenMP. Without it, and outside CI, skip the importers' tests."""
    if collection_path.name == "importers" and not os.environ.get("CI"):
        try:
            import lightgbm  # noqa: F401
        except OSError:
            return True
    return None
