"""Reading ratings from any supported source."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError, ResourceError
from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.reading import objects
from shilltest.ratings.reading.formats import read_table
from shilltest.ratings.reading.options import Options, ScaleRequest
from shilltest.ratings.reading.provenance import Provenance, remember
from shilltest.ratings.reading.roles import column_named
from shilltest.ratings.reading.rows import Rows
from shilltest.ratings.reading.scaling import settle_scale
from shilltest.ratings.reading.sources import Source
from shilltest.ratings.reading.table import Table, option


def load(
    source: Any,
    *,
    columns: Any = None,
    scale: Any = None,
    encoding: str | None = None,
    layout: str | None = None,
    weights: Any = None,
    keep: Any = None,
) -> IndexedRatings:
    """`read_ratings`, with the scale, the notes and the index that computation starts from."""
    if isinstance(source, IndexedRatings):
        if scale is None and keep is None:
            return source
        source, columns, layout, weights = source.frame, None, None, None
    options = Options.parse(columns, layout, weights, keep, scale)
    earlier, scale_was_given = Provenance.of(source), scale is not None
    if earlier and not earlier.has_times and "timestamp" not in source and columns is None:
        options = replace(options, headers={"timestamp": None})  # a kept date is no time
    with opened(source, options, encoding) as (table, file):
        rows, wanted = Rows.parse(table, options), options.scale
        if scale is None and (declared := objects.declared_scale(source)):
            wanted = ScaleRequest.parse(declared, "the rating_scale of its Reader")
            scale_was_given = True
        elif scale is None and earlier and not rows.are_events:
            wanted, scale_was_given = earlier.scale_request(rows.values), earlier.scale_was_given
        rows, settled = settle_scale(rows, wanted)
        data = IndexedRatings(
            rows.frame(),
            settled,
            rows.users.distinct.rename("user"),
            rows.items.distinct.rename("item"),
            rows.users.codes.astype(np.int32, copy=False),
            rows.items.codes.astype(np.int32, copy=False),
            rows.table.notes,
            (file.path,) if file and file.path else (),
            file and (file, options),
            table.matrix_shape,
        )
    return remember(data, scale_was_given, earlier)


def read_ratings(
    source: Any,
    *,
    columns: Any = None,
    scale: Any = None,
    encoding: str | None = None,
    layout: str | None = None,
    weights: Any = None,
    keep: Any = None,
) -> pd.DataFrame:
    """A validated frame of `user`, `item`, `rating`, maybe `timestamp`, and the kept columns.

    `source` is a path, "-" for standard input, a DataFrame, a sparse user-item matrix, a Surprise
    Dataset or Trainset, or "ml-100k". `columns` lists the roles in file order, or maps roles to
    headers. `scale` is `(low, high)`, `(low, high, step)`, "counts" or "signed". Both are inferred
    if left out, and input that can be read in two ways raises InputError. `layout` is "wide",
    "lists" or "blocks". `weights` maps types of events to numbers. `keep` names other columns to
    carry along; by default, none of a file's and all of a DataFrame's.
    """
    options = {"encoding": encoding, "layout": layout, "weights": weights, "keep": keep}
    data = load(source, columns=columns, scale=scale, **options)
    return data.frame.copy() if data is source else data.frame


def read_profiles(
    source: Any, *, columns: Any = None, encoding: str | None = None, layout: str | None = None
) -> pd.DataFrame:
    """Profiles that another tool made, with all their columns, of which one may be `role`.

    They are parsed as ratings are, but have no scale of their own to be checked against.
    """
    options = Options.parse(columns, layout)
    with opened(source, options, encoding) as (table, _):
        rows = Rows.parse(table, options, keep_all=True)
        rows = rows.total_of_each_pair() if rows.are_events else rows.latest_of_each_pair()
        profiles = rows.frame()
        if (role := column_named(table, "role", rows.kept_columns.values())) is not None:
            profiles["role"] = profiles.pop(table.heading(role)).astype(str).str.strip().str.lower()
    return profiles


@contextmanager
def opened(
    source: Any, options: Options, encoding: str | None = None
) -> Iterator[tuple[Table, Source | None]]:
    """A source's table, and its file. Text is decoded when it is used, inside the block."""
    file = None
    try:
        if isinstance(source, pd.DataFrame):
            yield objects.frame_table("The DataFrame", source, options, from_file=False), None
        elif isinstance(source, str) and source == objects.BUILT_IN and not os.path.isfile(source):
            yield objects.built_in_table(), None
        elif isinstance(source, str | os.PathLike) or hasattr(source, "read"):
            yield read_table(file := Source.of(source, encoding), options), file
        else:
            yield objects.object_table(source), None
    except (UnicodeError, MemoryError) as error:
        name = file.name if file else "The ratings"
        if isinstance(error, MemoryError):
            raise ResourceError(f"{name} does not fit in memory. Use fewer users.") from None
        way_out = f"Save it as UTF-8, or give its encoding, as in {option('encoding', 'latin-1')}."
        raise InputError(f"{name} is not UTF-8 throughout: {error}. {way_out}") from error
