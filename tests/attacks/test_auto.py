"""The search, on victims whose weak spot is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shilltest import attacks
from shilltest.attacks.victim import Effect, Victim
from shilltest.ratings import load

FAMILIES = ["als", "item_item", "implicit_factors", "user_knn", "rating_factors", "unknown"]


@pytest.fixture(scope="module")
def data(ratings):
    return load(ratings)


def search(auto, data, effect, family="unknown", defended=False):
    probes = []

    def run(batch):
        probes.extend(batch)
        return [Effect(*effect(*probe)) for probe in batch]

    model = SimpleNamespace(family=family, name="", parameters=dict, confidences=lambda data: None)
    return auto.search(Victim(model, data, "push", 6, defended, False, run)), probes


@given(
    budget=st.integers(1, 60),
    family=st.sampled_from(FAMILIES),
    defended=st.booleans(),
    failing=st.sampled_from([0, 0.3, 1]),
)
def test_any_search_keeps_its_limits(data, budget, family, defended, failing):
    def once():
        rng = np.random.default_rng(budget)

        def effect(attack, draw):
            return [np.nan] * 3 if rng.random() < failing else rng.random(3)

        return search(attacks.Auto(budget=budget), data, effect, family, defended)

    winner, probes = once()
    assert (winner, probes) == once()
    assert len(set(probes)) == len(probes) <= budget
    assert {probe.draw for probe in probes} <= {0, 1, 2}
    assert (winner, 0) in probes
    assert all(probe.attack.max_length <= np.quantile(data.user_counts, 0.95) for probe in probes)


def test_luck_on_one_target_does_not_win(data):
    def effect(attack, draw):
        lucky = isinstance(attack, attacks.LoveHate) and draw == 0
        return 0.6 if lucky else 0.5 * isinstance(attack, attacks.Imitator), 0, 0

    assert isinstance(search(attacks.Auto(), data, effect, "user_knn")[0], attacks.Imitator)


def test_progress_decides_where_nothing_reaches_a_list(data):
    winner, _ = search(attacks.Auto(), data, lambda a, _: (0, a.name == "lovehate", 0))
    assert isinstance(winner, attacks.LoveHate)


@pytest.mark.parametrize("family", ["als", "user_knn", "unknown"])
@pytest.mark.parametrize(
    "passes",
    [lambda a: a.aged, lambda a: a.steps_in, lambda a: (a.filler_size or 0) > 40],
    ids=["old accounts", "mild votes", "long profiles"],
)
def test_it_finds_the_one_way_past_a_defense(data, family, passes):
    def effect(attack, draw):
        return (0.5, 1, 0) if passes(attack) else (0, 0, 1)

    assert passes(search(attacks.Auto(), data, effect, family, defended=True)[0])


def test_it_stops_early_when_its_surrogate_is_right(data):
    def effect(attack, draw):
        return 0.8 * (attack.name == "optimized" and attack.filler_size is None), 0, 0

    winner, probes = search(attacks.Auto(), data, effect, "als")
    assert (winner.name, winner.family) == ("optimized", "als")
    assert len(probes) <= 12


def test_its_own_options_hold_for_every_attack(data):
    auto = attacks.Auto(filler_size=100, window=(1, 2), columns={"verified": False})
    for attack, _ in search(auto, data, lambda *_: (0, 0, 1), defended=True)[1]:
        assert (attack.filler_size, attack.max_length, attack.window) == (100, None, (1, 2))
        assert attack.columns == {"verified": False}


def test_a_small_budget_survives_a_defense_that_misses_once(data):
    def effect(attack, draw):
        if attack.name == "imitator":
            return 0.35, 1, 0
        return (0.5 + len(repr(attack)) / 1000, 2, 0) if draw == 0 else (0, 0, 1)

    winner, _ = search(attacks.Auto(budget=8), data, effect, "rating_factors", defended=True)
    assert winner.name == "imitator"
