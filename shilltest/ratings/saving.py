"""Saving a table in the format that a file's name asks for."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shilltest.errors import InputError
from shilltest.files import PathLike, atomic_path
from shilltest.ratings.splitting import DOUBLE_COLON

_SEPARATORS = {".csv": ","} | dict.fromkeys(
    [".tsv", ".tab", ".txt", ".data", ".dat", ".inter"], "\t"
)
_JSON_LINES = (".jsonl", ".ndjson")
_FORMATS = (*_SEPARATORS, ".json", *_JSON_LINES, ".parquet", ".xlsx")
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zip": "zipfile"}
_SHEET_ROWS = 1_048_575
_CHUNK_ROWS = 100_000


def output_format(path: PathLike) -> str:
    """The suffix that decides the format. Call it early to refuse a name before any work."""
    name = Path(os.fspath(path).lower())
    suffix = (Path(name.stem).suffix or ".csv") if name.suffix in _COMPRESSIONS else name.suffix
    if suffix not in _FORMATS:
        raise InputError(
            f"Cannot write {path}: end the name in one of {', '.join(_FORMATS)}, "
            f"and if you like in {', '.join(_COMPRESSIONS)} after that."
        )
    return suffix


def is_delimited(path: PathLike) -> bool:
    return output_format(path) in _SEPARATORS


def save_table(
    frame: pd.DataFrame, path: PathLike, *, header: bool = True, separator: str | None = None
) -> None:
    """Write all of a frame or nothing. `header` and `separator` apply to delimited text."""
    suffix = output_format(path)
    if suffix not in (*_SEPARATORS, ".xlsx") and frame.columns.has_duplicates:
        raise InputError(f"Cannot write {path}: two columns share a name. Write CSV instead.")
    with atomic_path(path) as temporary, _opened(temporary, Path(path), suffix) as file:
        if suffix in _SEPARATORS:
            _write_delimited(frame, file, header, separator or _SEPARATORS[suffix])
        elif suffix == ".parquet":
            file.write(_parquet(frame))
        elif suffix == ".xlsx":
            file.write(_workbook(frame, path))
        else:
            _write_json(frame, file, suffix in _JSON_LINES)


@contextmanager
def _opened(temporary: Path, path: Path, suffix: str) -> Iterator[IO[bytes]]:
    module = _COMPRESSIONS.get(path.suffix.lower())
    if module == "zipfile":
        member = Path(path.stem).with_suffix(suffix).name
        with (
            zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(member, "w", force_zip64=True) as file,
        ):
            yield file
    else:
        with temporary.open("wb") as raw:
            if module is None:
                yield raw
                return
            # gzip would record the temporary name.
            packer = import_module(module)
            packed = (
                packer.GzipFile(path.stem, "wb", 6, raw)
                if module == "gzip"
                else packer.open(raw, "wb")
            )
            with packed:
                yield packed


def _write_delimited(frame: pd.DataFrame, file: IO[bytes], header: bool, separator: str) -> None:
    single = separator if len(separator) == 1 else DOUBLE_COLON
    for start in range(0, max(len(frame), 1), _CHUNK_ROWS):
        chunk = frame.iloc[start : start + _CHUNK_ROWS]
        options = {"sep": single, "index": False, "header": header and not start}
        text = chunk.to_csv(lineterminator="\n", **options)
        if "\r" in text:  # the csv module quotes it only if lines end with it
            text = chunk.to_csv(lineterminator="\r\n", **options)
        file.write(text.replace(single, separator).encode())


def _records(frame: pd.DataFrame) -> Iterator[list[Any]]:
    """Rows of plain Python values, with None for a missing one."""
    for start in range(0, len(frame), _CHUNK_ROWS):
        chunk = frame.iloc[start : start + _CHUNK_ROWS].astype(object)
        yield from chunk.where(chunk.notna(), None).to_numpy().tolist()


def _write_json(frame: pd.DataFrame, file: IO[bytes], as_lines: bool) -> None:
    """pandas' own writer keeps at most 15 digits."""
    encoder = json.JSONEncoder(
        ensure_ascii=False, default=lambda v: v.tolist() if isinstance(v, np.ndarray) else str(v)
    )
    opening, between, closing = (b"", b"\n", b"\n") if as_lines else (b"[\n", b",\n", b"\n]\n")
    names = frame.columns.tolist()
    file.write(opening)
    for place, record in enumerate(_records(frame)):
        text = encoder.encode(dict(zip(names, record, strict=True)))
        file.write(between * (place > 0) + text.encode(errors="backslashreplace"))
    file.write(closing)


def _parquet(frame: pd.DataFrame) -> bytes:
    from pyarrow import parquet

    def typed(column: pd.Series) -> Any:
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # a Parquet column has one type
            return pa.array(column.astype("str"))

    content = io.BytesIO()
    parquet.write_table(pa.table({name: typed(column) for name, column in frame.items()}), content)
    return content.getvalue()


def _workbook(frame: pd.DataFrame, path: PathLike) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) > _SHEET_ROWS:
        raise InputError(f"Cannot write {path}: a sheet holds {_SHEET_ROWS:,} rows. Write CSV.")
    for name, column in frame.items():
        if column.astype("str").str.contains(r"[\x00-\x08\x0b-\x1f]").any():
            raise InputError(
                f"Cannot write {path}: the column {name!r} has control characters, which a sheet "
                "cannot hold. Write CSV."
            )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("ratings")

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, bool):
            return value
        # A sheet keeps 15 digits, so longer numbers go in as text.
        if isinstance(value, int | float) and abs(value) < 1e15 and float(f"{value:.15g}") == value:
            return value
        if getattr(value, "tzinfo", "no time") is None:
            return value
        text = WriteOnlyCell(sheet, str(value))
        text.data_type = "s"  # never a formula
        return text

    sheet.append([cell(name) for name in frame.columns])
    for record in _records(frame):
        sheet.append([cell(value) for value in record])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
