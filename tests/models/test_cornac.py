import numpy as np
import pytest

from shilltest import adapt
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
