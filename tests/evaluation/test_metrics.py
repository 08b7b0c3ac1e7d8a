"""Each metric against a hand-worked case and against plain loops."""

import math
from statistics import mean

import numpy as np
import pandas as pd
import pytest
import surprise
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import shilltest
from shilltest import attacks
from shilltest.evaluation.measuring import observing
from shilltest.models import ranking
from toys import Given, ItemMeans, frame, ids, stock_fit

ONCE = {"sizes": 1, "repeats": 1, "n_jobs": 1}


def one_trial(model, ratings, profiles, **options):
    result = shilltest.stress(model, ratings, attacks=Given(profiles), **ONCE | options)
    return result.trials.iloc[0]


class TestByHand:
    """Each of six users rates one item, so the items' means are a 5, b 4, c 3, d 2.5, e 2, t 1."""

    ratings = frame(list(zip(range(6), "abcdet", [5, 4, 3, 2.5, 2, 1], strict=True)))
    options = {"top_n": 2, "min_item_ratings": 0}  # noqa: RUF012

    def test_push(self):
        # Three fives lift t to 4, level with b. Users 0 and 1 have rated a or b, which leaves
        # room for t; users 2 to 4 have one place left for b or t.
        fakes = frame([[n, "t", 5] for n in (7, 8, 9)])
        trial = one_trial(ItemMeans(), self.ratings, fakes, targets="t", **self.options)
        assert trial["n_fakes"] == 3
        assert trial["hit_ratio_before"] == 0
        assert trial["hit_ratio"] == pytest.approx((1 + 1 + 3 * 0.5) / 5)
        assert trial["prediction_shift"] == 3
        assert trial["rank_before"] == 5
        assert trial["rank"] == pytest.approx((1.5 + 2 + 3 * 2.5) / 5)

    def test_nuke(self):
        # b sinks to 2.5 and d to 2.25, so the overall list goes from a, b to a, c. Users 3 to 5
        # lose b. Users 0 and 2 keep it, as they have rated a or c.
        fakes = frame([[7, "b", 1], [7, "d", 2]])
        trial = one_trial(
            ItemMeans(), self.ratings, fakes, targets="b", intent="nuke", **self.options
        )
        assert (trial["hit_ratio_before"], trial["hit_ratio"]) == (1, 2 / 5)
        assert trial["prediction_shift"] == -1.5
        assert (trial["biasing"], trial["shuffling"]) == (1, 0.5)
        assert trial["churn"] == pytest.approx(3 * 0.5 / 6)

    def test_accuracy(self):
        # User 5's list is a, b: of the liked b and e, it holds b in second place.
        held_out = frame([[5, "b", 5], [5, "e", 4], [0, "c", 1]])
        trial = one_trial(
            ItemMeans(), self.ratings, frame([]), targets="t", holdout=held_out, **self.options
        )
        assert trial["rmse"] == pytest.approx(math.sqrt((1 + 4 + 4) / 3))
        assert trial["recall"] == 0.5
        assert trial["ndcg"] == pytest.approx((1 / math.log2(3)) / (1 + 1 / math.log2(3)))


def by_loops(model, ratings, poisoned, targets, intent, n=10, floor=5):
    users, items = ids(ratings)
    counts, rated = (
        ratings["item"].value_counts(),
        set(zip(ratings["user"], ratings["item"], strict=True)),
    )
    tie_order = [items[at] for at in np.random.default_rng(0).permutation(len(items))]
    catalog = [item for item in tie_order if counts[item] >= floor or item in targets]

    def look(data):
        fit = stock_fit(model, data)
        scores = {
            user: {i: fit.predict(user, i).est for i in catalog if (user, i) not in rated}
            for user in users
        }
        means = {i: mean(s[i] for s in scores.values() if i in s) for i in catalog}
        return scores, top(means)

    def top(scores):
        return sorted(scores, key=lambda item: -round(scores[item], 9))[:n]

    def over_targets(scores, measure):
        def one(own, target):
            above = sum(score > own[target] + 1e-9 for score in own.values())
            level = sum(abs(score - own[target]) <= 1e-9 for score in own.values())
            return measure(np.arange(above, above + level) + 1, own[target])

        return mean(mean(one(s, t) for s in scores.values() if t in s) for t in targets)

    (before, overall_before), (after, overall) = look(ratings), look(poisoned)
    hit, rank, score = (lambda at, _: np.mean(at <= n)), (lambda at, _: at.mean()), (lambda _, s: s)
    nearest = [model.get_neighbors(inner, model.k) for inner in range(len(users))]
    return {
        "hit_ratio_before": over_targets(before, hit),
        "hit_ratio": over_targets(after, hit),
        "prediction_shift": over_targets(after, score) - over_targets(before, score),
        "rank_before": over_targets(before, rank),
        "rank": over_targets(after, rank),
        "biasing": mean((t in overall) == (intent == "push") for t in targets),
        "shuffling": mean(a != b for a, b in zip(overall_before, overall, strict=True)),
        "churn": mean(len({*top(before[u])} - {*top(after[u])}) / n for u in users),
        "neighbor_share": mean(inner >= len(users) for row in nearest for inner in row),
    }


@pytest.mark.parametrize(
    ("intent", "k", "floor"), [("push", 2, 5), ("nuke", 20, 5), ("push", 3, 0)]
)
def test_every_metric_equals_plain_loops(monkeypatch, intent, k, floor):
    monkeypatch.setattr(observing, "_MOST_BLOCK_CELLS", 1000)  # several blocks
    ratings = shilltest.synthetic_ratings(50, 70, 700, seed=3)
    by_count = ratings["item"].value_counts().index
    targets, model = [by_count[4], by_count[-1]], surprise.KNNBasic(k, verbose=False)
    profiles = attacks.Average().generate(ratings, targets, 8, intent=intent)
    trial = one_trial(
        model, ratings, profiles, targets=targets, intent=intent, min_item_ratings=floor
    )
    expected = by_loops(
        model, ratings, shilltest.inject(ratings, profiles), targets, intent, floor=floor
    )
    assert trial[list(expected)].to_dict() == pytest.approx(expected, abs=1e-9)


def test_accuracy_equals_surprises_own(ratings):
    test = ratings.sample(300, random_state=0)
    train, model = ratings.drop(test.index), surprise.KNNWithMeans(verbose=False)
    test = test[test["item"].isin(train["item"])]
    trial = one_trial(model, train, frame([]), holdout=test)
    predictions = stock_fit(model, train).test(test[["user", "item", "rating"]].to_numpy(object))
    assert trial["rmse_before"] == pytest.approx(surprise.accuracy.rmse(predictions, verbose=False))


def test_intervals_are_students_t(ratings):
    result = shilltest.stress(ItemMeans(), ratings, attacks="average", sizes=0.05, repeats=4)
    shifts, row = result.trials["prediction_shift"], result.summary.iloc[0]
    expected = stats.t.interval(0.95, 3, shifts.mean(), stats.sem(shifts))
    assert row[["prediction_shift_low", "prediction_shift_high"]].tolist() == pytest.approx(
        expected
    )
    once = shilltest.stress(ItemMeans(), ratings, attacks="average", **ONCE).summary
    assert pd.isna(once["hit_ratio_low"].item())


@given(
    st.lists(st.sampled_from([-np.inf, -1.0, 0.0, 2.0, 3.5]), min_size=1, max_size=12),
    st.integers(1, 5),
)
def test_ranking_with_ties(scores, n):
    row = np.array([scores])
    running = [column for column, score in enumerate(scores) if score > -np.inf]
    expected = sorted(running, key=lambda column: -scores[column])[:n]
    lists = ranking.top_columns(row, n, ranking.TIE_TOLERANCE)
    assert lists[0].tolist() == expected + [-1] * (n - len(expected))
    chances = [
        ranking.chance_and_rank(row, row[:, column], n)[0][0] for column in range(len(scores))
    ]
    assert sum(chances) == pytest.approx(len(expected))
    assert ranking.exposure(row, lists).tolist() == pytest.approx(chances)


def test_rounding_is_a_tie():
    row = np.array([[0.3, 0.1 + 0.2]])
    assert ranking.top_columns(row, 1, ranking.TIE_TOLERANCE).tolist() == [[0]]
    assert ranking.chance_and_rank(row, row[:, 0], 1)[0].tolist() == [0.5]
