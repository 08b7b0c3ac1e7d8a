import pickle
from copy import deepcopy
from itertools import product

import numpy as np
import pytest
import surprise
from hypothesis import given
from hypothesis import strategies as st
from surprise.model_selection import GridSearchCV

import shilltest
from shilltest import InputError, ModelError, ResourceError, ShilltestWarning, adapt
from shilltest.models.discovery import named_adapters
from shilltest.ratings import load
from shilltest_surprise import estimates
from toys import Given, frame, ids, stock_fit

# A fall back on predict would give equal scores too, and hide a broken fast path.
pytestmark = pytest.mark.filterwarnings("error::shilltest.ShilltestWarning")
KNN = [surprise.KNNBasic, surprise.KNNWithMeans, surprise.KNNWithZScore, surprise.KNNBaseline]
SIMILARITIES = ["msd", "cosine", "pearson", "pearson_baseline"]
OTHERS = {
    "BaselineOnly": surprise.BaselineOnly(verbose=False),
    "sgd baselines": surprise.BaselineOnly({"method": "sgd"}, verbose=False),
    "SVD": surprise.SVD(random_state=1, lr_all=0.02),
    "unbiased SVD": surprise.SVD(biased=False, init_mean=0.2, random_state=1),
    "SVDpp": surprise.SVDpp(n_epochs=3, random_state=1),
    "NMF": surprise.NMF(random_state=1),
    "biased NMF": surprise.NMF(biased=True, random_state=1),
    "SlopeOne": surprise.SlopeOne(),
    "CoClustering": surprise.CoClustering(random_state=1),
}


def messy(seed=0, shape=(30, 35, 330)):
    """Shuffled rows, half stars, text ids for users and integer ids for items."""
    made = shilltest.synthetic_ratings(*shape, seed=seed).sample(frac=1, random_state=seed)
    halves = np.random.default_rng(seed).integers(2, size=len(made)) / 2
    return made.assign(user="u" + made["user"].astype(str), rating=made["rating"] - halves)


def assert_equals_predict(model, ratings, fast=True):
    scale = ratings["rating"].min(), ratings["rating"].max()
    stock, (users, items) = stock_fit(deepcopy(model), ratings, scale), ids(ratings)
    assert (estimates.block_estimates(stock) is not None) == fast
    expected = [[stock.predict(user, item).est for item in items] for user in users]
    scores = adapt(model).fit(ratings).score(users, items)
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("knn", "name", "by_user"), list(product(KNN, SIMILARITIES, [True, False]))
)
def test_knn_scores_equal_predict(knn, name, by_user):
    for k, min_k in (40, 1), (3, 2):
        options = {"name": name, "user_based": by_user}
        assert_equals_predict(knn(k, min_k, options, verbose=False), messy())


@given(
    st.sampled_from(KNN),
    st.integers(1, 9),
    st.integers(0, 10),
    st.integers(1, 4),
    st.integers(0, 99),
)
def test_knn_ties_follow_the_training_order(knn, k, min_k, support, seed):
    ratings = messy(seed, (25, 12, 150))
    two_values = ratings.assign(rating=np.where(ratings["rating"] > 3, 5.0, 1.0))
    assert_equals_predict(knn(k, min_k, {"min_support": support}, verbose=False), two_values)


@pytest.mark.parametrize("by_user", [True, False])
def test_knn_beyond_one_tile(by_user):
    model = surprise.KNNWithMeans(5, sim_options={"user_based": by_user}, verbose=False)
    assert_equals_predict(model, messy(shape=(140, 135, 2000)))


@pytest.mark.parametrize("name", OTHERS)
def test_other_scores_equal_predict(name):
    assert_equals_predict(OTHERS[name], messy())


def test_a_subclass_that_predicts_differently_is_asked_itself():
    class Gloomy(surprise.KNNBasic):
        def estimate(self, u, i):
            return 1.5 if (u, i) == (3, 4) else super().estimate(u, i)

    class Own(surprise.AlgoBase):
        def estimate(self, u, i):
            return 1 + (u * i) % 4

    assert_equals_predict(Gloomy(verbose=False), messy(), fast=False)
    assert_equals_predict(Own(), messy(), fast=False)


def test_a_library_change_is_noticed_at_run_time(monkeypatch):
    monkeypatch.setattr(surprise.KNNBasic, "estimate", lambda self, u, i: 2.25)
    with pytest.warns(ShilltestWarning, match="differ from its predict"):
        scores = adapt(surprise.KNNBasic()).fit(messy()).score(*ids(messy()))
    assert (scores == 2.25).all()


@pytest.mark.parametrize("model", [surprise.KNNBaseline(verbose=False), *OTHERS.values()])
def test_a_fitted_model_is_unchanged_and_starts_afresh(model, capsys):
    fitted, ratings = stock_fit(deepcopy(model), messy(1), (0.5, 5)), messy()
    before = pickle.dumps(fitted)
    scores = [adapt(m).fit(ratings).score(*ids(ratings)) for m in (fitted, lambda: deepcopy(model))]
    np.testing.assert_array_equal(*scores)
    assert pickle.dumps(fitted) == before
    assert capsys.readouterr() == ("", "")


def test_neighbors_equal_get_neighbors():
    ratings = messy()
    stock, (users, _) = stock_fit(surprise.KNNBasic(5, verbose=False), ratings), ids(ratings)
    expected = [[users[n] for n in stock.get_neighbors(inner, 5)] for inner in range(len(users))]
    assert adapt(surprise.KNNBasic(5)).fit(ratings).neighbors(users).tolist() == expected


def test_an_unknown_id_is_an_error_not_a_fallback(ratings):
    scorer = adapt(surprise.SVD(n_epochs=1)).fit(ratings)
    assert scorer.score(["7"], ["9"]) == scorer.score([7], [9])
    with pytest.raises(InputError, match="Unknown user 999"):
        scorer.score([999], [9])


@pytest.mark.parametrize("model", [surprise.SVD, surprise.NMF, surprise.KNNBasic])
def test_injecting_nothing_changes_nothing(ratings, model):
    trial = shilltest.stress(model, ratings, attacks=Given(frame([])), sizes=1, repeats=1).trials
    assert trial[["prediction_shift", "shuffling", "churn"]].values.tolist() == [[0, 0, 0]]
    assert trial["rank"].equals(trial["rank_before"].rename("rank"))


def test_refusals(ratings):
    with pytest.raises(InputError, match="cosine similarity divides by zero"):
        adapt(surprise.KNNBasic(sim_options={"name": "cosine"})).fit(
            ratings.eval("rating = rating - 3")
        )
    with pytest.raises(InputError, match="NMF is unsound"):
        adapt(surprise.NMF()).fit(ratings.eval("rating = rating - 3"))
    with pytest.raises(ModelError, match="diverged"):
        adapt(surprise.SVD(lr_all=5)).fit(ratings)


def test_a_knn_fit_past_the_memory_is_refused_before_it_starts():
    users = np.arange(400_000)
    crowd = frame({"user": users, "item": users % 50, "rating": users % 5 + 1.0})
    with pytest.raises(ResourceError, match=r"about 3,840\.0 GB.*SVD"):
        adapt(surprise.KNNBasic()).fit(crowd)


def test_a_hybrid_is_paired_and_keeps_its_own_seed(ratings):
    class Hybrid(surprise.AlgoBase):
        random_state = 3

        def fit(self, trainset):
            self.inner = surprise.SVD(random_state=self.random_state + 1).fit(trainset)
            return super().fit(trainset)

        def estimate(self, u, i):
            return self.inner.estimate(u, i)

    models = {"hybrid": Hybrid(), "plain": surprise.SVD(random_state=4)}
    hybrid, plain = shilltest.stress(models, ratings, attacks="average", sizes=1, repeats=1).trials[
        "churn"
    ]
    assert hybrid == plain < 0.05
    assert surprise.prediction_algorithms.matrix_factorization.get_rng is surprise.utils.get_rng


def test_what_would_look_like_a_result_is_refused(ratings):
    class Lost(surprise.BaselineOnly):
        def estimate(self, u, i):
            return np.nan

    with pytest.raises(ModelError, match="score nan"):
        shilltest.stress(Lost(), ratings, repeats=1)
    with pytest.raises(InputError, match="For clicks, use"):
        shilltest.stress(surprise.SVD(), ratings[["user", "item"]])


@pytest.mark.parametrize("scale", [(0, 10), (2, 4)])
def test_a_fitted_model_keeps_its_scale(ratings, scale):
    model, (users, items) = surprise.KNNWithMeans(verbose=False), ids(ratings)
    stock = stock_fit(model, ratings, scale)
    expected = np.array([[stock.predict(user, item).est for item in items] for user in users[:30]])
    assert (expected != expected.clip(1, 5)).any() or np.ptp(expected) == 2
    np.testing.assert_allclose(adapt(stock).fit(ratings).score(users[:30], items), expected)
    assert f"the scale {scale[0]} to {scale[1]}" in " ".join(adapt(stock).check(load(ratings)))


def test_a_grid_search_stands_for_its_best_model(ratings):
    search = GridSearchCV(surprise.SVD, {"n_epochs": [1, 5]}, measures=["rmse"], cv=2)
    with pytest.raises(ModelError, match="Call its fit first"):
        adapt(search)
    search.fit(surprise.Dataset.load_from_df(ratings.iloc[:, :3], surprise.Reader()))
    assert named_adapters(search)["SVD"].parameters()["n_epochs"] == 5
    assert list(named_adapters(search.best_estimator)) == ["SVD (best rmse)"]


def test_models_get_distinct_names():
    assert list(named_adapters([surprise.SVD(), surprise.NMF, surprise.SVD])) == [
        *("SVD", "NMF", "SVD 2")
    ]
    assert list(named_adapters({1: surprise.SVD, "1": surprise.NMF})) == ["1", "1 2"]
    with pytest.raises(InputError, match="at least one model"):
        named_adapters([])


def test_similarities_that_differ_in_their_last_bit_keep_their_order():
    class Dusty(surprise.KNNBasic):
        def compute_similarities(self):
            steps = np.random.default_rng(0).integers(4, size=(self.n_x, self.n_x))
            return np.where(steps, 1 + steps * np.finfo(float).eps, -1.0)

    assert_equals_predict(Dusty(3, verbose=False), messy())
