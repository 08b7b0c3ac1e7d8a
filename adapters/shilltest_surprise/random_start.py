"""A random start that stays put when users are added or removed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from surprise.prediction_algorithms import co_clustering, matrix_factorization
from surprise.utils import get_rng

from shilltest.models import Pairing
from shilltest.ratings import IndexedRatings

_RANDOM_MODULES = (matrix_factorization, co_clustering)


@contextmanager
def paired_starts(data: IndexedRatings, pairing: Pairing) -> Iterator[None]:
    """Pair every stock fit that this thread runs, also one inside a user's hybrid model.

    Surprise's `get_rng` is replaced for the while, so the model keeps its own `random_state`.
    """
    ours = threading.get_ident()

    def get_paired_rng(random_state: Any) -> np.random.RandomState:
        if threading.get_ident() != ours:
            return get_rng(random_state)
        return _PairedRandomState(random_state, data, pairing)

    originals = [module.get_rng for module in _RANDOM_MODULES]
    try:
        for module in _RANDOM_MODULES:
            module.get_rng = get_paired_rng
        yield
    finally:
        for module, original in zip(_RANDOM_MODULES, originals, strict=True):
            module.get_rng = original


class _PairedRandomState(np.random.RandomState):
    """Gives each clean user and item the numbers that it gets in a plain fit of the clean data.

    Surprise's random models draw one row per user, then rows per item. Newcomers draw from a
    stream of their own. Padding with empty users would do as well for SVD, but NMF divides by
    zero on them, and this way the clean fit is exactly the user's own.
    """

    def __init__(self, random_state: Any, data: IndexedRatings, pairing: Pairing) -> None:
        super().__init__([pairing.seed, 2])
        self._clean = get_rng(random_state)
        self._spare = np.random.RandomState([pairing.seed, 1])
        self._next = (pairing.user_slots(data)[0], len(pairing.users))
        self._items = (pairing.item_slots(data)[0], len(pairing.items))

    def _draw(self, method: str, *args: Any, **kwargs: Any) -> Any:
        slots, n_clean = self._next
        shape = tuple(np.atleast_1d(kwargs.get("size", -1)))
        if shape[:1] != (len(slots),) or len(kwargs) > 1:  # a fit on other ratings
            return getattr(self._clean, method)(*args, **kwargs)
        self._next = self._items
        parts = (self._clean, n_clean), (self._spare, int((slots >= n_clean).sum()))
        rows = [getattr(rng, method)(*args, size=(n, *shape[1:])) for rng, n in parts]
        return np.concatenate(rows)[slots]

    def normal(self, *args: Any, **kwargs: Any) -> Any:
        return self._draw("normal", *args, **kwargs)

    def uniform(self, *args: Any, **kwargs: Any) -> Any:
        return self._draw("uniform", *args, **kwargs)

    def randint(self, *args: Any, **kwargs: Any) -> Any:
        return self._draw("randint", *args, **kwargs)
