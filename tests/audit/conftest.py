import pytest

import shilltest
from audit.planting import plant


@pytest.fixture(scope="session")
def clean():
    return shilltest.synthetic_ratings(seed=7)


@pytest.fixture(scope="session")
def pushed(clean):
    return plant(clean, "average", n_targets=2)


@pytest.fixture(scope="session")
def result(pushed):
    return shilltest.audit(pushed.ratings)
