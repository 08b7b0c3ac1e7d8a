"""The scores behind implicit's `recommend`, without its padding and filtering."""

from functools import partial
from typing import Any

import numpy as np
from implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from implicit.nearest_neighbours import ItemItemRecommender
from scipy.sparse import csr_matrix

from shilltest.models import NumberedScorer
from shilltest.models.repeated import LastAnswer
from shilltest.ratings import IndexedRatings


class ImplicitScorer(NumberedScorer):
    """Asks `recommend` for each user, as a subclass that recommends in its own way needs."""

    def __init__(self, model: Any, data: IndexedRatings, matrix: csr_matrix) -> None:
        super().__init__(data)
        self.model, self.matrix = model, matrix

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return np.array([self._recommended(user)[items] for user in users.tolist()])

    def _recommended(self, user: int) -> np.ndarray:
        scores = np.full(self.matrix.shape[1], -np.inf)
        ids, values = map(np.asarray, self.model.recommend(user, self.matrix[user], N=len(scores)))
        real = (ids >= 0) & ~(values <= np.finfo(np.float32).min)
        # The list's order decides: one that was reranked may still carry the old scores.
        scores[ids[real]] = -np.sort(-values[real])
        return scores


class FactorScorer(ImplicitScorer):
    def __init__(self, model: Any, data: IndexedRatings, matrix: csr_matrix) -> None:
        super().__init__(model, data, matrix)
        self._item_factors = LastAnswer(partial(np.take, model.item_factors, axis=0))

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.model.user_factors[users] @ self._item_factors(items).T


class ItemItemScorer(ImplicitScorer):
    """`recommend` never returns an item that is no neighbor of one of the user's own."""

    unlisted_score = 0.0

    def __init__(self, model: Any, data: IndexedRatings, matrix: csr_matrix) -> None:
        super().__init__(model, data, matrix)
        self._similarities = LastAnswer(partial(_columns, model.similarity))

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        reached = (self.matrix[users] @ self._similarities(items)).tocoo()
        scores = np.full(reached.shape, -np.inf)
        scores[reached.row, reached.col] = reached.data
        return scores


def _columns(matrix: csr_matrix, columns: np.ndarray) -> csr_matrix:
    return matrix[:, columns]


def scorer_for(model: Any, data: IndexedRatings, matrix: csr_matrix) -> ImplicitScorer:
    by_method = {
        ItemItemRecommender.recommend: ItemItemScorer,
        MatrixFactorizationBase.recommend: FactorScorer,
    }
    kind = by_method.get(getattr(model.recommend, "__func__", None), ImplicitScorer)
    return kind(model, data, matrix)
