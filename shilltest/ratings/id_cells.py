"""Turning a column of cells into ids that keep their meaning."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shilltest.ratings.table import Table, quoted

_PLAIN_INTEGER = "0|-?[1-9][0-9]{0,18}"
_ROUNDED_BY_SPREADSHEET = r"[0-9][.,][0-9]+E\+[0-9]{2}"


class Ids(NamedTuple):
    """Each row's position among the distinct ids, which are in order of first appearance."""

    codes: np.ndarray
    distinct: pd.Index

    def take(self, rows: np.ndarray) -> "Ids":
        codes, kept = pd.factorize(self.codes[rows])
        return Ids(codes.astype(np.int32), self.distinct[kept])

    def column(self) -> pd.Series:
        return pd.Series(self.distinct.take(self.codes), dtype=self.distinct.dtype)


def parse_ids(table: Table, column: int, role: str) -> Ids:
    """A file's ids are integers if all are written as such. A frame's keep their type."""
    cells = table.cells[column]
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

    missing = (f"is no {role} id", "Fill in the id, or delete the row.")
    refuse(distinct.isna(), *missing)
    if distinct.dtype.kind in "iu" and not table.from_file:
        return Ids(codes.astype(np.int32), pd.Index(distinct.to_numpy(), name=role))
    was_text = distinct.inferred_type == "string"
    if was_text or distinct.dtype.kind in "iu":
        texts = distinct.astype("str")
    else:
        exact_below = 2**24 if distinct.dtype == np.float32 else 2**53
        rounded = [isinstance(id_, float) and abs(id_) >= exact_below for id_ in distinct.tolist()]
        refuse(rounded, "is an id that lost digits as a float", "Store the ids as text.")
        texts = pd.Index([_text(id_) for id_ in distinct.tolist()], dtype="str")
    refuse(texts.str.strip() == "", *missing)
    if table.hand_edited:
        texts = texts.str.strip()
    if table.from_file or not was_text:
        distinct = integers_if_plain(texts)
    if not distinct.is_unique:  # spellings of one id, such as 7 and "7"
        merged, distinct = pd.factorize(distinct)
        codes = merged[codes]
    return Ids(codes.astype(np.int32), distinct.rename(role))


def integers_if_plain(texts: pd.Index) -> pd.Index:
    """Whole numbers as int64, also from the 7.0 that a column of floats leaves; else the text."""
    digits = texts.str.removesuffix(".0") if texts.str.endswith(".0").all() else texts
    if digits.str.fullmatch(_PLAIN_INTEGER).all():
        with suppress(ValueError, OverflowError):
            return pd.Index(digits.astype("int64[pyarrow]").to_numpy(dtype="int64"))
    return texts


def rounding_notes(ids: pd.Index) -> list[str]:
    """A warning if a spreadsheet has rounded long ids, which merges them."""
    if ids.dtype != "str" or not (rounded := ids.str.fullmatch(_ROUNDED_BY_SPREADSHEET)).any():
        return []
    return [
        f"{ids.name} ids such as {quoted(ids[rounded][0])} look rounded by a spreadsheet, "
        "so different ones may have merged.".capitalize()
    ]


def _text(id_: Any) -> str:
    if isinstance(id_, bytes):
        return id_.decode(errors="backslashreplace")
    return str(int(id_)) if isinstance(id_, float) and id_.is_integer() else str(id_)
