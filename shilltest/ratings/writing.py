"""Writing ratings, in the format that a file's name asks for, so that they read back the same."""

import io
import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from xopen import xopen

from shilltest.errors import InputError
from shilltest.files import PathLike, atomic_path, check_output
from shilltest.ratings.ids import find_ids
from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.reading import load
from shilltest.ratings.reading.delimited import DOUBLE_COLON
from shilltest.ratings.reading.formats import import_pyarrow, read_table
from shilltest.ratings.reading.id_cells import typed
from shilltest.ratings.reading.names import role_of
from shilltest.ratings.reading.number_cells import parse_ratings
from shilltest.ratings.reading.provenance import Provenance
from shilltest.ratings.reading.rows import Rows
from shilltest.ratings.reading.scale_inference import Histogram, looks_like_counts
from shilltest.ratings.reading.table import Cells, factorize, quoted

_TABBED = (".tsv", ".tab", ".txt", ".data", ".dat", ".inter")
_SEPARATORS = {".csv": ","} | dict.fromkeys(_TABBED, "\t")
_FORMATS = (*_SEPARATORS, ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")
_CHUNK_ROWS = 100_000
_SHEET_ROWS, _SHEET_CELL = 1_048_575, 32_767
_NOT_IN_SHEETS = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_x[0-9A-Fa-f]{4}_")


def write_ratings(ratings: Any, path: PathLike) -> None:
    """Write ratings in the format of the path's suffix: all or nothing, never over their source."""
    output_format(path)
    data = load(ratings)
    _check_not_input(path, data)
    for ids in (data.users, data.items):
        check_ids_survive(ids, path)
    frame = data.frame
    is_unclear = data.scale.counts and not looks_like_counts(Histogram.of(data.values))
    if is_unclear and "rating" not in map(role_of, data.kept_columns):
        frame = frame.rename(columns={"rating": "count"})  # or they would come back as ratings
    save_table(frame, path)


def write_profiles(profiles: pd.DataFrame, path: PathLike) -> None:
    """Write an attack's profiles for `Replay`. Unlike ratings, they have no scale to check."""
    check_ids_survive(pd.Index(profiles["item"].unique().tolist()), path)
    save_table(profiles, path)


def write_without_users(data: IndexedRatings, users: Iterable[Any], path: PathLike) -> None:
    """Write the file of `data` without the users' rows. Other rows and columns stay as they are."""
    is_delimited = output_format(path) in _SEPARATORS
    _check_not_input(path, data)
    unwanted = pd.Index(list(users), dtype=object).unique()
    if data.origin is None:
        return save_table(
            data.frame[~np.isin(data.user_codes, find_ids(data.users, unwanted))], path
        )
    source, options = data.origin
    table = read_table(source, options, exact=True)
    rows = Rows.parse(table, options)
    # Going by the cells also finds the users' rows that reading dropped.
    cells = table.columns[rows.roles["user"]]
    theirs = np.isin(rows.users.codes, find_ids(rows.users.distinct, unwanted))
    spellings = rows.table.columns[rows.roles["user"]][rows.places[theirs]]
    table = table.take(~pd.Series(_as_written(cells)).isin(_as_written(spellings)).to_numpy())

    columns: list[Any] = [_as_written(cells) for cells in table.columns]
    if table.separator and not is_delimited:  # other formats tell numbers from text
        columns = [typed(table, cells) for cells in table.columns]
        if "rating" in rows.roles:
            columns[rows.roles["rating"]] = parse_ratings(table, rows.roles["rating"])
    roles = {column: role for role, column in rows.roles.items()}
    names = table.header or [roles.get(c, f"column {c + 1}") for c in range(table.width)]
    same_kind = source.path is not None and Path(path).suffix == source.path.suffix
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis="columns")
    save_table(frame, path, table.header is not None, table.separator if same_kind else None)


def output_format(path: PathLike) -> str:
    """The suffix that decides the format. Call it early to refuse a name before any work."""
    name = Path(os.fspath(path).lower())
    suffix = (Path(name.stem).suffix or ".csv") if name.suffix in _COMPRESSIONS else name.suffix
    if suffix not in _FORMATS:
        raise InputError(
            f"Cannot write {path}: end the name in one of {', '.join(_FORMATS)}, "
            f"and if you like in {', '.join(_COMPRESSIONS)} after that."
        )
    if suffix == ".parquet":
        import_pyarrow()
    return suffix


def check_ids_survive(ids: pd.Index, path: PathLike) -> None:
    """Refuse ids that text and sheets would change, since spaces around a cell are trimmed."""
    if ids.inferred_type == "string" and output_format(path) in (*_SEPARATORS, ".xlsx"):
        for id_ in ids[(ids != ids.str.strip()) | ids.str.contains("\0", regex=False)]:
            raise InputError(
                f"Cannot write {path}: the id {quoted(id_)} would not read back with its "
                "outer spaces or zero bytes. Trim the ids, or write .parquet or .jsonl."
            )


def save_table(
    frame: pd.DataFrame, path: PathLike, header: bool = True, separator: str | None = None
) -> None:
    """Write all of a frame or nothing. `header` and `separator` apply to delimited text."""
    suffix = output_format(path)
    if suffix not in (*_SEPARATORS, ".xlsx") and frame.columns.has_duplicates:
        raise InputError(f"Cannot write {path}: two columns share a name. Write CSV instead.")
    with _opened(path, suffix) as file:
        try:
            if suffix in _SEPARATORS:
                file.writelines(_delimited(frame, header, separator or _SEPARATORS[suffix]))
            elif suffix in (".parquet", ".xlsx"):
                file.write(_parquet(frame) if suffix == ".parquet" else _workbook(frame))
            else:
                file.writelines(_json(frame, as_lines=suffix != ".json"))
        except ValueError as error:
            other = ".jsonl" if suffix in _SEPARATORS else "CSV"
            raise InputError(f"Cannot write {path}: {error}. Write {other} instead.") from error


def _check_not_input(path: PathLike, data: IndexedRatings) -> None:
    read = Provenance.of(data.frame)  # ratings made from others know their files only this way
    check_output(path, [*data.paths, *(read.paths if read else [])])


def _as_written(cells: Cells) -> Cells:
    if cells.dtype.kind != "S":
        return cells
    codes, texts = factorize(cells)
    return texts.to_numpy()[codes]


@contextmanager
def _opened(path: PathLike, suffix: str) -> Iterator[IO[bytes]]:
    packing: Any = Path(path).suffix.lower()
    with atomic_path(path) as temporary:
        if packing == ".zip":
            with zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
                member = Path(Path(path).stem).with_suffix(suffix).name
                with archive.open(member, "w", force_zip64=True) as file:
                    yield file
        else:
            form = packing[1:] if packing in _COMPRESSIONS else None
            with xopen(temporary, "wb", threads=0, format=form) as file:
                yield file


def _delimited(frame: pd.DataFrame, header: bool, separator: str) -> Iterator[bytes]:
    single = separator if len(separator) == 1 else DOUBLE_COLON
    for start in range(0, max(len(frame), 1), _CHUNK_ROWS):
        chunk = frame.iloc[start : start + _CHUNK_ROWS]
        options = {"sep": single, "index": False, "header": header and not start}
        text = chunk.to_csv(lineterminator="\n", **options)
        if "\r" in text:  # the csv module quotes it only if lines end with it
            text = chunk.to_csv(lineterminator="\r\n", **options)
        yield text.replace(single, separator).encode()


def _records(frame: pd.DataFrame) -> Iterator[list[Any]]:
    """Rows of plain Python values, with None for a missing one."""
    for start in range(0, len(frame), _CHUNK_ROWS):
        chunk = frame.iloc[start : start + _CHUNK_ROWS]
        cells = chunk.astype(object).to_numpy(copy=True)
        cells[chunk.isna().to_numpy()] = None
        yield from cells.tolist()


def _json(frame: pd.DataFrame, as_lines: bool) -> Iterator[bytes]:
    """pandas' own writer keeps at most 15 digits."""
    encoder = json.JSONEncoder(
        ensure_ascii=False,
        allow_nan=False,
        default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value),
    )
    opening, between, closing = (b"", b"\n", b"\n") if as_lines else (b"[\n", b",\n", b"\n]\n")
    names = frame.columns.tolist()
    yield opening
    for place, record in enumerate(_records(frame)):
        text = encoder.encode(dict(zip(names, record, strict=True)))
        yield between * (place > 0) + text.encode(errors="backslashreplace")
    yield closing


def _parquet(frame: pd.DataFrame) -> bytes:
    pa, columns, content = import_pyarrow(), {}, io.BytesIO()
    for name, column in frame.items():
        try:
            columns[name] = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # a Parquet column has one type
            columns[name] = pa.array(column.map(str, na_action="ignore"), from_pandas=True)
    pa.parquet.write_table(pa.table(columns), content)
    return content.getvalue()


def _workbook(frame: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) > _SHEET_ROWS:
        raise ValueError(f"a sheet holds {_SHEET_ROWS:,} rows")
    rows = [[*map(_sheet_value, row)] for row in (frame.columns, *_records(frame))]
    book, content = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("ratings")
    for row in rows:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in cells:
            cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type  # no formulas
        sheet.append(cells)
    book.save(content)
    return content.getvalue()


def _sheet_value(value: Any) -> Any:
    # A sheet keeps 15 digits, so longer numbers go in as text.
    if isinstance(value, int | float) and abs(value) < 1e15 and float(f"{value:.15g}") == value:
        return value
    if value is None or getattr(value, "tzinfo", "no time") is None:
        return value
    if len(text := str(value)) > _SHEET_CELL or _NOT_IN_SHEETS.search(text):
        limit = f"{_SHEET_CELL:,} characters, and no control characters"
        raise ValueError(f"a sheet cannot hold {quoted(text)}: a cell takes {limit}")
    return text
