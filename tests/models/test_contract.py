"""Every built-in model against the suite that third parties run, and so against every attack."""

import pickle
from importlib.util import find_spec

import numpy as np
import pytest

import shilltest
from shilltest.models.discovery import installed_adapters, library_model
from shilltest.testing import RecommenderContract
from toys import ItemMeans, ids

LIBRARIES = [name for name in installed_adapters() if find_spec(name)]
MODELS = [
    f"{name}:{model}" for name in LIBRARIES for model in installed_adapters()[name].load().models()
]
SAME_FOR_ALL = ("BaselineOnly", "NormalPredictor", "SlopeOne", "GlobalAvg", "MostPop")
# Enough training for the tiny checkerboard.
PARAMS = {
    "surprise:SVD": {"lr_all": 0.05, "n_factors": 5},
    "surprise:SVDpp": {"lr_all": 0.05, "n_factors": 5, "n_epochs": 10},
    "surprise:CoClustering": {"n_epochs": 5},
    "surprise:NMF": {"n_epochs": 20},
    "implicit:als": {"factors": 2},
    "implicit:bpr": {"factors": 4, "learning_rate": 0.1},
    "implicit:lmf": {"factors": 2},
    **{f"cornac:{name}": {"learning_rate": 0.05} for name in ("MF", "SVD", "BPR", "WBPR", "MMMF")},
    "cornac:PMF": {"learning_rate": 0.01},
    "cornac:HPF": {"max_iter": 20},
}


class TestLibraries(RecommenderContract):
    @pytest.fixture(autouse=True, params=MODELS)
    def _choose(self, request):
        self.name = request.param
        self.personalized = not self.name.endswith(SAME_FOR_ALL)
        self.guesses = self.name.endswith("NormalPredictor")

    def make_model(self):
        return library_model(self.name, PARAMS.get(self.name, {}))

    def test_the_adapter_and_its_scorer_pickle(self):
        ratings, adapter = self.make_ratings(), shilltest.adapt(self.make_model())
        scorer = pickle.loads(pickle.dumps(adapter)).fit(ratings)
        expected = scorer.score(*ids(ratings))
        copied = pickle.loads(pickle.dumps(scorer))
        np.testing.assert_array_equal(copied.score(*ids(ratings)), expected)


class TestCustom(RecommenderContract):
    personalized = False

    def make_model(self):
        return ItemMeans()


class TestLists(RecommenderContract):
    personalized = False

    def make_model(self):
        def train(ratings):
            ranked = ratings["item"].value_counts().index.tolist()
            return lambda user, n: ranked[:n]

        return shilltest.TopN(train)


@pytest.mark.parametrize(
    ("score", "check"),
    [
        (lambda u, i: np.zeros((len(i), len(u))), "test_scores_are_floats_for_users_by_items"),
        (lambda u, i: np.random.default_rng().random((len(u), len(i))), "test_two_fits_agree"),
        (lambda u, i: np.zeros((len(u), len(i))), "test_it_learns_a_checkerboard"),
    ],
)
def test_the_suite_fails_a_broken_model(score, check):
    class Broken(ItemMeans):
        def score(self, users, items):
            return score(users, items)

    class Suite(RecommenderContract):
        def make_model(self):
            return Broken()

    with pytest.raises(AssertionError):
        getattr(Suite(), check)()
