import os
from pathlib import Path

import pytest
from hypothesis import settings

import shilltest

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("SHILLTEST_DATA")
    if not folder:
        pytest.skip("needs real data: set SHILLTEST_DATA to the folder that holds it")
    return Path(folder)


@pytest.fixture(scope="session")
def movielens(data_dir):
    return shilltest.read_ratings(data_dir / "ml-100k.data")


@pytest.fixture(scope="session")
def ratings():
    return shilltest.synthetic_ratings(120, 150, 3600, seed=1)


@pytest.fixture(scope="session")
def small_study():
    grid = {"sizes": [0.05, 0.25], "filler_sizes": [0.15], "ks": [3, 20], "repeats": 1}
    return shilltest.study(shilltest.synthetic_ratings(200, 200, 6000), n_jobs=1, **grid)
