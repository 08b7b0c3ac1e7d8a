"""Copying, fitting and scoring Cornac's models."""

import inspect
import io
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from cornac import models
from cornac.data import Dataset

from shilltest.errors import ModelError
from shilltest.models import Adapter, NumberedScorer, Pairing, Scorer
from shilltest.models.protocol import Ids
from shilltest.ratings import IndexedRatings

# Empty users leave these unchanged, so they can be padded to pair their random starts.
_PADDED = (models.MF, models.NMF, models.PMF, models.BPR)
_NOISY = (models.BPR, models.HPF, models.SKMeans)
_RATING_MODELS = (
    *(models.MF, models.NMF, models.BaselineOnly, models.GlobalAvg),
    *(models.UserKNN, models.ItemKNN),
)
_NAMES = (
    *("BPR", "BaselineOnly", "EASE", "GlobalAvg", "HPF", "ItemKNN", "MF", "MMMF", "MostPop"),
    *("NMF", "PMF", "SKMeans", "SVD", "UserKNN", "WBPR"),
)


class CornacAdapter(Adapter):
    """Cornac's models that learn from ratings alone."""

    @classmethod
    def models(cls) -> Mapping[str, Callable[..., Any]]:
        return {name: getattr(models, name) for name in _NAMES}

    def blank(self, model: Any) -> Any:
        if not isinstance(model, models.Recommender):
            raise ModelError(f"{type(model).__name__} is not a Cornac model, such as MF().")
        return _clone(model, trainable=True, verbose=False)

    def check(self, data: IndexedRatings) -> list[str]:
        notes = []
        if not data.scale.counts and not isinstance(self.template, (*_RATING_MODELS, models.PMF)):
            notes.append(f"{self.name} gets every rating, and may take even a low one as interest.")
        if isinstance(self.template, _NOISY):
            notes.append(self.noise_note())
        return notes

    def memory(self, n_users: int, n_items: int) -> int:
        if isinstance(self.template, models.UserKNN):
            return 24 * n_users**2
        return 24 * n_items**2 if isinstance(self.template, models.ItemKNN | models.EASE) else 0

    def train(self, model: Any, data: IndexedRatings, pairing: Pairing) -> Scorer:
        if getattr(model, "seed", 0) is None:
            model = _clone(model, seed=pairing.seed)  # constructors derive state from the seed
        if not isinstance(model, _PADDED):
            pairing = Pairing(pairing.seed, data.users, data.items)
        user_slots, n_users = pairing.user_slots(data)
        item_slots, n_items = pairing.item_slots(data)
        dataset = Dataset(
            n_users,
            n_items,
            _id_map(data.users.tolist(), user_slots, n_users),
            _id_map(data.items.tolist(), item_slots, n_items),
            (user_slots[data.user_codes], item_slots[data.item_codes], data.values.copy()),
            seed=pairing.seed,
        )
        with redirect_stdout(io.StringIO()):  # some models print whatever `verbose` says
            model.fit(dataset)
        scorer = UserKnnScorer if isinstance(model, models.UserKNN) else CornacScorer
        return scorer(model, data, user_slots, item_slots)


class CornacScorer(NumberedScorer):
    """The scores that the model's own `rank` sorts."""

    def __init__(
        self, model: Any, data: IndexedRatings, user_slots: np.ndarray, item_slots: np.ndarray
    ) -> None:
        super().__init__(data)
        self.model = model
        self.predicts_ratings = isinstance(model, _RATING_MODELS) and not data.scale.counts
        self._user_slots, self._item_slots = user_slots, item_slots

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        columns = self._item_slots[items]
        rows = self._user_slots[users].tolist()
        return np.array([self.model.rank(row, columns, k=1)[1] for row in rows])


class UserKnnScorer(CornacScorer):
    def neighbors(self, users: Ids) -> np.ndarray:
        return self.nearest(users, lambda rows: self.model.sim_mat[rows].toarray(), self.model.k)


def _clone(model: Any, **changes: Any) -> Any:
    try:
        taken = inspect.signature(type(model).__init__).parameters
        return model.clone({name: value for name, value in changes.items() if name in taken})
    except AttributeError as error:
        raise ModelError(
            f"Cornac cannot clone {type(model).__name__} ({error}). "
            "Keep each constructor argument in an attribute of the same name."
        ) from error


def _id_map(ids: list[Any], slots: np.ndarray, count: int) -> dict[Any, int]:
    """Raw ids in slot order. Cornac sizes its arrays by this map, so empty slots are in it too."""
    owners = dict(zip(slots.tolist(), ids, strict=True))
    return {owners.get(slot, ("empty", slot)): slot for slot in range(count)}
