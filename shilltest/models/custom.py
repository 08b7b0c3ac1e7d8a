"""Users' own models."""

import inspect
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from shilltest.errors import ModelError
from shilltest.models.adapter import Adapter, NumberedScorer, is_factory
from shilltest.models.pairing import Pairing
from shilltest.models.protocol import Scorer
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.ids import find_ids

Recommend = Callable[[Any, int], Iterable[Any]]


class CustomAdapter(Adapter):
    """Gives any `Recommender` a fresh copy, a seed and a frame of its own for each fit."""

    def __init__(self, model: Any) -> None:
        # A factory is the way to pass a model that cannot be copied.
        self._copies = not is_factory(model) or model() is model()
        super().__init__(model)

    def blank(self, model: Any) -> Any:
        try:
            return deepcopy(model) if self._copies else model
        except Exception as error:
            raise ModelError(
                f"{type(model).__name__} cannot be copied ({error}). "
                "Pass a function that makes a new one instead."
            ) from error

    def train(self, model: Any, data: IndexedRatings, pairing: Pairing) -> Scorer:
        takes_seed = "seed" in inspect.signature(model.fit).parameters
        scorer = model.fit(data.frame.copy(), **({"seed": pairing.seed} if takes_seed else {}))
        if scorer is None and hasattr(model, "score"):
            scorer = model
        if not callable(getattr(scorer, "score", None)):
            raise ModelError(
                f"{self.name}.fit returned {type(scorer).__name__}, which has no "
                "score(users, items). Return a scorer, or wrap a list-only model in shilltest.TopN."
            )
        return scorer


@dataclass(frozen=True)
class TopN:
    """A `Recommender` for a model that can only return lists.

    `train(ratings)` returns `recommend(user, n)`, which gives up to n item ids, best first.
    Metrics that need scores are reported as not available.
    """

    train: Callable[[pd.DataFrame], Recommend]

    def fit(self, ratings: Any) -> Scorer:
        data = load(ratings)
        recommend = self.train(data.frame.copy())
        if not callable(recommend):
            raise ModelError(
                "TopN needs a function of the ratings that returns recommend(user, n)."
            )
        return _ListScorer(data, recommend)


def _ids_of(answer: Iterable[Any]) -> list[Any]:
    if isinstance(answer, set | frozenset):
        raise ModelError("recommend returned a set, which has no order. Return a list, best first.")
    # The values of `value_counts().head(n)` are counts, which could pass for ids.
    if isinstance(answer, pd.Series) and answer.index.name == "item" != answer.name:
        return answer.index.tolist()
    return list(answer)


class _ListScorer(NumberedScorer):
    has_scores = False

    def __init__(self, data: IndexedRatings, recommend: Recommend) -> None:
        super().__init__(data)
        self._recommend = recommend

    def __getstate__(self) -> dict[str, Any]:
        # `recommend` is nearly always a closure, which plain pickle refuses.
        return vars(self) | {"_recommend": cloudpickle.dumps(self._recommend)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _recommend=cloudpickle.loads(state["_recommend"]))

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores = np.empty((len(users), len(items)))
        for row, user in zip(scores, self.users[users].tolist(), strict=True):
            # Ask for everything: rated and barely rated items will be taken out of the list.
            ids = _ids_of(self._recommend(user, len(self.items)))
            listed = find_ids(self.items, ids)
            if (listed < 0).any():
                raise ModelError(
                    f"recommend({user!r}, n) returned {ids[listed.argmin()]!r}, which is not an "
                    "item of the ratings. Return the item ids themselves."
                )
            listed = pd.unique(listed)
            places = np.full(len(self.items), -np.inf)
            places[listed] = -1.0 - np.arange(len(listed))
            row[:] = places[items]
        return scores
