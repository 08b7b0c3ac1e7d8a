"""Delimited text: choosing the separator, and parsing with pyarrow."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError, ResourceError
from shilltest.ratings import limits
from shilltest.ratings.layout import (
    SAMPLE_ROWS,
    Layout,
    count_names,
    find_layout,
    has_number,
    tidy,
    usual_width,
)
from shilltest.ratings.table import Table, quoted

_SEPARATORS = ("::", "\t", ";", ",", "|", " ")  # a tie goes to the earlier one
_STAND_IN = "\x1f"  # for "::", since the parsers take one character
_SAMPLE_BYTES = 2**17 - 1  # the csv module refuses longer cells


def read_delimited(name: str, text: bytes, given_names: Sequence[str]) -> Table:
    """The table in UTF-8 text, with every cell as text."""
    head = text[:_SAMPLE_BYTES]
    samples = {separator: _sample(head, separator) for separator in _SEPARATORS}
    separator = max(samples, key=lambda choice: _fit(samples[choice][0], given_names))
    rows, lines_before = samples[separator]
    layout = find_layout(rows, given_names)
    body, delimiter = _normalized(text, separator)
    n_lines = max(body.count(b"\n"), body.count(b"\r") if b"\r" in head else 0)
    limits.check_shape(name, n_lines - 1, layout.width)
    cells = _parse(name, body, delimiter, layout, lines_before[layout.start])
    return tidy(
        Table(name, cells, layout.header, "line", separator, hand_edited=True, notes=layout.notes)
    )


def _normalized(text: bytes, separator: str) -> tuple[bytes, str]:
    """The text with one character between cells and no padding before a quote."""
    if separator == "::":
        return text.replace(b"::", _STAND_IN.encode()), _STAND_IN
    if separator == " ":
        text = text.replace(b"\t", b" ")
        padded = text.startswith(b" ") or any(
            gap in text for gap in (b"  ", b" \n", b" \r", b"\n ", b"\r ")
        )
        padding = rb"(?<![^ \r\n]) +| +(?![^\r\n])"
    else:
        padded = b'"' in text and f'{separator} "'.encode() in text
        padding = rb"(?<=[%b]) +" % separator.encode()
    return re.sub(rb'("[^"]*")|' + padding, rb"\1", text) if padded else text, separator


def _sample(head: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of lines before each and after the last."""
    text, delimiter = _normalized(head, separator)
    reader = csv.reader(io.StringIO(text.decode(errors="ignore"), newline=""), delimiter=delimiter)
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


def _parse(name: str, text: bytes, delimiter: str, layout: Layout, skipped: int) -> pd.DataFrame:
    """The cells below the first `skipped` lines, indexed by line number."""
    start = 0
    for line in islice(re.finditer(rb"\r\n?|\n|\Z", text), skipped):
        start = line.end()
    body = memoryview(text)[start:]
    if not body:
        return pd.DataFrame(columns=range(layout.width), dtype="str")
    quoting: dict[str, Any] = {}
    cells, ragged = _split(name, body, delimiter, layout.width, quoting)
    breaks = None
    if b'"' in text:
        breaks = _line_breaks(cells, ragged)
        # pyarrow lets a stray quote swallow the lines after it.
        if ragged or breaks.any():
            quoting = _sound_quoting(name, body, delimiter, skipped)
        if quoting:
            cells, ragged = _split(name, body, delimiter, layout.width, quoting)
            breaks = _line_breaks(cells, ragged)
    lines = pd.RangeIndex(skipped + 1, skipped + 1 + len(cells) + len(ragged))
    if breaks is not None:
        lines += np.cumsum(breaks) - breaks
    if not ragged:
        return cells.set_axis(lines)
    rows = list(csv.reader(_short(ragged.values()), delimiter=delimiter, **quoting))
    for place, row in zip(ragged, rows, strict=True):
        if any(cell.strip() for cell in row[layout.width :]) and not row[0].startswith("#"):
            raise InputError(
                f"{name}, line {lines[place]}: {quoted(ragged[place])} has {len(row)} cells, "
                f"but the table has {layout.width} columns. Name every column, and put quotes "
                "around a value that holds the separator, such as a decimal comma."
            )
    padded = [(row + [""] * layout.width)[: layout.width] for row in rows]
    mended = pd.DataFrame(padded, index=lines[list(ragged)], dtype="str")
    return pd.concat([cells.set_axis(lines.delete(list(ragged))), mended]).sort_index()


def _split(
    name: str, body: memoryview, delimiter: str, width: int, quoting: dict[str, Any]
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows of `width` cells, and the text of the others by their place among all rows."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    ragged = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    labels = [str(column) for column in range(width)]
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(body),
            # Rows have numbers only on one thread.
            arrow_csv.ReadOptions(
                column_names=labels, use_threads=False, block_size=limits.MAX_LINE_BYTES
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quoting.get("quotechar", '"') or False,
                escape_char=quoting.get("escapechar", False),
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(labels, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid as error:
        raise ResourceError(
            f"{name} has a row past the limit of {limits.MAX_LINE_BYTES // 2**20} MiB, or a "
            "quote that is never closed. Give one rating a line."
        ) from error
    return parsed.to_pandas().set_axis(range(width), axis="columns"), ragged


def _line_breaks(cells: pd.DataFrame, ragged: dict[int, str]) -> np.ndarray:
    """How many line breaks each row holds within quotes."""
    pattern = r"\r\n?|\n"
    breaks = np.zeros(len(cells) + len(ragged), dtype=np.int64)
    regular = np.delete(np.arange(len(breaks)), list(ragged))
    for _, column in cells.items():
        breaks[regular] += column.str.count(pattern).to_numpy()
    breaks[list(ragged)] = [len(re.findall(pattern, row)) for row in ragged.values()]
    return breaks


def _sound_quoting(name: str, body: memoryview, delimiter: str, skipped: int) -> dict[str, Any]:
    """The csv options under which every quote closes. Tab and "::" files often have no quoting."""
    choices: list[dict[str, Any]] = [{}, {"escapechar": "\\"}]
    if delimiter in ("\t", _STAND_IN):
        choices.append({"quotechar": None, "quoting": csv.QUOTE_NONE})
    failures = []
    for quoting in choices:
        lines = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="")
        reader = csv.reader(lines, delimiter=delimiter, strict=True, **quoting)
        sound_lines = 0
        try:
            for _ in reader:
                sound_lines = reader.line_num
        except csv.Error:
            failures.append(sound_lines)
        else:
            return quoting
    raise InputError(
        f'{name}, line {skipped + failures[0] + 1}: a quote (") opens a cell and does not close '
        'at its end. Close it, and write a quote inside a cell as "".'
    )


def _short(rows: Iterable[str]) -> Iterable[str]:
    return (row[:_SAMPLE_BYTES] for row in rows)
