"""Turning a column of cells into ids that keep their meaning."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shilltest.ratings.number_cells import BLANKS
from shilltest.ratings.table import Table, quoted

_PLAIN_INTEGER = "0|-?[1-9][0-9]{0,18}"
_ROUNDED_BY_SPREADSHEET = r"[0-9][.,][0-9]+E\+[0-9]{2}"


class Ids(NamedTuple):
    """Each row's position in `distinct`, which may hold ids that no row uses."""

    codes: np.ndarray
    distinct: pd.Index
    cells: pd.Series | None = None  # the column itself, if it holds just these ids

    def numbered(self, name: str) -> "Ids":
        """Only the ids in use, in order of first appearance."""
        n_rows = len(self.codes)
        first_rows = np.full(len(self.distinct), n_rows, dtype=np.int32)
        np.minimum.at(first_rows, self.codes, np.arange(n_rows, dtype=np.int32))
        used = np.flatnonzero(first_rows < n_rows)
        used = used[np.argsort(first_rows[used])]
        numbers = np.empty_like(first_rows)
        numbers[used] = np.arange(len(used))
        ids = pd.Index(self.distinct.array.take(used), dtype=self.distinct.dtype, name=name)
        return Ids(numbers[self.codes], ids)

    def column(self) -> Any:
        if isinstance(self.distinct, pd.RangeIndex):
            return self.codes
        if self.cells is not None:
            return self.cells.reset_index(drop=True)
        return pd.Series(self.distinct.array.take(self.codes), dtype=self.distinct.dtype)


def parse_ids(table: Table, column: int, role: str) -> Ids:
    """A file's ids are integers if all are written as such. A frame's keep their type."""
    cells = table.cells[column]
    if cells.dtype == np.int64:
        integers = cells.to_numpy()
        if integers.min() >= 0 and (highest := integers.max()) < len(integers):
            return Ids(integers, pd.RangeIndex(highest + 1))  # small ids need no hashing
    try:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    except (TypeError, NotImplementedError):
        nested = ~cells.astype(object).map(pd.api.types.is_scalar).to_numpy(dtype=bool)
        raise table.error(nested, column, f"is no {role} id", "Give a number or text.") from None
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = pd.Index(distinct.to_numpy())

    def refuse(wrong: Any, problem: str, way_out: str) -> None:
        if np.any(wrong):
            raise table.error(np.asarray(wrong)[codes], column, problem, way_out)

    missing = (
        f"is no {role} id",
        "Fill in the id, or delete the row if it is no rating, such as a total.",
    )
    refuse(distinct.isna(), *missing)
    if distinct.dtype.kind == "i" or (distinct.dtype.kind == "u" and not table.from_file):
        integers = distinct.to_numpy(dtype=np.int64 if table.from_file else None)
        return Ids(codes, pd.Index(integers))
    was_text = distinct.inferred_type == "string"
    if was_text or distinct.dtype.kind == "u":
        texts = distinct.astype("str")
    else:
        exact_below = 2**24 if distinct.dtype == np.float32 else 2**53
        rounded = [isinstance(id_, float) and abs(id_) >= exact_below for id_ in distinct.tolist()]
        refuse(rounded, "is an id that lost digits as a float", "Store the ids as text.")
        texts = pd.Index([_text(id_) for id_ in distinct.tolist()], dtype="str")
    as_written = distinct
    refuse(texts.str.strip() == "", *missing)
    if table.hand_edited:
        texts = texts.str.strip()
    if table.from_file or not was_text:
        distinct = integers_if_plain(texts)
    if not distinct.is_unique:  # spellings of one id, such as 7 and "7"
        merged, distinct = pd.factorize(distinct)
        codes = merged[codes]
    unchanged = distinct.dtype == cells.dtype and distinct.equals(as_written)
    return Ids(codes, distinct, cells if unchanged else None)


def integers_if_plain(texts: pd.Index) -> pd.Index:
    """Whole numbers as int64, also from the 7.0 that a column of floats leaves; else the text."""
    digits = texts.str.removesuffix(".0") if texts.str.endswith(".0").all() else texts
    if digits.str.fullmatch(_PLAIN_INTEGER).all():
        with suppress(ValueError, OverflowError):
            return pd.Index(digits.astype("int64[pyarrow]").to_numpy(dtype="int64"))
    return texts


def doubts(ids: pd.Index, role: str) -> list[str]:
    """Notes on ids that are kept as written, but may each stand for many."""
    if ids.dtype != "str":
        return []
    notes = []
    if (rounded := ids.str.fullmatch(_ROUNDED_BY_SPREADSHEET)).any():
        notes.append(
            f"{role.capitalize()} ids such as {quoted(ids[rounded][0])} look rounded by a "
            "spreadsheet, so different ones may have merged."
        )
    words = ids[~ids.str.isdecimal()]
    if 0 < len(words) < min(len(ids), len(BLANKS)) and words.str.lower().isin(BLANKS).all():
        notes.append(
            f"Kept {quoted(words[0])} as one {role} among numbered ones. If it marks a missing "
            "id, delete its rows."
        )
    return notes


def _text(id_: Any) -> str:
    if isinstance(id_, bytes):
        return id_.decode(errors="backslashreplace")
    return str(int(id_)) if isinstance(id_, float) and id_.is_integer() else str(id_)
