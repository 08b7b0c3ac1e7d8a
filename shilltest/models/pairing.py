"""What makes a clean fit and an attacked fit comparable."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from shilltest.models.isolation import replaced
from shilltest.ratings import IndexedRatings

# The methods that libraries draw their starting factors with, and where each takes its size.
_SIZE_AT = {"normal": 2, "uniform": 2, "gamma": 2, "randint": 2, "random": 0, "standard_normal": 0}


@dataclass(frozen=True, eq=False)
class Pairing:
    """The seed of a repeat, and the users and items of its clean ratings.

    Adding a user shifts every later random draw, which moves a factor model as much as a new
    seed does. So each clean user and item keeps its slot, and newcomers get the slots after.
    """

    seed: int
    users: pd.Index
    items: pd.Index

    def user_slots(self, data: IndexedRatings) -> tuple[np.ndarray, int]:
        """The slot of each of the data's users, and the number of slots."""
        return _slots(self.users, data.users)

    def item_slots(self, data: IndexedRatings) -> tuple[np.ndarray, int]:
        return _slots(self.items, data.items)


def _slots(clean: pd.Index, present: pd.Index) -> tuple[np.ndarray, int]:
    slots = clean.get_indexer(present)
    new = slots < 0
    slots[new] = len(clean) + np.arange(new.sum())
    return slots, len(clean) + int(new.sum())


class PairedRandom:
    """Stands in for a numpy generator, and gives each clean user and item the starting numbers
    that it gets in a plain fit of the clean ratings. Newcomers draw from streams of their own.

    `order` names whose rows the library draws, in turn; the last entry repeats.
    """

    def __init__(
        self, rng: Any, data: IndexedRatings, pairing: Pairing, order: Sequence[str]
    ) -> None:
        self._rng, self._seed, self._drawn = rng, pairing.seed, 0
        rows = {
            "users": (pairing.user_slots(data)[0], len(pairing.users)),
            "items": (pairing.item_slots(data)[0], len(pairing.items)),
        }
        self._turns = [rows[whose] for whose in order]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._rng)  # libraries check their generators with isinstance

    def __getattr__(self, name: str) -> Any:
        return partial(self._draw, name) if name in _SIZE_AT else getattr(self._rng, name)

    def _draw(self, method: str, *args: Any, **options: Any) -> Any:
        at = _SIZE_AT[method]
        size = args[at] if len(args) > at else options.get("size")
        slots, n_clean = self._turns[min(self._drawn, len(self._turns) - 1)]
        shape = () if size is None else tuple(np.atleast_1d(size))
        if len(shape) == 1 and shape[0] % len(slots) == 0:  # a matrix, drawn flat
            shape = (len(slots), shape[0] // len(slots))
        if shape[:1] != (len(slots),) or len(args) > at + 1:
            return getattr(self._rng, method)(*args, **options)
        self._drawn += 1
        spare = type(self._rng)(np.random.PCG64([self._seed, self._drawn]))
        rows = [
            getattr(rng, method)(*args[:at], **options | {"size": (n, *shape[1:])})
            for rng, n in ((self._rng, n_clean), (spare, int((slots >= n_clean).sum())))
        ]
        return np.concatenate(rows)[slots].reshape(size)


@contextmanager
def paired_starts(
    modules: Sequence[ModuleType], maker: str, pair: Callable[[Any], PairedRandom]
) -> Iterator[None]:
    """Pair each generator that this thread gets from the function `maker` of a library's modules.

    The model keeps its own seed, and a stock fit inside a user's hybrid is paired too.
    """
    ours = threading.get_ident()

    def make(original: Callable[[Any], Any], seed: Any) -> Any:
        rng = original(seed)
        return pair(rng) if threading.get_ident() == ours and type(rng) is not PairedRandom else rng

    with ExitStack() as stack:
        for module in modules:
            stack.enter_context(replaced(module, maker, partial(make, getattr(module, maker))))
        yield
