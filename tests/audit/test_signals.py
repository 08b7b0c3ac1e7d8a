"""The vectorized parts of the signals, against plain loops and scipy."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from shilltest import synthetic_ratings
from shilltest.auditing import statistics
from shilltest.auditing.signals import choice, lockstep
from shilltest.auditing.signals.collusion import among_co_raters
from shilltest.auditing.signals.spikes import RatingShapes
from shilltest.auditing.signals.twins import find_twins
from shilltest.auditing.votes import Votes
from shilltest.ratings import load


@pytest.fixture(scope="module")
def data():
    ratings = synthetic_ratings(40, 90, 900, seed=2)
    return load(ratings.assign(timestamp=ratings["timestamp"] // 10**7 * 10**7))


@pytest.fixture(scope="module")
def votes(data):
    return Votes.anonymous(data)[0]


@pytest.fixture(scope="module")
def profiles(votes):
    return [votes.item_codes[votes.user_codes == user].tolist() for user in range(votes.n_users)]


def test_votes_hold_the_same_ratings_without_ids(data):
    votes, user_order, item_order = Votes.anonymous(data)
    users, items = data.users[user_order], data.items[item_order]
    rows = users[votes.user_codes], items[votes.item_codes], votes.values, votes.timestamps
    assert sorted(zip(*rows, strict=True)) == sorted(data.frame.itertuples(index=False, name=None))
    assert list(votes.frame) == ["rating", "timestamp"]


def test_the_clock_counts_earlier_and_simultaneous_ratings(votes):
    rows, _, ticks = votes.clock
    times = votes.timestamps
    assert ticks.tolist() == [[(times < time).sum(), (times <= time).sum()] for time in times[rows]]
    in_order = list(zip(votes.item_codes[rows], times[rows], strict=True))
    assert in_order == sorted(in_order)


@pytest.mark.parametrize("table_cells", [200, 1 << 21])
def test_cooccurrence_leaves_the_user_out(votes, profiles, table_cells, monkeypatch):
    monkeypatch.setattr(choice, "_TABLE_CELLS", table_cells)
    context = np.array([(profile + [votes.n_items] * 6)[:6] for profile in profiles])
    weights = np.random.default_rng(0).random(context.shape) * (context < votes.n_items)
    expected = [
        sum(
            weight
            for beside, weight in zip(context[user], weights[user], strict=True)
            for other, profile in enumerate(profiles)
            if other != user and beside != item and item in profile and beside in context[other]
        )
        for user, item in zip(votes.user_codes, votes.item_codes, strict=True)
    ]
    assert choice._weighted_cooccurrence(votes, context, weights) == pytest.approx(expected)


def test_neighbors_are_the_nearest_by_weighted_cosine(votes, profiles, monkeypatch):
    monkeypatch.setattr(lockstep, "_RATERS_COMPARED", 100)
    monkeypatch.setattr(lockstep, "_BLOCK_USERS", 7)
    counts = Counter(item for profile in profiles for item in profile)
    rarity = {item: np.log1p(40 / n) ** 2 * (n > 3) for item, n in counts.items()}
    norms = [np.sqrt(sum(map(rarity.get, one)) + 2 * max(rarity.values())) for one in profiles]
    for user, neighbors in enumerate(lockstep.find_lockstep(votes).neighbors):
        likeness = {
            other: sum(rarity[item] for item in profile if item in profiles[user]) / norms[other]
            for other, profile in enumerate(profiles)
            if other != user
        }
        best = sorted(likeness.values(), reverse=True)[:3]
        assert [likeness[other] for other in neighbors] == pytest.approx(best, rel=1e-5)


def test_shared_votes_are_those_of_the_twin(votes):
    twins = find_twins(votes, np.ones(len(votes)))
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
    shapes = RatingShapes(Votes.anonymous(load(clean))[0])
    scores, expected = shapes.compare(np.array([[40, 70, 45, 10, 1], [40, 70, 45, 10, 90]]))
    assert np.abs(scores[0]).max() < 2
    assert scores[1, 4] > 5
    assert expected[1, 4] < 5


@pytest.mark.parametrize(("hits", "tries", "chance"), [(9, 12, 0.02), (5, 5, 0.3), (60, 400, 0.1)])
def test_surprise_is_a_close_lower_bound_on_the_binomial_tail(hits, tries, chance):
    exact = -binom.logsf(hits - 1, tries, chance)
    assert exact - 3 < statistics.excess_surprise(hits, tries, chance) <= exact + 1e-9
    assert statistics.excess_surprise(0, tries, chance) == 0


def test_logistic_fit_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    traits, weights = rng.normal(size=(300, 3)), rng.uniform(0.5, 2, 300)
    labels = traits @ [2, -1, 0] + rng.logistic(size=300) > 3
    theirs = LogisticRegression(C=1 / statistics._RIDGE, tol=1e-8).fit(traits, labels, weights)
    ours = statistics.fit_logistic(np.column_stack([np.ones(300), traits]), labels * 1.0, weights)
    assert ours == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], abs=1e-2)
