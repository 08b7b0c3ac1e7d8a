"""Checking partial labels, and lining them up with the accounts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.ids import find_ids


def align_labels(labels: Any, users: pd.Index) -> tuple[np.ndarray, list[str]]:
    """Each user's label (1 fake, 0 genuine, NaN unknown), and notes on what was used."""
    known = np.full(len(users), np.nan)
    if labels is None:
        return known, []
    if isinstance(labels, Mapping):
        labels = pd.Series(list(labels.values()), pd.Index(list(labels), dtype=object), object)
    if not isinstance(labels, pd.Series):
        raise InputError(
            "labels must be a Series or a dict from user ids to 1 (fake) or 0 (genuine), "
            f"not a {type(labels).__name__}. For a table, use table.set_index('user')['label']."
        )
    labels = labels.dropna()
    if labels.empty:
        return known, ["The labels are empty, so none were used."]
    values = pd.to_numeric(labels.astype(object), errors="coerce").to_numpy(dtype=float)
    invalid = (values != 0) & (values != 1)
    if invalid.any():
        user, value = next(iter(labels[invalid].astype(object).items()))
        raise InputError(
            f"User {user} has the label {value!r}. Use 1 for fake and 0 for genuine, "
            "and leave unknown users out."
        )
    places = find_ids(users, labels.index)
    found = places >= 0
    if not found.any():
        raise InputError(
            f"None of the labelled users is in the ratings: the labels have ids like "
            f"{labels.index[:3].tolist()}, the ratings like {users[:3].tolist()}. "
            "Index the labels by user id."
        )
    known[places[found]] = values[found]
    torn = places[found][known[places[found]] != values[found]]
    if len(torn):
        raise InputError(f"User {users[torn[0]]} is labelled both 0 and 1. Keep one label.")
    notes = [
        f"Labels: {(known == 1).sum():,} fake, {(known == 0).sum():,} genuine and "
        f"{np.isnan(known).sum():,} unknown. A labelled account keeps its label."
    ]
    if not found.all():
        notes.append(
            f"Labels of users who are not in the ratings were ignored: {(~found).sum():,}."
        )
    return known, notes
