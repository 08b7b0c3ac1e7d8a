"""What holds for every attack, on every kind of scale."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shilltest
from shilltest import InputError, ResourceError, attacks

pytestmark = pytest.mark.filterwarnings("ignore::shilltest.ShilltestWarning")
NAMES = list(attacks.BY_NAME)
SCALES = {
    "stars": lambda r: r,
    "half stars": lambda r: r - (np.arange(len(r)) % 2) / 2,
    "signed": lambda r: (r - 3) * 5,
    "continuous": lambda r: r + np.random.default_rng(0).uniform(-0.5, 0.5, len(r)),
}


@given(
    name=st.sampled_from(NAMES),
    scale=st.sampled_from(list(SCALES)),
    intent=st.sampled_from(["push", "nuke"]),
    count=st.integers(1, 30),
    filler=st.sampled_from([None, 7, 0.15]),
    seed=st.integers(0, 99),
)
def test_profiles_are_valid(ratings, name, scale, intent, count, filler, seed):
    data = ratings.assign(rating=SCALES[scale](ratings["rating"]))
    attack = attacks.BY_NAME[name](filler_size=filler)
    profiles = attack.generate(data, [3, 40], count, intent=intent, seed=seed)
    assert profiles["user"].nunique() == count
    assert not profiles["user"].isin(data["user"]).any()
    assert not profiles.duplicated(["user", "item"]).any()
    assert profiles["rating"].between(data["rating"].min(), data["rating"].max()).all()
    if scale != "continuous":
        assert profiles["rating"].isin(data["rating"]).all()
    assert sorted(profiles.query("role == 'target'")["item"]) == [3] * count + [40] * count
    if filler:
        lengths = profiles.query("role == 'filler'").groupby("user").size()
        assert set(lengths) == {7 if filler == 7 else 22}


@pytest.mark.parametrize("name", NAMES)
def test_seeded_and_free_of_side_effects(ratings, name):
    before, state = ratings.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    attack = attacks.as_attack(name)
    first = attack.generate(ratings, [3], 0.1, seed=4)
    pd.testing.assert_frame_equal(first, attack.generate(ratings, [3], 12, seed=4))
    assert not first.equals(attack.generate(ratings, [3], 0.1, seed=5))
    pd.testing.assert_frame_equal(ratings, before)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    with pytest.raises(dataclasses.FrozenInstanceError):
        attack.filler_size = 3


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("intent", ["push", "nuke"])
def test_target_ratings(ratings, name, intent):
    push = {"obfuscated": {4}, "obscure": {3, 4}}.get(name, {5})
    profiles = attacks.as_attack(name).generate(ratings, [3], 40, intent=intent)
    expected = push if intent == "push" else {6 - value for value in push}
    assert set(profiles.query("role == 'target'")["rating"]) == expected


@pytest.mark.parametrize("name", NAMES)
def test_counts_get_a_high_quantile_and_no_nuke(ratings, name):
    plays = np.random.default_rng(0).lognormal(4, 1.5, len(ratings)).round() + 1
    data, attack = ratings.assign(rating=plays), attacks.as_attack(name)
    profiles = attack.generate(data, [3], 10)
    assert (profiles["rating"] >= 1).all()
    assert np.quantile(plays, 0.2) < profiles.query("role == 'target'")["rating"].min()
    assert profiles["rating"].max() < plays.max()
    with pytest.raises(InputError, match="nuke needs explicit ratings"):
        attack.generate(data, [3], 10, intent="nuke")


def test_lengths_and_times_are_like_the_genuine_ones(ratings):
    profiles = attacks.Average().generate(ratings, [3], 300)
    assert profiles.groupby("user").size().isin(ratings.groupby("user").size()).all()
    assert profiles["timestamp"].isin(ratings["timestamp"]).all()
    burst = attacks.Average(window=("2021-01-01", "2021-01-02")).generate(ratings, [3], 5)
    assert burst["timestamp"].between(1_609_459_200, 1_609_545_600).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": [9999]}, "Unknown target 9999"),
        ({"targets": []}, "at least one target"),
        ({"size": 0.001}, "rounds to no accounts"),
        ({"size": -3}, "neither a share"),
        ({"size": 5.0}, "neither a share"),
        ({"intent": "boost"}, "Unknown intent"),
        ({"users": ["nobody"]}, "Unknown target user"),
    ],
)
def test_bad_requests(ratings, options, message):
    with pytest.raises(InputError, match=message):
        attacks.Average().generate(ratings, **{"targets": [3], "size": 5} | options)


def test_limits(ratings):
    with pytest.raises(InputError, match="Too few items"):
        attacks.Average(filler_size=150).generate(ratings, [3], 5)
    with pytest.raises(ResourceError, match="past the limit"):
        attacks.Average().generate(ratings, [3], 10**9)


def test_an_attack_of_your_own(ratings):
    class Neutral(attacks.Attack):
        def build(self, profiles):
            profiles.add("filler", *profiles.draw_filler(), 0.5)

    profiles = Neutral().generate(ratings, [3], 4)
    assert set(profiles.query("role == 'filler'")["rating"]) == {3}
    assert shilltest.inject(ratings, profiles)["user"].nunique() == 124
