"""Tables from ratings already in memory: frames, sparse matrices and Surprise's data."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import chain
from typing import Any

import pandas as pd
from scipy import sparse

from shilltest.errors import InputError
from shilltest.ratings.reading import limits
from shilltest.ratings.reading.layouts import long_table
from shilltest.ratings.reading.names import role_of
from shilltest.ratings.reading.options import Options
from shilltest.ratings.reading.table import Table

BUILT_IN = "ml-100k"
_COLUMNS = ["user", "item", "rating", "timestamp"]


def object_table(source: Any) -> Table:
    if sparse.issparse(source):
        return replace(matrix_table("The matrix", source), from_file=False)
    if hasattr(source, "raw_ratings"):
        return _rows_table("The Surprise Dataset", source.raw_ratings)
    if hasattr(source, "to_raw_uid"):
        return _rows_table("The Surprise Trainset", list(_in_training_order(source)))
    raise InputError(
        f"Cannot read ratings from a {type(source).__name__}. Give a file's path, a pandas "
        "DataFrame with one rating a row, a sparse user-item matrix, or a Surprise Trainset or "
        "Dataset (without predefined folds)."
    )


def declared_scale(source: Any) -> tuple[float, float] | None:
    """The rating scale that a Surprise Dataset or Trainset carries."""
    if isinstance(source, pd.DataFrame):
        return None
    return getattr(getattr(source, "reader", source), "rating_scale", None)


def frame_table(name: str, frame: pd.DataFrame, options: Options, from_file: bool = True) -> Table:
    in_columns = {role_of(str(label)) for label in frame.columns}
    in_index = {role_of(str(label)) for label in frame.index.names if label is not None}
    by_user = options.layout != "long" and "user" not in in_columns
    if by_user and (options.layout == "wide" or not isinstance(frame.index, pd.RangeIndex)):
        frame = frame.rename_axis("user").reset_index()
    elif in_index - in_columns - {None}:
        frame = frame.reset_index(allow_duplicates=True)
    if options.layout != "long":
        rows = zip(frame.index, frame.to_numpy(dtype=object), strict=True)
        header = [("header", frame.columns)] * (options.layout == "wide")
        return long_table(name, chain(header, rows), options, from_file=from_file)
    limits.check_shape(name, *frame.shape)
    table = Table.of(name, frame, from_file=from_file)
    return replace(table, labels=pd.RangeIndex(1, len(table) + 1)) if from_file else table


def matrix_table(name: str, matrix: Any) -> Table:
    if matrix.ndim != 2:
        raise InputError(f"{name} has the shape {matrix.shape}. Give one of users by items.")
    limits.check_shape(name, matrix.nnz, 3)
    entries = matrix.tocoo()
    users, items = entries.row.astype("int64"), entries.col.astype("int64")
    frame = pd.DataFrame({"user": users, "item": items, "rating": entries.data})
    note = "Took the matrix's rows as users and its columns as items, numbered from 0."
    shape = (int(matrix.shape[0]), int(matrix.shape[1]))
    return Table.of(name, frame, unit="entry", notes=(note,), matrix_shape=shape)


def built_in_table() -> Table:
    """MovieLens-100K, which Surprise downloads once."""
    from surprise import Dataset

    try:
        with redirect_stdout(sys.stderr):
            dataset = Dataset.load_builtin(BUILT_IN, prompt=False)
    except Exception as error:  # whatever the network or a cut-off archive raises
        raise InputError(
            f"Surprise could not download {BUILT_IN}: {error}. Get ml-100k.zip from "
            "grouplens.org and give its path."
        ) from error
    return replace(_rows_table(BUILT_IN, dataset.raw_ratings), from_file=True)


def _rows_table(name: str, rows: list[tuple]) -> Table:
    frame = pd.DataFrame(rows)
    if frame.shape[1] > 3 and frame[3].isna().all():
        frame = frame.drop(columns=3)
    return Table.of(name, frame.set_axis(_COLUMNS[: frame.shape[1]], axis=1), from_file=False)


def _in_training_order(trainset: Any) -> Iterator[tuple]:
    """Ratings in an order that keeps each user's and each item's own, which decide KNN ties."""
    by_user = {user: deque(rated) for user, rated in trainset.ur.items()}
    by_item = {item: deque(raters) for item, raters in trainset.ir.items()}
    waiting = list(reversed(by_user))
    while waiting:
        user = waiting.pop()
        while by_user[user] and by_item[by_user[user][0][0]][0][0] == user:
            item, rating = by_user[user].popleft()
            by_item[item].popleft()
            yield trainset.to_raw_uid(user), trainset.to_raw_iid(item), rating
            if by_item[item]:
                waiting.append(by_item[item][0][0])
    for user, rated in by_user.items():  # left only if the two orders were edited to disagree
        for item, rating in rated:
            yield trainset.to_raw_uid(user), trainset.to_raw_iid(item), rating
