"""A clean fit is the user's own fit, and an attacked fit starts where the clean one does."""

import pickle
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import shilltest
from shilltest.models import Pairing
from shilltest.models.discovery import as_adapter, library_model
from shilltest.models.pairing import PairedRandom
from shilltest.ratings import load
from shilltest.ratings.injection import add_profiles
from toys import ItemMeans, frame, ids

CORNAC = ["NMF", "PMF", "HPF"] if find_spec("cornac") else []
PAIRED = {
    "SVD": {},
    "NMF": {"n_epochs": 10},
    "implicit:als": {"factors": 16, "iterations": 5},
    **{f"cornac:{name}": {"max_iter": 10} for name in CORNAC},
    **({"cornac:MF": {"learning_rate": 0.05}} if CORNAC else {}),
}


def pairing_of(ratings, seed=5):
    data = load(ratings)
    return Pairing(seed, data.users, data.items)


def distance(first, second, ratings):
    first, second = (scorer.score(*ids(ratings)) for scorer in (first, second))
    return np.abs(first - second).mean()


@pytest.mark.parametrize("name", ["implicit:bpr", "implicit:lmf", "implicit:als"])
def test_a_trial_does_not_depend_on_the_other_sizes(ratings, name):
    model = library_model(name, {"factors": 8, "iterations": 5})
    options = {"attacks": "average", "targets": [9], "repeats": 1, "n_jobs": 1}
    alone, among = (
        shilltest.stress(model, ratings, sizes=sizes, **options).trials.head(1)
        for sizes in ([0.05], [0.05, 0.6])
    )
    pd.testing.assert_frame_equal(alone, among)


@pytest.mark.parametrize("name", PAIRED)
def test_newcomers_and_removals_move_a_fit_far_less_than_a_new_seed(ratings, name):
    model = as_adapter(library_model(name, PAIRED[name]))
    # The first rows go, which renumbers the items, and a new user rates a new item.
    lone = frame([(9001, 9002, 4.0)])
    clean = pd.concat([frame([(8001, 8002, 4.0), (8001, 150, 4.0)]), ratings], ignore_index=True)
    changed, pairing = pd.concat([ratings, lone], ignore_index=True), pairing_of(clean)
    before = model.fit(clean, pairing)
    reseeded = distance(before, model.fit(clean, pairing_of(clean, 6)), ratings)
    assert distance(before, model.fit(changed, pairing), ratings) < 0.3 * reseeded


@given(st.permutations(range(9)), st.integers(1, 9), st.sampled_from([3, 6]))
def test_each_clean_id_draws_its_own_row(order, n_present, n_items):
    users = order[:n_present]  # 6 and up are newcomers
    data = load(frame([(user, item, 1.0 + item % 5) for user in users for item in range(n_items)]))
    pairing = Pairing(0, pd.RangeIndex(6), pd.RangeIndex(n_items))
    plain = np.random.RandomState(1)
    paired = PairedRandom(np.random.RandomState(1), data, pairing, ("users", "items"))
    expected = plain.normal(0, 1, (6, 2))
    for user, row in zip(users, paired.normal(0, 1, (n_present, 2)), strict=True):
        assert (row == expected[user]).all() if user < 6 else not np.isin(row, expected).any()
    assert (paired.uniform(size=(n_items, 2)) == plain.uniform(size=(n_items, 2))).all()
    assert paired.randint(2**31) == plain.randint(2**31)


def test_a_generator_without_a_seed_repeats(ratings):
    class Jittery(ItemMeans):
        def fit(self, ratings):
            super().fit(ratings).means += np.random.default_rng().random(len(self.means))
            return self

    first, again, other = (
        as_adapter(Jittery()).fit(ratings, pairing_of(ratings, seed)) for seed in (1, 1, 2)
    )
    assert distance(first, again, ratings) == 0 < distance(first, other, ratings)
    assert np.random.default_rng().random() != np.random.default_rng().random()


def best_sellers(ratings):
    ranked = ratings["item"].value_counts().index.tolist()
    return lambda user, n: ranked[:n]


@pytest.mark.parametrize("model", [ItemMeans(), ItemMeans, shilltest.TopN(best_sellers)])
def test_custom_models_and_their_scorers_pickle(ratings, model):
    scorer = pickle.loads(pickle.dumps(as_adapter(model))).fit(ratings)
    copied = pickle.loads(pickle.dumps(scorer))
    np.testing.assert_array_equal(copied.score(*ids(ratings)), scorer.score(*ids(ratings)))


def test_a_matrix_stays_paired(ratings):
    clean = load(csr_matrix((ratings["rating"], (ratings["user"], ratings["item"])), (121, 160)))
    attacked = add_profiles(clean, frame([(9001, 9, 5.0)]))
    model = as_adapter(library_model("implicit:als", PAIRED["implicit:als"]))
    before = model.fit(clean, pairing_of(clean))
    reseeded = distance(before, model.fit(clean, pairing_of(clean, 6)), ratings)
    assert 0 < distance(before, model.fit(attacked, pairing_of(clean)), ratings) < 0.3 * reseeded
