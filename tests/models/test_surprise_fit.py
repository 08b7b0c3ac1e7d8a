"""The adapter's trainset makes Surprise's own fit faster, and changes no bit of it."""

from copy import deepcopy

import numpy as np
import pytest
import surprise
from surprise import similarities

import shilltest
from shilltest import adapt
from shilltest_surprise import similarity
from toys import stock_fit


@pytest.fixture(scope="module")
def uneven():
    """Shuffled, with ratings whose sums depend on their order."""
    made = shilltest.synthetic_ratings(150, 140, 2500, seed=3).sample(frac=1, random_state=0)
    return made.assign(rating=np.random.default_rng(0).uniform(1, 5, len(made)).round(2))


@pytest.mark.parametrize("by_user", [True, False])
@pytest.mark.parametrize("name", ["msd", "cosine", "pearson", "pearson_baseline"])
def test_the_library_computes_the_same_similarities(uneven, name, by_user, monkeypatch):
    options = {"name": name, "user_based": by_user, "min_support": 2}
    model = surprise.KNNBaseline(sim_options=options, bsl_options={"method": "sgd"}, verbose=False)
    stock, fed, function = stock_fit(deepcopy(model), uneven), [], getattr(similarities, name)
    monkeypatch.setattr(similarities, name, lambda *args: fed.append(args[1]) or function(*args))
    ours = adapt(model).fit(uneven).model
    assert isinstance(fed[-1], similarity._Bands)
    np.testing.assert_array_equal(ours.sim, stock.sim)
    assert ours.trainset.global_mean == stock.trainset.global_mean
    assert (ours.trainset.ur, ours.trainset.ir) == (stock.trainset.ur, stock.trainset.ir)
    assert surprise.prediction_algorithms.algo_base.sims is similarities


def test_a_subclass_may_change_the_lists_before_it_fits(uneven):
    class Forgetful(surprise.KNNBasic):
        def fit(self, trainset):
            for lists in trainset.ur, trainset.ir:
                for own in lists.values():
                    own[-1] = own[-1][0], 1.0
            return super().fit(trainset)

    stock, scorer = stock_fit(Forgetful(verbose=False), uneven), adapt(Forgetful()).fit(uneven)
    np.testing.assert_array_equal(scorer.model.sim, stock.sim)
    items = uneven["item"].unique()
    expected = [stock.predict(5, item).est for item in items]
    np.testing.assert_allclose(scorer.score([5], items)[0], expected, rtol=0, atol=1e-9)
    assert scorer.model.trainset.global_mean == stock.trainset.global_mean


def test_a_library_that_loops_otherwise_gets_the_plain_lists(uneven, monkeypatch):
    msd = similarities.msd

    def with_lists(n_x, yr, min_support):
        return msd(n_x, {y: list(own) for y, own in yr.items()}, min_support)

    expected = stock_fit(surprise.KNNBasic(verbose=False), uneven).sim
    monkeypatch.setattr(similarities, "msd", with_lists)
    monkeypatch.setattr(
        similarity, "_loops_as_described", similarity._loops_as_described.__wrapped__
    )
    np.testing.assert_array_equal(adapt(surprise.KNNBasic()).fit(uneven).model.sim, expected)


def test_a_subclass_gets_the_kind_of_ids_that_it_was_fitted_on(ratings):
    class Promoting(surprise.BaselineOnly):
        def estimate(self, u, i):
            return 5 if self.trainset.to_raw_iid(i) in {"9"} else 1

    as_read_by_surprise = ratings.astype({"user": str, "item": str})
    fitted = stock_fit(Promoting(verbose=False), as_read_by_surprise)
    assert adapt(fitted).fit(ratings).score([1], [9, 10]).tolist() == [[5, 1]]


def test_an_item_that_a_subclass_drops_scores_as_unknown(ratings):
    class Dropping(surprise.SVD):
        def fit(self, trainset):
            super().fit(trainset)
            del trainset.ir[trainset.to_inner_iid(9)]

    scorer, items = adapt(Dropping(n_epochs=2)).fit(ratings), ratings["item"].unique().tolist()
    assert scorer.score([1], items)[0, items.index(9)] == scorer.model.predict(1, 9).est
