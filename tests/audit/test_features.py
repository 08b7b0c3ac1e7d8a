import math
from collections import defaultdict
from fractions import Fraction
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shilltest
from shilltest import InputError, profile_features, read_ratings
from shilltest.detectors import features

PROFILES = {
    "ann": {"x": 5, "y": 3, "z": 1},
    "bob": {"x": 4, "y": 2},
    "cat": {"x": 3, "y": 4, "z": 5, "w": 5},
    "dan": {"z": 5},
}
# Items: x has 3 ratings with mean 4, y 3 with mean 3, z 3 with mean 11/3, w 1 with mean 5.
# Lengths are 3, 2, 4 and 1, with mean 2.5 and squared gaps that sum to 5.
# Pearson: ann-bob 1, ann-cat -1, bob-cat -1; dan shares at most one item, which gives 0.
# Top ratings: x once, z twice, w once.
BY_HAND = {
    "rdma": [(1 + 0 + 8 / 3) / 3 / 3, (0 + 1) / 3 / 2, (1 + 1 + 4 / 3) / 3 / 4, 4 / 3 / 3],
    "wdma": [(1 + 0 + 8 / 3) / 9 / 3, (0 + 1) / 9 / 2, (1 + 1 + 4 / 3) / 9 / 4, 4 / 3 / 9],
    "wda": [11 / 9, 1 / 3, 10 / 9, 4 / 9],
    "lenvar": [0.5 / 5, 0.5 / 5, 1.5 / 5, 1.5 / 5],
    "degsim": [0, 0, -2 / 3, 0],
    "fmtd": [5 - 2, 0, 5 - 3.5, 0],
    "fmd": [(0 + 8 / 3) / 2, (0 + 1) / 2, (1 + 1) / 2, 0],
    "meanvar": [(0 + 64 / 9) / 2, (0 + 1) / 2, (1 + 1) / 2, 0],
    "tmf": [1 / 4, 0, 2 / 4, 2 / 4],
}


def as_frame(profiles):
    rows = [(user, *rating) for user, profile in profiles.items() for rating in profile.items()]
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def pearson(one, other):
    pairs = [(Fraction(one[item]), Fraction(other[item])) for item in one if item in other]
    if not pairs:
        return 0
    mean_x, mean_y = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
    spread = sum((x - mean_x) ** 2 for x, _ in pairs) * sum((y - mean_y) ** 2 for _, y in pairs)
    return sum((x - mean_x) * (y - mean_y) for x, y in pairs) / math.sqrt(spread) if spread else 0


def by_loops(ratings, end):
    profiles, given_to = defaultdict(dict), defaultdict(list)
    for user, item, rating in ratings[["user", "item", "rating"]].itertuples(index=False):
        profiles[user][item] = rating
        given_to[item].append(rating)
    mean_length = fmean(map(len, profiles.values()))
    length_spread = sum((len(profile) - mean_length) ** 2 for profile in profiles.values())
    n_at_end = sum(given.count(end) for given in given_to.values())
    table = {}
    for user, profile in profiles.items():
        gaps = {item: abs(rating - fmean(given_to[item])) for item, rating in profile.items()}
        top = [item for item in profile if profile[item] == end]
        rest = [item for item in profile if profile[item] != end]
        others = [pearson(profile, other) for name, other in profiles.items() if name != user]
        table[user] = {
            "rdma": fmean(gaps[item] / len(given_to[item]) for item in profile),
            "wdma": fmean(gaps[item] / len(given_to[item]) ** 2 for item in profile),
            "wda": sum(gaps[item] / len(given_to[item]) for item in profile),
            "lenvar": abs(len(profile) - mean_length) / length_spread if length_spread else 0,
            "degsim": fmean(sorted(others)[-25:] or [0]),
            "fmtd": abs(end - fmean(profile[item] for item in rest)) if top and rest else 0,
            "fmd": fmean([gaps[item] for item in rest] or [0]),
            "meanvar": fmean([gaps[item] ** 2 for item in rest] or [0]),
            "tmf": max((given_to[item].count(end) / n_at_end for item in top), default=0),
        }
    return pd.DataFrame.from_dict(table, orient="index", dtype=float).rename_axis("user")


@pytest.mark.parametrize("name", features.FEATURES)
def test_each_feature_equals_the_case_worked_by_hand(name):
    found = profile_features(as_frame(PROFILES))
    assert found[name][list(PROFILES)].tolist() == pytest.approx(BY_HAND[name])


@pytest.mark.parametrize(("intent", "end"), [("push", 5), ("nuke", 1)])
def test_features_equal_plain_loops_across_blocks(intent, end, monkeypatch):
    monkeypatch.setattr(features, "_BLOCK_USERS", 7)
    ratings = shilltest.synthetic_ratings(40, 30, 400, seed=3)
    found = profile_features(ratings, intent=intent)
    pd.testing.assert_frame_equal(found, by_loops(ratings, end), atol=1e-9)


@given(
    st.dictionaries(
        st.integers(0, 9),
        st.dictionaries(st.integers(0, 7), st.sampled_from([-2, -0.5, 0, 1.5, 2]), min_size=1),
        min_size=1,
    )
)
def test_features_equal_plain_loops_on_any_small_set(profiles):
    ratings = as_frame(profiles)
    found = profile_features(read_ratings(ratings, scale=(-2, 2)))
    pd.testing.assert_frame_equal(found, by_loops(ratings, 2), atol=1e-9)


def test_degsim_of_many_users_is_from_a_sample_that_row_order_cannot_change(ratings, monkeypatch):
    exact = profile_features(ratings)["degsim"]
    for name, value in ("_ALWAYS_EXACT", 50), ("_BLOCK_USERS", 40), ("_COMPARED_PER_RATING", 20):
        monkeypatch.setattr(features, name, value)
    sampled = profile_features(ratings)["degsim"]
    assert (sampled <= exact + 1e-9).all()
    assert (sampled < exact - 0.01).any()
    shuffled = profile_features(ratings.sample(frac=1, random_state=0))["degsim"]
    assert np.allclose(shuffled[sampled.index], sampled)


def test_row_order_changes_no_value(ratings):
    shuffled = ratings.sample(frac=1, random_state=0)
    assert np.allclose(
        profile_features(shuffled).sort_index(), profile_features(ratings).sort_index()
    )


def test_an_unknown_intent_is_refused(ratings):
    with pytest.raises(InputError, match="Did you mean 'nuke'"):
        profile_features(ratings, intent="nuked")
