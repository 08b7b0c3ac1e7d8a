"""Parsed rows, and the rules that leave one for each user and item."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.columns import TIME_OF_DAY, ColumnRequest, find_roles
from shilltest.ratings.id_cells import Ids, doubts, parse_ids
from shilltest.ratings.number_cells import parse_ratings
from shilltest.ratings.table import Table, as_text
from shilltest.ratings.threads import in_threads
from shilltest.ratings.time_cells import parse_times, parse_times_of_day


@dataclass(frozen=True, eq=False)
class Rows:
    """Ids, ratings and times of the table's rows that `kept` marks.

    The table itself stays whole, since copying its text would cost more than all the rest.
    """

    table: Table
    roles: dict[str, int]
    kept: np.ndarray
    users: Ids
    items: Ids
    values: np.ndarray
    times: np.ndarray | None

    @classmethod
    def parse(cls, table: Table, request: ColumnRequest) -> Self:
        """The rows that have a rating. Without a rating column, each row is a 1."""
        _require_rows(table, len(table), "it has no rows of data")
        roles, notes = find_roles(table, request)
        table = table.noting(*notes)
        if table.cells[roles["user"]].dtype.kind != "i":
            guests = (as_text(table.cells[roles["user"]]) == "").to_numpy()
            table = table.without(guests, "without a user, such as guests'")
        if "rating" not in roles:
            values = np.ones(len(table))
        else:
            values = parse_ratings(table, roles["rating"])
            if (blank := np.isnan(values)).any():
                table, values = table.without(blank, "with a blank rating"), values[~blank]
            _require_rows(table, len(table), f"{table.title(roles['rating'])} is blank throughout")
        users, items = in_threads(
            lambda role: parse_ids(table, roles[role], role), ("user", "item"), len(table)
        )
        for role, ids in (("user", users), ("item", items)):
            table = table.noting(*doubts(ids.distinct, role))
        times = None
        if "timestamp" in roles:
            times = parse_times(table, roles["timestamp"], request.day_first)
        if times is not None and TIME_OF_DAY in roles:
            times = times - times % 86_400 + parse_times_of_day(table, roles[TIME_OF_DAY])
        return cls(table, roles, np.ones(len(table), dtype=bool), users, items, values, times)

    def noting(self, *notes: str) -> Self:
        return replace(self, table=self.table.noting(*notes))

    def error(self, wrong: np.ndarray, problem: str, way_out: str) -> InputError:
        """The error for the masked ratings."""
        return self.table.error(self._in_table(wrong), self.roles["rating"], problem, way_out)

    def without(self, dropped: np.ndarray, why: str, done: str = "Dropped") -> Self:
        if not dropped.any():
            return self
        rest, gone = ~dropped, self._in_table(dropped)
        _require_rows(self.table, rest.any(), f"it has only rows {why}")
        arrays = [self.users.codes, self.items.codes, self.values, self.times]
        users, items, values, times = in_threads(
            lambda array: None if array is None else array[rest], arrays, len(rest)
        )
        return type(self)(
            self.table.noting(self.table.count(gone, done, why)),
            self.roles,
            self.kept & ~gone,
            Ids(users, self.users.distinct),
            Ids(items, self.items.distinct),
            values,
            times,
        )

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
        """Counts add up, in the place of the first row and with the first time."""
        repeated, pairs = self._repeated_pairs()
        if not len(repeated):
            return self
        values, times = self.values.copy(), None if self.times is None else self.times.copy()
        values[repeated] = pd.Series(values[repeated]).groupby(pairs).transform("sum")
        if times is not None:
            times[repeated] = pd.Series(times[repeated]).groupby(pairs).transform("min")
        later = np.zeros(len(values), dtype=bool)
        later[repeated] = pd.Index(pairs).duplicated()
        why = "with a duplicate user and item to the pair's count"
        return replace(self, values=values, times=times).without(later, why, "Added")

    def frame(self) -> pd.DataFrame:
        columns = {"user": self.users.column(), "item": self.items.column(), "rating": self.values}
        if (times := self.times) is not None and not np.isnan(times).all():
            whole = times.dtype == np.int64 or (times == np.floor(times)).all()
            columns["timestamp"] = times.astype(np.int64, copy=False) if whole else times
        return pd.DataFrame({r: self._own(r, column) for r, column in columns.items()}, copy=False)

    def _own(self, role: str, column: Any) -> Any:
        """A column that can be edited without harm to the source."""
        if not isinstance(column, np.ndarray):
            return column
        cells = self.table.cells[self.roles.get(role, 0)]
        if cells.dtype == column.dtype and _same_array(cells.to_numpy(), column):
            return cells.reset_index(drop=True)  # pandas copies it on the first write
        return column if column.flags.owndata and column.flags.writeable else column.copy()

    def _in_table(self, rows: np.ndarray) -> np.ndarray:
        marked = np.zeros(len(self.table), dtype=bool)
        marked[self.kept] = rows
        return marked

    def _repeated_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose pair occurs more than once, and a number for each one's pair."""
        n_items = len(self.items.distinct)
        ordered = self.users.codes * n_items
        ordered += self.items.codes
        ordered.sort()  # several times faster than hashing every pair
        twice = ordered[1:][ordered[1:] == ordered[:-1]]
        if not len(twice):
            return twice, twice
        maybe = np.ones(len(ordered), dtype=bool)
        for ids, involved in ((self.users, twice // n_items), (self.items, twice % n_items)):
            maybe &= (np.bincount(involved, minlength=len(ids.distinct)) > 0)[ids.codes]
        rows = np.flatnonzero(maybe)
        pairs = self.users.codes[rows] * n_items + self.items.codes[rows]
        repeated = pd.Index(pairs, copy=False).isin(twice)
        return rows[repeated], pairs[repeated]


def _same_array(one: np.ndarray, other: np.ndarray) -> bool:
    return one.__array_interface__ == other.__array_interface__


def _require_rows(table: Table, n_rows: Any, cause: str) -> None:
    if not n_rows:
        raise InputError(
            f"{table.name} holds no ratings: {cause}. Give a table with a user, an item and a "
            "rating in each row."
        )
