"""Trusting a score as far as the item's ratings support it."""

from dataclasses import dataclass

import numpy as np

from shilltest.defenses.base import Defense
from shilltest.errors import require_between
from shilltest.models import NumberedScorer, Scorer
from shilltest.models.blocks import score_block
from shilltest.ratings import IndexedRatings

_ITEMS_IN_AVERAGE = 128


@dataclass(frozen=True)
class Shrink(Defense):
    """Pulls each score toward the user's average, keeping n / (n + `support`) of the distance.

    n is the item's number of ratings, so a few votes cannot carry a little-known item to the top.
    """

    support: float = 50

    def __post_init__(self) -> None:
        require_between("support", self.support, 0, 1e12)

    def rescore(self, scorer: Scorer, ratings: IndexedRatings) -> Scorer:
        return _ShrunkScorer(scorer, ratings, self.support)


class _ShrunkScorer(NumberedScorer):
    def __init__(self, scorer: Scorer, data: IndexedRatings, support: float) -> None:
        super().__init__(data)
        self._scorer = scorer
        self._trust = data.item_counts / (data.item_counts + support)
        self.predicts_ratings = getattr(scorer, "predicts_ratings", False)
        self._has_scores = getattr(scorer, "has_scores", True)
        self._mean_ratings = data.mean_by_user(data.values)
        self._some_items = data.items[:: -(-data.n_items // _ITEMS_IN_AVERAGE)]

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores = score_block(self._scorer, self.users[users], self.items[items])
        if not self._has_scores:  # places in a list, as -1, -2, ...: weigh them as nDCG does
            gains = self._trust[items] / np.log2(1 - scores)
            return np.where(np.isfinite(scores), gains, -np.inf)
        averages = self._averages(users)[:, None]
        scores -= averages
        scores *= self._trust[items]
        scores += averages
        return scores

    def _averages(self, users: np.ndarray) -> np.ndarray:
        if self.predicts_ratings:
            return self._mean_ratings[users]
        scores = score_block(self._scorer, self.users[users], self._some_items)
        return np.where(np.isfinite(scores), scores, 0).mean(axis=1)
