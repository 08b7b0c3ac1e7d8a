"""The table in a file of any format. The content decides the format, not the file's name."""

import io
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
from scipy import sparse

from shilltest.errors import InputError, ShilltestError
from shilltest.ratings import limits
from shilltest.ratings.delimited import read_delimited
from shilltest.ratings.layout import SAMPLE_ROWS, count_names, find_layout
from shilltest.ratings.names import role_of
from shilltest.ratings.objects import frame_table, matrix_table
from shilltest.ratings.table import Table, listed, option, quoted
from shilltest.ratings.tidying import tidy
from shilltest.ratings.unpacking import Content, is_document, to_utf8, unpack, zip_members


def parse_file(
    name: str, content: Content, encoding: str | None, given_names: Sequence[str]
) -> Table:
    content, notes = unpack(name, content)
    with _damage_reported(name, "a zip archive"):
        members = zip_members(name, content)
    if content[:4] == b"PAR1" and content.find(b"\0") >= 0:
        table = _read_parquet(name, bytes(content))
    elif "format.npy" in members:
        with _damage_reported(name, "a sparse matrix"):
            table = matrix_table(name, sparse.load_npz(io.BytesIO(content)))
    elif is_document(members):
        table = _read_workbook(name, content, given_names)
    else:
        text, assumed = to_utf8(name, content, encoding)
        table = _read_text(name, text, given_names).noting(*assumed)
    return replace(table, from_file=True).noting(*notes)


def _read_text(name: str, text: Content, given_names: Sequence[str]) -> Table:
    if text.find(b"\0") >= 0:
        raise InputError(
            f"{name} is not text, JSON, Parquet or xlsx: it holds zero bytes. Save it as CSV or "
            f"xlsx, or if it is UTF-16 text, pass {option('encoding', 'utf-16-le')}."
        )
    if re.match(rb"(?i)\s*<(!doctype|html|\?xml|head|body)", text):
        start = quoted(text[:30].decode(errors="ignore"))
        raise InputError(
            f"{name} is a web page or XML, not a table: line 1 starts {start}. "
            "If a download failed, fetch the file again."
        )
    if re.match(rb'\s*((```|//|#)[^\n]*\n\s*){0,20}(\{\s*["}]|\[\s*[\[\]{]|\[[^\]\n]*,)', text):
        return _read_json(name, text)
    return read_delimited(name, text, given_names)


@contextmanager
def _damage_reported(name: str, kind: str) -> Iterator[None]:
    """The libraries raise all kinds of errors on a damaged file."""
    try:
        yield
    except (ShilltestError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read {name} as {kind}: {str(error).strip().rstrip('.')}. "
            "Save it again, or as CSV."
        ) from error


def _read_parquet(name: str, content: bytes) -> Table:
    from pyarrow import parquet

    with _damage_reported(name, "Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        limits.check_shape(name, about.num_rows, about.num_columns)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_unpacked(name, max(size, about.num_rows * about.num_columns), len(content))
        # Text stays in its dictionary, where a long value is held once however often it recurs.
        texts = [
            field.name
            for field in file.schema_arrow
            if field.type in (pa.string(), pa.large_string())
        ]
        file = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=texts)
        # As floats, long integer ids beside a missing one would lose digits.
        table = frame_table(name, file.read().to_pandas(integer_object_nulls=True))
    return replace(table, cells=table.cells.set_axis(pd.RangeIndex(1, len(table) + 1)))


def _read_workbook(name: str, content: Content, given_names: Sequence[str]) -> Table:
    from openpyxl import load_workbook

    sheets = {}
    with _damage_reported(name, "an xlsx workbook"), warnings.catch_warnings(action="ignore"):
        for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones
            rows = {}
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
                limits.check_shape(name, number, len(row))
                if row.count(None) < len(row):
                    rows[number] = row
            if rows:
                sheets[sheet.title] = _sheet_table(name, rows, given_names)
    named = [
        title for title, table in sheets.items() if count_names(table.header or [], given_names) > 1
    ]
    with_users = [title for title in named if "user" in map(role_of, sheets[title].header or [])]
    titles = with_users or named or list(sheets)
    if len(titles) > 1:
        raise InputError(f"{name} has tables on the sheets {listed(titles)}. Save one by itself.")
    if not titles:
        return Table(name, pd.DataFrame(), None)
    return sheets[titles[0]].noting(*[f"Read the sheet {titles[0]!r}."] * (len(sheets) > 1))


def _sheet_table(name: str, rows: dict[int, tuple], given_names: Sequence[str]) -> Table:
    cells = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)
    sample = cells.iloc[:SAMPLE_ROWS].map(lambda cell: "" if cell is None else str(cell).strip())
    layout = find_layout(sample.to_numpy().tolist(), given_names)
    body = cells.iloc[layout.start :]
    return tidy(Table(name, body, layout.header, hand_edited=True, notes=layout.notes))


def _read_json(name: str, text: Content) -> Table:
    with _damage_reported(name, "JSON"):
        documents = _json_documents(name, str(text, "utf-8"))
        frame = _json_frame(documents[0] if len(documents) == 1 else documents)
    return Table.of(name, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), unit="record")


def _json_documents(name: str, text: str) -> list[Any]:
    """One document, or the many of JSON Lines."""
    decoder, visible = json.JSONDecoder(), re.compile(r"\S")
    documents, end = [], 0
    while start := visible.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            near = quoted(text[max(0, error.pos - 20) : error.pos + 20])
            raise InputError(
                f"{name}, line {error.lineno}: not valid JSON near {near} ({error.msg}). "
                "Correct it, or export the file again."
            ) from error
        documents.append(document)
    return documents


def _json_frame(document: Any) -> pd.DataFrame:
    """Records, or an object that holds records or columns, as pandas and web services write."""
    if isinstance(document, list):
        if all(isinstance(record, dict) for record in document):
            limits.check_shape("The JSON", len(document), len(set().union(*document)))
        elif not all(isinstance(record, list) for record in document):
            raise ValueError("its records must all be objects, or all be arrays")
        return pd.DataFrame(document, dtype=object)
    if {"columns", "data"} <= document.keys():
        return pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
    nested = [part for part in document.values() if isinstance(part, list | dict)]
    if not nested and not any(map(role_of, document)):  # such as labels by user
        return pd.DataFrame(list(document.items()), columns=["key", "entry"], dtype=object)
    if count_names(list(document), ()) > 1 and len(nested) == len(document):
        return pd.DataFrame(document, dtype=object)
    tables = [p for p in nested if isinstance(p, list) and p and isinstance(p[0], dict | list)]
    is_record = any(role_of(k) == "item" and not isinstance(v, list) for k, v in document.items())
    return _json_frame(tables[0] if len(tables) == 1 and not is_record else [document])
