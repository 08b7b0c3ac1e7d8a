"""Copying, checking and fitting Surprise algorithms."""

import gc
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import surprise
from surprise.model_selection.search import BaseSearchCV
from surprise.prediction_algorithms import co_clustering, matrix_factorization

from shilltest.errors import InputError, ModelError, require_count
from shilltest.models import Adapter, Pairing, Scorer
from shilltest.models.adapter import require_known
from shilltest.models.pairing import PairedRandom, paired_starts
from shilltest.ratings import IndexedRatings
from shilltest_surprise.estimates import KNN_CLASSES
from shilltest_surprise.scorer import SurpriseScorer, UserKnnScorer
from shilltest_surprise.similarity import banded_similarities
from shilltest_surprise.trainset import build_trainset

_RANDOM_START = (surprise.SVD, surprise.SVDpp, surprise.NMF, surprise.CoClustering)
_RANDOM_MODULES = (matrix_factorization, co_clustering)
_MEASURES = ("rmse", "mse", "mae", "fcp")
_BYTES_PER_PAIR = {"msd": 24, "cosine": 40, "pearson_baseline": 40, "pearson": 56}
_OPTION_KEYS = {
    "sim_options": ("name", "user_based", "min_support", "shrinkage"),
    "bsl_options": ("method", "n_epochs", "reg_u", "reg_i", "reg", "learning_rate"),
}
# The large attributes that each family's fit sets, and so need not be copied.
_FITTED_STATE: dict[Any, tuple[str, ...]] = {
    surprise.AlgoBase: ("trainset", "bu", "bi"),
    KNN_CLASSES: ("sim", "xr", "yr", "n_x", "n_y", "means", "sigmas", "bx", "by"),
    _RANDOM_START: ("pu", "qi", "yj"),
    surprise.SlopeOne: ("freq", "dev", "user_mean"),
}


@dataclass(frozen=True)
class _FittedOn:
    """What a fitted model's trainset adds to its settings.

    `predict` clips to the scale. Surprise reads the ids of files as text, and a subclass may look
    up its side information by them.
    """

    scale: tuple[float, float]
    text_users: bool = False
    text_items: bool = False

    @classmethod
    def of(cls, trainset: surprise.Trainset) -> Self:
        low, high = trainset.rating_scale
        ids = trainset._raw2inner_id_users, trainset._raw2inner_id_items
        return cls((low, high), *(isinstance(next(iter(each), None), str) for each in ids))

    def spell(self, data: IndexedRatings) -> IndexedRatings:
        users = data.users.map(str) if self.text_users else data.users
        return replace(
            data, users=users, items=data.items.map(str) if self.text_items else data.items
        )


class SurpriseAdapter(Adapter):
    """Any Surprise algorithm, or a subclass of one. The library's own `fit` always runs."""

    way_to_save_memory = (
        "Use fewer users or items, switch sim_options.user_based to the smaller side, "
        "or use a factor model such as SVD."
    )

    @classmethod
    def models(cls) -> Mapping[str, Callable[..., Any]]:
        return {
            name: value
            for name, value in inspect.getmembers(surprise, inspect.isclass)
            if issubclass(value, surprise.AlgoBase) and value is not surprise.AlgoBase
        }

    @classmethod
    def make(cls, name: str, params: Mapping[str, Any]) -> Any:
        for group in _OPTION_KEYS.keys() & params.keys():
            if not isinstance(params[group], dict):
                raise InputError(f"Set {group} one key at a time, as {group}.KEY=VALUE.")
            require_known(params[group], _OPTION_KEYS[group], f"{group} key")
        if params.get("sim_options", {}).get("user_based", True) not in (True, False):
            raise InputError("sim_options.user_based must be true or false.")
        if cls.models()[name] in KNN_CLASSES and "bsl_options" in params:
            # These take bsl_options through **kwargs, for the pearson_baseline similarity.
            model = super().make(name, {k: v for k, v in params.items() if k != "bsl_options"})
            model.bsl_options = params["bsl_options"]
            return model
        return super().make(name, params)

    def label(self, key: str) -> str:
        """A search's `best_estimator` is keyed by measure."""
        return f"{self.name} (best {key})" if key in _MEASURES else key

    @property
    def family(self) -> str:
        if isinstance(self.template, KNN_CLASSES):
            return "user_knn" if self.template.sim_options["user_based"] else "item_knn"
        factors = surprise.SVD | surprise.SVDpp | surprise.NMF
        return "rating_factors" if isinstance(self.template, factors) else "unknown"

    def blank(self, model: Any) -> Any:
        if isinstance(model, BaseSearchCV):
            model = _best_of(model)
        if not isinstance(model, surprise.AlgoBase):
            raise ModelError(f"{type(model).__name__} is not a Surprise algorithm, such as SVD().")
        shell = copy(model)
        if isinstance(getattr(model, "trainset", None), surprise.Trainset):
            shell._fitted_on = _FittedOn.of(model.trainset)
        for family, names in _FITTED_STATE.items():
            if isinstance(model, family) and hasattr(model, "trainset"):
                for name in names:
                    vars(shell).pop(name, None)
        # The memo points the model's references to itself at the copy.
        blank = object.__new__(type(model))
        vars(blank).update(deepcopy(vars(shell), {id(model): blank}))
        return blank

    def check(self, data: IndexedRatings) -> list[str]:
        model, notes = self.template, []
        if data.values.min() == data.values.max():
            raise InputError(
                f"Every row has the value {data.values[0]:g}, so {self.name} would predict that "
                "for everything. For clicks, use a model such as implicit:als."
            )
        if isinstance(model, KNN_CLASSES):
            require_count("k", model.k)
            require_count("min_k", model.min_k, 0)
            if self._has_stock_similarity():
                require_known([self._similarity()], _BYTES_PER_PAIR, "similarity")
                if self._similarity() == "cosine" and not data.values.all():
                    raise InputError(
                        "Surprise's cosine similarity divides by zero on ratings of 0, and these "
                        "ratings have some. Use msd or pearson, or shift the scale above 0."
                    )
        if isinstance(model, surprise.NMF) and data.scale.low < 0:
            raise InputError("NMF is unsound on negative ratings. Shift the scale, or use SVD.")
        if isinstance(model, surprise.SlopeOne | surprise.CoClustering) and (data.values % 1).any():
            notes.append(f"Surprise's {self.name} cuts ratings down to whole numbers when it fits.")
        if data.scale.counts:
            notes.append(f"{self.name} takes the counts as ratings; implicit's models suit counts.")
        if hasattr(model, "_fitted_on") and model._fitted_on.scale != _scale_of(data):
            low, high = model._fitted_on.scale
            notes.append(
                f"{self.name} was fitted on the scale {low:g} to {high:g}, and clips its scores "
                f"to that. Fake ratings stay on the data's scale, {data.scale}."
            )
        if isinstance(model, _RANDOM_START) and model.random_state is None:
            notes.append(self.seed_note(None))
        if isinstance(model, surprise.CoClustering | surprise.NormalPredictor):
            notes.append(self.noise_note())
        elif self.has_own_fit("surprise"):
            notes.append(self.noise_note(certain=False))
        return notes

    def memory(self, n_users: int, n_items: int) -> int:
        model = self.template
        if isinstance(model, KNN_CLASSES):
            n = n_users if model.sim_options["user_based"] else n_items
            return _BYTES_PER_PAIR.get(self._similarity(), 24) * n**2
        return 37 * n_items**2 if isinstance(model, surprise.SlopeOne) else 0

    def train(self, model: Any, data: IndexedRatings, pairing: Pairing) -> Scorer:
        if hasattr(model, "verbose"):
            model.verbose = False
        if getattr(model, "random_state", 0) is None:
            model.random_state = pairing.seed
        stock = type(model) in self.models().values()
        before = getattr(model, "_fitted_on", _FittedOn(_scale_of(data)))
        spelled = data if stock else before.spell(data)
        pair = partial(PairedRandom, data=data, pairing=pairing, order=("users", "items"))
        with (
            paired_starts(_RANDOM_MODULES, "get_rng", pair),
            banded_similarities(),
            _without_collections() if stock else nullcontext(),
        ):
            trainset = build_trainset(spelled, before.scale, stock)
            model.fit(trainset)
        _require_finite(model)
        # A subclass may fit on a trainset of its own, which has other inner ids.
        same_ids = getattr(model, "trainset", None) is trainset
        by_users = same_ids and isinstance(model, KNN_CLASSES) and model.sim_options["user_based"]
        kind = UserKnnScorer if by_users else SurpriseScorer
        return kind(model, data, spelled, pairing.seed, same_ids)

    def _similarity(self) -> str:
        return str(self.template.sim_options.get("name", "msd")).lower()

    def _has_stock_similarity(self) -> bool:
        return type(self.template).compute_similarities is surprise.AlgoBase.compute_similarities


@contextmanager
def _without_collections() -> Iterator[None]:
    """A stock fit leaves no cycles, but its many lists would set off searches for them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _scale_of(data: IndexedRatings) -> tuple[float, float]:
    return data.scale.low, float(data.values.max()) if data.scale.counts else data.scale.high


def _best_of(search: Any) -> Any:
    """The model that the search's own `predict` uses, or else the best by its first measure."""
    if not hasattr(search, "best_estimator"):
        raise ModelError(f"This {type(search).__name__} has no best model yet. Call its fit first.")
    return search.best_estimator[search.refit or search.measures[0]]


def _require_finite(model: Any) -> None:
    """`predict` would clip NaN to the top rating, which looks like a perfect attack."""
    for name in ("pu", "qi", "bu", "bi"):
        state = getattr(model, name, None)
        if isinstance(state, np.ndarray) and not np.isfinite(state).all():
            raise ModelError(
                f"{type(model).__name__} diverged: its fitted {name} is not finite. "
                "Lower the learning rate, or rescale the ratings."
            )
