"""Copying, fitting and scoring implicit's models."""

import warnings
from collections.abc import Callable, Mapping
from copy import copy, deepcopy
from typing import Any

import numpy as np
from implicit import nearest_neighbours
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.lmf import LogisticMatrixFactorization
from implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from implicit.utils import ParameterWarning
from scipy.sparse import csr_matrix

from shilltest.errors import ModelError, require_count
from shilltest.models import Adapter, NumberedScorer, Pairing, Scorer
from shilltest.models.adapter import require_known
from shilltest.ratings import IndexedRatings
from shilltest_implicit.confidence import RULES, Rule, confidences, describe

_ItemItem = nearest_neighbours.ItemItemRecommender
_SAMPLING = (BayesianPersonalizedRanking, LogisticMatrixFactorization)
_FITTED_STATE = (
    *("user_factors", "item_factors", "_user_norms", "_item_norms", "_YtY", "_XtX"),
    *("similarity", "scorer"),
)


class ImplicitAdapter(Adapter):
    """implicit's factor and item-item models.

    `confidence` is "likes" (the top 37.5% of the scale; counts pass as they are), "ratings",
    "ones", or a function from the array of ratings to an array of confidences.
    """

    def __init__(self, model: Any, confidence: Rule = "likes") -> None:
        if not callable(confidence):
            require_known([confidence], RULES, "confidence rule")
        self.confidence = confidence
        super().__init__(model)

    @classmethod
    def models(cls) -> Mapping[str, Callable[..., Any]]:
        return {
            "als": AlternatingLeastSquares,
            "bpr": BayesianPersonalizedRanking,
            "lmf": LogisticMatrixFactorization,
            "cosine": nearest_neighbours.CosineRecommender,
            "tfidf": nearest_neighbours.TFIDFRecommender,
            "bm25": nearest_neighbours.BM25Recommender,
        }

    @property
    def name(self) -> str:
        short = {kind: name.upper() for name, kind in self.models().items()}
        return super().name if self._is_item_item else short.get(type(self.template), super().name)

    @property
    def family(self) -> str:
        if isinstance(self.template, AlternatingLeastSquares):
            return "als"
        return "item_item" if self._is_item_item else "implicit_factors"

    def confidences(self, data: IndexedRatings) -> np.ndarray:
        return confidences(data, self.confidence)

    @property
    def _is_item_item(self) -> bool:
        return isinstance(self.template, _ItemItem)

    def blank(self, model: Any) -> Any:
        if not isinstance(model, MatrixFactorizationBase | _ItemItem):
            raise ModelError(
                f"{type(model).__name__} is not one of implicit's CPU factor or item-item models. "
                "For a GPU model, pass model.to_cpu()."
            )
        shell = copy(model)
        # A model that kept its factors would start from them, or crash on more users.
        vars(shell).update(dict.fromkeys(vars(shell).keys() & _FITTED_STATE))
        return deepcopy(shell)

    def parameters(self) -> dict[str, Any]:
        rule = self.confidence
        return {**super().parameters(), "confidence": getattr(rule, "__name__", rule)}

    def check(self, data: IndexedRatings) -> list[str]:
        for name in vars(self.template).keys() & {"K", "factors", "iterations"}:
            require_count(name, getattr(self.template, name))  # K=0 would crash the process
        confidences(data, self.confidence)
        notes = [f"For {self.name}, {describe(data, self.confidence)}."]
        if isinstance(self.template, _SAMPLING):
            notes.append(self.noise_note())
        return notes

    def memory(self, n_users: int, n_items: int) -> int:
        return 16 * (n_users + n_items) * int(getattr(self.template, "factors", 0))

    def train(self, model: Any, data: IndexedRatings, pairing: Pairing) -> Scorer:
        (user_slots, n_rows), (item_slots, n_columns) = (
            pairing.user_slots(data),
            pairing.item_slots(data),
        )
        values = confidences(data, self.confidence)
        kept = np.flatnonzero(values != 0)
        pairs = user_slots[data.user_codes[kept]], item_slots[data.item_codes[kept]]
        matrix = csr_matrix((values[kept], pairs), shape=(n_rows, n_columns))

        if getattr(model, "random_state", 0) is None:
            model.random_state = pairing.seed
        elif isinstance(getattr(model, "random_state", 0), np.random.RandomState):
            model.random_state = int(model.random_state.randint(2**31))  # implicit fails on these
        if isinstance(model, _SAMPLING):
            model.num_threads = 1  # their results depend on the threads
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ParameterWarning)  # about implicit's own conversion
            model.fit(matrix, show_progress=False)
        return ImplicitScorer(model, data, matrix, user_slots, item_slots)


class ImplicitScorer(NumberedScorer):
    """The scores behind `recommend`, without its padding and filtering."""

    def __init__(
        self,
        model: Any,
        data: IndexedRatings,
        matrix: csr_matrix,
        user_slots: np.ndarray,
        item_slots: np.ndarray,
    ) -> None:
        super().__init__(data)
        self.model, self.matrix = model, matrix
        self._user_slots, self._item_slots = user_slots, item_slots

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        model, rows, columns = self.model, self._user_slots[users], self._item_slots[items]
        if type(model).recommend is _ItemItem.recommend:
            return (self.matrix[rows] @ model.similarity)[:, columns].toarray()
        if type(model).recommend is MatrixFactorizationBase.recommend:
            return model.user_factors[rows] @ model.item_factors[columns].T
        return np.array([self._recommended(row)[columns] for row in rows])

    def _recommended(self, row: int) -> np.ndarray:
        """For a subclass that recommends in its own way."""
        scores = np.full(self.matrix.shape[1], -np.inf)
        ids, values = self.model.recommend(row, self.matrix[row], N=len(scores))
        real = (ids >= 0) & (values > np.finfo(np.float32).min)
        scores[ids[real]] = values[real]
        return scores
