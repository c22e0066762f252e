import gc
import os

import pytest

# Many tests start a process, which would otherwise compile rulecraft's source each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# There is a process for each core already.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ.setdefault(name, "1")

import numpy as np  # noqa: E402  (it reads those)

from tests import engines  # noqa: E402


@pytest.fixture(autouse=True)
def seeded():
    """An estimator without a random_state breaks its ties by numpy's global generator."""
    np.random.seed(0)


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


def pytest_collection_finish():
    """All that has been imported stays, and looking it over for cycles would take a minute."""
    gc.freeze()
    gc.set_threshold(50_000)
