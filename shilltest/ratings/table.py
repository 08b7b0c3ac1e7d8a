"""A source's cells before they are given any meaning."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.text import counted


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` has columns 0, 1, ... and is indexed by each row's line or label in the source."""

    name: str
    cells: pd.DataFrame
    header: list[str] | None
    unit: str = "row"
    separator: str | None = None
    from_file: bool = True
    hand_edited: bool = False  # text and spreadsheets, where spaces around a cell mean nothing
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, **details: Any) -> Self:
        """A frame's cells. Columns labelled 0, 1, ... have no header."""
        labels = [str(label) for label in frame.columns]
        named = labels != [str(place) for place in range(len(labels))]
        cells = frame.set_axis(range(len(labels)), axis="columns")
        cells.attrs = {}
        return cls(name, cells, labels if named else None, **details)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def title(self, column: int) -> str:
        named = self.header and self.header[column]
        return f"column {quoted(named) if named else column + 1}"

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def without(self, rows: np.ndarray, why: str) -> Self:
        """The table less the masked rows, with a note that counts them."""
        if not rows.any():
            return self
        return replace(self, cells=self.cells[~rows]).noting(self.count(rows, "Dropped", why))

    def count(self, rows: np.ndarray, done: str, why: str) -> str:
        """A sentence on what was done to the masked rows."""
        total = int(np.count_nonzero(rows))
        place = f"{'first at ' * (total > 1)}{self.unit} {self.cells.index[rows.argmax()]}"
        return f"{done} {counted(total, 'row')} {why} ({place})."

    def error(self, rows: np.ndarray, column: int, problem: str, way_out: str) -> InputError:
        """The error for the masked cells of a column. `problem` follows the first one's value."""
        first, total = int(rows.argmax()), int(rows.sum())
        others = f" ({total:,} rows are like this)" if total > 1 else ""
        return InputError(
            f"{self.name}, {self.unit} {self.cells.index[first]}, {self.title(column)}: "
            f"{quoted(self.cells[column].iloc[first])} {problem}{others}. {way_out}"
        )


def quoted(value: Any) -> str:
    """A cell as it is safe to show: short, with control characters spelled out."""
    shown = repr(value.item() if isinstance(value, np.generic) else value)
    return shown if len(shown) <= 60 else f"{shown[:57]}..."


def listed(values: list[Any], most: int = 20) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def option(keyword: str, text: str) -> str:
    """A setting as the command line and as Python take it."""
    typed = text if all(c.isalnum() or c in ",=_.:-" for c in text) else f'"{text}"'
    return f'--{keyword}{"=" if text.startswith("-") else " "}{typed} ({keyword}="{text}")'


def as_text(column: pd.Series) -> pd.Series:
    """Cells as trimmed text, with "" for a missing one."""
    return column.astype("str").fillna("").str.strip()
