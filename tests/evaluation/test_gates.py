"""A gate passes only on what was measured, and goes by the worst target."""

import numpy as np
import pandas as pd
import pytest
import surprise
from hypothesis import given, settings
from hypothesis import strategies as st

import shilltest
from shilltest import InputError, ModelError, attacks, stress
from shilltest.models.discovery import library_model
from toys import Given, ItemMeans, Popularity, frame

SMALL = {"attacks": "average", "sizes": 6, "repeats": 2, "n_jobs": 1}


def test_one_exposed_target_among_sturdy_ones_fails_the_gate(ratings):
    items = ratings.groupby("item")["rating"].agg(["size", "mean"]).query("size >= 5")
    weak = items.query("size <= 7 and mean < 3.6")["mean"].idxmax()
    sturdy = items.query("size >= 25").nsmallest(11, "mean").index
    result = stress(ItemMeans(), ratings, targets=[*sturdy, weak], **SMALL | {"sizes": 12})
    worst = result.by_target.query("item == @weak")["hit_ratio"].mean()
    assert result.summary["hit_ratio"].item() < 0.1 < 0.9 < worst
    assert f"for item {weak}, over the limit" in str(*result.breaches(max_hit_ratio=0.1))
    assert f"put item {weak} in {worst:.1%}" in result.verdict
    means = result.by_target.groupby("repeat")[["hit_ratio", "prediction_shift", "rank"]].mean()
    np.testing.assert_allclose(means, result.trials[means.columns])


def test_on_movielens_too(movielens):
    counts = movielens["item"].value_counts()
    low = movielens.groupby("item")["rating"].mean().sort_values().index
    targets = [low[counts[low] == 5][-15], *low[counts[low] > 100][:9]]
    options = {"attacks": "average", "sizes": 0.03, "repeats": 1}
    result = stress(surprise.KNNWithMeans(), movielens, targets=targets, **options)
    assert result.summary["hit_ratio"].item() < 0.1
    assert result.breaches(max_hit_ratio=0.1)


def test_a_gate_judges_what_the_attack_added(ratings):
    result = stress(Popularity(), ratings, targets=ratings["item"].mode(), **SMALL)
    assert result.summary["hit_ratio"].item() == 1
    assert result.breaches(max_hit_ratio=0.04) == []
    assert "in every list already" in result.verdict


def test_an_item_under_the_floor_gains_all_that_it_reaches(ratings):
    data = pd.concat([ratings, frame([[1, 999, 5.0]]).assign(timestamp=ratings["timestamp"][0])])
    result = stress(ItemMeans(), data, targets=999, **SMALL)
    assert result.summary[["hit_ratio_before", "hit_ratio"]].values.tolist() == [[1, 1]]
    assert "is 1 for item 999" in str(*result.breaches(max_hit_ratio=0.5))
    assert "in no list until it has 4 more ratings" in result.verdict
    assert not stress(ItemMeans(), data, targets=999, **SMALL | {"sizes": 3}).breaches(
        max_hit_ratio=0
    )


def _fills(value, only_attacked):
    class Filled(ItemMeans):
        def fit(self, data):
            super().fit(data)
            if not only_attacked or data["user"].nunique() > 120:
                self.means[:] = value
            return self

    return Filled()


def _lists(choose):
    return shilltest.TopN(lambda data: lambda user, n: choose(data, user))


@pytest.mark.parametrize(
    "model",
    [
        _fills(-np.inf, only_attacked=False),
        _lists(lambda data, user: []),
        _lists(lambda data, user: data["item"][data["user"] == user]),
    ],
)
def test_a_model_that_recommends_nothing_is_an_error(ratings, model):
    with pytest.raises(ModelError, match="recommends nothing"):
        stress(model, ratings, **SMALL)


class Frozen(ItemMeans):
    def fit(self, data):
        self.means = pd.Series(np.arange(151.0) % 7 + np.arange(151) / 999)
        return self


def _unless_attacked(data, user):
    return data["item"].unique() if user == 1 or data["user"].max() == 120 else []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": _fills(-np.inf, only_attacked=True)}, "recommends nothing"),
        ({"model": _lists(_unless_attacked)}, "recommends nothing to most users"),
        ({"model": _fills(3.3, only_attacked=False)}, "scores all items alike"),
        ({"model": _fills(5, only_attacked=True)}, "scores all items alike"),
        ({"model": Frozen()}, "ignores the ratings"),
        ({"attacks": Given(frame([]))}, "do not rate the target"),
        ({"attacks": Given(frame([[999, 4, 5]]))}, "do not rate the target"),
        ({"defense": lambda rows: rows[rows["user"] < 30]}, "removes most of the measured users"),
    ],
)
def test_what_measured_nothing_passes_no_gate(ratings, options, cause):
    result = stress(**{"model": ItemMeans(), "ratings": ratings, "targets": 3, **SMALL} | options)
    assert cause in str(*result.breaches(max_hit_ratio=1))
    assert result.verdict.endswith("Nothing could be measured.")
    with pytest.raises(ModelError, match=cause):
        shilltest.breaking_point(
            options.get("model", ItemMeans()),
            ratings,
            attack=options.get("attacks", "average"),
            defense=options.get("defense"),
            targets=[149],
            repeats=1,
            threshold=0.99,
        )


def test_a_nuke_of_what_is_in_no_list_passes_no_gate(ratings):
    worst = ratings.groupby("item")["rating"].mean().idxmin()
    result = stress(ItemMeans(), ratings, targets=worst, intent="nuke", **SMALL)
    assert "tests nothing" in str(*result.breaches(max_hit_ratio=0.1))


@pytest.mark.parametrize(
    "limits", [{}, {"max_prediction_shift": np.inf}, {"max_hit_ratio": np.nan}]
)
def test_a_gate_needs_a_limit_that_can_fail(ratings, limits):
    with pytest.raises(InputError):
        stress(ItemMeans(), ratings, **SMALL).breaches(**limits)


MODELS = {
    "means": ItemMeans(),
    "svd": surprise.SVD(n_epochs=2, n_factors=3),
    "bpr": library_model("implicit:bpr", {"factors": 4, "iterations": 3}),
    "als": library_model("implicit:als", {"factors": 4, "iterations": 2}),
}
ATTACKS = {"average": "average", "imitator": "imitator", "auto": attacks.Auto(budget=2)}


def _part_and_whole(choices):
    lists = st.lists(st.sampled_from(choices), min_size=1, max_size=2, unique=True)
    return lists.map(lambda whole: (whole[-1:], whole))


@settings(max_examples=10)
@given(
    models=_part_and_whole(list(MODELS)),
    names=_part_and_whole(list(ATTACKS)),
    sizes=_part_and_whole([2, 0.05, 0.6]),
    intent=st.sampled_from(["push", "nuke"]),
    limit=st.sampled_from([0, 0.05, 0.5]),
    seed=st.integers(0, 9),
)
def test_adding_to_a_sweep_changes_no_row_and_mends_no_gate(
    ratings, models, names, sizes, intent, limit, seed
):
    part, whole = (
        stress(
            {name: MODELS[name] for name in models[at]},
            ratings,
            attacks={name: ATTACKS[name] for name in names[at]},
            sizes=sizes[at],
            **{"targets": [3, 90], "intent": intent, "repeats": 1, "seed": seed, "n_jobs": 1},
        )
        for at in (0, 1)
    )
    for table in ("trials", "by_target"):
        own, all_rows = getattr(part, table), getattr(whole, table)
        same = all_rows.merge(own[["model", "attack", "size"]].head(1))
        pd.testing.assert_frame_equal(same, own, check_exact=True)
    failing, all_failing = ({*map(str, r.breaches(max_hit_ratio=limit))} for r in (part, whole))
    assert failing <= all_failing
