"""Splitting lines into cells with pyarrow, keeping each row's line number."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shilltest.errors import InputError, ResourceError
from shilltest.ratings import limits
from shilltest.ratings.table import quoted
from shilltest.ratings.threads import in_threads
from shilltest.ratings.unpacking import Content

DOUBLE_COLON = "\x1f"  # stands in for "::", since the parsers take one character
LONGEST_CSV_CELL = 2**17 - 1  # the csv module refuses longer ones
_NO_QUOTING = {"quotechar": None, "quoting": csv.QUOTE_NONE}
_BLOCK_BYTES = 2**21
_NARROW = 4
_PEEK, _FEW_IN_PEEK = 500, 50
_FEW_TEXTS = pa.dictionary(pa.int8(), pa.string())
_LINE_END = r"\r\n?|\n"


def split_cells(name: str, text: Content, delimiter: str, width: int, skipped: int) -> pd.DataFrame:
    """The cells below the first `skipped` lines, indexed by line number.

    They are text, or integers where a whole column prints back exactly as it was written.
    """
    start = 0
    for line in islice(re.finditer(_LINE_END.encode() + rb"|\Z", text), skipped):
        start = line.end()
    tail = text[-1000:]
    end = len(text) - len(tail) + len(tail.rstrip(b"\r\n"))
    body = memoryview(text)[start:end]
    if not body:
        return pd.DataFrame(columns=range(width), dtype="str")
    if len(body) > limits.MAX_RATINGS or width > _NARROW:  # else no limit can be near
        limits.check_shape(name, _count_lines(body), width)
    has_quotes = text.find(b'"', start) >= 0
    quoting: dict[str, Any] = {} if has_quotes else _NO_QUOTING
    blocks = [body] if has_quotes else _blocks(text, start, end)
    cells, ragged = _split(name, blocks, delimiter, width, quoting)
    lines = pd.RangeIndex(skipped + 1, skipped + 1 + len(cells) + len(ragged))
    # pyarrow lets a stray quote swallow the lines after it.
    if has_quotes and (ragged or len(lines) != _count_lines(body)):
        if quoting := _sound_quoting(name, body, delimiter, skipped):
            cells, ragged = _split(name, blocks, delimiter, width, quoting)
        breaks = _line_breaks(cells, ragged)
        lines = pd.Index(skipped + np.cumsum(breaks + 1) - breaks)
    if not ragged:
        return cells.set_axis(lines)

    mended = []
    for place, written in ragged.items():
        row = next(csv.reader([written[:LONGEST_CSV_CELL]], delimiter=delimiter, **quoting))
        if any(cell.strip() for cell in row[width:]) and not written.startswith("#"):
            raise InputError(
                f"{name}, line {lines[place]}: {quoted(written)} has {len(row)} cells, but the "
                f"table has {width} columns. Name every column, and put quotes around a value "
                "that holds the separator, such as a decimal comma."
            )
        mended.append(([] if written.startswith("#") else row[:width]) + [""] * width)
    parts = [
        cells.astype("str").set_axis(lines.delete(list(ragged))),
        pd.DataFrame([row[:width] for row in mended], index=lines[list(ragged)], dtype="str"),
    ]
    return pd.concat(parts).sort_index()


def _blocks(text: Content, start: int, end: int) -> list[memoryview]:
    """Runs of whole lines, for text in which no quote can span lines."""
    blocks = []
    while start < end:
        cut = text.find(b"\n", start + _BLOCK_BYTES, end) + 1 or end
        blocks.append(memoryview(text)[start:cut])
        start = cut
    return blocks


def _split(
    name: str, blocks: list[memoryview], delimiter: str, width: int, quoting: dict[str, Any]
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows of `width` cells, and the text of the others by their place among all rows."""
    size, tally = sum(map(len, blocks)) // 8, count(1)
    try:
        parts = in_threads(
            lambda b: _split_block(b, delimiter, width, quoting, tally), blocks, size
        )
    except pa.ArrowInvalid as error:
        limits.check_uneven(name, next(tally) - 1, width)
        raise ResourceError(
            f"{name} has a row past the limit of {limits.MAX_LINE_BYTES // 2**20} MiB, or a "
            "quote that is never closed. Give one rating a line."
        ) from error
    ragged: dict[int, str] = {}
    n_rows = 0
    for columns, set_aside in parts:
        ragged |= {n_rows + place: written for place, written in set_aside.items()}
        n_rows += sum(map(len, columns[0])) + len(set_aside)
    chunks = [[chunk for part in parts for chunk in part[0][column]] for column in range(width)]
    return pd.DataFrame(dict(enumerate(in_threads(_joined, chunks, size))), copy=False), ragged


def _split_block(
    block: memoryview, delimiter: str, width: int, quoting: dict[str, Any], tally: Iterator[int]
) -> tuple[list[list[pa.Array]], dict[int, str]]:
    from pyarrow import csv as arrow_csv

    ragged = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip" if next(tally) <= limits.MAX_UNEVEN_ROWS else "error"

    labels = [str(column) for column in range(width)]
    quote = quoting.get("quotechar", '"')
    parsed = arrow_csv.read_csv(
        pa.BufferReader(block),
        # On pyarrow's own threads, rows have no numbers.
        arrow_csv.ReadOptions(
            column_names=labels, use_threads=False, block_size=limits.MAX_LINE_BYTES
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            quote_char=quote or False,
            escape_char=quoting.get("escapechar", False),
            newlines_in_values=bool(quote),
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(labels, pa.string()), check_utf8=False),
    )
    return [[*map(_compact, column.chunks)] for column in parsed.columns], ragged


def _compact(texts: pa.Array) -> pa.Array:
    """The same cells in less memory, since fresh memory costs as much time as the parsing."""
    if not len(texts):
        return texts
    if (integers := _exact_integers(texts)) is not None:
        return integers
    if len(texts[:_PEEK].unique()) <= _FEW_IN_PEEK:
        encoded = texts.dictionary_encode()
        if len(encoded.dictionary) <= np.iinfo(np.int8).max:
            return encoded.cast(_FEW_TEXTS)
    return texts


def _exact_integers(texts: pa.Array) -> pa.Array | None:
    _, offsets, letters = texts.buffers()
    starts = np.frombuffer(offsets, np.int32)[texts.offset :][: len(texts) + 1]
    lengths = np.diff(starts)
    if lengths.min() == 0:
        return None
    first = np.frombuffer(letters, np.uint8).take(starts[:-1])
    # A sign, a leading zero or 0x would not survive.
    if first.max() > ord("9") or ((first < ord("1")) & (lengths > 1)).any():
        return None
    for kind in (pa.uint32(), pa.int64()):
        with suppress(pa.ArrowInvalid):
            texts[:100].cast(kind)  # a failing cast is slow, so a few cells go first
            return texts.cast(kind)
    return None


def _joined(chunks: list[pa.Array]) -> pd.Series:
    kinds = {chunk.type for chunk in chunks}
    if kinds and all(map(pa.types.is_integer, kinds)):
        integers = np.concatenate([chunk.to_numpy() for chunk in chunks], dtype=np.int64)
        return pd.Series(integers, copy=False)
    if kinds == {_FEW_TEXTS}:
        with suppress(pa.ArrowInvalid):  # the blocks together may have too many texts
            return pa.chunked_array(chunks).unify_dictionaries().to_pandas()
    texts = [chunk.cast(pa.large_string()) for chunk in chunks]
    return pa.chunked_array(texts, pa.large_string()).to_pandas()


def _count_lines(body: memoryview) -> int:
    n_lines = 1
    for start in range(0, len(body), _BLOCK_BYTES):
        letters = np.frombuffer(body[start : start + _BLOCK_BYTES + 1], np.uint8)
        feeds, returns = letters == ord("\n"), letters == ord("\r")
        returns[:-1] &= ~feeds[1:]
        n_lines += int(np.count_nonzero((feeds | returns)[:_BLOCK_BYTES]))
    return n_lines


def _line_breaks(cells: pd.DataFrame, ragged: dict[int, str]) -> np.ndarray:
    """How many line breaks each row holds within quotes."""
    breaks = np.zeros(len(cells) + len(ragged), dtype=np.int64)
    regular = np.delete(np.arange(len(breaks)), list(ragged))
    for _, column in cells.select_dtypes(exclude="number").items():
        breaks[regular] += column.str.count(_LINE_END).to_numpy()
    breaks[list(ragged)] = [len(re.findall(_LINE_END, row)) for row in ragged.values()]
    return breaks


def _sound_quoting(name: str, body: memoryview, delimiter: str, skipped: int) -> dict[str, Any]:
    """The csv options under which every quote closes. Tab and "::" files often have no quoting."""
    choices: list[dict[str, Any]] = [{}, {"escapechar": "\\"}]
    if delimiter in ("\t", DOUBLE_COLON):
        choices.append(_NO_QUOTING)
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
        f"at its end, within {LONGEST_CSV_CELL:,} characters. Close it, and write a quote "
        'inside a cell as "".'
    )
