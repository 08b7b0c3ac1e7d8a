"""Writing ratings so that they read back the same."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from shilltest.errors import InputError
from shilltest.files import PathLike, check_output
from shilltest.ratings.id_cells import integers_if_plain
from shilltest.ratings.ids import find_ids
from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.number_cells import parse_ratings
from shilltest.ratings.provenance import Provenance
from shilltest.ratings.reading import load
from shilltest.ratings.rows import Rows
from shilltest.ratings.saving import is_delimited, output_format, save_table
from shilltest.ratings.scale_inference import Histogram, looks_like_counts
from shilltest.ratings.table import Table, quoted


def write_ratings(ratings: Any, path: PathLike) -> None:
    """Write ratings in the format of the path's suffix: all or nothing, never over their source."""
    output_format(path)
    data = load(ratings)
    _check_not_input(path, data)
    for ids in (data.users, data.items):
        check_ids_survive(ids, path)
    frame = data.frame
    if data.scale.counts and not looks_like_counts(Histogram.of(data.values)):
        frame = frame.rename(columns={"rating": "count"})  # or they would come back as ratings
    save_table(frame, path)


def write_without_users(data: IndexedRatings, users: Iterable[Any], path: PathLike) -> None:
    """Write the source of `data` without the users' rows. Other rows and columns stay as is."""
    output_format(path)
    _check_not_input(path, data)
    unwanted = pd.Index(list(users), dtype=object).unique()
    source, request = data.origin or load(data.frame, scale=data.scale).origin
    table = source.table(request.given_names)
    rows = Rows.parse(table, request)
    column = rows.roles["user"]
    positions = find_ids(rows.users.distinct, unwanted)
    # Going by the cells also finds the users' rows that reading dropped.
    spellings = rows.table.cells[column][pd.Index(rows.users.codes).isin(positions)].unique()
    kept = ~table.cells[column].isin(spellings).to_numpy()

    role_names = {column: role for role, column in rows.roles.items()}
    names = table.header or [role_names.get(c, f"column {c + 1}") for c in range(table.width)]
    retype = table.separator is not None and not is_delimited(path)
    cells = _typed(table, rows.roles) if retype else table.cells
    same_kind = source.path is not None and Path(path).suffix == source.path.suffix
    save_table(
        cells[kept].set_axis(names, axis="columns"),
        path,
        header=table.header is not None,
        separator=table.separator if same_kind else None,
    )


def check_ids_survive(ids: pd.Index, path: PathLike) -> None:
    """Refuse ids that text and sheets would change, since spaces around a cell are trimmed."""
    if ids.inferred_type == "string" and (is_delimited(path) or output_format(path) == ".xlsx"):
        changed = ids[(ids != ids.str.strip()) | ids.str.contains("\0", regex=False)]
        if len(changed):
            raise InputError(
                f"Cannot write {path}: the id {quoted(changed[0])} would not read back with its "
                "outer spaces or zero bytes. Trim the ids, or write .parquet or .jsonl."
            )


def _check_not_input(path: PathLike, data: IndexedRatings) -> None:
    read = Provenance.of(data.frame)  # ratings made from others know their files only this way
    check_output(path, [*data.paths, *(read.paths if read else [])])


def _typed(table: Table, roles: dict[str, int]) -> pd.DataFrame:
    """Cells of text as numbers where that loses nothing, for formats that tell them apart."""
    cells = table.cells.apply(lambda texts: integers_if_plain(pd.Index(texts, dtype="str")).array)
    if "rating" in roles:
        cells[roles["rating"]] = parse_ratings(table, roles["rating"])
    return cells
