"""Numbers as people write them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from shilltest.ratings.reading.names import names_counts
from shilltest.ratings.reading.table import BLANKS, Cells, Table

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_UNIT = r"\s*(?:stars?|★|%|(?:/|out of|of)\s*[0-9]+(?:\s*stars)?)$"
_SPACED_THOUSANDS = "[0-9]{1,3}([ '\u00a0\u202f\u2019][0-9]{3})+"
_LARGEST = 1e18
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def to_floats(texts: Iterable[str]) -> np.ndarray:
    """NaN for whatever is not a plain number. Unlike pandas.to_numeric, this rounds correctly."""
    return np.array([float(text) if _NUMBER.fullmatch(text) else np.nan for text in texts])


def own_floats(table: Table, cells: Cells) -> np.ndarray:
    """Numeric cells as floats that can be changed without harm to the caller's data."""
    if table.separator and cells.dtype == float:
        return cells
    return np.array(pd.Series(cells, copy=False).to_numpy(dtype=float, na_value=np.nan))


def parse_ratings(table: Table, column: int) -> np.ndarray:
    """A column's finite numbers, with NaN for a blank."""
    if (cells := table.columns[column]).dtype.kind in "biuf":
        values = own_floats(table, cells)
    else:
        values = _written_numbers(table, column)
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > _LARGEST:
        huge = np.abs(values) > _LARGEST
        raise table.error(huge, column, "is too large to be a rating", "Correct the cell.")
    return values


def _written_numbers(table: Table, column: int) -> np.ndarray:
    codes, texts = table.texts(column)
    values = to_floats(texts)
    if (np.abs(values) < 100).all():  # as programs write them, and with no thousands
        return values[codes]
    texts = texts.str.lower().str.replace("\u2212", "-").map(lambda text: _TRUTHS.get(text, text))
    blank = texts.isin(BLANKS).to_numpy()
    with_unit = texts[texts.str.contains(_UNIT)]
    # "4/5" beside "8/10" is on no one scale.
    if len({re.sub(r"^[-+0-9.,]*|[^0-9%]", "", text) for text in with_unit}) == 1:
        texts = texts.str.replace(_UNIT, "", regex=True)
    spaced = texts.str.fullmatch(_SPACED_THOUSANDS)
    texts = texts.mask(spaced, texts.str.replace("[^0-9]", "", regex=True))
    for mark in ",.":
        if _groups_thousands(table, column, codes, texts, mark):
            texts = texts.str.replace(mark, "")
    values = to_floats(texts.str.replace(",", "."))
    if (wrong := np.isnan(values) & ~blank).any():
        way_out = "Correct the cell, or if this is the wrong column, use --columns (columns=)."
        raise table.error(wrong[codes], column, "is not a number", way_out)
    return values[codes]


def _groups_thousands(
    table: Table, column: int, codes: np.ndarray, texts: pd.Series, mark: str
) -> bool:
    """Whether a comma or a dot separates thousands. 1,234 alone can be read both ways."""
    marked = texts.str.contains(mark, regex=False)
    grouped = texts[marked].str.fullmatch(f"-?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+([.,][0-9]+)?")
    if grouped.empty or not grouped.all():
        return False
    if texts[marked].str.count("[.,]").max() > 1:
        return True
    has_hundreds = texts.str.fullmatch("[1-9][0-9]{2}").any()
    is_count, separator = names_counts(table.heading(column)), table.separator
    if mark == "," and (is_count or (has_hundreds and separator != ";")):
        return True
    if mark == "." and not (has_hundreds and separator and (separator in ";\t" or is_count)):
        return False
    if mark == "," and separator == ";" and not has_hundreds:
        return False
    problem = f"is ambiguous: {mark!r} may mark decimals or thousands"
    raise table.error(marked.to_numpy()[codes], column, problem, "Save it without grouped digits.")
