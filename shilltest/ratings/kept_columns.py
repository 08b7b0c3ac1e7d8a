"""What fake rows hold in the columns that travel with the ratings.

A fake row copies each value from a genuine row: one of a genuine account that is about as active,
or, where the column goes with the item, the rating or the time, one that has the same. Values
that identify an account, such as an address or an order number, are then replaced by new ones.
"""

import zlib
from contextlib import suppress
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.lookalikes import Lookalikes

_FEW_ACCOUNTS = 5  # a value that fewer accounts hold points to them
_MANY_VALUES = 20
_SAMPLE = 20_000
_MARGIN = 0.05  # by which another key must explain a column better than the account does


def fake_columns(
    data: IndexedRatings, fakes: pd.DataFrame, accounts: np.ndarray, items: np.ndarray
) -> dict[str, pd.Series]:
    """Values for each kept column that `fakes` lacks. `accounts` and `items` number its rows."""
    names = [name for name in data.kept_columns if name not in fakes]
    if not names:
        return {}
    if data not in _STUDIED:
        _STUDIED[data] = _Genuine(data)
    genuine = _STUDIED[data]
    rng = np.random.default_rng(zlib.crc32(items.astype(np.int64).tobytes()))
    keys = {"item": items} | {k: fakes[k].to_numpy(float) for k in genuine.keys if k != "item"}
    rows = {name: genuine.keys[name].rows_like(values, rng) for name, values in keys.items()}
    rows["user"], laps = genuine.rows_of_similar_accounts(accounts, rng)
    columns = {name: genuine.column(name) for name in names}
    return {
        name: column.imitate(rows[column.goes_with], accounts, laps, rng)
        for name, column in columns.items()
    }


def extended(genuine: pd.Series, added: pd.Series) -> pd.Series:
    """A column and further values, in the column's type if they fit it."""
    if isinstance(genuine.dtype, pd.CategoricalDtype):
        new = pd.Index(added.dropna().unique().tolist()).difference(genuine.cat.categories)
        genuine = genuine.cat.add_categories(new) if len(new) else genuine
        added = added.astype(object).astype(genuine.dtype)
    elif added.dtype != genuine.dtype:
        with suppress(TypeError, ValueError, OverflowError):
            converted = added.astype(genuine.dtype)
            if converted.dropna().tolist() == added.dropna().tolist():
                added = converted
    return pd.concat([genuine, added], ignore_index=True)


class _Key:
    """The genuine rows in the order of a number that fake rows have too."""

    def __init__(self, values: np.ndarray, rng: np.random.Generator) -> None:
        shuffled = rng.permutation(len(values))
        self.order = shuffled[np.argsort(values[shuffled], kind="stable")]
        self.values = values[self.order]

    def rows_like(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A row with each value, or else with the next one."""
        places = np.searchsorted(self.values, values).clip(max=len(self.values) - 1)
        first, end = (
            np.searchsorted(self.values, self.values[places], side) for side in ("left", "right")
        )
        return self.order[rng.integers(first, end)]

    def neighbors(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        places = rng.integers(len(self.order), size=_SAMPLE)
        return self.order[places], self.order[places - 1]


class _Genuine:
    """What is worked out once for a rating set, since every trial adds profiles to it."""

    def __init__(self, data: IndexedRatings) -> None:
        rng = np.random.default_rng(0)
        self.frame, self.users = data.frame, data.user_codes
        self.counts, self.starts = data.user_counts, data.user_starts
        self.rows_by_user = data.rows_by_user
        self.by_activity = _Key(self.counts, rng)
        keys = {"item": data.item_codes, "rating": data.values, "timestamp": data.timestamps}
        self.keys = {name: _Key(key, rng) for name, key in keys.items() if key is not None}
        # Pairs of rows of one account, and pairs from two accounts that have a key in common.
        self.pairs = {}
        for name, key in {"user": _Key(self.users, rng), **self.keys}.items():
            one, other = key.neighbors(rng)
            fitting = (self.users[one] == self.users[other]) == (name == "user")
            if name == "item":
                fitting &= data.item_codes[one] == data.item_codes[other]
            self.pairs[name] = one[fitting], other[fitting]
        self.columns: dict[str, _Column] = {}

    def column(self, name: str) -> "_Column":
        if name not in self.columns:
            self.columns[name] = _Column(self.frame[name], self.users, self.pairs)
        return self.columns[name]

    def rows_of_similar_accounts(
        self, accounts: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A genuine row for each fake one, and how often its account has used that row before."""
        lengths, n_users = np.bincount(accounts), len(self.counts)
        span = min(n_users, max(n_users // 5, 50))
        low, high = (
            np.searchsorted(self.by_activity.values, lengths, s) for s in ("left", "right")
        )
        first = (rng.integers(low, high, endpoint=True) - span // 2).clip(0, n_users - span)
        donors = self.by_activity.order[first + rng.integers(span, size=len(lengths))][accounts]
        # In the order of a profile's rows, its targets would always get the donor's first values.
        order = rng.permutation(len(accounts))
        turns = np.empty(len(accounts), dtype=np.int64)
        turns[order] = pd.Series(order).groupby(accounts[order]).cumcount()
        laps, places = np.divmod(turns, self.counts[donors])
        return self.rows_by_user[self.starts[donors] + places], laps


class _Column:
    def __init__(self, cells: pd.Series, users: np.ndarray, pairs: dict[str, Any]) -> None:
        self.cells, self.users = cells, users
        try:
            self.codes, distinct = pd.factorize(cells)
        except (TypeError, NotImplementedError):  # lists and the like, which are only copied
            self.codes, distinct = pd.factorize(cells.map(repr))[0], pd.Index([])
        is_plain = distinct.dtype != object and not isinstance(distinct, pd.CategoricalIndex)
        self.lookalikes = Lookalikes(distinct if is_plain else pd.Index(distinct.tolist()))
        agreement = {
            name: (self.codes[one] == self.codes[other]).mean() if len(one) else name == "user"
            for name, (one, other) in pairs.items()
        }
        self.is_per_account = agreement["user"] > 0.5
        self.goes_with = max(agreement, key=lambda k: agreement[k] + _MARGIN * (k == "user"))

    @cached_property
    def identifying(self) -> np.ndarray | None:
        """Which values point to their accounts, if the column is one of identifiers."""
        known, filled = self.lookalikes.known, self.codes >= 0
        if self.goes_with != "user" or not len(known) or not self.lookalikes.can_make:
            return None
        held = pd.unique(self.users[filled].astype(np.int64) * len(known) + self.codes[filled])
        holders = np.bincount(held % len(known))
        rare = holders < _FEW_ACCOUNTS
        is_varied = len(known) >= _MANY_VALUES or holders.max() == 1
        # The last place is that of a missing value.
        return np.append(rare, False) if is_varied and holders[rare].sum() > len(held) / 3 else None

    def imitate(
        self, rows: np.ndarray, accounts: np.ndarray, laps: np.ndarray, rng: np.random.Generator
    ) -> pd.Series:
        """The rows' values. Within an account, equal identifiers stay equal."""
        copied = self.cells.iloc[rows].reset_index(drop=True)
        if self.identifying is None or not (renamed := self.identifying[self.codes[rows]]).any():
            return copied
        uses = pd.MultiIndex.from_arrays(
            [accounts, self.codes[rows], laps * (not self.is_per_account)]
        )
        numbers = pd.DataFrame(index=uses[renamed]).groupby(level=[0, 1, 2]).ngroup().to_numpy()
        new = pd.Series(self.lookalikes.make(numbers.max() + 1, rng)[numbers])
        places = np.where(renamed, len(rows) + renamed.cumsum() - 1, np.arange(len(rows)))
        return extended(copied, new).iloc[places].reset_index(drop=True)


_STUDIED: WeakKeyDictionary[IndexedRatings, _Genuine] = WeakKeyDictionary()
