"""Timestamps in any unit or spelling, as Unix seconds."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from shilltest.ratings.number_cells import (
    BLANKS,
    cast_texts,
    distinct_texts,
    plain_numbers,
    text_to_floats,
)
from shilltest.ratings.table import Table, option

_MOST_SECONDS = 3e11  # past the year 9999, so a larger number is in a finer unit
_SPREADSHEET_DAYS = (25_569, 73_050)  # 1970 to 2100
_DAY_AND_MONTH = r"^([0-9]{1,2})([-/. ]) ?([0-9]{1,2})[-/.,] ?([0-9]{4}|[0-9]{2})\b"
_HAS_YEAR = r"[0-9]{4}|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2}"


def parse_times(table: Table, column: int, day_first: bool | None) -> np.ndarray:
    """Seconds, with NaN for a blank. A time without a zone is in UTC."""
    cells = table.cells[column]
    if cells.dtype.kind == "M":
        return _moment_seconds(pd.to_datetime(cells, utc=True))
    if cells.dtype == np.int64:
        return _number_seconds(cells.to_numpy(), table, column)
    numbers = plain_numbers(cells)
    if numbers is not None and not np.isinf(numbers).any():
        return _number_seconds(numbers, table, column)
    for zone in (None, "UTC"):  # ISO 8601 throughout, which pyarrow reads ten times as fast
        if (micros := cast_texts(cells, pa.timestamp("us", zone))) is not None:
            return _moment_seconds(pd.Series(micros))
    codes, texts = distinct_texts(cells)
    blank = texts.str.lower().isin(BLANKS) | texts.str.startswith("0000-00-00")
    seconds = _number_seconds(text_to_floats(texts.str.replace(",", ".")), table, column).copy()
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
    codes, texts = distinct_texts(table.cells[column])
    seconds = _date_seconds("1970-01-01 " + texts.mask(texts.str.lower().isin(BLANKS), "00:00"))
    if np.isnan(seconds).any():
        raise table.error(np.isnan(seconds)[codes], column, "is no time of day", "Write 14:30.")
    return seconds[codes]


def holds_times_of_day(cells: pd.Series) -> bool:
    return bool(distinct_texts(cells.iloc[:100])[1].str.match(r"[0-9]{1,2}:[0-9]{2}").any())


def holds_times(cells: pd.Series) -> bool:
    """Whether a column without a name holds numbers or dates, going by its first cells."""
    texts = distinct_texts(cells.iloc[:100])[1]
    texts = texts[~texts.str.lower().isin(BLANKS)]
    dated = texts.str.contains(r"[0-9]{4}|[0-9][-/., ]\w+[-/., ][0-9]{2}") & (texts.str.len() <= 40)
    return bool(len(texts)) and (dated | ~np.isnan(text_to_floats(texts))).mean() > 0.5


def _number_seconds(numbers: np.ndarray, table: Table, column: int) -> np.ndarray:
    low, high = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    for digits, spelling in ((8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
        if low / 10 ** (digits - 2) >= 19 and high / 10 ** (digits - 2) < 21:
            texts = pd.Series(numbers).round().astype("Int64").astype("str")
            moments = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
            if (moments.isna() == np.isnan(numbers)).all():
                return _moment_seconds(moments)
    named_date = table.header is not None and "dat" in table.header[column].lower()
    if (
        _SPREADSHEET_DAYS[0] <= low
        and high <= _SPREADSHEET_DAYS[1]
        and (named_date or (numbers % 1 > 0).any())
    ):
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
    dates = texts[ordered]
    first, mark, second, year = (
        dates.str.replace(_DAY_AND_MONTH + ".*", rf"\{group}", regex=True) for group in range(1, 5)
    )
    if day_first is None:
        one, other = text_to_floats(first), text_to_floats(second)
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
    rest = dates.str.replace(_DAY_AND_MONTH + ",?", "", regex=True)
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
