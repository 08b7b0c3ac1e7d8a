"""A source's cells before they are given any meaning."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.text import counted

BLANKS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "?"])
MANY_ROWS = 1_000_000  # from here on, compiled loops save more time than loading numba takes

Cells = Any  # a NumPy or pandas array; delimited text comes as UTF-8 bytes of a fixed width


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: list[Cells]
    header: list[str] | None
    labels: pd.Index  # each row's line or label in the source
    unit: str = "row"
    separator: str | None = None
    from_file: bool = True
    hand_edited: bool = False  # text and spreadsheets, where spaces around a cell mean nothing
    notes: tuple[str, ...] = ()
    matrix_shape: tuple[int, int] | None = None

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, **details: Any) -> Self:
        """A frame's cells. Columns labelled 0, 1, ... have no header."""
        names = [str(label) for label in frame.columns]
        named = names != [str(place) for place in range(len(names))]
        columns = [
            c.to_numpy() if isinstance(c.dtype, np.dtype) else c.array for _, c in frame.items()
        ]
        return cls(name, columns, names if named else None, frame.index, **details)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def width(self) -> int:
        return len(self.columns)

    def heading(self, column: int) -> str:
        return self.header[column] if self.header else ""

    def title(self, column: int) -> str:
        return f"column {quoted(self.heading(column) or column + 1)}"

    def row(self, place: int) -> list[str]:
        return [as_text(cells[place]) for cells in self.columns]

    def sample(self, column: int) -> pd.Series:
        """A column's first cells as text, less the blank ones."""
        texts = map(as_text, self.columns[column][:1000].tolist())
        return pd.Series([text for text in texts if text.lower() not in BLANKS], dtype=object)

    def texts(self, column: int) -> tuple[np.ndarray, pd.Series]:
        return distinct_texts(self.columns[column])

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def take(self, rows: Any) -> Self:
        return replace(self, columns=[c[rows] for c in self.columns], labels=self.labels[rows])

    def without(self, rows: np.ndarray, why: str) -> Self:
        """The table less the masked rows, with a note that counts them."""
        if not rows.any():
            return self
        return self.take(~rows).noting(self.count(np.flatnonzero(rows), "Dropped", why))

    def count(self, places: np.ndarray, done: str, why: str) -> str:
        first = f"{'first at ' * (len(places) > 1)}{self.unit} {self.labels[places[0]]}"
        return f"{done} {counted(len(places), 'row')} {why} ({first})."

    def error(self, rows: np.ndarray, column: int, problem: str, way_out: str) -> InputError:
        """The error for some cells (a mask or places). `problem` follows the first one's value."""
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        others = f" ({len(places):,} rows are like this)" if len(places) > 1 else ""
        return InputError(
            f"{self.name}, {self.unit} {self.labels[places[0]]}, {self.title(column)}: "
            f"{quoted(self.columns[column][places[0]])} {problem}{others}. {way_out}"
        )


def factorize(cells: Cells) -> tuple[np.ndarray, pd.Index]:
    """Each cell's number among the distinct cells, in order of appearance, and those cells."""
    if cells.dtype.kind != "S":
        codes, found = pd.factorize(pd.Index(cells, dtype=cells.dtype), use_na_sentinel=False)
        return codes, pd.Index(found.to_numpy()) if found.dtype == "category" else found
    if len(cells) < MANY_ROWS:
        codes, distinct = pd.factorize(cells.astype(object))
    else:
        from shilltest.ratings.reading.numbering import number_cells

        codes, distinct = number_cells(cells)
    return codes, pd.Index([*map(bytes.decode, distinct.tolist())], dtype=object)


def distinct_texts(cells: Cells) -> tuple[np.ndarray, pd.Series]:
    """`factorize`, with the distinct cells as trimmed text."""
    if cells.dtype == object:
        cells = np.array([as_text(cell) for cell in cells], dtype=object)
    codes, distinct = factorize(cells)
    return codes, pd.Series([as_text(cell) for cell in distinct.tolist()], dtype=object)


def as_text(cell: Any) -> str:
    """A cell as trimmed text, with "" for a missing one."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    return "" if pd.isna(cell) is True else str(cell)


def quoted(value: Any) -> str:
    """A cell as it is safe to show: short, with control characters spelled out."""
    value = value.item() if isinstance(value, np.generic) else value
    shown = repr(as_text(value) if isinstance(value, bytes) else value)
    return shown if len(shown) <= 60 else f"{shown[:57]}..."


def listed(values: list[Any], most: int = 20) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def option(keyword: str, text: str) -> str:
    """A setting as the command line and as Python take it."""
    typed = text if all(c.isalnum() or c in ",=_.:-" for c in text) else f'"{text}"'
    return f'--{keyword}{"=" if text.startswith("-") else " "}{typed} ({keyword}="{text}")'
