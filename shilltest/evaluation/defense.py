"""Passing ratings through a defense that cannot tell which rows are fake."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError, ModelError, ShilltestWarning, unknown
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import find_ids

Defense = Callable[[pd.DataFrame], Any]


def _audit(data: IndexedRatings) -> pd.DataFrame:
    """A defense that could not look would pass for one that found nothing."""
    from shilltest.auditing import audit

    result = audit(data)
    if not result.judged:
        warnings.warn(
            "The ratings are too few to audit, so the defense removed nothing.",
            ShilltestWarning,
            stacklevel=1,
        )
    return result.cleaned


def as_defense(defense: Any) -> Defense | None:
    if isinstance(defense, str):
        if defense.lower() != "audit":
            raise unknown("defense", defense, ["audit"])
        return _audit
    if defense is not None and not callable(defense):
        raise InputError(f'A defense is "audit" or a function of the ratings, not {defense!r}.')
    return defense


def defend(defense: Defense, data: IndexedRatings, seed: int) -> IndexedRatings:
    """What the defense lets through, in the order of `data`, which decides some models' ties."""
    shuffled = data.take(np.random.default_rng([seed, 2]).permutation(len(data)))
    answer = defense(shuffled if defense is _audit else shuffled.frame)
    kept = answer if isinstance(answer, pd.DataFrame) else getattr(answer, "cleaned", None)
    if not isinstance(kept, pd.DataFrame) or not {"user", "item", "rating"} <= {*kept}:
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
    return IndexedRatings.of(frame, data.scale)
