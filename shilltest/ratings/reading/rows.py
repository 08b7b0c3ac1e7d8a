"""Parsed rows, and the rules that leave one for each user and item."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.reading.id_cells import Ids, doubts, parse_ids, typed
from shilltest.ratings.reading.names import names_counts
from shilltest.ratings.reading.number_cells import parse_ratings
from shilltest.ratings.reading.options import Options
from shilltest.ratings.reading.roles import TIME_OF_DAY, find_roles
from shilltest.ratings.reading.table import Table, listed, quoted
from shilltest.ratings.reading.time_cells import parse_times, parse_times_of_day

_NO_RATINGS = "No rating column: each row counts as one event, such as a click."
_UNDOING = re.compile(r"return(ed)?$|refund|cancel|remove|un(like|follow|subscribe)|dislike")


@dataclass(frozen=True, eq=False)
class Rows:
    """Ids, ratings and times of the table's rows at `places`. The table itself stays whole."""

    table: Table
    roles: dict[str, int]
    kept_columns: dict[str, int]
    are_events: bool  # no ratings, whatever their values
    places: np.ndarray
    users: Ids
    items: Ids
    values: np.ndarray
    times: np.ndarray | None

    @classmethod
    def parse(cls, table: Table, options: Options, keep_all: bool = False) -> Self:
        """The rows that have a user, an item and a value."""
        _require_rows(table, len(table), "it has no rows of data")
        roles, kept_columns, notes = find_roles(table, options, keep_all or not table.from_file)
        table, values = _parse_values(table.noting(*notes), roles, options)
        are_events = "rating" not in roles or "event" in roles
        with ThreadPoolExecutor(2) as pool:
            ids = pool.map(lambda role: parse_ids(table, roles[role], role), ("user", "item"))
            times = None
            if "timestamp" in roles:
                times = parse_times(table, roles["timestamp"], options.day_first)
            if times is not None and TIME_OF_DAY in roles:
                times = times - times % 86_400 + parse_times_of_day(table, roles[TIME_OF_DAY])
            users, items = ids
        places = np.arange(len(table), dtype=np.int32)
        rows = cls(table, roles, kept_columns, are_events, places, users, items, values, times)
        if min(users.codes.min(), items.codes.min()) < 0:
            rows = rows._with_both_ids()
        return rows.noting(*doubts(rows.users, "user"), *doubts(rows.items, "item"))

    def _with_both_ids(self) -> Self:
        guests, unknown = self.users.codes < 0, (self.items.codes < 0) & (self.users.codes >= 0)
        is_log = self.are_events or names_counts(self.table.heading(self.roles["rating"]))
        # A report or merged cells name each user once, above blank cells.
        n_users = len(self.users.distinct)
        if not guests[0] and (5 if is_log else 2) <= n_users == (~guests).sum() <= guests.sum():
            way_out = "Fill in each row's user, or delete the rows if they are guests'."
            raise self.table.error(guests, self.roles["user"], "may mean the user above", way_out)
        if unknown.any() and not is_log:
            way_out = "Fill in the id, or delete the row if it is no rating, such as a total."
            raise self.table.error(unknown, self.roles["item"], "is no item id", way_out)
        rows = self.without(guests, "without a user, such as guests'")
        return rows.without(rows.items.codes < 0, "without an item")

    def noting(self, *notes: str) -> Self:
        return replace(self, table=self.table.noting(*notes)) if notes else self

    def without(self, dropped: np.ndarray, why: str, done: str = "Dropped") -> Self:
        if not dropped.any():
            return self
        rest = ~dropped
        _require_rows(self.table, rest.any(), f"it has only rows {why}")
        return replace(
            self,
            table=self.table.noting(self.table.count(self.places[dropped], done, why)),
            places=self.places[rest],
            users=self.users.take(rest),
            items=self.items.take(rest),
            values=self.values[rest],
            times=None if self.times is None else self.times[rest],
        )

    def latest_of_each_pair(self) -> Self:
        """The latest rating wins, and among equally late ones the last row."""
        rows, pairs = self._repeats
        dropped = np.zeros(len(self.values), dtype=bool)
        dropped[rows] = pd.Index(pairs).duplicated(keep="last")
        kept = "last row" if self.times is None else "latest rating"
        return self.without(dropped, f"with a duplicate user and item, keeping the {kept}")

    def total_of_each_pair(self, signed: bool = False) -> Self:
        """Counts add up, net of returns, in the row of the pair's first event.

        With a later time, old pairs would move to the end of a log, and look like a surge there.
        """
        rest = self.without(self.values == 0, "with a count of 0")
        rows, pairs = rest._repeats
        values, later = rest.values.copy(), np.zeros(len(rest.values), dtype=bool)
        undated = np.isnan(rest.times[rows]) if rest.times is not None else False
        order = np.argsort((values[rows] < 0) * 2 + undated, kind="stable")
        later[rows[order]] = pd.Index(pairs[order]).duplicated()
        values[rows] = pd.Series(values[rows]).groupby(pairs).transform("sum").round(9)
        if not signed and (returns := rest.values < 0).any():
            rest = rest.noting(rest.table.count(rest.places[returns], "Subtracted", "as returns"))
        why = "with a duplicate user and item to the pair's count"
        rest = replace(rest, values=values).without(later, why, "Added")
        spent = rest.values == 0 if signed else rest.values <= 0
        return rest.without(spent, "whose pair has nothing left after returns")

    def n_changes(self) -> int:
        """How many rows repeat a pair, other than copies of a whole row."""
        rows, pairs = self._repeats
        times = rows if self.times is None else self.times[rows]
        distinct = pd.DataFrame({0: pairs, 1: self.values[rows], 2: times}).drop_duplicates()
        return len(distinct) - len(pd.unique(pairs))

    def frame(self) -> pd.DataFrame:
        with ThreadPoolExecutor(2) as pool:
            users, items = pool.map(Ids.column, (self.users, self.items))
        columns = {"user": users, "item": items, "rating": self.values}
        times = self.times
        if times is not None and (times.dtype == np.int64 or not np.isnan(times).all()):
            whole = times.dtype == np.int64 or (times == np.floor(times)).all()
            columns["timestamp"] = np.require(times, np.int64 if whole else float, "W")
        for name, column in self.kept_columns.items():
            columns[name] = typed(self.table, self.table.columns[column][self.places])
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def _repeats(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose pair occurs more than once, in order of time, and a number for each."""
        pairs = self.users.codes.astype(np.int64) * len(self.items.distinct) + self.items.codes
        ordered = np.sort(pairs)  # several times faster than hashing them
        twice = ordered[1:][ordered[1:] == ordered[:-1]]
        rows = np.flatnonzero(pd.Index(pairs, copy=False).isin(twice))
        if self.times is not None:
            rows = rows[np.argsort(np.nan_to_num(self.times[rows], nan=-np.inf), kind="stable")]
        return rows, pairs[rows]


def _parse_values(
    table: Table, roles: dict[str, int], options: Options
) -> tuple[Table, np.ndarray]:
    """Ratings, or for events their weight times their quantity. Without either, a row is a 1."""
    values = np.ones(len(table)) if "rating" not in roles else parse_ratings(table, roles["rating"])
    if "event" in roles:
        table, values = _weighted(table, roles["event"], values, options.weights)
        why, cause = "whose event has no weight", "no event has a weight"
    elif "rating" in roles:
        why, cause = "with a blank rating", f"{table.title(roles['rating'])} is blank throughout"
    else:
        return table.noting(_NO_RATINGS), values
    blank = np.isnan(values)
    _require_rows(table, not blank.all(), cause)
    return table.without(blank, why), values[~blank] if blank.any() else values


def _weighted(
    table: Table, column: int, quantities: np.ndarray, weights: dict[str, float] | None
) -> tuple[Table, np.ndarray]:
    """Each event's value, or NaN if its type weighs nothing."""
    codes, kinds = table.texts(column)
    usual = {kind: -1.0 if _UNDOING.match(kind.lower()) else 1.0 for kind in kinds}
    known = {"": 0.0} | {kind.strip().lower(): w for kind, w in (weights or usual).items()}
    each = np.array(
        [known.get(kind.lower().removesuffix(".0" * bool(weights)), np.nan) for kind in kinds]
    )
    if (lacking := np.isnan(each)).any():
        way_out = f"Give a weight for {listed([*kinds[lacking]])}, or 0 to leave such rows out."
        raise table.error(lacking[codes], column, "has no weight", way_out)
    shown = ", ".join(f"{quoted(kind)} as {w:g}" for kind, w in zip(kinds[:8], each, strict=False))
    note = f"Counted the events {shown}{' and so on' * (len(each) > 8)} (see --weights)."
    factors, quantities = np.where(each == 0, np.nan, each)[codes], np.nan_to_num(quantities, nan=1)
    return table.noting(note), factors * np.where(factors < 0, np.abs(quantities), quantities)


def _require_rows(table: Table, n_rows: object, cause: str) -> None:
    if not n_rows:
        raise InputError(
            f"{table.name} holds no ratings: {cause}. Give a table with a user, an item and a "
            "rating in each row."
        )
