import re

import numpy as np
import pytest
import surprise
from hypothesis import example, given
from hypothesis import strategies as st

from shilltest import InputError, ModelError, attacks, breaking_point, exposure, stress
from shilltest.evaluation.curves import first_over, next_count
from shilltest.evaluation.measuring.harm import counted
from toys import FailsAt, ItemMeans, Logged, Popularity, fits_in


@given(st.integers(0, 700), st.integers(1, 600))
def test_the_search_finds_a_step_exactly(step, most):
    curve = {0: float(step == 0)}
    while (count := next_count(curve, 0.5, most, 0)) is not None:
        assert count not in curve
        curve[count] = float(count >= step)
    assert first_over(curve, 0.5) == (step if step <= most else None)
    assert len(curve) <= 21


@given(st.integers(1, 700), st.integers(1, 600), st.integers(1, 900), st.sampled_from([0, 0.15]))
def test_a_guess_changes_only_the_cost_of_the_search(step, most, guess, precision):
    curve = {0: 0.0}
    while (count := next_count(curve, 0.5, most, precision, guess)) is not None:
        assert count not in curve
        assert 0 < count <= most
        curve[count] = float(count >= step)
    found = first_over(curve, 0.5)
    assert found is None if step > most else step <= found <= step / (1 - precision)
    if precision and step <= most and abs(guess / step - 1) < 0.1:
        assert len(curve) <= 5


def test_a_known_answer(ratings):
    # Each account adds one to the target's popularity.
    result = breaking_point(
        Popularity(), ratings, metric="prediction_shift", threshold=13, repeats=2
    )
    assert (result.n_fakes, result.size) == (13, 13 / 120)
    assert (result.n_fakes_low, result.n_fakes_high) == (13, 13)
    assert "breaks at 13 fake accounts" in result.verdict


@pytest.mark.parametrize("intent", ["push", "nuke"])
def test_it_agrees_with_stress(ratings, intent):
    options = {"intent": intent, "repeats": 3, "seed": 5}
    result = breaking_point(ItemMeans(), ratings, attack="average", threshold=0.8, **options)
    sizes = [result.n_fakes - 1, result.n_fakes]
    rows = stress(ItemMeans(), ratings, attacks="average", sizes=sizes, **options).summary
    under, over = (rows["hit_ratio"] - rows["hit_ratio_before"]).abs()
    assert under < 0.8 <= over
    assert result.n_fakes_low <= result.n_fakes <= result.n_fakes_high


def test_the_clean_fit_is_reused(ratings, tmp_path):
    result = breaking_point(Logged(tmp_path / "log"), ratings, attack="average", repeats=2)
    assert len(fits_in(tmp_path / "log")) == len(result.trials)
    assert not result.trials.duplicated(["n_fakes", "repeat"]).any()


def test_an_effect_that_falls_back_is_still_found(ratings):
    def notices_large_attacks(rows):
        return rows[rows["user"] <= 120] if rows["user"].nunique() > 129 else rows

    options = {"metric": "prediction_shift", "threshold": 6, "repeats": 1}
    result = breaking_point(Popularity(), ratings, defense=notices_large_attacks, **options)
    assert result.n_fakes == 6
    assert "not steady" in result.verdict


def test_a_model_that_holds_and_one_that_is_broken_already(ratings):
    holds = breaking_point(Popularity(), ratings, max_size=3, repeats=2)
    assert (holds.n_fakes, holds.size, holds.n_fakes_high) == (None, None, None)
    assert holds.profiles is None
    assert re.match(r"No break was found .* up to 3 fake accounts .* fits of search", holds.verdict)
    already = breaking_point(Popularity(), ratings, targets=ratings["item"].mode(), repeats=1)
    assert already.n_fakes == 0
    assert "before any attack" in already.verdict


def test_refusals(ratings):
    with pytest.raises(ModelError, match=r"2 accounts.*singular"):
        breaking_point(FailsAt(122), ratings, attack="average")
    with pytest.raises(InputError, match="not available"):
        breaking_point(ItemMeans(), ratings, metric="neighbor_share")
    with pytest.raises(InputError, match="one attack"):
        breaking_point(ItemMeans(), ratings, attack=["average", "random"])
    with pytest.raises(InputError, match="share from 0 to 1"):
        breaking_point(ItemMeans(), ratings, threshold=10)


def test_half_stays_under_and_twice_goes_over(movielens):
    model, options = surprise.KNNBasic(), {"repeats": 1, "n_jobs": 1}
    found = breaking_point(model, movielens, attack="average", **options).n_fakes
    sizes = [found // 2, found * 2]
    half, twice = stress(model, movielens, attacks="average", sizes=sizes, **options).trials[
        "hit_ratio"
    ]
    assert half < 0.1 < twice


def test_of_named_targets_the_worst_counts(ratings):
    counts = ratings["item"].value_counts()
    targets = [counts.index[18], *counts[counts >= 5].index[-4:]]
    options = {"attack": "average", "threshold": 0.9, "repeats": 1}
    together = breaking_point(Popularity(), ratings, targets=targets, **options)
    at = together.by_target.query("n_fakes == @together.n_fakes")["hit_ratio"]
    assert at.iloc[0] >= 0.9 > at.mean()
    assert together.weakest == (targets[0], together.n_fakes)
    assert f"item {targets[0]}, needs {together.n_fakes}" in together.verdict


def test_one_broken_target_is_never_called_no_break(ratings):
    options = {"attack": "average", "repeats": 5, "threshold": 0.9}
    first = breaking_point(ItemMeans(), ratings, **options).n_fakes_low
    result = breaking_point(ItemMeans(), ratings, max_size=first, **options)
    assert (result.n_fakes, result.n_fakes_low) == (None, first)
    assert f"breaks for item {result.weakest[0]} at {first} fake" in result.verdict


def test_an_item_under_the_floor_first_needs_enough_ratings_to_be_listed(ratings):
    result = breaking_point(ItemMeans(), ratings, new_item=True, attack="average", repeats=1)
    assert result.n_fakes == 5


def test_auto_beats_a_weak_attack_and_its_profiles_replay(ratings):
    model, options = surprise.SVD(n_epochs=5, n_factors=5), {"repeats": 1, "n_jobs": 1}
    found = breaking_point(model, ratings, **options)
    assert found.n_fakes < breaking_point(model, ratings, attack="random", **options).n_fakes
    assert found.profiles["user"].nunique() == found.n_fakes
    assert f"{len(found.profiles):,} ratings" in found.verdict
    assert found.attack.in_words() in found.verdict
    replayed = stress(model, ratings, attacks=attacks.Replay(found.profiles), **options)
    assert replayed.trials["hit_ratio"].item() == found.points[found.n_fakes] >= 0.1


def test_several_models_get_what_each_gets_alone(ratings):
    models, options = {"means": ItemMeans(), "popular": Popularity()}, {"repeats": 2}
    both = breaking_point(models, ratings, attack="average", **options)
    alone = [breaking_point(m, ratings, attack="average", **options) for m in models.values()]
    assert [both[name].points for name in models] == [each.points for each in alone]
    assert both.n_fakes == both.summary["n_fakes"].min() == alone[0].n_fakes
    assert both.verdict.startswith("means breaks at")
    assert len(both.plot().axes[0].lines) == 3


def test_searches_that_start_large_find_the_attack_that_slips_under_a_defense(ratings):
    def notices_four(rows):
        return rows[rows["user"] <= 120] if rows["user"].nunique() >= 124 else rows

    target = 109
    options = {"defense": notices_four, "repeats": 1}
    upwards = breaking_point(ItemMeans(), ratings, attack="average", targets=target, **options)
    assert 0 < upwards.n_fakes < 4
    searched = breaking_point(
        ItemMeans(), ratings, attack=attacks.Auto(budget=2), targets=target, **options
    )
    exposed = exposure(
        ItemMeans(), ratings, attack="average", items=target, n_measured=10, **options
    )
    assert searched.n_fakes == exposed.items["n_fakes"][target] == upwards.n_fakes


def test_a_nuke_goes_for_each_models_own_favourites(ratings):
    class OddOnly(ItemMeans):
        def fit(self, data):
            self.means = super().fit(data).means.mask(self.means.index % 2 == 0, 0)
            return self

    models, options = {"a": ItemMeans(), "b": OddOnly()}, {"intent": "nuke", "attack": "average"}
    both = breaking_point(models, ratings, **options)
    assert both["a"].trials.equals(breaking_point({"a": models["a"]}, ratings, **options).trials)
    assert both["b"].n_fakes


@pytest.mark.parametrize("attack", ["average", attacks.Auto(budget=2)])
def test_a_narrow_window_under_the_defense_is_found(ratings, attack):
    def notices_fourteen(rows):
        return rows[rows["user"] <= 120] if rows["user"].nunique() >= 134 else rows

    options = {"metric": "prediction_shift", "threshold": 11, "repeats": 1, "attack": attack}
    assert breaking_point(Popularity(), ratings, defense=notices_fourteen, **options).n_fakes == 11


def lets_through(items):
    """A defense that catches every fake account, unless the attack is on one of these items."""

    def keep(rows):
        fakes = rows[rows["user"] > 120]
        on_them = fakes["item"].isin(items).sum() == fakes["user"].nunique()
        return rows if on_them else rows[rows["user"] <= 120]

    return keep


def test_an_attack_that_gets_through_only_at_times_still_breaks_the_model(ratings):
    options = {"metric": "prediction_shift", "threshold": 13, "repeats": 3, "n_jobs": 1}
    options["attack"] = attacks.Random(filler_size=1)
    last = breaking_point(Popularity(), ratings, **options).by_target["item"].iloc[-1]
    result = breaking_point(Popularity(), ratings, defense=lets_through([last]), **options)
    assert result.n_fakes == 13  # the mean of all three tries would need 39
    assert result.by_repeat == [None, None, 13]
    assert (result.profiles["item"] == last).sum() == 13
    assert "The defense caught 2 of 3 tries" in result.verdict
    assert (
        breaking_point(Popularity(), ratings, defense=lets_through([]), **options).n_fakes is None
    )


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=8))
@example([(0.9, True), (0.0, False)])  # the few accounts that were left did the harm
def test_leaving_out_caught_tries_never_makes_a_model_look_safer(tries):
    harms, caught = map(np.array, zip(*tries, strict=True))
    kept = counted(harms, caught)
    assert kept[~caught].all()
    assert harms[kept].mean() >= harms.mean() - 1e-12
