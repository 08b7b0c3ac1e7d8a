"""Accounts that a moderator has cleared, each up to a date."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shilltest.auditing.dates import as_date, seconds_of
from shilltest.auditing.findings import Findings
from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import find_ids
from shilltest.ratings.reading.options import Options
from shilltest.ratings.reading.pipeline import opened
from shilltest.text import counted


class Clearance(NamedTuple):
    """`until` has Unix seconds for each account, or NaN, and `rows` marks what that clears."""

    until: np.ndarray
    rows: np.ndarray
    notes: list[str]


def clearance(data: IndexedRatings, cleared: Any) -> Clearance:
    """`cleared` maps accounts to dates, or is a table or CSV file of those two columns."""
    if data.timestamps is None:
        raise InputError(
            "Clearing an account as of a date needs ratings with timestamps. "
            "Label it genuine (0) instead."
        )
    users, dates = _users_and_dates(cleared)
    seconds = np.array([seconds_of(date) for date in dates], dtype=float)
    if np.isnan(seconds).any():
        wrong = int(np.isnan(seconds).argmax())
        raise InputError(
            f"Account {users[wrong]!r} is cleared as of {dates[wrong]!r}, which is not a date. "
            "Write it as 2024-03-31 or 2024-03-31 18:00."
        )
    places = find_ids(data.users, users) if users else np.empty(0, dtype=int)
    until = np.full(data.n_users, np.nan)
    np.fmax.at(until, places[places >= 0], seconds[places >= 0])
    rows = data.timestamps <= until[data.user_codes]
    if rows.all():
        raise InputError("Every rating is cleared, so none is left to judge. Clear fewer accounts.")
    notes = [
        f"Left out as cleared: {counted(int(rows.sum()), 'rating')} by "
        f"{counted(int(np.isfinite(until).sum()), 'account')}. Their later ratings are judged."
    ]
    if absent := int((places < 0).sum()):
        notes.append(f"Cleared, but not in the ratings: {counted(absent, 'account')}.")
    return Clearance(until, rows, notes)


def with_cleared(found: Findings, data: IndexedRatings, cleared: Clearance) -> Findings:
    """The findings on the rows that were left, with every account back in `users`."""
    absent = data.users[~data.users.isin(found.users.index)]
    users = found.users.reindex(found.users.index.append(absent))
    codes = data.users.get_indexer(users.index)
    dates = pd.Series(cleared.until[codes], users.index).dropna().map(as_date)
    reasons = users["reason"].fillna("").astype(object)
    reasons[dates.index] = [
        f"Cleared as of {date}. {reason and 'Since then: '}{reason}".strip()
        for date, reason in zip(dates, reasons[dates.index], strict=True)
    ]
    users = users.assign(
        score=users["score"].fillna(0.0),
        flagged=users["flagged"].eq(True),
        reason=reasons.astype(str),
        n_ratings=data.user_counts[codes],
    )
    return replace(found, users=users)


def _users_and_dates(cleared: Any) -> tuple[list[Any], list[Any]]:
    if isinstance(cleared, str | os.PathLike):
        cleared = _read(cleared)
    if isinstance(cleared, Mapping | pd.Series):
        pairs = list(cleared.items())
        return [user for user, _ in pairs], [date for _, date in pairs]
    if isinstance(cleared, pd.DataFrame):
        names = [str(name).strip().lower() for name in cleared]
        places = [names.index(name) for name in ("user", "date") if name in names]
        if len(places) == 2 or len(names) == 2:
            users, dates = places if len(places) == 2 else (0, 1)
            return cleared.iloc[:, users].tolist(), cleared.iloc[:, dates].tolist()
    raise InputError(
        "cleared needs a date for each account: {'ann': '2024-03-31'}, "
        "or a table or file with the columns user and date."
    )


def _read(path: str | os.PathLike[str]) -> pd.DataFrame:
    with opened(path, Options(), None) as (table, _):
        header, rows = table.header, [table.row(place) for place in range(len(table))]
    if header is None and rows and not any(map(str.isdigit, "".join(rows[0]))):
        header, *rows = rows
    return pd.DataFrame(rows, columns=header or (None if rows else ["user", "date"]))
