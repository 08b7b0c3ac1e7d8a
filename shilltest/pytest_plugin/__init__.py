"""The pytest plugin. It loads in every downstream run, so it imports no numeric library.

It also keeps to what pytest 6 offers, so that it never breaks a suite that does not use it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

from shilltest.pytest_plugin.recording import Recorder

if TYPE_CHECKING:
    import pandas as pd

    from shilltest.pytest_plugin.checks import Robustness

ATTACKS = (
    *("random", "average", "bandwagon", "segment", "obfuscated", "obscure"),
    *("lovehate", "popular", "copycat", "imitator", "optimized"),
)
_RECORDER = "shilltest-recorder"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("shilltest")
    group.addoption(
        "--shilltest-seed", type=int, default=0, metavar="N", help="Seed of shilltest's attacks."
    )
    group.addoption(
        "--shilltest-update", action="store_true", help="Record this run in the baseline file."
    )
    parser.addini(
        "shilltest_baseline",
        "The robustness baseline, relative to the root folder.",
        default="shilltest-baseline.json",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Recorder(config), _RECORDER)


@pytest.fixture
def robustness(request: pytest.FixtureRequest) -> Robustness:
    """Assertions on a model or on ratings: assert_robust, assert_no_regression, assert_clean."""
    from shilltest.pytest_plugin.checks import Robustness

    recorder: Any = request.config.pluginmanager.get_plugin(_RECORDER)
    return Robustness(recorder, recorder.id_of(request.node))


@pytest.fixture
def shill_ratings() -> pd.DataFrame:
    """Small synthetic ratings: 10,000 by 300 users of 250 items, the same at every seed."""
    from shilltest.ratings import synthetic_ratings

    return synthetic_ratings(300, 250, 10_000)


@pytest.fixture(params=ATTACKS)
def shill_attack(request: pytest.FixtureRequest) -> Any:
    """Each built-in attack in turn."""
    from shilltest.attacks import as_attack

    return as_attack(request.param)


@pytest.fixture
def poison(pytestconfig: pytest.Config) -> Callable[..., tuple[pd.DataFrame, list[Any]]]:
    """poison(ratings, attack, targets=None, size=0.05) gives poisoned ratings and the fake ids."""
    from shilltest.attacks.planting import plant

    def poison(
        ratings: Any, attack: Any = "average", targets: Any = None, size: Any = None, **options: Any
    ) -> tuple[pd.DataFrame, list[Any]]:
        options.setdefault("seed", pytestconfig.getoption("shilltest_seed"))
        planted = plant(ratings, attack, targets, size, **options)
        return planted.data.frame, planted.fakes

    return poison
