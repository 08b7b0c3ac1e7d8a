"""Numbers as people write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from shilltest.ratings.names import names_counts
from shilltest.ratings.table import Table, as_text
from shilltest.ratings.threads import in_threads

BLANKS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "?"])
NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_UNIT = r"\s*(stars?|★|%|(/|out of|of)\s*[0-9]+(\s*stars)?)$"
_SPACED_THOUSANDS = "[0-9]{1,3}([ '\u00a0\u202f\u2019][0-9]{3})+"
_LARGEST = 1e18
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The cells as floats if each is a number as programs write it, or missing."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = plain_numbers(pd.Series(cells.cat.categories))
        # A missing cell has the code -1.
        return None if levels is None else np.append(levels, np.nan)[cells.cat.codes.to_numpy()]
    return cast_texts(cells, pa.float64())


def cast_texts(cells: pd.Series, kind: pa.DataType) -> np.ndarray | None:
    """A column of text as another type, if every cell is in that type's standard form."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return None
    texts = pa.table({"cells": cells})[0]
    try:
        texts[:100].cast(kind)  # a failing cast is slow, so a few cells go first
        parts = in_threads(lambda chunk: chunk.cast(kind), texts.chunks, len(cells))
    except pa.ArrowInvalid:
        return None
    return np.concatenate([p.to_numpy(zero_copy_only=False) for p in parts or [pa.array([], kind)]])


def text_to_floats(texts: pd.Series) -> np.ndarray:
    """NaN for whatever is not a plain number. Unlike pandas.to_numeric, this rounds correctly."""
    floats = plain_numbers(texts.where(texts.str.fullmatch(NUMBER)).astype("str"))
    assert floats is not None
    return floats


def distinct_texts(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's number among the distinct cells, and those as trimmed text."""
    hashable = cells.astype("str") if cells.dtype == object else cells
    codes, distinct = pd.factorize(hashable, use_na_sentinel=False)
    return codes, as_text(pd.Series(distinct))


def parse_ratings(table: Table, column: int) -> np.ndarray:
    """A column's finite numbers, with NaN for a blank."""
    values = plain_numbers(table.cells[column])
    may_group = _may_group_with_dots(table, column) and table.cells[column].dtype.kind != "i"
    if values is None or (may_group and (values > 99).any()):
        values = _written_numbers(table, column)
    if (huge := (values > _LARGEST) | (values < -_LARGEST)).any():
        raise table.error(huge, column, "is too large to be a rating", "Correct the cell.")
    return values


def _written_numbers(table: Table, column: int) -> np.ndarray:
    codes, texts = distinct_texts(table.cells[column])
    texts = texts.str.lower().str.replace("\u2212", "-").replace(_TRUTHS)
    blank = texts.isin(BLANKS).to_numpy()
    with_unit = texts[texts.str.contains(_UNIT.replace("(", "(?:"))]
    # "4/5" beside "8/10" is on no one scale.
    if len({re.sub(r"^[-+0-9.,]*|[^0-9%]", "", text) for text in with_unit}) == 1:
        texts = texts.str.replace(_UNIT, "", regex=True)
    spaced = texts.str.fullmatch(_SPACED_THOUSANDS)
    texts = texts.mask(spaced, texts.str.replace("[^0-9]", "", regex=True))
    for mark in ",.":
        if _groups_thousands(table, column, codes, texts, mark):
            texts = texts.str.replace(mark, "")
    values = text_to_floats(texts.str.replace(",", "."))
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
    if mark == "," and (
        _is_named_counts(table, column) or (has_hundreds and table.separator != ";")
    ):
        return True
    if mark == "." and not (has_hundreds and _may_group_with_dots(table, column)):
        return False
    if mark == "," and table.separator == ";" and not has_hundreds:
        return False
    problem = f"is ambiguous: {mark!r} may mark decimals or thousands"
    raise table.error(marked.to_numpy()[codes], column, problem, "Save it without grouped digits.")


def _is_named_counts(table: Table, column: int) -> bool:
    return table.header is not None and names_counts(table.header[column])


def _may_group_with_dots(table: Table, column: int) -> bool:
    return table.separator is not None and (
        table.separator in ";\t" or _is_named_counts(table, column)
    )
