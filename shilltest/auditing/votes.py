"""Ratings stripped of their ids and their order, as the signals see them."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from shilltest.ratings import IndexedRatings, Scale

_MOST_LEVELS = 11
_RATING_BINS, _COUNT_BINS = 7, 4
_ITEMS_PER_TIER, _ITEMS_PER_WIDE_TIER = 25, 12


class Clock(NamedTuple):
    """Time counted in ratings, so that every period is equally busy."""

    rows: np.ndarray
    """The rows that have a time, by item and then by time."""
    item_starts: np.ndarray
    ticks: np.ndarray
    """For each of those rows, how many ratings came before its moment, and by the end of it."""


class Votes(IndexedRatings):
    """Numbered ratings, sorted by user and then item. A vote is an item with a rating level.

    The numbers come from a hash of the ratings alone. So the first few users or items are a
    random sample, and the same sample however the file was spelled or sorted.
    """

    @classmethod
    def anonymous(cls, data: IndexedRatings, seed: int = 0) -> tuple[Self, np.ndarray, np.ndarray]:
        """The votes, and the positions in `data` of their users and of their items."""
        user_order, item_order = _order_by_content(data, seed)
        users = np.argsort(user_order).astype(np.int32)[data.user_codes]
        items = np.argsort(item_order).astype(np.int32)[data.item_codes]
        shape = (data.n_users, data.n_items)
        by_item = csr_array((np.arange(len(data), dtype=np.int32), (items, users)), shape[::-1])
        rows = by_item.T.tocsr().data
        return cls._of_rows(data, rows, users[rows], items[rows], shape), user_order, item_order

    def only(self, kept: np.ndarray) -> tuple[Self, np.ndarray]:
        """The votes of the users in a mask, and the numbers here of the items that remain."""
        rows = kept[self.user_codes]
        rated = np.bincount(self.item_codes[rows], minlength=self.n_items) > 0
        users = (np.cumsum(kept, dtype=np.int32) - 1)[self.user_codes[rows]]
        items = (np.cumsum(rated, dtype=np.int32) - 1)[self.item_codes[rows]]
        shape = (int(kept.sum()), int(rated.sum()))
        return self._of_rows(self, rows, users, items, shape), np.flatnonzero(rated)

    def as_items(self) -> Self:
        """The same rows, with each vote as an item of its own."""
        cast = self.tally.ravel() > 0
        items = (np.cumsum(cast, dtype=np.int32) - 1)[self.codes]
        numbers = pd.RangeIndex(cast.sum())
        return type(self)(self.frame, self.scale, self.users, numbers, self.user_codes, items)

    @classmethod
    def _of_rows(
        cls,
        source: IndexedRatings,
        rows: np.ndarray,
        users: np.ndarray,
        items: np.ndarray,
        shape: tuple[int, int],
    ) -> Self:
        columns = {"rating": source.values[rows]}
        if source.timestamps is not None:
            columns["timestamp"] = source.timestamps[rows]
        frame = pd.DataFrame(columns, copy=False)
        numbers = pd.RangeIndex(shape[0]), pd.RangeIndex(shape[1])
        return cls(frame, source.scale, *numbers, users, items)

    def sparse(self, per_rating: np.ndarray) -> csr_array:
        starts = self.user_starts.astype(np.int32)
        return csr_array((per_rating, self.item_codes, starts), (self.n_users, self.n_items))

    def sum_by_user(self, per_rating: np.ndarray) -> np.ndarray:
        return np.add.reduceat(per_rating, self.user_starts[:-1], dtype=float)

    def rows_of_users(self, users: np.ndarray) -> np.ndarray:
        return spans(self.user_starts[users], self.user_counts[users])

    def voters(self, item: int, level: int) -> np.ndarray:
        rows = self.rows_of_items(np.array([item]))
        return self.user_codes[rows[self.levels[rows] == level]]

    def rows_of_items(self, items: np.ndarray) -> np.ndarray:
        return self.rows_by_item[spans(self.item_starts[items], self.item_counts[items])]

    @cached_property
    def rows_by_item(self) -> np.ndarray:
        """Row numbers grouped by item, and by user within an item."""
        return self.sparse(np.arange(len(self), dtype=np.int32)).tocsc().data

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
    def tiers(self) -> np.ndarray:
        """Each item's class of popularity: an octave, or more if that holds few items."""
        octaves = np.log2(self.item_counts).astype(int)
        sizes = np.bincount(octaves)
        tier_of = np.zeros(len(sizes), dtype=np.int32)
        tier, filled, first = 0, 0, len(sizes) - 1
        for octave in reversed(range(len(sizes))):
            enough = _ITEMS_PER_TIER if first - octave < 2 else _ITEMS_PER_WIDE_TIER
            if filled >= enough and sizes[: octave + 1].sum() >= _ITEMS_PER_WIDE_TIER:
                tier, filled, first = tier + 1, 0, octave
            tier_of[octave] = tier
            filled += sizes[octave]
        return tier_of[octaves]

    @cached_property
    def clock(self) -> Clock | None:
        """None if the times are absent or all equal."""
        if self.timestamps is None:
            return None
        order = np.argsort(self.timestamps).astype(np.int32)[: np.isfinite(self.timestamps).sum()]
        times = self.timestamps[order]
        edges = np.flatnonzero(np.diff(times, prepend=-np.inf, append=np.inf)).astype(np.int32)
        if len(edges) < 3:
            return None
        shape = (len(order), self.n_items)
        timeline = csr_array((order, self.item_codes[order], np.arange(len(order) + 1)), shape)
        by_item = timeline.tocsc()
        ties = np.column_stack([edges[:-1], edges[1:]]).repeat(np.diff(edges), axis=0)
        return Clock(by_item.data, by_item.indptr, ties.take(by_item.indices, axis=0))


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
