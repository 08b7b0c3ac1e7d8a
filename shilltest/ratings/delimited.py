"""Delimited text: choosing the separator, and finding the table."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

from shilltest.errors import InputError
from shilltest.ratings import limits
from shilltest.ratings.layout import (
    SAMPLE_ROWS,
    count_names,
    find_layout,
    has_number,
    usual_width,
)
from shilltest.ratings.splitting import DOUBLE_COLON, LONGEST_CSV_CELL, split_cells
from shilltest.ratings.table import Table, listed
from shilltest.ratings.tidying import tidy
from shilltest.ratings.unpacking import Content

_SEPARATORS = ("::", "\t", ";", ",", "|", " ")  # a tie goes to the earlier one


def read_delimited(name: str, text: Content, given_names: Sequence[str]) -> Table:
    """The table in UTF-8 text, with each cell as it was written."""
    head = text[:LONGEST_CSV_CELL]
    samples = {separator: _sample(head, separator) for separator in _SEPARATORS}
    separator = max(samples, key=lambda choice: _fit(samples[choice][0], given_names))
    rows, lines_before = samples[separator]
    layout = find_layout(rows, given_names)
    if (
        separator == " "
        and layout.header
        and rows[layout.start :]
        and layout.width > max(map(len, rows[layout.start :]))
    ):
        raise InputError(
            f"{name} has more words in its header than cells in its rows: {listed(layout.header)}. "
            "Give each column a name of one word."
        )
    body, delimiter = _normalized(text, separator)
    cells = split_cells(name, body, delimiter, layout.width, lines_before[layout.start])
    return tidy(
        Table(name, cells, layout.header, "line", separator, hand_edited=True, notes=layout.notes)
    )


def _normalized(text: Content, separator: str) -> tuple[Content, str]:
    """The text with one character between cells and no padding before a quote."""
    if separator == "::":
        return bytes(text).replace(b"::", DOUBLE_COLON.encode()), DOUBLE_COLON
    if separator == " ":
        text = bytes(text).replace(b"\t", b" ")
        padded = text.startswith(b" ") or any(
            gap in text for gap in (b"  ", b" \n", b" \r", b"\n ", b"\r ")
        )
        padding = rb" (?:(?<![^ \r\n] ) *| *(?![^\r\n]))"
    else:
        padded = text.find(b'"') >= 0 and text.find(f'{separator} "'.encode()) >= 0
        padding = rb"(?<=[%b]) +" % separator.encode()
    if not padded:
        return text, separator
    if text.find(b'"') < 0:  # several times faster without the group
        return re.sub(padding, b"", text), separator
    return re.sub(rb'("[^"]*")|' + padding, rb"\1", text), separator


def _sample(head: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of lines before each and after the last."""
    text, delimiter = _normalized(head, separator)
    reader = csv.reader(io.StringIO(str(text, "utf-8", "ignore"), newline=""), delimiter=delimiter)
    rows, lines_before = [], [0]
    for row in islice(filter(None, reader), SAMPLE_ROWS):
        rows.append([cell.strip() for cell in row[: limits.MAX_COLUMNS + 1]])
        lines_before.append(reader.line_num)
    return rows, lines_before


def _fit(rows: list[list[str]], given_names: Sequence[str]) -> tuple[float, ...]:
    """How much rows look like a table of ratings. Larger is better."""
    width = usual_width(rows)
    if width == 1:
        return (0,)
    lower = [row for row in rows if any(row)]
    lower = lower[len(lower) // 2 :]  # titles are at the top
    regular = [row for row in lower if len(row) == width]
    split = sum(len(row) > 1 for row in lower) / len(lower)
    names = max(count_names(row, given_names) for row in rows[:30])
    numeric = sum(map(has_number, regular)) / len(lower)
    return split >= 0.5, names if names > 1 else 0, numeric > 0.5, min(width, 3), len(regular)
