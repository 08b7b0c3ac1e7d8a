"""Delimited text: choosing the separator, and cutting the lines into cells with pandas."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.reading import limits
from shilltest.ratings.reading.header import (
    SAMPLE_ROWS,
    count_names,
    find_header,
    has_number,
    tidy,
    usual_width,
)
from shilltest.ratings.reading.layouts import refuse_other_layouts
from shilltest.ratings.reading.names import names_counts, plain, role_of
from shilltest.ratings.reading.options import Options
from shilltest.ratings.reading.sources import Content
from shilltest.ratings.reading.table import Cells, Table, listed, quoted

DOUBLE_COLON = "\x1f"  # stands in for "::", since the parsers take one character
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")  # a tie goes to the earlier one
_LONGEST_CELL = 2**17 - 1  # the csv module refuses longer ones
_AS_WRITTEN = dict.fromkeys(["index_col", "keep_default_na", "skip_blank_lines"], False)


@dataclass(frozen=True)
class Text:
    """UTF-8 text with one character between cells. `path` is a file that holds just this text."""

    name: str
    content: Content
    separator: str
    path: Path | None = None

    @classmethod
    def of(cls, name: str, content: Content, path: Path | None, options: Options) -> "Text":
        _check_lines(name, content)
        head = content[:_LONGEST_CELL]
        samples = {s: cls(name, _normalized(head, s), s).sample()[0] for s in _SEPARATORS}
        separator = max(samples, key=lambda choice: _fit(samples[choice], options))
        normalized = _normalized(content, separator)
        return cls(name, normalized, separator, path if normalized is content else None)

    @cached_property
    def _has_quotes(self) -> bool:
        return self.content.find(b'"') >= 0

    @cached_property
    def _dialect(self) -> dict[str, Any]:
        delimiter = self.separator.replace("::", DOUBLE_COLON)
        is_padded = self._has_quotes and self.content.find(f'{delimiter} "'.encode()) >= 0
        return {"delimiter": delimiter, "skipinitialspace": is_padded or delimiter == " "}

    def rows(self, skipped: int = 0, **quoting: Any) -> Iterator[tuple[int, list[str]]]:
        """The cells of each row below the skipped lines, after the number of its first line."""
        lines = io.TextIOWrapper(io.BytesIO(self.content), "utf-8-sig", "replace", newline="")
        reader = csv.reader(islice(lines, skipped, None), **self._dialect, **quoting)
        number = skipped + 1
        try:
            for row in reader:
                yield number, row
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f'{self.name}, line {number}: a quote (") opens a cell and does not close at its '
                f'end, within {_LONGEST_CELL:,} characters. Write a quote inside a cell as "".'
            ) from error

    def sample(self) -> tuple[list[list[str]], list[int]]:
        """The first rows, trimmed, and the number of lines before each."""
        head = replace(self, content=self.content[:_LONGEST_CELL]).rows()
        rows = list(islice(((number, row) for number, row in head if row), SAMPLE_ROWS))
        cells = [[cell.strip() for cell in row[: limits.MAX_COLUMNS + 1]] for _, row in rows]
        return cells, [number - 1 for number, _ in rows]

    def table(self, options: Options, exact: bool) -> Table:
        """Each cell as it was written. Unless `exact`, plain ratings and times come as numbers."""
        rows, lines_before = self.sample()
        header, start, width, notes = find_header(rows, options.given_names)
        if not (body := rows[start:]):
            return Table(self.name, [], header, pd.Index([]))
        refuse_other_layouts(self.name, rows, header)
        if self.separator == " " and header and width > max(map(len, body)):
            raise InputError(
                f"{self.name} has more words in its header than cells in its rows: "
                f"{listed(header)}. Give each column a name of one word."
            )
        row_bytes = sum(len(cell) + 1 for row in body for cell in row) / len(body)
        limits.check_shape(self.name, 1, width, int(len(self.content) / max(row_bytes, width)))
        samples = [[row[c] for row in body if len(row) > c] for c in range(width)]
        types = [
            _type(cells, None if exact else _likely_role(column, header, options), self.separator)
            for column, cells in enumerate(samples)
        ]
        columns, lines = self._split(lines_before[start], types)
        limits.check_shape(self.name, len(lines), 1)
        table = Table(self.name, columns, header, lines, "line", self.separator, True, True, notes)
        tail = self.content[-1000:]
        n_empty = max(len(tail[len(tail.rstrip(b"\r\n")) :].splitlines()) - 1, 0)
        return tidy(table.take(slice(len(table) - n_empty)))

    def _split(self, skipped: int, types: list[Any]) -> tuple[list[Cells], pd.Index]:
        """The columns and line numbers. Only text that pandas may misread is checked row by row."""
        with suppress(pd.errors.ParserError, pd.errors.ParserWarning):
            columns = self._parse(skipped, types)
            if self._is_plain(n_lines := skipped + len(columns[0])):
                return columns, pd.RangeIndex(skipped + 1, n_lines + 1)
        # Tab and "::" files often have no quoting at all.
        quotings: list[dict[str, Any]] = [{}, {"escapechar": "\\"}]
        quotings += [{"quoting": csv.QUOTE_NONE}] * (self.separator in ("\t", "::"))
        failures = []
        for quoting in quotings:
            try:
                lines, widest = self._check_rows(skipped, len(types), quoting)
            except InputError as error:
                failures.append(error)
                continue
            columns = self._parse(skipped, types + ["S1"] * (widest - len(types)), **quoting)
            return [cells[lines > 0] for cells in columns[: len(types)]], pd.Index(lines[lines > 0])
        raise failures[0]

    def _is_plain(self, n_rows: int) -> bool:
        """Whether no line is a comment, and no stray quote has swallowed cells or lines."""
        find = self.content.find
        if find(b"#") >= 0 and max(find(b"\n#"), find(b"\r#")) >= 0:
            return False
        if not self._has_quotes:
            return True
        text = bytes(self.content)
        n_lines = (text.count(b"\n") or text.count(b"\r")) + (text[-1] not in b"\r\n")
        return n_lines == n_rows and b'\\"' not in text

    def _check_rows(self, skipped: int, width: int, quoting: dict[str, Any]) -> tuple[Any, int]:
        """Each row's line, or 0 for a comment, and the most cells in a row."""
        lines, widest = [], width
        for number, row in self.rows(skipped, strict=True, **quoting):
            is_comment = len(row) != width and bool(row) and row[0].startswith("#")
            lines.append(0 if is_comment else number)
            widest = max(widest, len(row))
            if len(row) > width and not is_comment and "".join(row[width:]).strip():
                raise InputError(
                    f"{self.name}, line {number}: {quoted(self.separator.join(row))} has "
                    f"{len(row)} cells, but the table has {width} columns. Name every column, and "
                    "put quotes around a value that holds the separator, such as a decimal comma."
                )
        limits.check_shape(self.name, len(lines), widest)
        return np.array(lines), widest

    def _parse(self, skipped: int, types: list[Any], **quoting: Any) -> list[Cells]:
        ends = islice(re.finditer(rb"\r\n?|\n", self.content), skipped)
        above = self.content[: max((end.end() for end in ends), default=0)]
        # pandas reads a path on several cores, but miscounts unusual lines that it is to skip.
        by_path = self.path and skipped <= 1 and above[-1:] != b"\r" and not above.count(b'"') % 2
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                self.path if by_path else io.BytesIO(self.content[len(above) :]),
                skiprows=skipped if by_path else 0,
                header=None,
                compression=None,
                names=range(len(types)),
                dtype={column: kind for column, kind in enumerate(types) if kind},
                na_values={column: [""] for column, kind in enumerate(types) if not kind},
                **(_AS_WRITTEN | self._dialect | quoting),
            )
        columns = [np.asarray(frame[column], kind) for column, kind in enumerate(types)]
        for cells in columns:
            cells.flags.writeable = True  # the frame is ours alone
        wider = [object if _may_be_cut(c) else kind for c, kind in zip(columns, types, strict=True)]
        return columns if wider == types else self._parse(skipped, wider, **quoting)


def _type(sample: list[str], role: str | None, separator: str) -> Any:
    """None lets pandas parse numbers. Text is several times faster as bytes than as strings."""
    plain_numbers = {"timestamp": "[0-9]+", "rating": r"[0-9](\.[0-9])?|10(\.0)?"}.get(role or "")
    # Beside other separators, a later 1.285 may be a count with a dot for its thousands.
    is_safe = role == "timestamp" or separator == ","
    if plain_numbers and is_safe and all(re.fullmatch(plain_numbers, cell) for cell in sample):
        return None
    longest = max((len(cell.encode()) for cell in sample), default=0)
    return f"S{(longest + longest // 8) // 8 * 8 + 8}" if longest <= 64 else object


def _may_be_cut(cells: Cells) -> bool:
    size = cells.itemsize
    return cells.dtype.kind == "S" and size > 1 and cells.view(np.uint8)[size - 1 :: size].any()


def _likely_role(column: int, header: list[str] | None, options: Options) -> str | None:
    """Enough to tell that a column holds no ids, whose spelling would matter."""
    name = header[column] if header else ""
    names = {str(column + 1), plain(name)}
    given = [role for role, wanted in options.headers.items() if plain(str(wanted)) in names]
    if given or options.order:
        return next(iter([*given, *options.order[column:]]), None)
    if header:
        return None if names_counts(name) else role_of(name)
    return None if options.headers else {2: "rating", 3: "timestamp"}.get(column)


def _check_lines(name: str, content: Content) -> None:
    start, most = 0, limits.MAX_LINE_BYTES
    while start + most < len(content):
        end = start + most + 1
        if not (
            start := content.rfind(b"\n", start, end) + 1 or content.rfind(b"\r", start, end) + 1
        ):
            raise limits.past_limit(name, f"{most // 2**20} MiB a line", "Give one rating a line.")


def _normalized(text: Content, separator: str) -> Content:
    """The text with one character for "::". Where spaces separate, tabs do too."""
    if separator == " ":
        return b"\n".join(map(bytes.strip, bytes(text).replace(b"\t", b" ").splitlines()))
    return bytes(text).replace(b"::", DOUBLE_COLON.encode()) if separator == "::" else text


def _fit(rows: list[list[str]], options: Options) -> tuple[float, ...]:
    """How much rows look like a table of ratings. Larger is better."""
    if (width := usual_width(rows)) == 1:
        return (0,)
    lower = [row for row in rows if any(row)]
    lower = lower[len(lower) // 2 :]  # titles are at the top
    regular = [row for row in lower if len(row) == width]
    split = sum(len(row) > 1 for row in lower) / len(lower)
    if options.layout == "lists":
        return (split >= 0.5,)
    names = max(count_names(row, options.given_names) for row in rows[:30])
    numeric = sum(map(has_number, regular)) / len(lower)
    return split >= 0.5, names if names > 1 else 0, numeric > 0.5, min(width, 3), len(regular)
