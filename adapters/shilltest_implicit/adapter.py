"""Copying, checking and fitting implicit's models."""

import inspect
import io
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from implicit import nearest_neighbours
from implicit.cpu import als, bpr, lmf
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.lmf import LogisticMatrixFactorization
from implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from implicit.utils import ParameterWarning
from scipy.sparse import csr_matrix

from shilltest.errors import InputError, ModelError, require_count
from shilltest.models import Adapter, Pairing, Scorer
from shilltest.models.adapter import require_known
from shilltest.models.pairing import PairedRandom, paired_starts
from shilltest.ratings import IndexedRatings
from shilltest_implicit.confidence import RULES, Rule, confidences, describe, name_of
from shilltest_implicit.scorer import scorer_for

_ItemItem = nearest_neighbours.ItemItemRecommender
_SAMPLING = (BayesianPersonalizedRanking, LogisticMatrixFactorization)
_FITTED_STATE = (
    *("user_factors", "item_factors", "_user_norms", "_item_norms", "_YtY", "_XtX"),
    *("similarity", "scorer"),
)


class ImplicitAdapter(Adapter):
    """implicit's factor and item-item models.

    `confidence` is "likes" (the top 37.5% of the scale; counts pass as they are), "ratings",
    "signed", "ones", "log1p", "bm25", or a function of the array of ratings or of their matrix.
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
        return confidences(_as_given(data), self._rule(data))

    def _rule(self, data: IndexedRatings) -> Rule:
        as_they_are = data.scale.signed and not isinstance(self.template, _SAMPLING)
        return "signed" if as_they_are and self.confidence == "likes" else self.confidence

    @property
    def _is_item_item(self) -> bool:
        return isinstance(self.template, _ItemItem)

    def blank(self, model: Any) -> Any:
        if not isinstance(model, MatrixFactorizationBase | _ItemItem):
            raise ModelError(
                f"{type(model).__name__} is not one of implicit's CPU factor or item-item models. "
                f"{_advice(model)}"
            )
        shell = copy(model)
        # A model that kept its factors would start from them, or crash on more users.
        vars(shell).update(dict.fromkeys(vars(shell).keys() & _FITTED_STATE))
        if isinstance(getattr(shell, "K", None), np.ndarray):  # as `load` leaves it
            shell.K, shell._was_loaded = shell.K.item(), True
        return deepcopy(shell)

    def parameters(self) -> dict[str, Any]:
        return {**super().parameters(), "confidence": name_of(self.confidence)}

    def check(self, data: IndexedRatings) -> list[str]:
        model = self.template
        for name in vars(model).keys() & {"K", "factors", "iterations"}:
            require_count(name, getattr(model, name))  # K=0 would crash the process
        lowest = self.confidences(data).min()
        if self.confidence == "signed" and lowest < 0 and isinstance(model, _SAMPLING):
            raise InputError(
                f"{self.name} knows no dislikes, and would learn from them as if they were likes. "
                "Use ALS, or drop the negative rows."
            )
        notes = [f"For {self.name}, {describe(data, self._rule(data))}."]
        if isinstance(model, nearest_neighbours.BM25Recommender) and hasattr(model, "_was_loaded"):
            notes.append(
                f"implicit does not save K1 and B, so this loaded model is fitted with "
                f"K1={model.K1:g} and B={model.B:g}. Set them if yours were different."
            )
        if not self._is_item_item:
            if data.matrix_shape:
                self.require_memory(*data.matrix_shape)
            if model.random_state is None or not data.matrix_shape:
                notes.append(self.seed_note(model.random_state))
        if isinstance(model, _SAMPLING):
            notes.append(self.noise_note())
            if model.random_state is not None and model.num_threads != 1:
                notes.append(self._threads_note())
        elif self.has_own_fit("implicit"):
            notes.append(self.noise_note(certain=False))
        return notes

    def _threads_note(self) -> str:
        if isinstance(self.template, LogisticMatrixFactorization):
            return f"{self.name} keeps its num_threads, and repeats only on as many threads."
        return (
            f"{self.name} is fitted on one thread, so that it repeats. "
            "Your own fit equals the clean one only with num_threads=1."
        )

    def memory(self, n_users: int, n_items: int) -> int:
        return 16 * (n_users + n_items) * int(getattr(self.template, "factors", 0))

    def train(self, model: Any, data: IndexedRatings, pairing: Pairing) -> Scorer:
        values = self.confidences(data)
        if data.matrix_shape:
            pairing = Pairing(pairing.seed, *map(pd.RangeIndex, data.matrix_shape))
            data = _as_given(data)
        matrix = csr_matrix(data.sparse(values))
        matrix.eliminate_zeros()
        unseeded = getattr(model, "random_state", 0) is None
        # BPR repeats only on one thread, and LMF at any fixed number of them.
        if isinstance(model, _SAMPLING if unseeded else BayesianPersonalizedRanking):
            model.num_threads = 1
        if unseeded:
            model.random_state = pairing.seed
        elif isinstance(getattr(model, "random_state", 0), np.random.RandomState):
            model.random_state = int(model.random_state.randint(2**31))  # implicit fails on these
        order = ("items", "users") if isinstance(model, _SAMPLING) else ("users", "items")
        pair = partial(PairedRandom, data=data, pairing=pairing, order=order)
        with warnings.catch_warnings(), paired_starts([als, bpr, lmf], "check_random_state", pair):
            warnings.simplefilter("ignore", ParameterWarning)  # about implicit's own conversion
            _fit_quietly(model, matrix)
        return scorer_for(model, data, matrix)


def _as_given(data: IndexedRatings) -> IndexedRatings:
    """Ratings from a matrix, numbered by its rows and columns, the empty ones included."""
    if not data.matrix_shape:
        return data
    given = Pairing(0, *map(pd.RangeIndex, data.matrix_shape))
    (users, _), (items, _) = given.user_slots(data), given.item_slots(data)
    return replace(
        data,
        users=given.users.append(data.users[users >= len(given.users)]),
        items=given.items.append(data.items[items >= len(given.items)]),
        user_codes=users[data.user_codes].astype(np.int32),
        item_codes=items[data.item_codes].astype(np.int32),
    )


def _fit_quietly(model: Any, matrix: csr_matrix) -> None:
    if "show_progress" in inspect.signature(model.fit).parameters:
        model.fit(matrix, show_progress=False)
    else:
        with redirect_stderr(io.StringIO()):
            model.fit(matrix)


def _advice(model: Any) -> str:
    if hasattr(model, "to_cpu"):
        return "For a GPU model, pass model.to_cpu()."
    if isinstance(getattr(model, "model", None), MatrixFactorizationBase):
        return "Pass the model that it wraps, model.model, whose lists are exact."
    return "Wrap its fit and recommend in shilltest.TopN."
