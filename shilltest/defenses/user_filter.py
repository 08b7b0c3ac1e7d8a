"""Running a user's filter, so that it cannot tell which rows are fake, and checking its answer."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shilltest.defenses.editing import shuffled
from shilltest.errors import ModelError, ShilltestWarning
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import find_ids

_ROLES = ("user", "item", "rating")
_WEIGHT = re.compile(r"weight|confidence|importance|trust|^(w|wt|conf)$", re.IGNORECASE)


def run_filter(
    keep: Callable[[pd.DataFrame], Any], data: IndexedRatings, seed: int
) -> IndexedRatings:
    """What the filter lets through, in the order of `data`, which decides some models' ties."""
    answer = keep(shuffled(data, seed).frame)
    kept = answer if isinstance(answer, pd.DataFrame) else getattr(answer, "cleaned", None)
    if not isinstance(kept, pd.DataFrame) or not {*_ROLES} <= {*kept}:
        raise ModelError(
            f"The defense returned {type(answer).__name__}. Return the ratings to keep, "
            "as a DataFrame with the columns user, item and rating."
        )
    if kept.empty:
        raise ModelError("The defense removed every rating.")
    users, items = find_ids(data.users, kept["user"]), find_ids(data.items, kept["item"])
    given = pd.Index(data.user_codes.astype(np.int64) * data.n_items + data.item_codes)
    rows = given.get_indexer(
        np.where(np.minimum(users, items) < 0, -1, users * data.n_items + items)
    )
    values = pd.to_numeric(kept["rating"], errors="coerce").to_numpy(dtype=float)
    if (rows < 0).any() or pd.Index(rows).has_duplicates or not np.isfinite(values).all():
        raise ModelError(
            "A defense may drop rows or change ratings to other numbers, nothing else."
        )
    order = np.argsort(rows)
    frame = data.frame.iloc[rows[order]].assign(rating=values[order]).reset_index(drop=True)
    for name in kept.columns.difference(_ROLES, sort=False):
        column = kept[name].iloc[order].reset_index(drop=True)
        if name not in frame or not column.equals(frame[name]):
            _report_column(str(name))
            frame[name] = column
    return replace(IndexedRatings.of(frame, data.scale), matrix_shape=data.matrix_shape)


def _report_column(name: str) -> None:
    if _WEIGHT.search(name):
        raise ModelError(
            f"The defense set the column {name!r}, but models learn from user, item and rating, "
            "so it would have no effect. Drop rows or change their ratings instead."
        )
    warnings.warn(
        f"The defense sets the column {name!r}, which only a custom model gets to see.",
        ShilltestWarning,
        stacklevel=1,
    )
