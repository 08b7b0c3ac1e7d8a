"""Ratings in an order that depends on their content alone, as the signals see them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from shilltest.ratings import IndexedRatings, Scale

Derived = TypeVar("Derived")

_MOST_LEVELS = 11
_RATING_BINS, _COUNT_BINS = 7, 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Votes(IndexedRatings):
    """Numbered ratings, sorted by user and then item. A vote is an item with a rating level.

    The numbers come from a hash of the ratings alone. So the first few users or items are a
    random sample, and the same sample however the file was spelled or sorted.
    `source_rows` and `source_users` are positions in `source`.
    """

    source: IndexedRatings
    source_rows: np.ndarray
    source_users: np.ndarray
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_ratings(cls, data: IndexedRatings, seed: int = 0) -> Self:
        user_order, item_order = _order_by_content(data, seed)
        users = np.argsort(user_order).astype(np.int32)[data.user_codes]
        items = np.argsort(item_order).astype(np.int32)[data.item_codes]
        numbers = np.arange(len(data), dtype=np.int32)
        rows = csr_array((numbers, (items, users)), (data.n_items, data.n_users)).T.tocsr().data
        return cls(
            pd.DataFrame({"rating": data.values[rows]}),
            data.scale,
            data.users[user_order],
            data.items[item_order],
            users[rows],
            items[rows],
            source=data,
            source_rows=rows,
            source_users=user_order,
        )

    def only(self, rows: np.ndarray) -> tuple[Self, np.ndarray]:
        """The rows in a mask, and the numbers here of the items that remain."""
        users, user_codes = _renumbered(self.user_codes[rows], self.n_users)
        items, item_codes = _renumbered(self.item_codes[rows], self.n_items)
        part = replace(
            self,
            frame=pd.DataFrame({"rating": self.values[rows]}),
            users=self.users[users],
            items=self.items[items],
            user_codes=user_codes,
            item_codes=item_codes,
            source_rows=self.source_rows[rows],
            source_users=self.source_users[users],
        )
        return part, items

    def without_copies(self) -> Self:
        """An item that is listed again with the same raters and ratings is one item."""
        marks = scramble(scramble(self.user_codes) + self.values.view(np.uint64))
        hashes = self.sparse(marks).T @ np.ones(self.n_users, np.uint64)
        # Two items with a single rater, or two, are alike by chance.
        copies = pd.Index(hashes).duplicated() & (self.item_counts > 2)
        return self.only(~copies[self.item_codes])[0] if copies.any() else self

    def column(self, name: str) -> np.ndarray:
        """Any column of the ratings, such as a kept one, in the order of these rows."""
        return self.source.frame[name].to_numpy()[self.source_rows]

    def derived(self, compute: Callable[[Self], Derived]) -> Derived:
        """`compute(self)`, worked out once for all the signals that need it."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return self._derived[compute]

    def sparse(self, per_rating: np.ndarray) -> csr_array:
        starts = self.user_starts.astype(np.int32)
        return csr_array((per_rating, self.item_codes, starts), (self.n_users, self.n_items))

    def sum_by_user(self, per_rating: np.ndarray) -> np.ndarray:
        return np.add.reduceat(per_rating, self.user_starts[:-1], dtype=float)

    def max_by_user(self, per_rating: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(per_rating, self.user_starts[:-1])

    def mask(self, users: np.ndarray) -> np.ndarray:
        chosen = np.zeros(self.n_users, dtype=bool)
        chosen[users] = True
        return chosen

    def rows_of_users(self, users: np.ndarray) -> np.ndarray:
        return spans(self.user_starts[users], self.user_counts[users])

    def rows_of_items(self, items: np.ndarray) -> np.ndarray:
        return self.rows_by_item[spans(self.item_starts[items], self.item_counts[items])]

    def voters(self, item: int, level: int) -> np.ndarray:
        rows = self.rows_of_items(np.array([item]))
        return self.user_codes[rows[self.levels[rows] == level]]

    @cached_property
    def timestamps(self) -> np.ndarray | None:
        """Unix seconds; None if the times are absent or all equal."""
        times = self.source.timestamps
        if times is None or not np.fmin.reduce(times) < np.fmax.reduce(times):
            return None
        return times[self.source_rows]

    @cached_property
    def rows_by_item(self) -> np.ndarray:
        """Row numbers grouped by item, and by user within an item."""
        return self.sparse(np.arange(len(self), dtype=np.int32)).tocsc().data

    @cached_property
    def raters(self) -> np.ndarray:
        """The user of each of `rows_by_item`."""
        return self.user_codes[self.rows_by_item]

    @cached_property
    def item_starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.item_counts)])

    @cached_property
    def levels(self) -> np.ndarray:
        """Each rating's step on the scale. A fine scale is binned, with its ends kept apart."""
        return _levels(self.scale, self.positions)

    @cached_property
    def n_levels(self) -> int:
        return int(_levels(self.scale, np.ones(1))[0]) + 1

    @cached_property
    def codes(self) -> np.ndarray:
        """Each rating's vote: item * n_levels + level."""
        return self.item_codes * np.int32(self.n_levels) + self.levels

    @cached_property
    def tally(self) -> np.ndarray:
        """Items by levels: how often each vote was cast."""
        counts = np.bincount(self.codes, minlength=self.n_items * self.n_levels)
        return counts.reshape(self.n_items, self.n_levels)

    @cached_property
    def level_counts(self) -> np.ndarray:
        """Users by levels: how often each user gave each level."""
        cells = self.user_codes * np.int64(self.n_levels) + self.levels
        return np.bincount(cells, minlength=self.n_users * self.n_levels).reshape(self.n_users, -1)

    def count(self, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """`tally` for some rows."""
        return np.bincount(self.codes[rows], weights, self.tally.size).reshape(self.tally.shape)

    @cached_property
    def usual(self) -> np.ndarray:
        """Each level's share of all ratings, never 0."""
        return (self.tally.sum(axis=0) + 1) / (len(self) + self.n_levels)


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges from each start, joined."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def scramble(numbers: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each number (the finalizer of SplitMix64)."""
    mixed = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    shifted = np.empty_like(mixed)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        mixed ^= np.right_shift(mixed, np.uint64(shift), out=shifted)
        mixed *= np.uint64(factor)
    return mixed


def _renumbered(codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The codes that occur, and each entry's place among them."""
    present = np.bincount(codes, minlength=size) > 0
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[codes]


def _levels(scale: Scale, positions: np.ndarray) -> np.ndarray:
    if scale.high == scale.low:
        return np.zeros(len(positions), dtype=np.int8)
    steps = round((scale.high - scale.low) / scale.step) if scale.step else _MOST_LEVELS
    places = np.clip(positions, 0, 1)
    if steps < _MOST_LEVELS and not scale.counts:
        places *= steps
        return np.rint(places, out=places).astype(np.int8)
    bins = _COUNT_BINS if scale.counts else _RATING_BINS
    return (np.ceil(places * bins) + (places == 1)).astype(np.int8)


def _order_by_content(data: IndexedRatings, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Users and items sorted by a hash of their ratings, and of those of their neighbors.

    Sums of integers wrap around exactly, so the order of the rows cannot change them.
    """
    marks = scramble(data.values.view(np.uint64))
    if data.timestamps is not None:
        marks += scramble(np.nan_to_num(data.timestamps).view(np.uint64))
    matrix = data.sparse(marks | np.uint64(1))
    items = np.full(data.n_items, seed % 2**64, dtype=np.uint64)
    users = np.zeros(data.n_users, dtype=np.uint64)
    for _ in range(3):
        users = scramble(users + matrix @ scramble(items))
        items = scramble(items + matrix.T @ users)
    return np.argsort(users), np.argsort(items)
