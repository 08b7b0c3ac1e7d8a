"""Ids that keep their meaning, and the other columns that travel with them."""

import re
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shilltest.ratings.reading.number_cells import to_floats
from shilltest.ratings.reading.table import BLANKS, Cells, Table, as_text, factorize, option, quoted

_INTEGER = re.compile("0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e-[0-9]+)?")
_ROUNDED_BY_SPREADSHEET = re.compile(r"[0-9][.,][0-9]+E\+[0-9]{2}")
_NO_IDS = {case(word) for word in BLANKS for case in (str, str.upper, str.title)} | {"NaN"}


class Ids(NamedTuple):
    """Each row's position in `distinct`, in order of first appearance, or -1 for no id."""

    codes: np.ndarray
    distinct: pd.Index

    def take(self, rows: np.ndarray) -> "Ids":
        codes, used = pd.factorize(self.codes[rows], size_hint=len(self.distinct))
        if (used < 0).any():
            codes = np.where(used < 0, -1, np.cumsum(used >= 0) - 1)[codes]
        return Ids(codes, self.distinct.take(used[used >= 0]))

    def column(self) -> pd.Series:
        ids = self.distinct
        return pd.Series(ids.array.take(self.codes), dtype=ids.dtype, copy=False)


def parse_ids(table: Table, column: int, role: str) -> Ids:
    """A file's ids are integers if all are written as such. A frame's keep their type."""
    try:
        codes, found = factorize(table.columns[column])
    except (TypeError, NotImplementedError):
        nested = np.array([not pd.api.types.is_scalar(cell) for cell in table.columns[column]])
        way_out = f"Give a number or text, or for lists of items pass {option('layout', 'lists')}."
        raise table.error(nested, column, f"is no {role} id", way_out) from None
    ids, missing = found.tolist(), found.isna()
    if found.dtype.kind == "i" or (found.dtype.kind == "u" and not table.from_file):
        distinct = pd.Index(found[~missing].to_numpy(np.int64 if table.from_file else None))
    else:
        exact_below = 2**24 if found.dtype == np.float32 else 2**53
        if not (was_text := found[~missing].inferred_type == "string"):
            rounded = np.array([isinstance(id_, float) and abs(id_) >= exact_below for id_ in ids])
            if rounded.any():
                problem = "is an id that lost digits as a float"
                raise table.error(rounded[codes], column, problem, "Store the ids as text.")
        texts = [id_ if isinstance(id_, str) else spelling(id_) for id_ in ids]
        texts = [*map(str.strip, texts)] if table.hand_edited else texts
        missing = _marks_no_id(texts, role == "user" and (table.from_file or not was_text))
        texts = [*compress(texts, (~missing).tolist())]
        is_typed = was_text and not table.from_file and table.columns[column].dtype != "category"
        distinct = pd.Index(texts, dtype=found.dtype if is_typed else None)
        if table.from_file or not was_text:
            distinct = integers_if_plain(texts, distinct)
    if missing.any() or not distinct.is_unique:  # spellings of one id, such as 7 and "7"
        numbers = np.full(len(found), -1)
        numbers[~missing], distinct = pd.factorize(distinct)
        codes = numbers[codes]
    return Ids(codes.astype(np.int32, copy=False), distinct)


def spelling(id_: Any) -> str:
    """An id as trimmed text, in which 50.0 is 50."""
    return str(int(id_)) if isinstance(id_, float) and id_.is_integer() else as_text(id_)


def integers_if_plain(texts: list[str], otherwise: Any) -> Any:
    """Whole numbers as int64, also from the 7.0 that a column of floats leaves."""
    if all(text.endswith((".0", ",0")) for text in texts):
        texts = [text[:-2] for text in texts]
    if all(map(_INTEGER.fullmatch, texts)):
        with suppress(OverflowError):
            return pd.Index(np.array([*map(int, texts)], dtype=np.int64))
    return otherwise


def doubts(ids: Ids, role: str) -> list[str]:
    """Notes on ids that are kept as written, but may each stand for many."""
    notes, texts = [], [] if ids.distinct.dtype.kind in "iu" else ids.distinct.tolist()
    if rounded := next(filter(_ROUNDED_BY_SPREADSHEET.fullmatch, texts), None):
        notes.append(
            f"{role.capitalize()} ids such as {quoted(rounded)} look rounded by a spreadsheet, so "
            "different ones may have merged."
        )
    if role == "user" and len(ids.distinct) >= 20:
        counts = np.bincount(ids.codes[:: 1 + len(ids.codes) // 10**6], minlength=2)
        if counts.max() > 10 * np.partition(counts, -2)[-2]:
            notes.append(
                f"Kept {quoted(ids.distinct[counts.argmax()])} as one user, with ten times the "
                "rows of any other. If it stands for guests, leave its cells blank."
            )
    return notes


def typed(table: Table, cells: Cells) -> pd.Series:
    """A file's text as integers, decimals or truth values, if the whole column is such."""
    if table.separator is None:
        column = pd.Series(cells, dtype=cells.dtype, copy=True)
        return column.infer_objects() if table.from_file else column
    codes, found = factorize(cells)
    texts = np.array([as_text(cell) for cell in found.tolist()], dtype=object)
    filled = texts[texts != ""].tolist()
    if {text.lower() for text in filled} <= {"true", "false"}:
        values = pd.Series([text.lower() == "true" for text in filled], dtype=bool)
    else:
        decimals = to_floats(filled) if all(map(_DECIMAL.fullmatch, filled)) else filled
        values = pd.Series(integers_if_plain(filled, decimals))
    if len(filled) < len(texts) and values.dtype.kind in "bi":
        values = values.convert_dtypes()  # so that they can be missing
    places = np.where(texts != "", np.cumsum(texts != "") - 1, -1)[codes]
    return pd.Series(values.array.take(places, allow_fill=True), dtype=values.dtype)


def _marks_no_id(texts: list[str], may_be_numbers: bool) -> np.ndarray:
    """Blanks and, among numbers, the NULL or NA that databases and R write for them."""
    marks = pd.Index([*map(str.strip, texts)], dtype=object).isin(_NO_IDS)
    others = (text.removesuffix(".0") for text in compress(texts, ~marks))
    is_mixed = may_be_numbers and not marks.all()
    if not marks.any() or (is_mixed and all(map(_INTEGER.fullmatch, others))):
        return marks
    return np.array([not text.strip() for text in texts])
