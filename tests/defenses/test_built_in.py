"""Each defense on a hand-worked case, and all of them around real models."""

import pickle

import numpy as np
import pandas as pd
import pytest
import surprise

import shilltest
from shilltest import InputError, attacks, defenses, stress
from shilltest.models.discovery import library_model
from shilltest.ratings import load
from shilltest.testing import RecommenderContract
from toys import ItemMeans, Popularity, frame, ids, stock_fit

DAY = 86_400
ROWS = frame(
    [
        *(["ann", "a", 5], ["ann", "b", 1], ["ann", "c", 3]),
        *(["bob", "a", 5], ["bob", "b", 5]),
        *(["cat", "a", 2], ["cat", "c", 4]),
    ]
).assign(
    timestamp=np.array([1, 2, 30, 28, 29, 3, 4]) * DAY + 10**9,
    ip=["x", "x", "x", "x", None, "y", "x"],
)


def kept(defense, rows=ROWS):
    left = defense.filter(load(rows, scale=(1, 5)), 0).frame
    return [f"{user} {item} {rating:g}" for user, item, rating in left.iloc[:, :3].to_numpy()]


@pytest.mark.parametrize(
    ("defense", "expected"),
    [
        (defenses.Cap(0.125), "ann a 3.5,ann b 2.5,ann c 3,bob a 5,bob b 5,cat a 2.5,cat c 3.5"),
        (defenses.Trim(1), "ann b 1,ann c 3,bob a 5,cat a 2"),
        (defenses.Trim(9, "low"), "ann a 5,bob a 5,bob b 5,cat c 4"),
        (defenses.Probation(7), "ann a 5,ann b 1,ann c 3,cat a 2,cat c 4"),
        (defenses.Probation(0, min_ratings=3), "ann a 5,ann b 1,ann c 3"),
        (defenses.OneVote("ip"), "ann a 5,ann b 1,bob b 5,cat a 2,cat c 4"),
        (defenses.Probation(7) + (lambda rows: rows[rows["rating"] > 3]), "ann a 5,cat c 4"),
    ],
)
def test_filters_by_hand(defense, expected):
    assert kept(defense) == expected.split(",")


def test_trim_takes_from_both_ends_and_leaves_half():
    rows = frame([[user, "a", user] for user in range(1, 6)] + [[u, u, 3] for u in range(1, 6)])
    left = kept(defenses.Trim(9, "both"), rows.astype({"item": str}))
    assert [row for row in left if " a " in row] == ["2 a 2", "3 a 3", "4 a 4"]


def test_cap_never_raises_a_count():
    plays = load(frame([[1, 1, 1], [1, 2, 900], [2, 1, 3], [2, 2, 3]]), scale="counts")
    values = defenses.Cap(0.1).filter(plays, 0).values
    assert values[[0, 2, 3]].tolist() == [1, 3, 3]
    assert 30 < values[1] < 100


def test_shrink_equals_its_formula_on_surprises_predictions(ratings):
    users, items = (each[:8] for each in ids(ratings))
    fit = stock_fit(surprise.KNNWithMeans(verbose=False), ratings)
    counts, means = ratings["item"].value_counts(), ratings.groupby("user")["rating"].mean()
    expected = [
        [
            means[u] + (fit.predict(u, i).est - means[u]) * counts[i] / (counts[i] + 30)
            for i in items
        ]
        for u in users
    ]
    scorer = defenses.Shrink(30).wrap(surprise.KNNWithMeans()).fit(ratings)
    np.testing.assert_allclose(scorer.score(users, items), expected)


def test_shrink_reorders_a_model_of_lists_and_adds_nothing_to_them(ratings):
    counts = ratings["item"].value_counts()
    rare, common = counts.index[-1], counts.index[0]
    model = shilltest.TopN(lambda data: lambda user, n: [rare, common])
    user = next(u for u, own in ratings.groupby("user")["item"] if not {rare, common} & {*own})
    scorer = defenses.Shrink(50).wrap(model, min_item_ratings=0).fit(ratings)
    assert scorer.recommend(user) == [common, rare]


def test_alerts_and_probation_stop_a_rush_but_not_an_attacker_who_waits(ratings):
    end = int(ratings["timestamp"].max())
    rush = attacks.Imitator(window=(end - 3 * DAY, end))
    result = stress(
        ItemMeans(),
        ratings,
        attacks={"rush": rush, "wait": attacks.Imitator()},
        defense=[defenses.HoldAlerts(), defenses.Probation()],
        sizes=20,
        repeats=2,
    )
    caught = result.summary.groupby("attack")["target_votes_caught"]
    assert caught.min()["rush"] > 0.9
    assert caught.max()["wait"] < 0.5


@pytest.mark.parametrize(
    ("defense", "message"),
    [
        (defenses.HoldAlerts(), "timestamps"),
        (defenses.Probation(), "days=0"),
        (defenses.OneVote("ip"), "--keep ip"),
    ],
)
def test_a_defense_that_could_not_act_is_refused(ratings, defense, message):
    with pytest.raises(InputError, match=message):
        stress(ItemMeans(), ratings.drop(columns="timestamp"), defense=defense)


def test_a_users_own_defense_may_rescore(ratings):
    class Reversed(defenses.Defense):
        def rescore(self, scorer, data):
            scorer.means = -scorer.means
            return scorer

    user = ratings["user"][0]
    top = (defenses.Trim(1) + Reversed()).wrap(Popularity()).fit(ratings).recommend(user, 1)
    assert ratings["item"].value_counts()[top[0]] == 5


@pytest.mark.parametrize("name", ["KNNWithMeans", "SVD", "implicit:als", "implicit:bm25"])
def test_a_wrapped_model_pickles_and_serves_also_the_users_that_it_ignores(ratings, name):
    defense = defenses.Probation(0, min_ratings=15) + defenses.Shrink(10)
    model = pickle.loads(pickle.dumps(defense.wrap(library_model(name, {}))))
    scorer = pickle.loads(pickle.dumps(model.fit(ratings)))
    lengths, counts = ratings["user"].value_counts(), ratings["item"].value_counts()
    assert lengths.min() < 15
    for user in lengths.idxmax(), lengths.idxmin():
        allowed = counts.index[counts >= 5].difference(ratings["item"][ratings["user"] == user])
        scores = pd.Series(scorer.score([user], allowed)[0], allowed)
        assert scores[scorer.recommend(user, 5)].tolist() == scores.nlargest(5).tolist()


class TestContract(RecommenderContract):
    def make_model(self):
        defense = defenses.as_defense("audit+holdalerts+probation+trim+cap+shrink")
        return defense.wrap(surprise.KNNWithMeans())
