"""Reading ratings from any supported source."""

from typing import Any

import pandas as pd

from shilltest.ratings.columns import ColumnRequest, column_named
from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.objects import declared_scale
from shilltest.ratings.provenance import Provenance, remember
from shilltest.ratings.rows import Rows
from shilltest.ratings.scale_request import ScaleRequest
from shilltest.ratings.scaling import settle_scale
from shilltest.ratings.sources import Source
from shilltest.ratings.table import as_text


def load(
    source: Any, *, columns: Any = None, scale: Any = None, encoding: str | None = None
) -> IndexedRatings:
    """`read_ratings`, with the scale, the notes and the index that computation starts from."""
    if isinstance(source, IndexedRatings):
        if scale is None:
            return source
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

    data = IndexedRatings(
        rows.frame(),
        settled,
        rows.users.distinct,
        rows.items.distinct,
        rows.users.codes,
        rows.items.codes,
        rows.table.notes,
        (origin.path,) if origin.path else (),
        (origin, wanted_columns),
    )
    return remember(data, scale_was_given, earlier)


def read_ratings(
    source: Any, *, columns: Any = None, scale: Any = None, encoding: str | None = None
) -> pd.DataFrame:
    """A validated frame of `user`, `item`, `rating` and, if there is one, `timestamp`.

    `source` is a path, "-" for standard input, a DataFrame, a sparse user-item matrix, a Surprise
    Dataset or Trainset, or "ml-100k". `columns` lists the roles in file order, or maps roles to
    headers. `scale` is `(low, high)`, `(low, high, step)` or "counts". Both are inferred if left
    out, and input that can be read in two ways raises InputError.
    """
    return load(source, columns=columns, scale=scale, encoding=encoding).frame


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
        profiles["role"] = as_text(rows.table.cells[role]).str.lower().array
    return profiles
