"""Optimized against the real libraries, and its closed forms against plain linear algebra."""

import numpy as np
import pandas as pd
import pytest
import surprise
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender, TFIDFRecommender
from threadpoolctl import threadpool_info, threadpool_limits

import shilltest
from shilltest import InputError, attacks
from shilltest.attacks.optimized import FAMILIES
from shilltest.attacks.surrogates import item_item, low_rank
from shilltest.ratings import load

pytestmark = pytest.mark.filterwarnings("ignore::shilltest.ShilltestWarning")
ITEM_BASED = {"sim_options": {"user_based": False}, "verbose": False}
MODELS = {
    "als": AlternatingLeastSquares(factors=24, iterations=8, num_threads=1),
    "bm25": BM25Recommender(num_threads=1),
    "cosine": CosineRecommender(num_threads=1),
    "svd": surprise.SVD(n_factors=20),
    "user knn": surprise.KNNWithMeans(verbose=False),
    "item knn": surprise.KNNBasic(**ITEM_BASED),
}


@pytest.fixture(scope="module")
def data():
    return load(shilltest.synthetic_ratings(200, 250, 7000, seed=2))


@pytest.fixture(scope="module")
def target(data):
    return data.items[np.argmin(np.where(data.item_counts >= 12, data.item_means, 9))]


def hit_ratios(model, data, tried, **options):
    options = {"sizes": [12], "repeats": 1, "n_jobs": 1} | options
    trials = shilltest.stress(model, data, attacks=tried, **options).trials
    return trials["hit_ratio"].tolist()


@pytest.mark.parametrize("name", MODELS)
def test_it_beats_the_classic_attacks(data, target, name):
    tried = ["optimized", "average", "bandwagon", "segment"]
    own, *classic = hit_ratios(MODELS[name], data, tried, targets=[target])
    assert own > max(classic) + 0.02


@pytest.mark.parametrize("name", ["als", "bm25", "item knn"])
def test_it_nukes(data, name):
    own, average = hit_ratios(
        MODELS[name], data, ["optimized", "average"], intent="nuke", n_targets=1
    )
    assert own < 0.7 * average


@pytest.mark.parametrize("name", ["als", "cosine"])
def test_it_aims_at_the_users_that_it_is_given(data, target, name):
    users = data.users[::10].tolist()
    attack = attacks.Optimized(filler_size=15).against(shilltest.adapt(MODELS[name]), data)
    made = [attack.generate(data, [target], 12, users=aim) for aim in (users, None)]
    aimed, unaimed = (hit_ratios(MODELS[name], data, attacks.Replay(p), users=users) for p in made)
    assert aimed > unaimed


def test_the_regressions_are_the_filtered_spectrum_of_the_poisoned_likes(data):
    clean, rng = low_rank._clean(data, None, "likes", 20, 80), np.random.default_rng(0)
    likes, place = clean.likes.toarray().astype(float), 30
    ridge = low_rank._Regression(clean, clean.items[[place]], likes[:, place], label=1, weight=1)
    fakes = (rng.random((6, 80)) < 0.1) & (np.arange(80) != place)
    for row in fakes:
        ridge.add(row, 1)
    ridge.add(fakes[0], -1)

    def expected(rows):
        poisoned = np.vstack([likes, np.array(rows) | (np.arange(80) == place)])
        strengths, directions = np.linalg.eigh(poisoned.T @ poisoned)
        kept = 1 - 1 / (1 + (strengths / abs(clean.penalties[0])) ** 4)
        return (directions * kept) @ directions[place] * (np.arange(80) != place)

    np.testing.assert_allclose(ridge.item_weights(), expected(fakes[1:]), atol=1e-4)
    pull, allowed = rng.random(80), np.arange(80) != place
    single = ridge.best_row(pull, allowed, 1, 1)
    gains = [pull @ expected([*fakes[1:], row]) for row in np.eye(80, dtype=bool)[allowed]]
    assert pull @ expected([*fakes[1:], single]) == pytest.approx(max(gains))


@pytest.mark.parametrize("kind", [BM25Recommender, CosineRecommender, TFIDFRecommender])
def test_the_item_item_surrogate_has_implicits_similarities(data, kind):
    model = shilltest.adapt(kind(K=data.n_items, num_threads=1), confidence="ratings")
    attack = attacks.Optimized().against(model, data)
    rule = item_item.Weighting(attack.similarity, attack.neighbors, attack.bm25, attack.confidence)
    clean = item_item._clean(data, None, rule)
    scores = data.matrix[:, clean.items] @ clean.similarities
    expected = model.fit(data).score(data.users, data.items[clean.items])
    unseen = (data.matrix[:, clean.items].toarray() == 0) & np.isfinite(expected)
    np.testing.assert_allclose(scores[unseen], expected[unseen], rtol=1e-3)


def test_against_reads_the_model_and_keeps_what_was_given(data):
    als = shilltest.adapt(AlternatingLeastSquares(factors=64, alpha=10), confidence="ones")
    suited = attacks.Optimized(family="als", factors=64, alpha=10.0, confidence="ones")
    assert attacks.Optimized().against(als, data) == suited == suited.against(als, data)
    assert attacks.Optimized(factors=8).against(als, data).factors == 8
    knn = shilltest.adapt(surprise.KNNBasic(k=7, sim_options={"name": "pearson_baseline"}))
    assert attacks.Optimized().against(knn, data) == attacks.Optimized(
        family="user_knn", similarity="pearson", neighbors=7, centered=False
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_what_it_remembers_changes_nothing(data, target, family):
    attack = attacks.Optimized(family=family)
    attack.generate(data, data.items[:2], 3, seed=1)
    fresh = attack.generate(load(data.frame.copy()), [target], 4)
    pd.testing.assert_frame_equal(attack.generate(data, [target], 4), fresh)
    assert fresh.groupby("user").size().max() <= np.quantile(data.user_counts, 0.95)


@pytest.mark.parametrize("option", [{"family": "svd"}, {"factors": 0}, {"alpha": -1}, {"bm25": 1}])
def test_bad_options(option):
    with pytest.raises(InputError, match=next(iter(option))):
        attacks.Optimized(**option)


def test_default_als_on_movielens(movielens):
    als = AlternatingLeastSquares(num_threads=1)
    assert hit_ratios(als, movielens, "optimized", targets=[337], sizes=[47])[0] > 0.12


def test_profiles_are_computed_on_one_blas_thread_outside_a_sweep_too(ratings, monkeypatch):
    threads, eigh = set(), np.linalg.eigh

    def watched(matrix):
        threads.update(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
        return eigh(matrix)

    monkeypatch.setattr(np.linalg, "eigh", watched)
    with threadpool_limits(2, "blas"):
        attacks.Optimized(family="als", factors=11).generate(ratings.iloc[1:], [60], 5)
    assert threads == {1}
