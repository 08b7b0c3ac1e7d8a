"""Finding the table among titles, count lines and empty rows, in text or on a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from shilltest.ratings.names import role_of
from shilltest.ratings.number_cells import BLANKS
from shilltest.ratings.table import quoted
from shilltest.text import counted

SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")

_COMMENTS = ("#", "%")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    start: int  # the first row of data
    width: int
    notes: tuple[str, ...] = ()


def find_layout(rows: Sequence[Row], given_names: Sequence[str] = ()) -> Layout:
    """Where the header and the data are, judged from a source's first rows of trimmed text."""
    width = usual_width(rows)
    top = _named_header(rows, width, given_names)
    has_header = top is not None
    if top is None:
        top, has_header = _first_table_row(rows, width)
    titles = [" ".join(row).strip() for row in rows[:top] if any(row)]
    notes = (
        (f"Skipped {counted(len(titles), 'line')} above the table: {quoted(titles[0])}.",)
        if titles
        else ()
    )
    if has_header:
        header = _aligned(list(rows[top]), [row for row in rows[top + 1 :] if any(row)], width)
        return Layout(header, top + 1, len(header), notes)
    return Layout(None, top, max([width, *map(len, rows[top:][:1])]), notes)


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
