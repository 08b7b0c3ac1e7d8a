"""The compiled and vectorized parts of the signals, against plain loops and scipy."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from shilltest import synthetic_ratings
from shilltest.auditing import Votes, statistics, taste
from shilltest.auditing.shapes import RatingShapes
from shilltest.auditing.signals import bursts, lockstep
from shilltest.auditing.signals.collusion import among_co_raters
from shilltest.auditing.signals.twins import find_twins
from shilltest.ratings import load


@pytest.fixture(scope="module")
def data():
    ratings = synthetic_ratings(40, 90, 900, seed=2)
    return load(ratings.assign(timestamp=ratings["timestamp"] // 10**7 * 10**7))


@pytest.fixture(scope="module")
def votes(data):
    return Votes.from_ratings(data)


@pytest.fixture(scope="module")
def profiles(votes):
    return [votes.item_codes[votes.user_codes == user].tolist() for user in range(votes.n_users)]


def test_votes_hold_the_same_ratings(data, votes):
    ids = votes.users[votes.user_codes], votes.items[votes.item_codes]
    rows = zip(*ids, votes.values, votes.timestamps, strict=True)
    assert sorted(rows) == sorted(data.frame.itertuples(index=False, name=None))
    assert votes.column("user").tolist() == ids[0].tolist()


def test_the_clock_counts_earlier_and_simultaneous_ratings(votes):
    rows, _, ticks = bursts.clock(votes)
    times = votes.timestamps
    assert ticks.tolist() == [[(times < time).sum(), (times <= time).sum()] for time in times[rows]]
    in_order = list(zip(votes.item_codes[rows], times[rows], strict=True))
    assert in_order == sorted(in_order)


@pytest.mark.parametrize("context", [6, 100])
def test_taste_leaves_the_user_out(votes, profiles, context, monkeypatch):
    monkeypatch.setattr(taste, "CONTEXT", context)
    found, prior = taste.measure_taste(votes), 2 * 900 / 40
    pairs = [[pair for pair in permutations(x, 2) if pair[0] in x[:context]] for x in profiles]
    for row in range(0, 900, 60):
        user, item = votes.user_codes[row], votes.item_codes[row]
        others = Counter(pair for other in range(40) if other != user for pair in pairs[other])
        chances = [
            (others[beside, item] + prior * found.popularity[row])
            / (sum(n for pair, n in others.items() if pair[0] == beside) + prior)
            for beside in profiles[user][:context]
            if beside != item
        ]
        assert found.chance[row] == pytest.approx(np.mean(chances), rel=1e-4)


def test_neighbors_are_the_nearest_by_weighted_cosine(votes, profiles, monkeypatch):
    monkeypatch.setattr(lockstep, "RATERS_COMPARED", 100)
    counts = Counter(item for profile in profiles for item in profile)
    rarity = {item: np.log1p(40 / n) ** 2 * (n > 3) for item, n in counts.items()}
    norms = [np.sqrt(sum(map(rarity.get, one)) + 2 * max(rarity.values())) for one in profiles]
    for user, neighbors in enumerate(lockstep.find_neighbors(votes)[0]):
        likeness = {
            other: sum(rarity[item] for item in profile if item in profiles[user]) / norms[other]
            for other, profile in enumerate(profiles)
            if other != user
        }
        best = sorted(likeness.values(), reverse=True)[:3]
        assert [likeness[other] for other in neighbors] == pytest.approx(best, rel=1e-5)


def test_shared_votes_are_those_of_the_twin(votes):
    twins = find_twins(votes)
    cast = set(zip(votes.user_codes, votes.codes, strict=True))
    theirs = zip(twins.nearest[votes.user_codes], votes.codes, strict=True)
    assert twins.shared.tolist() == [vote in cast for vote in theirs]
    assert (twins.nearest != np.arange(40)).all()


def test_co_raters_leave_the_user_out(votes, profiles):
    values = np.random.default_rng(0).random(40)
    for user, found in enumerate(among_co_raters(votes, values, usual=2)):
        total, weight = 1.0, 0.5
        for item in profiles[user]:
            others = [values[x] for x in range(40) if x != user and item in profiles[x]]
            total += np.mean([*others, 2]) * len(others) / (len(others) + 1)
            weight += len(others) / (len(others) + 1)
        assert found == pytest.approx(total / weight)


def test_a_spike_is_judged_by_the_other_levels(clean):
    shapes = RatingShapes(Votes.from_ratings(load(clean)))
    scores, expected = shapes.compare(np.array([[40, 70, 45, 10, 1], [40, 70, 45, 10, 90]]))
    assert np.abs(scores[0]).max() < 2
    assert scores[1, 4] > 5
    assert expected[1, 4] < 5


@pytest.mark.parametrize(("hits", "tries", "chance"), [(9, 12, 0.02), (5, 5, 0.3), (60, 400, 0.1)])
def test_surprise_is_a_tight_lower_bound_on_the_binomial_tail(hits, tries, chance):
    exact = -binom.logsf(hits - 1, tries, chance)
    assert exact - 0.5 < statistics.excess_surprise(hits, tries, chance) <= exact + 1e-9
    assert statistics.excess_surprise(0, tries, chance) == 0


def test_logistic_fit_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    traits, weights = rng.normal(size=(300, 3)), rng.uniform(0.5, 2, 300)
    labels = traits @ [2, -1, 0] + rng.logistic(size=300) > 3
    theirs = LogisticRegression(C=1 / statistics._RIDGE, tol=1e-8).fit(traits, labels, weights)
    ours = statistics.fit_logistic(np.column_stack([np.ones(300), traits]), labels * 1.0, weights)[
        0
    ]
    assert ours == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], abs=1e-2)
