import warnings

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import shilltest
from shilltest import InputError, adapt
from shilltest.models.discovery import library_model
from toys import ids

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
    [("likes", lambda r: r >= 4), ("ratings", lambda r: r), ("ones", np.sign), (np.log, np.log)],
)
def test_confidence_rules(ratings, rule, expected):
    matrix = adapt(make("cosine"), confidence=rule).fit(ratings).matrix
    assert matrix.sum() == pytest.approx(expected(ratings["rating"]).sum())


def test_the_report_states_the_rule_and_a_nuke_never_counts_as_interest(ratings):
    result = shilltest.stress(make("als"), ratings, attacks="average", intent="nuke", repeats=1)
    assert any("3.5 or more are likes" in note for note in result.notes)
    assert (result.trials["prediction_shift"] < 0).all()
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
