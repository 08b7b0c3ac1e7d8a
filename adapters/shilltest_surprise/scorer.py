"""Scores that equal a fitted Surprise model's `predict`."""

import warnings
from typing import Any

import numpy as np

from shilltest.errors import ShilltestWarning
from shilltest.models import NumberedScorer
from shilltest.models.adapter import numbers_of
from shilltest.models.isolation import isolated
from shilltest.models.protocol import Ids
from shilltest.ranking import top_columns
from shilltest.ratings import IndexedRatings
from shilltest_surprise.estimates import block_estimates

_SPOT_CHECKS = 12


class SurpriseScorer(NumberedScorer):
    """Scores blocks from the fitted state, and checks some cells of each against `predict`."""

    def __init__(self, model: Any, data: IndexedRatings, seed: int, same_ids: bool) -> None:
        super().__init__(data)
        self.model = model
        self.predicts_ratings = not data.scale.counts
        self._seed = seed
        self._estimates = block_estimates(model) if same_ids else None

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        if self._estimates is not None:
            scores = self._estimates(users, items)
            np.clip(scores, *self.model.trainset.rating_scale, out=scores)
            if self._matches_predict(scores, users, items):
                return scores
            self._estimates = None
            warnings.warn(
                f"Block scores of {type(self.model).__name__} differ from its predict, "
                "so predict is used throughout. The results are right, but slow.",
                ShilltestWarning,
                stacklevel=3,
            )
        item_ids = self.items[items].tolist()
        # A model that guesses must not repeat its guesses for each block of users.
        with isolated((self._seed + int(users[0])) % 2**32):
            rows = (
                [self._predict(user, item) for item in item_ids]
                for user in self.users[users].tolist()
            )
            return np.fromiter(rows, np.dtype((float, len(items))), len(users))

    def _predict(self, user: Any, item: Any) -> float:
        return self.model.predict(user, item).est

    def _matches_predict(self, scores: np.ndarray, users: np.ndarray, items: np.ndarray) -> bool:
        cells = np.random.default_rng(0).integers(scores.shape, size=(_SPOT_CHECKS, 2)).T
        pairs = self.users[users[cells[0]]].tolist(), self.items[items[cells[1]]].tolist()
        expected = list(map(self._predict, *pairs))
        return np.allclose(scores[cells[0], cells[1]], expected, rtol=1e-12, atol=1e-9)


class UserKnnScorer(SurpriseScorer):
    def neighbors(self, users: Ids) -> np.ndarray:
        """The ids of each user's k most similar users, as `get_neighbors` finds them."""
        rows = numbers_of(self.users, users, "user")
        similarities = np.nan_to_num(self.model.sim[rows], copy=False, nan=-1.0)
        similarities[np.arange(len(rows)), rows] = -np.inf
        nearest = top_columns(similarities, min(self.model.k, len(self.users) - 1), 0.0)
        return self.users.to_numpy()[nearest]
