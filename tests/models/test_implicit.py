import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender, bm25_weight
from implicit.recommender_base import RecommenderBase
from scipy.sparse import csr_matrix

import shilltest
from shilltest import InputError, ModelError, adapt
from shilltest.models.discovery import library_model
from shilltest.ratings import load
from toys import frame, ids

NAMES = ["als", "bpr", "lmf", "cosine", "tfidf", "bm25"]


def make(name):
    seeded = {"factors": 8, "iterations": 5, "random_state": 3, "num_threads": 1}
    return library_model(f"implicit:{name}", seeded if name in NAMES[:3] else {})


def likes(ratings):
    """Users by items, in order of first appearance."""
    users, items = ids(ratings)
    table = ratings.pivot(index="user", columns="item", values="rating").loc[users, items]
    return csr_matrix((table >= 4).to_numpy(dtype=float))


def stock_fit(model, matrix):
    with warnings.catch_warnings(action="ignore"):
        model.fit(matrix, show_progress=False)
    return model


@pytest.mark.parametrize("name", NAMES)
def test_ranking_agrees_with_recommend(ratings, name, capfd):
    with warnings.catch_warnings(action="error"):
        scores = adapt(make(name)).fit(ratings).score(*ids(ratings))
    assert capfd.readouterr() == ("", "")
    matrix = likes(ratings)
    stock = stock_fit(make(name), matrix)
    for user in np.flatnonzero(matrix.getnnz(axis=1))[:40]:
        listed, values = stock.recommend(user, matrix[user], N=5)
        best = np.sort(np.delete(scores[user], matrix[user].indices))[::-1]
        np.testing.assert_allclose(scores[user, listed], values, rtol=1e-3, atol=1e-5)
        np.testing.assert_allclose(best[: len(values)], values, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_a_fitted_model_gives_no_warm_start(ratings, name):
    fitted = stock_fit(make(name), likes(ratings.head(900)))
    before = fitted.recommend(0, likes(ratings.head(900))[0])
    scores = [adapt(model).fit(ratings).score(*ids(ratings)) for model in (fitted, make(name))]
    np.testing.assert_array_equal(*scores)
    np.testing.assert_array_equal(fitted.recommend(0, likes(ratings.head(900))[0]), before)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("likes", lambda r: r >= 4),
        ("ratings", lambda r: r),
        ("ones", np.sign),
        (np.log, np.log),
        ("log1p", np.log1p),
    ],
)
def test_confidence_rules(ratings, rule, expected):
    matrix = adapt(make("cosine"), confidence=rule).fit(ratings).matrix
    assert matrix.sum() == pytest.approx(expected(ratings["rating"]).sum())


def test_the_report_states_the_rule_and_a_nuke_never_counts_as_interest(ratings):
    result = shilltest.stress(make("als"), ratings, attacks="average", sizes=1, repeats=1)
    assert any("3.5 or more are likes" in note for note in result.notes)
    profiles = shilltest.attacks.Average().generate(ratings, [9], 20, intent="nuke")
    matrix = adapt(make("als")).fit(shilltest.inject(ratings, profiles)).matrix
    assert matrix[120:].nnz > 0 == matrix[120:, ids(ratings)[1].index(9)].nnz
    with pytest.raises(InputError, match="confidence rule"):
        adapt(make("als"), confidence="stars")


@pytest.mark.parametrize("name", ["implicit:als", "SVD"])
def test_one_ordinary_account_leaves_the_lists_alone(movielens, name):
    options = {"attacks": "copycat", "sizes": 1, "n_targets": 1, "repeats": 2, "n_jobs": 1}
    trials = shilltest.stress(library_model(name, {}), movielens, **options).trials
    assert trials["churn"].mean() <= 0.05


def test_play_counts(data_dir):
    options = {"attacks": "bandwagon", "sizes": 0.05, "repeats": 1, "max_users": 300}
    result = shilltest.stress(make("als"), data_dir / "lastfm.dat", **options)
    assert result.trials["rank"].item() < result.trials["rank_before"].item()
    assert any("counts are the confidence" in note for note in result.notes)


@pytest.mark.parametrize(("name", "threads"), [("als", 0), ("bpr", 1), ("lmf", 1), ("lmf", 2)])
def test_the_clean_trial_is_the_users_own_fit(ratings, name, threads):
    model, (_, items), matrix = make(name), ids(ratings), likes(ratings)
    model.num_threads = threads
    options = {"attacks": "average", "targets": [9], "repeats": 1, "min_item_ratings": 0}
    trial = shilltest.stress(model, ratings, sizes=0.05, n_jobs=1, **options).trials
    stock_fit(model, matrix)
    scores = pd.DataFrame(model.user_factors @ model.item_factors.T)
    seen = pd.crosstab(ratings["user"], ratings["item"]).loc[ids(ratings)].to_numpy() > 0
    ranks = scores.mask(seen).rank(axis=1, ascending=False)[items.index(9)]
    assert trial["rank_before"].item() == pytest.approx(ranks.mean(), abs=0.05)


def test_the_report_says_when_the_clean_fit_is_not_the_users_own(ratings):
    data = load(ratings)
    assert "only with num_threads=1" in " ".join(
        adapt(library_model("implicit:bpr", {"random_state": 1})).check(data)
    )
    assert "has no seed" in " ".join(adapt(library_model("implicit:als", {})).check(data))


@pytest.mark.parametrize("name", NAMES[3:])
def test_an_item_model_scores_only_what_recommend_can_return(name):
    sparse = shilltest.synthetic_ratings(80, 200, 500, seed=2)
    scores, matrix = adapt(make(name)).fit(sparse).score(*ids(sparse)), likes(sparse)
    stock = stock_fit(make(name), matrix)
    for user, own in enumerate(scores):
        listed, values = stock.recommend(user, matrix[user], N=200)
        liked = {*matrix[user].indices}
        assert {*np.flatnonzero(own > -np.inf)} - liked == {*listed[values != 0]} - liked


def test_an_item_that_nobody_liked_is_in_no_list():
    sparse = shilltest.synthetic_ratings(80, 200, 500, seed=2)
    sparse = pd.concat([sparse, frame([(1, 999, 1.0)])], ignore_index=True)
    options = {"attacks": "average", "targets": [999], "repeats": 1, "min_item_ratings": 0}
    assert shilltest.stress(make("bm25"), sparse, **options).trials["hit_ratio_before"].max() == 0


def assert_same_scores(first, second, ratings):
    scores = (adapt(model).fit(ratings).score(*ids(ratings)) for model in (first, second))
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_model_works(ratings, name, tmp_path):
    stock_fit(make(name), likes(ratings)).save(str(tmp_path / "model.npz"))
    loaded = type(make(name)).load(str(tmp_path / "model.npz"))
    assert_same_scores(loaded, make(name), ratings)
    assert ("does not save K1" in " ".join(adapt(loaded).check(load(ratings)))) == (name == "bm25")


def test_a_subclass_may_fit_without_show_progress(ratings, capfd):
    class Plain(BM25Recommender):
        def fit(self, counts):
            super().fit(counts)

    assert_same_scores(Plain(), BM25Recommender(), ratings)
    assert capfd.readouterr() == ("", "")


def test_a_reranked_list_keeps_its_order(ratings):
    class Backwards(AlternatingLeastSquares):
        def recommend(self, userid, user_items, N=10):
            listed, values = super().recommend(userid, user_items, N=5)
            return listed[::-1], values[::-1]

    scorer, (users, items) = adapt(Backwards(4, iterations=2)).fit(ratings), ids(ratings)
    listed, _ = scorer.model.recommend(0, scorer.matrix[0])
    assert np.argsort(-scorer.score(users[:1], items)[0])[:5].tolist() == listed.tolist()


@pytest.mark.parametrize(
    ("rule", "function"),
    [
        (bm25_weight, bm25_weight),
        ("bm25", bm25_weight),
        *((f, f) for f in (partial(bm25_weight, K1=2), lambda m: bm25_weight(m.T).T.tocsr())),
    ],
)
def test_confidence_may_weigh_the_matrix(ratings, rule, function):
    table = ratings.pivot(index="user", columns="item", values="rating").loc[ids(ratings)]
    matrix = adapt(make("als"), confidence=rule).fit(ratings).matrix
    np.testing.assert_allclose(matrix.toarray(), function(csr_matrix(table.fillna(0))).toarray())


def test_signed_confidences_pass_as_they_are(ratings):
    signed = ratings.eval("rating = rating - 2.5")
    assert adapt(make("als"), confidence="signed").fit(signed).matrix.min() == -1.5
    with pytest.raises(InputError, match="knows no dislikes"):
        adapt(make("bpr"), confidence="signed").fit(signed)


def test_what_cannot_work_gets_advice_that_does(ratings):
    methods = dict.fromkeys(RecommenderBase.__abstractmethods__)
    wrapper = type("Approximate", (RecommenderBase,), methods)()
    with pytest.raises(ModelError, match="TopN"):
        adapt(wrapper)
    wrapper.model = make("als")
    with pytest.raises(ModelError, match=r"model\.model"):
        adapt(wrapper)
    with pytest.raises(InputError, match="confidence function failed"):
        adapt(CosineRecommender(), confidence=lambda values: values.nothing).fit(ratings)


@pytest.mark.parametrize("name", NAMES)
def test_a_matrix_is_fitted_as_it_is(name):
    plays = np.random.default_rng(0).poisson(0.2, (60, 80)).astype(float)
    plays[[0, 30, 59]], plays[:, [0, 40, 79]] = 0, 0
    matrix, users = csr_matrix(plays), np.flatnonzero(plays.any(axis=1))
    stock = stock_fit(make(name), bm25_weight(matrix).tocsr())
    model = adapt(make(name), confidence=bm25_weight)
    scores = model.fit(shilltest.read_ratings(matrix, scale="counts")).score(users, range(80))
    for user, own in zip(users, scores, strict=True):
        listed, values = stock.recommend(user, bm25_weight(matrix).tocsr()[user], N=3)
        np.testing.assert_allclose(own[listed], values, rtol=1e-4)


def test_the_signed_scale_needs_no_rule(ratings):
    signed = shilltest.read_ratings(ratings.eval("rating = rating - 1.5"), scale="signed")
    assert sorted({*adapt(make("als")).fit(signed).matrix.data}) == [-0.5, 0.5, 1.5, 2.5, 3.5]
    assert adapt(make("bpr")).fit(signed).matrix.nnz == (signed["rating"] > 0).sum()
