"""Parsed rows, and the rules that leave one for each user and item."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.columns import ColumnRequest, find_roles
from shilltest.ratings.id_cells import Ids, parse_ids, rounding_notes
from shilltest.ratings.number_cells import parse_ratings
from shilltest.ratings.table import Table, counted
from shilltest.ratings.time_cells import parse_times


@dataclass(frozen=True, eq=False)
class Rows:
    """Ids, ratings and times, row for row with the table that they came from."""

    table: Table
    roles: dict[str, int]
    users: Ids
    items: Ids
    values: np.ndarray
    times: np.ndarray | None

    @classmethod
    def parse(cls, table: Table, request: ColumnRequest) -> Self:
        """The rows that have a rating. Without a rating column, each row is a 1."""
        _require_rows(table, "it has no rows of data")
        roles, notes = find_roles(table, request)
        table = table.noting(*notes)
        values = np.ones(len(table))
        if "rating" in roles:
            values = parse_ratings(table, roles["rating"])
            blank = np.isnan(values)
            table, values = table.without(blank, "with a blank rating"), values[~blank] + 0.0
            _require_rows(table, f"{table.title(roles['rating'])} is blank throughout")
        users, items = (parse_ids(table, roles[role], role) for role in ("user", "item"))
        table = table.noting(*rounding_notes(users.distinct), *rounding_notes(items.distinct))
        times = None
        if "timestamp" in roles:
            times = parse_times(table, roles["timestamp"], request.day_first)
        return cls(table, roles, users, items, values, times)

    def without(self, dropped: np.ndarray, why: str) -> Self:
        if not dropped.any():
            return self
        table = self.table.without(dropped, why)
        _require_rows(table, f"it has only rows {why}")
        return self._take(~dropped, table)

    def latest_of_each_pair(self) -> Self:
        """The latest rating wins, and among equally late ones the last row."""
        repeated, pairs = self._repeated_pairs()
        times = np.zeros(len(pairs)) if self.times is None else self.times[repeated]
        order = np.argsort(np.nan_to_num(times, nan=-np.inf), kind="stable")
        dropped = np.zeros(len(self.values), dtype=bool)
        dropped[repeated[order]] = pd.Index(pairs[order]).duplicated(keep="last")
        kept = "last row" if self.times is None else "latest rating"
        return self.without(dropped, f"with a duplicate user and item, keeping the {kept}")

    def total_of_each_pair(self) -> Self:
        """Counts add up, in the place of the first row and with the latest time."""
        repeated, pairs = self._repeated_pairs()
        if not len(repeated):
            return self
        values, times = self.values.copy(), None if self.times is None else self.times.copy()
        values[repeated] = pd.Series(values[repeated]).groupby(pairs).transform("sum")
        if times is not None:
            times[repeated] = pd.Series(times[repeated]).groupby(pairs).transform("max")
        kept = np.ones(len(values), dtype=bool)
        kept[repeated] = ~pd.Index(pairs).duplicated()
        note = (
            f"Added {counted(int((~kept).sum()), 'row')} with a duplicate user and item to the "
            f"pair's count ({self.table.first_of(~kept)})."
        )
        table = replace(self.table, cells=self.table.cells[kept]).noting(note)
        return replace(self, values=values, times=times)._take(kept, table)

    def frame(self) -> pd.DataFrame:
        columns = {"user": self.users.column(), "item": self.items.column(), "rating": self.values}
        if self.times is not None and not np.isnan(self.times).all():
            whole = (self.times == np.floor(self.times)).all()
            columns["timestamp"] = self.times.astype(np.int64) if whole else self.times.copy()
        return pd.DataFrame(columns, copy=False)

    def _take(self, kept: np.ndarray, table: Table) -> Self:
        users, items = self.users.take(kept), self.items.take(kept)
        times = None if self.times is None else self.times[kept]
        return type(self)(table, self.roles, users, items, self.values[kept], times)

    def _repeated_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose pair occurs more than once, and a number for each one's pair."""
        pairs = self.users.codes.astype(np.int64) * len(self.items.distinct) + self.items.codes
        ordered = np.sort(pairs)  # several times faster than hashing every pair
        twice = ordered[1:][ordered[1:] == ordered[:-1]]
        rows = np.flatnonzero(pd.Index(pairs).isin(twice)) if len(twice) else twice
        return rows, pairs[rows]


def _require_rows(table: Table, cause: str) -> None:
    if not len(table):
        raise InputError(
            f"{table.name} holds no ratings: {cause}. Give a table with a user, an item and a "
            "rating in each row."
        )
