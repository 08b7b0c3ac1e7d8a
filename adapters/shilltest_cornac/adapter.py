"""Copying, fitting and scoring Cornac's models."""

import io
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from cornac import models
from cornac.data import Dataset
from cornac.models.hpf import hpf
from cornac.models.mf import recom_mf
from cornac.models.nmf import recom_nmf
from cornac.models.pmf import pmf

from shilltest.errors import ModelError
from shilltest.models import Adapter, NumberedScorer, Pairing, Scorer
from shilltest.models.pairing import PairedRandom, paired_starts
from shilltest.models.protocol import Ids
from shilltest.ratings import IndexedRatings

_RANDOM_MODULES = (recom_mf, recom_nmf, pmf, hpf)
_RANDOM_START = (models.MF, models.NMF, models.PMF, models.HPF, models.BPR, models.SKMeans)
_NOT_RANDOM = (
    *(models.BaselineOnly, models.GlobalAvg, models.MostPop),
    *(models.UserKNN, models.ItemKNN, models.EASE),
)
_NOISY = (models.BPR, models.SKMeans)
_FAMILIES: dict[Any, str] = {
    models.UserKNN: "user_knn",
    models.ItemKNN: "item_knn",
    models.EASE: "item_item",
    (models.MF, models.NMF, models.PMF): "rating_factors",
    (models.BPR, models.HPF): "implicit_factors",
}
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

    @property
    def family(self) -> str:
        found = (name for kinds, name in _FAMILIES.items() if isinstance(self.template, kinds))
        return next(found, "unknown")

    def confidences(self, data: IndexedRatings) -> np.ndarray | None:
        if isinstance(
            self.template, models.BPR | models.MostPop
        ):  # they see only that a row exists
            return np.ones(len(data))
        weighs = isinstance(self.template, models.EASE | models.HPF | models.SKMeans)
        return data.values if weighs else None

    def blank(self, model: Any) -> Any:
        if not isinstance(model, models.Recommender):
            raise ModelError(f"{type(model).__name__} is not a Cornac model, such as MF().")
        starts = [*(getattr(model, "init_params", None) or {}).values()]
        if any(part is not None for part in [*starts, getattr(model, "init_par", None)]):
            raise ModelError(
                f"The init_params of {type(model).__name__} have no rows for added accounts. "
                "Pass the model without them."
            )
        blank = _clone(model) if model.is_fitted else deepcopy(model)
        blank.trainable, blank.verbose = True, False
        return blank

    def check(self, data: IndexedRatings) -> list[str]:
        model, notes = self.template, []
        if not data.scale.counts and not isinstance(model, (*_RATING_MODELS, models.PMF)):
            notes.append(f"{self.name} gets every rating, and may take even a low one as interest.")
        if isinstance(model, _RANDOM_START):
            notes.append(self.seed_note(model.seed))
        if isinstance(model, _NOISY):
            notes.append(self.noise_note())
        elif self.has_own_fit("cornac") or not isinstance(model, _RANDOM_START + _NOT_RANDOM):
            notes.append(self.noise_note(certain=False))
        return notes

    def memory(self, n_users: int, n_items: int) -> int:
        if isinstance(self.template, models.UserKNN):
            return 24 * n_users**2
        return 24 * n_items**2 if isinstance(self.template, models.ItemKNN | models.EASE) else 0

    def train(self, model: Any, data: IndexedRatings, pairing: Pairing) -> Scorer:
        if getattr(model, "seed", 0) is None:
            _seed(model, pairing.seed)
        dataset = Dataset(
            data.n_users,
            data.n_items,
            {raw: inner for inner, raw in enumerate(data.users.tolist())},
            {raw: inner for inner, raw in enumerate(data.items.tolist())},
            (data.user_codes.astype(int), data.item_codes.astype(int), data.values.copy()),
            timestamps=None if data.timestamps is None else data.timestamps.copy(),
            seed=pairing.seed,
        )
        each = 2 if isinstance(model, models.HPF) else 1  # it draws shapes, then rates
        order = ["users"] * each + ["items"]
        pair = partial(PairedRandom, data=data, pairing=pairing, order=order)
        if isinstance(model, models.BPR):  # its constructor has made the generator
            own_rng, model.rng = model.rng, pair(model.rng)
        # Some models print whatever `verbose` says.
        with redirect_stdout(io.StringIO()), paired_starts(_RANDOM_MODULES, "get_rng", pair):
            model.fit(dataset)
        if isinstance(model, models.BPR):
            model.rng = own_rng
        return (UserKnnScorer if isinstance(model, models.UserKNN) else CornacScorer)(model, data)


class CornacScorer(NumberedScorer):
    """The scores that the model's own `rank` sorts."""

    def __init__(self, model: Any, data: IndexedRatings) -> None:
        super().__init__(data)
        self.model = model
        self.predicts_ratings = isinstance(model, _RATING_MODELS) and not data.scale.counts

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return np.array([self.model.rank(user, items, k=1)[1] for user in users.tolist()])


class UserKnnScorer(CornacScorer):
    def neighbors(self, users: Ids) -> np.ndarray:
        return self.nearest(users, lambda rows: self.model.sim_mat[rows].toarray(), self.model.k)


def _clone(model: Any) -> Any:
    try:
        return model.clone()
    except AttributeError as error:
        raise ModelError(
            f"Cornac cannot clone the fitted {type(model).__name__} ({error}). Pass it unfitted, "
            "or keep each constructor argument in an attribute of the same name."
        ) from error


def _seed(model: Any, seed: int) -> None:
    """What Cornac's constructors do with a seed, which a subclass's own may not take."""
    derived = {"rng": np.random.RandomState(seed), "num_threads": 1}
    model.seed = seed
    vars(model).update({name: value for name, value in derived.items() if hasattr(model, name)})
