"""The base of every library adapter."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError, ModelError, ShilltestError, unknown
from shilltest.memory import require_memory
from shilltest.models.isolation import isolated
from shilltest.models.pairing import Pairing
from shilltest.models.protocol import Ids, Scorer
from shilltest.models.ranking import top_columns
from shilltest.models.repeated import LastAnswer
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.ids import find_ids, require_ids


def is_factory(model: Any) -> bool:
    return isinstance(model, type) or (callable(model) and not hasattr(model, "fit"))


class Adapter(ABC):
    """A `Recommender` around a library's model, or around a factory that makes one.

    A subclass says how to copy the model (`blank`) and how to fit and score it (`train`).
    """

    way_to_save_memory = "Use fewer ratings, or a smaller model."

    def __init__(self, model: Any) -> None:
        self._factory: Callable[[], Any] | None = model if is_factory(model) else None
        with isolated(0):
            self.template = self.blank(model() if self._factory else model)

    @abstractmethod
    def blank(self, model: Any) -> Any:
        """An unfitted copy that shares nothing changeable with `model`."""

    @abstractmethod
    def train(self, model: Any, data: IndexedRatings, pairing: Pairing) -> Scorer:
        """Fit a blank model, which may be changed freely."""

    @classmethod
    def options(cls) -> list[str]:
        """The keywords that `adapt` may pass on."""
        return list(inspect.signature(cls).parameters)[1:]

    @classmethod
    def models(cls) -> Mapping[str, Callable[..., Any]]:
        """The models that the command line can make, by name."""
        return {}

    @classmethod
    def make(cls, name: str, params: Mapping[str, Any]) -> Any:
        """A model from `models()`, refusing parameters that it does not have."""
        return call_checked(cls.models()[name], params)

    @property
    def name(self) -> str:
        return type(self.template).__name__

    def label(self, key: str) -> str:
        """The model's name in a report, given its key in the caller's dict."""
        return key

    @property
    def family(self) -> str:
        """How the model learns, for attacks that imitate it.

        One of "als", "item_item", "implicit_factors", "user_knn", "item_knn", "rating_factors"
        and "unknown".
        """
        return "unknown"

    def confidences(self, data: IndexedRatings) -> np.ndarray | None:
        """For a model of interest, not of ratings: the weight that it gives each row."""
        return None

    def parameters(self) -> dict[str, Any]:
        """The model's plain settings, for reports."""
        plain = bool | int | float | str | dict
        settings = getattr(self.template, "__dict__", {}).items()
        return {
            k: v for k, v in settings if isinstance(v, plain) and k[0] != "_" and len(str(v)) < 200
        }

    def check(self, data: IndexedRatings) -> list[str]:
        """Refuse data that the model cannot use. Returns what a report should say about it."""
        return []

    def noise_note(self, certain: bool = True) -> str:
        """For a model whose fits cannot be paired exactly."""
        return (
            f"{self.name} {'draws' if certain else 'may draw'} random numbers that shift with any "
            "added account, so part of a change can be noise. An attack of size 1 shows how much."
        )

    def seed_note(self, seed: Any) -> str:
        """For a model with a random start: how the clean fit relates to the user's own."""
        if seed is None:
            return f"{self.name} has no seed, so each repeat fits it from another random start."
        return (
            f"{self.name} keeps its seed. The clean fit equals your own if yours numbers users "
            "and items in order of first appearance."
        )

    def has_own_fit(self, library: str) -> bool:
        """Whether the user's code trains the model, which may draw numbers that are not paired."""
        owner = next(kind for kind in type(self.template).__mro__ if "fit" in vars(kind))
        return owner.__module__.partition(".")[0] != library

    def memory(self, n_users: int, n_items: int) -> int:
        """Bytes that a fit needs beyond the ratings."""
        return 0

    def require_memory(self, n_users: int, n_items: int) -> int:
        needed = self.memory(n_users, n_items)
        job = f"Fitting {self.name} on {n_users:,} users and {n_items:,} items"
        require_memory(needed, job, self.way_to_save_memory)
        return needed

    def fit(self, ratings: Any, pairing: Pairing | None = None) -> Scorer:
        """Train a fresh copy of the model. A model without a seed gets the pairing's, or 0."""
        data = load(ratings)
        self.check(data)
        self.require_memory(data.n_users, data.n_items)
        pairing = pairing or Pairing(0, data.users, data.items)
        with isolated(pairing.seed):
            return self.train(self.fresh(), data, pairing)

    def fresh(self) -> Any:
        return self.blank(self._factory() if self._factory else self.template)


class NumberedScorer(ABC):
    """A scorer that works on the data's user and item numbers, and takes raw ids."""

    predicts_ratings = False

    def __init__(self, data: IndexedRatings) -> None:
        self.users, self.items = data.users, data.items
        self._item_numbers = LastAnswer(partial(numbers_of, data.items, what="item"))

    @abstractmethod
    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """A new array, which the caller may change. The arguments must stay as they are."""

    def score(self, users: Ids, items: Ids) -> np.ndarray:
        rows, columns = numbers_of(self.users, users, "user"), self._item_numbers(items)
        if not (len(rows) and len(columns)):
            return np.empty((len(rows), len(columns)))
        return np.asarray(self.score_numbers(rows, columns), dtype=float)

    def nearest(
        self, users: Ids, similarities: Callable[[np.ndarray], np.ndarray], k: int
    ) -> np.ndarray:
        """The ids of each user's k most similar other users. The earlier user wins a tie."""
        rows = numbers_of(self.users, users, "user")
        alike = np.array(similarities(rows), dtype=float)
        alike[np.isnan(alike)] = -1.0
        alike[np.arange(len(rows)), rows] = -np.inf
        k = min(k, len(self.users) - 1)
        kth = np.partition(alike, -k, axis=1)[:, -k, None]
        # Picking among the few that are left is quicker.
        return self.users.to_numpy()[top_columns(np.where(alike < kth, -np.inf, alike), k, 0.0)]


def numbers_of(known: pd.Index, ids: Ids, what: str) -> np.ndarray:
    """Libraries answer an unknown id with a plausible fallback; here it is an error."""
    numbers = find_ids(known, ids)
    if (numbers < 0).any():
        require_ids(known, ids, what)
    return numbers


def require_known(given: Iterable[str], known: Iterable[str], kind: str) -> None:
    choices = list(known)
    for name in given:
        if name not in choices:
            raise unknown(kind, name, choices or ["(none)"])


def call_checked(factory: Callable[..., Any], params: Mapping[str, Any], own: bool = False) -> Any:
    """Refuses what a library's `**kwargs` would swallow. The user's `own` may take anything."""
    name = getattr(factory, "__name__", repr(factory))
    declared = inspect.signature(factory).parameters.values()
    named = [p.name for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    if not (own and any(p.kind is p.VAR_KEYWORD for p in declared)):
        require_known(params, named, f"{name} parameter")
    for flag in (p.name for p in declared if isinstance(p.default, bool)):
        if isinstance(params.get(flag), str):  # any text would count as true
            raise InputError(f"{flag} must be true or false, not {params[flag]!r}.")
    try:
        with isolated(0):
            return factory(**params)
    except ShilltestError:
        raise
    except Exception as error:
        raise ModelError(f"{name} could not be built: {error}. Check its parameters.") from error
