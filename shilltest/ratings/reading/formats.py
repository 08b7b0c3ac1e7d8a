"""The table in a file of any format. The content decides the format, not the file's name."""

import io
import json
import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from shilltest.errors import InputError
from shilltest.ratings.reading import limits
from shilltest.ratings.reading.delimited import Text
from shilltest.ratings.reading.header import SAMPLE_ROWS, count_names, find_header, tidy
from shilltest.ratings.reading.layouts import long_table
from shilltest.ratings.reading.names import role_of
from shilltest.ratings.reading.objects import frame_table, matrix_table
from shilltest.ratings.reading.options import Options
from shilltest.ratings.reading.sources import (
    Content,
    Source,
    failure_reported,
    is_document,
    zip_members,
)
from shilltest.ratings.reading.table import Table, as_text, listed, option, quoted

_SAVE_AGAIN = "Save it again, or as CSV."
_START = rb"(?:\xef\xbb\xbf)?\s*"
_JSON = _START + rb'((```|//|#)[^\n]*\n\s*){0,20}(\{\s*["}]|\[\s*[\[\]{]|\[[^\]\n]*,)'


def read_table(source: Source, options: Options, *, exact: bool = False) -> Table:
    """With `exact`, every cell of delimited text stays as it was written."""
    name, (content, notes) = source.name, source.unpacked()
    with failure_reported(f"Cannot read {name} as a zip archive", _SAVE_AGAIN):
        members = zip_members(name, content)
    if content[:4] == b"PAR1" and content.find(b"\0") >= 0:
        table = _read_parquet(name, bytes(content), options)
    elif "format.npy" in members:
        with failure_reported(f"Cannot read {name} as a sparse matrix", _SAVE_AGAIN):
            table = matrix_table(name, sparse.load_npz(io.BytesIO(content)))
    elif is_document(members):
        table = _read_workbook(name, content, options)
    else:
        text, assumed = source.as_utf8(content)
        table = _read_text(source, text, options, exact).noting(*assumed)
    return table.noting(*notes)


def _read_text(source: Source, content: Content, options: Options, exact: bool) -> Table:
    name = source.name
    if content.find(b"\0") >= 0:
        raise InputError(
            f"{name} is not text, JSON, Parquet or xlsx: it holds zero bytes. Save it as CSV or "
            f"xlsx, or if it is text, give its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    if re.match(_START + rb"(?i:<(!doctype|html|\?xml|head|body))", content):
        raise InputError(
            f"{name} is a web page or XML, not a table: line 1 starts {quoted(content[:30])}. "
            "If a download failed, fetch the file again."
        )
    if re.match(_JSON, content):
        with failure_reported(f"Cannot read {name} as JSON", _SAVE_AGAIN):
            documents = _json_documents(name, str(content, "utf-8-sig"))
            frame = _json_frame(documents[0] if len(documents) == 1 else documents, options)
        return replace(frame_table(name, frame, options), unit="record")
    text = Text.of(name, content, None if isinstance(content, bytes) else source.path, options)
    if options.layout == "long":
        return text.table(options, exact)
    details: dict[str, Any] = {"unit": "line", "separator": text.separator, "hand_edited": True}
    return long_table(name, text.rows(strict=True), options, **details)


def _read_parquet(name: str, content: bytes, options: Options) -> Table:
    pa = import_pyarrow()
    with failure_reported(f"Cannot read {name} as Parquet", _SAVE_AGAIN):
        file = pa.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_bytes(name, max(size, about.num_rows * about.num_columns), len(content))
        limits.check_shape(name, about.num_rows, 1, about.num_rows * about.num_columns)
        # Text stays in its dictionary, where a long value is held once however often it recurs.
        texts = [f.name for f in file.schema_arrow if f.type in (pa.string(), pa.large_string())]
        file = pa.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=texts)
        # As floats, long integer ids beside a missing one would lose digits.
        return frame_table(name, file.read().to_pandas(integer_object_nulls=True), options)


def import_pyarrow() -> Any:
    """Only Parquet needs it. Its newer releases need NumPy 2, and do not tell pip."""
    try:
        import pyarrow.parquet
    except ImportError as error:
        pin = "<26" if np.__version__ < "2" else ">=15"
        raise InputError(
            f"Parquet needs pyarrow ({error}). Run: pip install 'pyarrow{pin}'"
        ) from error
    return pyarrow


def _read_workbook(name: str, content: Content, options: Options) -> Table:
    from openpyxl import load_workbook

    sheets = {}
    reported = failure_reported(f"Cannot read {name} as an xlsx workbook", _SAVE_AGAIN)
    with reported, warnings.catch_warnings(action="ignore"):
        for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones
            rows = {}
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
                limits.check_shape(name, number * len(row), 1)
                if row.count(None) < len(row):
                    rows[number] = row
            if rows:
                sheets[sheet.title] = _sheet_table(name, rows, options)
    headers = {title: table.header or [] for title, table in sheets.items()}
    named = [title for title in sheets if count_names(headers[title], options.given_names) > 1]
    titles = (
        [title for title in named if "user" in map(role_of, headers[title])] or named or [*sheets]
    )
    if len(titles) > 1:
        raise InputError(f"{name} has tables on the sheets {listed(titles)}. Save one by itself.")
    if not titles:
        return Table.of(name, pd.DataFrame())
    return sheets[titles[0]].noting(*[f"Read the sheet {titles[0]!r}."] * (len(sheets) > 1))


def _sheet_table(name: str, rows: dict[int, tuple], options: Options) -> Table:
    cells = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)
    if options.layout != "long":
        filled = zip(rows, cells.dropna(axis=1, how="all").to_numpy(), strict=True)
        return long_table(name, filled, options, hand_edited=True)
    limits.check_shape(name, *cells.shape)
    sample = [[*map(as_text, row)] for row in cells.to_numpy()[:SAMPLE_ROWS]]
    header, start, _, notes = find_header(sample, options.given_names)
    return tidy(
        replace(Table.of(name, cells.iloc[start:], hand_edited=True, notes=notes), header=header)
    )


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


def _json_frame(document: Any, options: Options) -> pd.DataFrame:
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
    if (options.layout == "lists" or not nested) and not any(map(role_of, document)):  # by user
        return pd.DataFrame(list(document.items()), columns=["key", "entry"], dtype=object)
    if count_names(list(document), ()) > 1 and len(nested) == len(document):
        return pd.DataFrame(document, dtype=object)
    tables = [p for p in nested if isinstance(p, list) and p and isinstance(p[0], dict | list)]
    is_record = any(role_of(k) == "item" and not isinstance(v, list) for k, v in document.items())
    return _json_frame(tables[0] if len(tables) == 1 and not is_record else [document], options)
