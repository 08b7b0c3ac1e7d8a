"""Timestamps in any unit or spelling, as Unix seconds."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from shilltest.ratings.reading.number_cells import own_floats, to_floats
from shilltest.ratings.reading.table import BLANKS, Table, option

_MOST_SECONDS = 3e11  # past the year 9999, so a larger number is in a finer unit
_SPREADSHEET_DAYS = (25_569, 73_050)  # 1970 to 2100
_DAY_AND_MONTH = r"^([0-9]{1,2})([-/. ]) ?([0-9]{1,2})[-/.,] ?([0-9]{4}|[0-9]{2})\b"
_HAS_YEAR = r"[0-9]{4}|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2}"


def parse_times(table: Table, column: int, day_first: bool | None) -> np.ndarray:
    """Seconds, with NaN for a blank. A time without a zone is in UTC."""
    cells = table.columns[column]
    if cells.dtype.kind == "M":
        return _moment_seconds(pd.to_datetime(pd.Series(cells), utc=True))
    if cells.dtype == np.int64:
        return _number_seconds(cells.copy() if not table.from_file else cells, table, column)
    if cells.dtype.kind in "iuf":
        numbers = own_floats(table, cells)
        if not np.isinf(numbers).any():
            return _number_seconds(numbers, table, column)
    if cells.dtype.kind == "S" and (cells.view("S1")[7 :: cells.itemsize] == b"-").all():
        with suppress(ValueError):  # ISO 8601 throughout
            texts = pd.Series([*map(bytes.decode, cells.tolist())], dtype=object)
            return _moment_seconds(pd.to_datetime(texts, format="ISO8601", utc=True, cache=False))
    codes, texts = table.texts(column)
    blank = texts.str.lower().isin(BLANKS) | texts.str.startswith("0000-00-00")
    seconds = _number_seconds(to_floats(texts.str.replace(",", ".")), table, column)
    written = np.isnan(seconds) & ~blank.to_numpy()
    if written.any():
        dates = _year_first(table, column, codes, texts.where(written, ""), day_first)
        seconds[written] = _date_seconds(dates[written])
    if (wrong := ~np.isfinite(seconds) & ~blank.to_numpy()).any():
        way_out = f"Write it as 2024-03-31, or pass {option('columns', 'timestamp=none')}."
        raise table.error(wrong[codes], column, "is not a date or a Unix time", way_out)
    return seconds[codes]


def parse_times_of_day(table: Table, column: int) -> np.ndarray:
    """Seconds since midnight, with 0 for a blank."""
    codes, texts = table.texts(column)
    seconds = _date_seconds("1970-01-01 " + texts.mask(texts.str.lower().isin(BLANKS), "00:00"))
    if np.isnan(seconds).any():
        raise table.error(np.isnan(seconds)[codes], column, "is no time of day", "Write 14:30.")
    return seconds[codes]


def holds_times(texts: pd.Series) -> bool:
    """Whether the first cells of a column without a name are numbers or dates."""
    dated = texts.str.contains(r"[0-9]{4}|[0-9][-/., ]\w+[-/., ][0-9]{2}") & (texts.str.len() <= 40)
    return bool(len(texts)) and (dated | ~np.isnan(to_floats(texts))).mean() > 0.5


def _number_seconds(numbers: np.ndarray, table: Table, column: int) -> np.ndarray:
    low, high = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    for digits, spelling in ((8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
        if low / 10 ** (digits - 2) >= 19 and high / 10 ** (digits - 2) < 21:
            texts = pd.Series(numbers).round().astype("Int64").astype(str)
            moments = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
            if (moments.isna() == np.isnan(numbers)).all():
                return _moment_seconds(moments)
    named_date = "dat" in table.heading(column).lower()
    is_days = _SPREADSHEET_DAYS[0] <= low and high <= _SPREADSHEET_DAYS[1]
    if is_days and (named_date or (numbers % 1 > 0).any()):
        return np.round((numbers - _SPREADSHEET_DAYS[0]) * 86_400)
    if max(-low, high) < _MOST_SECONDS:
        return numbers
    thousands = np.floor(np.log10(np.maximum(np.abs(numbers) / _MOST_SECONDS * 1000, 1)) / 3)
    return np.where(thousands > 0, np.round(numbers / 1000**thousands, 6), numbers)


def _year_first(
    table: Table, column: int, codes: np.ndarray, texts: pd.Series, day_first: bool | None
) -> pd.Series:
    """Dates such as 31/03/2024 as 2024-03-31, in one order for the whole column."""
    ordered = texts.str.match(_DAY_AND_MONTH)
    if not ordered.any():
        return texts
    parts = texts[ordered].str.extract(f"{_DAY_AND_MONTH},?(.*)")
    first, mark, second, year, rest = (part for _, part in parts.items())
    if day_first is None:
        one, other = to_floats(first), to_floats(second)
        if one.min() > 12 and year.str.len().max() == 2 and year.nunique() > first.nunique():
            way_out = f"Write years in full, or pass {option('columns', 'dates=dmy')}."
            rows = ordered.to_numpy()
            raise table.error(rows[codes], column, "may have the year or the day first", way_out)
        if max(one.max(), other.max()) > 12 or (one == other).all():
            day_first = bool((one > 12).sum() > (other > 12).sum())
        elif (mark == ".").all() or (mark == " ").all():  # German dates; Amazon's reviewTime
            day_first = mark.iloc[0] == "."
        else:
            way_out = f"Pass {option('columns', 'dates=dmy')} or dates=mdy."
            rows = ordered.to_numpy().copy()
            rows[rows] = one != other
            raise table.error(rows[codes], column, "may have the day or the month first", way_out)
    day, month = (first, second) if day_first else (second, first)
    year = year.where(year.str.len() == 4, ("20" + year).where(year < "70", "19" + year))
    return texts.mask(ordered, year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest)


def _date_seconds(texts: pd.Series) -> np.ndarray:
    """Whole columns parse fast in one format. Only what is left over is parsed cell by cell."""
    texts = texts.str.replace(r" (UTC|GMT)$", "Z", regex=True)
    seconds = np.full(len(texts), np.nan)
    # Without a year, the parser would fill in today's.
    left = texts.str.contains(_HAS_YEAR).to_numpy().copy()
    with warnings.catch_warnings(action="ignore"):
        for spelling in ("ISO8601", "guessed", "mixed"):
            # The lenient parser reads 2024-31-03 by swapping, which must stay an error.
            if spelling != "ISO8601":
                left &= ~texts.str.match(r"[0-9]{4}\W(1[3-9]|[2-9][0-9])\W").to_numpy()
            if not left.any():
                break
            form = guess_datetime_format(texts[left].iloc[0]) if spelling == "guessed" else spelling
            if form:
                moments = pd.to_datetime(texts[left], format=form, errors="coerce", utc=True)
                seconds[left] = _moment_seconds(moments)
                left &= np.isnan(seconds)
    return seconds


def _moment_seconds(moments: pd.Series) -> np.ndarray:
    instants = moments.dt.tz_localize(None).to_numpy(dtype="datetime64[us]")
    return (instants - np.datetime64(0, "us")) / np.timedelta64(1, "s")
