"""Taking out of a table what is there for the eye: empty rows, margins, headers and totals."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shilltest.ratings.layout import SAMPLE_ROWS
from shilltest.ratings.table import Table, as_text

_EMPTY = ["", "-"]
_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt")


def tidy(table: Table) -> Table:
    if not len(table):
        return table
    table = table.without(_rows_of(table, [_EMPTY] * table.width), "with no data")
    if table.header:
        # Files joined end to end bring their headers, and byte-order marks, along.
        spellings = [[n, f"\ufeff{n}", n.lower(), n.upper(), n.title()] for n in table.header]
        table = table.without(_rows_of(table, spellings), "repeating the header")
    if _ends_with_totals(table):
        table = table.without(np.arange(len(table)) == len(table) - 1, "of totals")
    used = list(range(table.width))
    for edge in (0, -1):
        while len(used) > 1 and _is_margin(table, used[edge]):
            used.pop(edge)
    cells = table.cells[used].set_axis(range(len(used)), axis="columns")
    table = replace(table, cells=cells, header=table.header and [table.header[c] for c in used])
    if _starts_with_sizes(table):
        return table.without(np.arange(len(table)) == 0, "counting the users, items and ratings")
    return table


def _rows_of(table: Table, choices: list[list[str]]) -> np.ndarray:
    """The rows in which each cell is one of its column's choices."""
    alike = np.full(len(table), all(dtype.kind != "i" for dtype in table.cells.dtypes))
    # The last column tends to be the shortest text, and to rule out nearly every row.
    for column in reversed(range(table.width)):
        if alike.any():
            cells = table.cells[column] if alike.all() else table.cells[column][alike]
            alike[alike] = as_text(cells).isin(choices[column]).to_numpy()
    return alike


def _ends_with_totals(table: Table) -> bool:
    """Whether the last row starts with Total or the like, and that cannot be an id."""
    if len(table) < 3:
        return False
    above, last = (as_text(table.cells.iloc[row]).str.lower().tolist() for row in (-2, -1))
    if last[0].rstrip(":") not in _TOTALS:
        return False
    return above[0].isdecimal() or last.count("") > above.count("")


def _is_margin(table: Table, column: int) -> bool:
    if table.header and table.header[column]:
        return False
    cells = table.cells[column]
    return all((as_text(part) == "").all() for part in (cells.iloc[:SAMPLE_ROWS], cells))


def _starts_with_sizes(table: Table) -> bool:
    """Whether the first row is "users items ratings", as in Matrix Market files."""
    if table.header or table.width < 3 or len(table) < 3:
        return False
    first = [cell for cell in as_text(table.cells.iloc[0]) if cell]
    if len(first) != 3 or first[2] != str(len(table) - 1) or not "".join(first).isdecimal():
        return False
    rest = table.cells.iloc[1:]
    spare = [float(first[column]) - rest[column].nunique() for column in (0, 1)]
    # In a few rows, a rating can equal the number of rows by chance.
    above_ratings = len(rest) > max(10, pd.to_numeric(rest[2], errors="coerce").max())
    return spare == [0, 0] or (min(spare) >= 0 and (above_ratings or len(rest) > 1000))
