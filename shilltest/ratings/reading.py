"""Reading ratings from any supported source."""

from pathlib import Path
from typing import Any

import pandas as pd

from shilltest.ratings.columns import ROLES, ColumnRequest, column_named
from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.objects import declared_scale
from shilltest.ratings.provenance import Provenance, remember
from shilltest.ratings.rows import Rows
from shilltest.ratings.scale import Scale
from shilltest.ratings.scale_request import ScaleRequest
from shilltest.ratings.scaling import settle_scale
from shilltest.ratings.sources import Source
from shilltest.ratings.table import as_text


def load(
    source: Any,
    *,
    columns: Any = None,
    scale: Any = None,
    encoding: str | None = None,
    keep: Any = None,
) -> IndexedRatings:
    """`read_ratings`, with the scale, the notes and the index that computation starts from."""
    if isinstance(source, IndexedRatings) and scale is None:
        return source
    frame, rows, record, origin = _read(source, columns, scale, encoding, keep)
    users, items = rows.users.numbered("user"), rows.items.numbered("item")
    return IndexedRatings(
        frame,
        Scale(**record.scale),
        users.distinct,
        items.distinct,
        users.codes,
        items.codes,
        tuple(record.notes),
        tuple(map(Path, record.paths)),
        origin,
    )


def read_ratings(
    source: Any,
    *,
    columns: Any = None,
    scale: Any = None,
    encoding: str | None = None,
    keep: Any = None,
) -> pd.DataFrame:
    """A validated frame of `user`, `item`, `rating` and, if there is one, `timestamp`.

    `source` is a path, "-" for standard input, a DataFrame, a sparse user-item matrix, a Surprise
    Dataset or Trainset, or "ml-100k". `columns` lists the roles in file order, or maps roles to
    headers. `scale` is `(low, high)`, `(low, high, step)` or "counts". Both are inferred if left
    out, and input that can be read in two ways raises InputError.
    """
    if isinstance(source, IndexedRatings) and scale is None:
        return source.frame.copy(deep=False)
    return _read(source, columns, scale, encoding, keep)[0]


def read_profiles(source: Any, *, columns: Any = None, encoding: str | None = None) -> pd.DataFrame:
    """Profiles that another tool made: `user`, `item`, `rating`, maybe `timestamp` and `role`.

    They are parsed as ratings are, but have no scale of their own to be checked against.
    """
    request = ColumnRequest.parse(columns)
    rows = Rows.parse(Source.of(source, encoding).table(request.given_names), request)
    rows = rows.latest_of_each_pair() if "rating" in rows.roles else rows.total_of_each_pair()
    profiles = rows.frame()
    role = column_named(rows.table, "role", range(rows.table.width))
    if role is not None:
        profiles["role"] = as_text(rows.table.cells[role][rows.kept]).str.lower().array
    return profiles


def _read(
    source: Any, columns: Any, scale: Any, encoding: str | None, keep: Any
) -> tuple[pd.DataFrame, Rows, Provenance, tuple[Source, ColumnRequest]]:
    if isinstance(source, IndexedRatings):
        source, columns = source.frame, None
    wanted_columns, wanted_scale = ColumnRequest.parse(columns), ScaleRequest.parse(scale)
    origin = Source.of(source, encoding)
    rows = Rows.parse(origin.table(wanted_columns.given_names), wanted_columns)

    earlier, scale_was_given = Provenance.of(source), scale is not None
    if scale is None and (declared := declared_scale(source)):
        wanted_scale = ScaleRequest.parse(declared, "the rating_scale of its Reader")
        scale_was_given = True
    elif scale is None and earlier and "rating" in rows.roles:
        wanted_scale, scale_was_given = earlier.scale_request(rows.values), earlier.scale_was_given
    rows, settled = settle_scale(rows, wanted_scale)

    frame, paths = rows.frame(), [str(origin.path)] if origin.path else []
    header = rows.table.header or []
    if keep is None:
        keep = header if isinstance(source, pd.DataFrame) else []
    for name in (
        keep
        if keep is header
        else filter(None, ",".join([keep] if isinstance(keep, str) else keep).split(","))
    ):
        if header.index(name) not in rows.roles.values() and name not in ROLES:
            frame[name] = rows.table.cells[header.index(name)][rows.kept].reset_index(drop=True)
    record = remember(frame, settled, scale_was_given, rows.table.notes, paths, earlier)
    return frame, rows, record, (origin, wanted_columns)
