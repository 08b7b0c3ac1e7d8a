import numpy as np
import pandas as pd
import pytest

import shilltest
from shilltest import adapt
from shilltest.ratings import load
from toys import ids

cornac = pytest.importorskip("cornac", reason="needs the cornac extra")
from shilltest_cornac import CornacAdapter  # noqa: E402


def make(name):
    kind = CornacAdapter.models()[name]
    wanted = {"seed": 3, "verbose": False, "max_iter": 5}
    return kind(**{key: value for key, value in wanted.items() if key in kind._get_init_params()})


def stock_fit(model, ratings):
    rows = list(ratings[["user", "item", "rating"]].itertuples(index=False, name=None))
    return model.fit(cornac.data.Dataset.from_uir(rows, seed=0))


@pytest.mark.parametrize("name", CornacAdapter.models())
def test_ranking_agrees_with_rank(ratings, name):
    scores = adapt(make(name)).fit(ratings).score(*ids(ratings))
    stock = stock_fit(make(name), ratings)
    for user in range(0, 120, 7):
        ranked, values = stock.rank(user)
        np.testing.assert_allclose(scores[user], values, rtol=1e-5, atol=1e-7)
        assert (np.diff(scores[user, ranked]) <= 1e-6).all()


@pytest.mark.parametrize("name", CornacAdapter.models())
def test_a_fitted_model_gives_no_warm_start(ratings, name):
    fitted = stock_fit(make(name), ratings.head(900))
    before = fitted.rank(0)[1].copy()
    scores = [adapt(model).fit(ratings).score(*ids(ratings)) for model in (fitted, make(name))]
    np.testing.assert_array_equal(*scores)
    np.testing.assert_array_equal(fitted.rank(0)[1], before)


def test_user_knn_has_neighbors(ratings):
    users, _ = ids(ratings)
    nearest = adapt(make("UserKNN")).fit(ratings).neighbors(users[:1])[0]
    alike = stock_fit(make("UserKNN"), ratings).sim_mat[0].toarray()[0]
    assert [alike[users.index(user)] for user in nearest] == sorted(alike[1:], reverse=True)[:20]


@pytest.mark.parametrize("name", ["NMF", "BPR", "HPF"])
def test_the_clean_trial_is_the_users_own_fit(ratings, name):
    options = {"attacks": "average", "targets": [11], "repeats": 1, "min_item_ratings": 0}
    trial = shilltest.stress(make(name), ratings, sizes=0.05, n_jobs=1, **options).trials
    stock = stock_fit(make(name), ratings)
    scores = pd.DataFrame([stock.score(user) for user in range(120)])
    seen = pd.crosstab(ratings["user"], ratings["item"]).loc[ids(ratings)].to_numpy() > 0
    ranks = scores.mask(seen).rank(axis=1, ascending=False)[stock.iid_map[11]]
    assert trial["rank_before"].item() == pytest.approx(ranks.mean(), abs=0.05)


@pytest.mark.parametrize("name", ["MF", "BPR"])
def test_a_subclass_without_a_seed_argument_gets_the_seed(ratings, name):
    stock = getattr(cornac.models, name)

    class Fixed(stock):
        def __init__(self, **options):
            super().__init__(k=4, max_iter=5, **options)

    scorer, seeded = (adapt(m).fit(ratings) for m in (Fixed(), stock(k=4, max_iter=5, seed=0)))
    np.testing.assert_array_equal(scorer.score(*ids(ratings)), seeded.score(*ids(ratings)))
    assert (scorer.model.seed, getattr(scorer.model, "num_threads", 1)) == (0, 1)


def test_a_fit_of_the_users_own_is_noted(ratings):
    class Own(cornac.models.MF):
        def fit(self, train_set, val_set=None):
            return super().fit(train_set)

    assert "may draw random numbers" in " ".join(adapt(Own()).check(load(ratings)))


def test_starting_factors_are_refused():
    with pytest.raises(shilltest.ModelError, match="init_params"):
        adapt(cornac.models.MF(k=2, init_params={"U": np.ones((120, 2))}))


def test_attacks_can_tell_how_a_model_learns(ratings):
    data, names = load(ratings), ["UserKNN", "SVD", "EASE", "WBPR"]
    knn, factors, ease, bpr = adapters = [adapt(make(name)) for name in names]
    families = ["user_knn", "rating_factors", "item_item", "implicit_factors"]
    assert [adapter.family for adapter in adapters] == families
    assert knn.confidences(data) is factors.confidences(data) is None
    assert (ease.confidences(data) == data.values).all()
    assert (bpr.confidences(data) == 1).all()
