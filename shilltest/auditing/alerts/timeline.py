"""The dated votes, in order of item and time, with running counts of each kind of vote."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from shilltest.auditing.dates import DAY, HOUR
from shilltest.ratings import IndexedRatings

NEW_FOR = 7 * DAY  # an account is new for this long after its first vote
_BULK_TIMES, _BULK_ACCOUNTS, _BULK_DAYS = 5, 50, 29
_PRIOR_VOTES = (2, 50)  # the least and the most that the catalog says about one item


class Kind(NamedTuple):
    """A sort of vote that a campaign adds. A kind with an intent is a range of the scale."""

    name: str
    intent: str | None = None
    low: float = 0.0
    high: float = 1.0

    def holds(self, positions: np.ndarray) -> np.ndarray:
        return (self.low - 1e-9 <= positions) & (positions <= self.high + 1e-9)


HIGH, LOW = Kind("high", "push", low=0.75), Kind("low", "nuke", high=0.375)
# For each intent, the narrow range and then the wide one.
_STARS = (Kind("top", "push", low=1.0), HIGH, Kind("bottom", "nuke", high=0.125), LOW)
HUGE, LARGE = Kind("huge", "push", low=1.0), Kind("large", "push", low=0.75)
NEW, LONE = Kind("new"), Kind("lone")  # by a new account; its account's only vote of a visit


def has_times(data: IndexedRatings) -> bool:
    times = data.timestamps
    return times is not None and len(times) > 0 and np.fmin.reduce(times) < np.fmax.reduce(times)


class Timeline:
    """Time is told by the site's traffic, so that growth and quiet days change no item's pace.

    Item i's votes are `[starts[i]:starts[i + 1]]`, and `rows` leads back to the data. A vote's
    `opens` and `closes` count the site's votes before it, and up to the end of its instant.
    `by_item` has a row for each of `kinds`, which counts such votes before each position, and
    `by_time` does the same along `clock`, the sorted times of all votes. `in_bulk` counts the
    votes of bulk days, such as that of an import.
    """

    def __init__(self, data: IndexedRatings, cleared: np.ndarray | None = None) -> None:
        """`cleared` rows are left out, but still show how old their accounts are."""
        assert data.timestamps is not None
        self.data = data
        in_time = np.argsort(data.timestamps)[: np.isfinite(data.timestamps).sum()]
        habits = _new_and_lone(data.user_codes[in_time], data.timestamps[in_time])
        if cleared is not None:
            *habits, in_time = (each[~cleared[in_time]] for each in (*habits, in_time))
        self.clock = data.timestamps[in_time]
        self._keys = _grouped(data.item_codes[in_time])
        ranks = self._keys.astype(np.int32)
        self.rows = in_time[ranks]
        self.items = (self._keys >> 32).astype(np.int32)
        self.times = self.clock[ranks]
        self.starts = np.searchsorted(self.items, np.arange(data.n_items + 1))
        self.opens, self.closes = (edge[ranks] for edge in _runs(np.diff(self.clock) != 0))
        # The votes for one item at one instant have no order, so a period holds all or none.
        apart = (np.diff(self.times) != 0) | (np.diff(self.items) != 0)
        self.tie_starts, self.tie_ends = _runs(apart)

        varied = np.ptp(data.values) > 0
        self.has_stars = bool(varied and not data.scale.counts)
        ranges = _STARS if self.has_stars else (HUGE, LARGE) if varied else ()
        positions = data.positions[in_time].clip(0, 1)
        self.kinds = (*ranges, NEW, LONE)
        marks = [kind.holds(positions) for kind in ranges] + habits
        self.by_time = _running(marks)
        self.by_item = _running([mark[ranks] for mark in marks])
        bulk = _on_bulk_days(data.user_codes[in_time], self.clock)
        self.in_bulk = _running([bulk[ranks]])[0]
        self.shares = (self.by_time[:, -1:] + 0.5) / (len(self) + 1)
        self.prior_votes = self._prior_votes()

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, items: np.ndarray, ranks: np.ndarray | int) -> np.ndarray:
        """The position of each item's first vote from that place on the clock."""
        return np.searchsorted(self._keys, items.astype(np.int64) << 32 | ranks)

    def _prior_votes(self) -> np.ndarray:
        """For each kind, a beta prior's weight, from how much items differ in their shares."""
        n = np.diff(self.starts)
        k = np.diff(self.by_item[:, self.starts])
        chance = np.maximum(n, 1) * self.shares * (1 - self.shares)
        excess = ((k - n * self.shares) ** 2 / chance).sum(axis=1) - (n > 0).sum()
        return np.clip((len(self) - (n > 0).sum()) / np.maximum(excess, 1), *_PRIOR_VOTES)[:, None]


def _new_and_lone(users: np.ndarray, clock: np.ndarray) -> list[np.ndarray]:
    order = _grouped(users).astype(np.int32)
    times, other_user = clock[order], np.diff(users[order]) != 0
    other_visit = np.r_[True, other_user | (np.diff(times) > HOUR), True]
    new, lone = np.empty((2, len(users)), dtype=bool)
    new[order] = times - times[_runs(other_user)[0]] <= NEW_FOR
    lone[order] = other_visit[:-1] & other_visit[1:]
    return [new, lone]


def _on_bulk_days(users: np.ndarray, clock: np.ndarray) -> np.ndarray:
    """Many accounts, and several times the traffic of the active days around."""
    edges = np.flatnonzero(np.r_[True, np.diff(clock // DAY) != 0, True][: len(clock) + 1])
    traffic = np.diff(edges)
    usual = pd.Series(traffic).rolling(_BULK_DAYS, min_periods=1, center=True).median()
    bulk = traffic >= np.maximum(_BULK_TIMES * usual.to_numpy(), _BULK_ACCOUNTS)
    for day in np.flatnonzero(bulk):
        bulk[day] = len(pd.unique(users[edges[day] : edges[day + 1]])) >= _BULK_ACCOUNTS
    return np.repeat(bulk, traffic)


def _grouped(codes: np.ndarray) -> np.ndarray:
    """Codes and their positions, packed and sorted: several times as fast as a stable argsort."""
    packed = codes.astype(np.int64) << 32 | np.arange(len(codes))
    packed.sort()
    return packed


def _runs(breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each element's run starts and ends, given which neighbors are parted."""
    edges = np.flatnonzero(np.r_[True, breaks, True]).astype(np.int32)
    lengths = np.diff(edges)
    return np.repeat(edges[:-1], lengths), np.repeat(edges[1:], lengths)


def _running(marks: list[np.ndarray]) -> np.ndarray:
    counts = np.zeros((len(marks), len(marks[0]) + 1), dtype=np.int32)
    for row, mark in zip(counts, marks, strict=True):
        np.cumsum(mark, out=row[1:])
    return counts
