"""Dates and spans, as users give them and as reports show them. All are in UTC."""

import datetime
import re
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shilltest.errors import InputError
from shilltest.text import counted

MINUTE, HOUR, DAY = 60, 3_600, 86_400
_UNITS = {"hour": HOUR, "day": DAY, "week": 7 * DAY}
_SPAN = re.compile(r"([0-9]+(?:\.[0-9]+)?) *(h|d|w|hour|day|week)s?")
_DATE = re.compile(r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}\b|[0-9]{4}-[0-9]{2}-[0-9]{2}T|[0-9]{8}$")
_UNIX_TIMES = (1e8, 1e11)  # 1973 to 5138. Other numbers are days, years or milliseconds


def seconds_of(date: Any) -> float | None:
    """Unix seconds for a date with the year first, or for Unix seconds. None for all else."""
    if isinstance(date, str):
        date = date.strip()
        if re.fullmatch(r"[0-9]{9,}(\.[0-9]*)?", date):
            date = float(date)
        elif not _DATE.match(date):
            return None
    if isinstance(date, Real):
        return float(date) if _UNIX_TIMES[0] <= float(date) < _UNIX_TIMES[1] else None
    try:
        return pd.Timestamp(date).timestamp()
    except (TypeError, ValueError, OverflowError):
        return None


def start_of(since: Any, last: float) -> float:
    """When the period begins: at a date, or a span before the `last` rating."""
    span = None
    if isinstance(since, datetime.timedelta | np.timedelta64):
        span = pd.Timedelta(since).total_seconds()
    elif isinstance(since, str) and (match := _SPAN.fullmatch(since.strip().lower())):
        unit = next(seconds for name, seconds in _UNITS.items() if name.startswith(match[2]))
        span = float(match[1]) * unit
    elif (start := seconds_of(since)) is not None:
        return start
    if span is None or not 0 < span < 36_500 * DAY:
        raise InputError(
            "since must be a date such as 2024-03-31, or a span in hours, days or weeks "
            f"such as 36h, 7d or 4w, not {since!r}."
        )
    return last - span


def as_datetimes(seconds: ArrayLike) -> np.ndarray:
    """NaN becomes NaT."""
    return np.round(np.asarray(seconds, dtype=float) * 1e6).astype("datetime64[us]")


def as_date(moment: Any) -> str:
    """Seconds or a datetime to the minute, without a time of day at midnight."""
    if pd.isna(moment):
        return "-"
    exact = as_datetimes(float(moment)) if isinstance(moment, Real) else np.datetime64(moment)
    return str(exact.astype("datetime64[m]")).replace("T", " ").removesuffix(" 00:00")


def span_in_words(seconds: float) -> str:
    if seconds == 0:
        return "with one timestamp"
    unit, name = (DAY, "day") if seconds > 2 * DAY else (HOUR, "hour")
    if seconds <= HOUR:
        unit, name = MINUTE, "minute"
    return f"within {counted(int(np.ceil(seconds / unit)), name)}"
