"""Scores that equal a fitted Surprise model's `predict`."""

import warnings
from typing import Any

import numpy as np
from surprise import AlgoBase

from shilltest.errors import ShilltestWarning
from shilltest.models import NumberedScorer
from shilltest.models.isolation import isolated
from shilltest.models.protocol import Ids
from shilltest.ratings import IndexedRatings
from shilltest_surprise.estimates import block_estimates

_FIRST_CHECKS, _LATER_CHECKS = 12, 3


class SurpriseScorer(NumberedScorer):
    """Scores blocks from the fitted state, and checks some cells of each against `predict`."""

    def __init__(
        self, model: Any, data: IndexedRatings, spelled: IndexedRatings, seed: int, same_ids: bool
    ) -> None:
        """`spelled` has the ids as the model knows them."""
        super().__init__(data)
        self.model = model
        self._raw_users, self._raw_items = spelled.users, spelled.items
        self.predicts_ratings = not data.scale.counts
        self._seed, self._checks = seed, _FIRST_CHECKS
        self._own_predict = getattr(model.predict, "__func__", None) is not AlgoBase.predict
        self._estimates = block_estimates(model) if same_ids else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_estimates": self._estimates is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._estimates = block_estimates(self.model) if state["_estimates"] else None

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
        item_ids = self._raw_items[items].tolist()
        # A model that guesses must not repeat its guesses for each block of users.
        with isolated((self._seed + int(users[0])) % 2**32):
            rows = (
                [self._predict(user, item) for item in item_ids]
                for user in self._raw_users[users].tolist()
            )
            return np.fromiter(rows, np.dtype((float, len(items))), len(users))

    def _predict(self, user: Any, item: Any) -> float:
        if self._own_predict:
            return self.model.predict(user, item).est
        # Surprise's clipping turns NaN into the top rating, which looks like a perfect attack.
        low, high = self.model.trainset.rating_scale
        return min(max(self.model.predict(user, item, clip=False).est, low), high)

    def _matches_predict(self, scores: np.ndarray, users: np.ndarray, items: np.ndarray) -> bool:
        cells = np.random.default_rng(users[0]).integers(scores.shape, size=(self._checks, 2)).T
        self._checks = _LATER_CHECKS
        pairs = self._raw_users[users[cells[0]]].tolist(), self._raw_items[items[cells[1]]].tolist()
        expected = list(map(self._predict, *pairs))
        return np.allclose(scores[cells[0], cells[1]], expected, rtol=1e-12, atol=1e-9)


class UserKnnScorer(SurpriseScorer):
    def neighbors(self, users: Ids) -> np.ndarray:
        """The ids of each user's k most similar users, as `get_neighbors` finds them."""
        return self.nearest(users, self.model.sim.__getitem__, self.model.k)
