"""Who cast some votes, and when votes came."""

from functools import cached_property

import numpy as np
import pandas as pd

from shilltest.auditing.cases.case import Case
from shilltest.auditing.dates import DAY, HOUR, MINUTE, as_datetimes
from shilltest.ratings import IndexedRatings

_MOST_BINS = 90
_BINS = {"minute": MINUTE, "hour": HOUR, "6 hours": 6 * HOUR, "day": DAY, "week": 7 * DAY}
_BINS |= {"4 weeks": 28 * DAY, "13 weeks": 91 * DAY, "52 weeks": 364 * DAY}
_MONDAY = 4 * DAY
_REVIEW = {
    **dict.fromkeys(["case", "status", "user"], object),
    "flagged": bool,
    "item": object,
    "rating": float,
    "time": "datetime64[us]",
    "age_days": float,
    **dict.fromkeys(["n_ratings", "n_cases"], "int64"),
    "shares": object,
}


class Activity:
    def __init__(self, data: IndexedRatings) -> None:
        self.data = data
        self.times = np.full(len(data), np.nan) if data.timestamps is None else data.timestamps

    @cached_property
    def first_seen(self) -> np.ndarray:
        first = np.full(self.data.n_users, np.nan)
        np.fmin.at(first, self.data.user_codes, self.times)
        return first

    def ages(self, rows: np.ndarray) -> np.ndarray:
        """The days from its account's first rating to each vote."""
        return (self.times[rows] - self.first_seen[self.data.user_codes[rows]]) / DAY

    @cached_property
    def _by_item(self) -> dict[int, np.ndarray]:
        return pd.Series(self.data.item_codes).groupby(self.data.item_codes).indices

    def rows_of(self, item: int) -> np.ndarray:
        return self._by_item[item]

    def timeline(
        self, rows: np.ndarray, marked: np.ndarray, first: float, last: float
    ) -> tuple[pd.DataFrame, str]:
        """The votes from `first` to `last` in equal steps, and the name of the step."""
        fitting = (name for name, step in _BINS.items() if last - first < step * _MOST_BINS)
        name = next(fitting, "")
        step = _BINS.get(name, DAY * np.ceil((last - first) / DAY / _MOST_BINS))
        origin = first - (first - _MONDAY) % step
        rows = rows[(self.times[rows] >= origin) & (self.times[rows] <= last)]
        bins, n_bins = (
            ((self.times[rows] - origin) // step).astype(int),
            int((last - origin) // step) + 1,
        )
        counts = np.bincount(bins, minlength=n_bins)
        sums = np.bincount(bins, self.data.values[rows], n_bins)
        columns = {
            "start": as_datetimes(origin + step * np.arange(n_bins)),
            "n_ratings": counts,
            "n_suspect": np.bincount(bins[np.isin(rows, marked)], minlength=n_bins),
            "mean": sums / np.where(counts > 0, counts, np.nan),
        }
        return pd.DataFrame(columns), name or f"{step / DAY:,.0f} days"

    def review(self, cases: list[Case], flagged: np.ndarray) -> pd.DataFrame:
        """A row for each account of each case, with its vote for the clearest target it rated.

        `flagged` is a mask over the accounts. Those flagged outside any case come last.
        """
        data = self.data
        users = [case.users for case in cases]
        n_cases = np.bincount(np.concatenate([np.empty(0, int), *users]), minlength=data.n_users)
        parts = [self._accounts(case) for case in cases]
        parts.append(pd.DataFrame({"code": np.flatnonzero(flagged & (n_cases == 0)), "row": -1}))
        table = pd.concat(parts, ignore_index=True).reindex(columns=["code", "row", *_REVIEW])
        codes, rows = table["code"].to_numpy(dtype=int), table["row"].to_numpy(dtype=int)
        voted = rows >= 0
        table = table.assign(
            user=data.users[codes],
            flagged=flagged[codes],
            item=np.where(voted, data.items[data.item_codes[rows]].astype(object), None),
            rating=np.where(voted, data.values[rows], np.nan),
            time=as_datetimes(np.where(voted, self.times[rows], np.nan)),
            age_days=np.where(voted, self.ages(rows).round(2), np.nan),
            n_ratings=data.user_counts[codes],
            n_cases=n_cases[codes],
            shares=table["shares"].astype(object).where(table["shares"].notna(), ""),
        )
        return table[list(_REVIEW)].astype(_REVIEW | {"user": data.users.dtype})

    def _accounts(self, case: Case) -> pd.DataFrame:
        data = self.data
        targets = pd.Index(data.items.get_indexer([item for item, _ in case.targets]))
        rows = case.rows[np.argsort(targets.get_indexer(data.item_codes[case.rows]), kind="stable")]
        voters, firsts = np.unique(data.user_codes[rows], return_index=True)
        table = pd.DataFrame({"code": case.users, "row": -1, "case": case.id, "shares": ""})
        table.loc[np.searchsorted(case.users, voters), "row"] = rows[firsts]
        for value in case.shared:
            table.loc[table["code"].isin(value.users), "shares"] += (
                f"{value.column}={value.shown}; "
            )
        table["shares"] = table["shares"].str.removesuffix("; ")
        if case.joined is not None:
            table["status"] = np.where(case.joined, "new", "unchanged")
        when = np.where(table["row"] >= 0, self.times[table["row"]], np.nan)
        return table.iloc[np.lexsort([data.users[case.users].map(str).to_numpy(dtype=str), when])]
