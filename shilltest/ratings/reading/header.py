"""Finding the table among titles, count lines, empty rows and totals, in text or on a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shilltest.ratings.reading.names import role_of
from shilltest.ratings.reading.table import BLANKS, Table, distinct_texts, quoted
from shilltest.text import counted

SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_COMMENTS = ("#", "%")
_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt")

Row = Sequence[str]


def find_header(
    rows: Sequence[Row], given_names: Sequence[str]
) -> tuple[list[str] | None, int, int, tuple[str, ...]]:
    """The header, the first row of data, the width and notes, from a source's first rows."""
    width = usual_width(rows)
    top = _named_header(rows, width, given_names)
    top, has_header = _first_table_row(rows, width) if top is None else (top, True)
    titles = [" ".join(row).strip() for row in rows[:top] if any(row)]
    skipped = f"Skipped {counted(len(titles), 'line')} above the table"
    notes = tuple(f"{skipped}: {quoted(title)}." for title in titles[:1])
    if has_header:
        header = _aligned(list(rows[top]), [row for row in rows[top + 1 :] if any(row)], width)
        return header, top + 1, len(header), notes
    return None, top, max([width, *map(len, rows[top:][:1])]), notes


def tidy(table: Table) -> Table:
    """The table without what is there for the eye: empty rows, margins, headers and totals."""
    table = table.without(_rows_of(table, [["", "-"]] * table.width), "with no data")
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
    header = table.header and [table.header[column] for column in used]
    table = replace(table, columns=[table.columns[column] for column in used], header=header)
    if _starts_with_sizes(table):
        return table.without(np.arange(len(table)) == 0, "counting the users, items and ratings")
    return table


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in reversed(rows) if _filled(row) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def has_number(row: Row) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def count_names(row: Row, given_names: Sequence[str]) -> int:
    """How many different roles a row names, if it can be a header."""
    given = {name.casefold() for name in given_names}
    roles = {cell if cell.casefold() in given else role_of(cell) for cell in row} - {None}
    return 0 if has_number(row) and len(roles) < 3 else len(roles)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _kinds(row: Row) -> list[bool]:
    return [has_number([cell]) for cell in row]


def _named_header(rows: Sequence[Row], width: int, given_names: Sequence[str]) -> int | None:
    """The row that names most roles, above the data. One line of counts may come before it."""
    best, most, data_rows = None, (2, False), 0
    for place, row in enumerate(rows):
        names = (count_names(row, given_names), len(row) == width)
        # A later row must do better, unless it fits as well: a title can name roles too.
        if names > most or (names == most and (best is None or names[0] > 2)):
            best, most = place, names
        elif _filled(row) >= min(width, 3) and (has_number(row) or best is not None):
            like_data = best is not None or _kinds(row) == _kinds(rows[-1])
            data_rows += like_data and len(row) >= width and not row[0].startswith(_COMMENTS)
            if data_rows > (best is None):
                break
    if best is None:
        return None
    # A comment split at its spaces can hold "user" and "item" too.
    return None if rows[best][0] in _COMMENTS and len(rows[best]) > width + 1 else best


def _aligned(header: list[str], below: Sequence[Row], width: int) -> list[str]:
    """The header with as many cells as the rows have, where the difference has a plain cause."""
    if len(header) == width + 1 and header[0] in _COMMENTS:
        return header[1:]
    if len(header) > width and not any(header[width:]):
        return header[:width]
    if len(header) < width and not any(any(row[len(header) :]) for row in below):
        return header + [""] * (width - len(header))
    row_numbers = [str(number + 1) for number in range(len(below))]  # as R's write.table adds
    if len(header) == width - 1 and len(below) > 5 and [row[0] for row in below] == row_numbers:
        return ["", *header]
    return header


def _first_table_row(rows: Sequence[Row], width: int) -> tuple[int, bool]:
    """The first row that is no title, and whether it is a header in words that we do not know."""
    for place, row in enumerate(rows):
        if _filled(row) < min(width, 2) or len(row) < min(width, 3):
            continue
        below = [other for other in rows[place + 1 :] if len(other) == width and any(other)]
        if _numbers_the_columns(row, below):
            return place, True
        misfits = sum(
            cell.lower() not in BLANKS
            and not _NUMBER.fullmatch(cell)
            and 2 * sum(has_number([other[column]]) for other in below) > len(below)
            for column, cell in enumerate(row[:width])
        )
        # Text ids among numbered ones are data if a rating follows, and a year is none.
        rated = has_number(row[2:]) and len(row) <= width
        if not misfits or (rated and (misfits == 1 or len(row[2]) < 4)):
            return place, False
        if len(row) == width and not row[0].startswith(_COMMENTS) and has_number(below[0]):
            if not has_number(row) and _filled(row) >= _filled(below[0]) - 1:
                return place, True
            if has_number(row[:2]):
                return place, False
    return 0, False


def _numbers_the_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is the 0,1,2 that pandas writes above unnamed columns, and not a rating."""
    cells = [cell for cell in row if cell]
    if len(cells) < 3 or cells != [str(place) for place in range(len(cells))]:
        return False
    return len(row) > 3 or not any("".join(other).isdigit() for other in below)


def _rows_of(table: Table, choices: list[list[str]]) -> np.ndarray:
    """The rows in which each cell is one of its column's choices."""
    alike = np.full(len(table), all(cells.dtype.kind != "i" for cells in table.columns))
    for cells, texts in zip(table.columns, choices, strict=True):
        if cells.dtype.kind == "S" and alike.any():  # a first letter rules out nearly every row
            starts = [0, 9, 32, *(text.encode()[0] for text in texts if text)]
            alike &= np.isin(np.arange(256), starts)[cells.view(np.uint8)[:: cells.itemsize]]
    for cells, texts in zip(table.columns, choices, strict=True):
        if alike.any():
            codes, distinct = distinct_texts(cells[alike])
            alike[alike] = distinct.isin(texts).to_numpy()[codes]
    return alike


def _ends_with_totals(table: Table) -> bool:
    """Whether the last row starts with Total or the like, and that cannot be an id."""
    if len(table) < 3 or (last := table.row(-1))[0].lower().rstrip(":") not in _TOTALS:
        return False
    return table.row(-2)[0].isdecimal() or last.count("") > table.row(-2).count("")


def _is_margin(table: Table, column: int) -> bool:
    return not (table.heading(column) or len(table.sample(column)) or any(table.texts(column)[1]))


def _starts_with_sizes(table: Table) -> bool:
    """Whether the first row is "users items ratings", as in Matrix Market files."""
    if table.header or table.width < 3 or len(table) < 3:
        return False
    first, rest = [cell for cell in table.row(0) if cell], table.take(slice(1, None))
    if len(first) != 3 or first[2] != str(len(rest)) or not "".join(first).isdecimal():
        return False
    spare = [int(first[column]) - len(rest.texts(column)[1]) for column in (0, 1)]
    # In a few rows, a rating can equal the number of rows by chance.
    return spare == [0, 0] or (
        min(spare) >= 0 and len(rest) > 10 and first[2] not in {*rest.sample(2)}
    )
