"""Ratings with some rows taken out, or with other values."""

from dataclasses import replace

import numpy as np

from shilltest.errors import ModelError
from shilltest.ratings import IndexedRatings


def without(data: IndexedRatings, dropped: np.ndarray) -> IndexedRatings:
    if dropped.all():
        raise ModelError("The defense removed every rating.")
    return data.take(~dropped) if dropped.any() else data


def with_values(data: IndexedRatings, values: np.ndarray) -> IndexedRatings:
    return replace(data, frame=data.frame.assign(rating=values))


def shuffled(data: IndexedRatings, seed: int) -> IndexedRatings:
    """Fake rows come last, which no defense may see."""
    return data.take(np.random.default_rng([seed, 2]).permutation(len(data)))


def places(groups: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Each row's place in its group, from 0, by the first key, then by the next."""
    order = np.lexsort((*keys[::-1], groups))
    in_order = groups[order]
    found = np.empty(len(groups), int)
    found[order] = np.arange(len(groups)) - np.searchsorted(in_order, in_order)
    return found


def lots(data: IndexedRatings, seed: int) -> np.ndarray:
    """A random number for each row, to break ties. Rows that are added later change none."""
    return np.random.default_rng([seed, 5]).random(len(data))
