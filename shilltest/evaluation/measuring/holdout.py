"""Ratings kept from the model, to measure its accuracy."""

from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from shilltest.attacks.sizes import parse_size
from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings, Scale, load
from shilltest.ratings.ids import find_ids
from shilltest.text import counted

_DEFAULT_SHARE = 0.2


@dataclass(frozen=True)
class HeldOut:
    """Ratings in a users-by-items matrix that is numbered like the training data."""

    matrix: csr_array
    scale: Scale
    note: str
    paths: tuple[Path, ...] = ()

    def errors(self, users: np.ndarray, scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Each user's sum of squared errors, and their number. `columns` maps items to scores."""
        held = self.matrix[users].tocoo()
        predicted = scores[held.row, columns[held.col]]
        known = np.isfinite(predicted)
        misses = np.clip(predicted[known], self.scale.low, self.scale.high) - held.data[known]
        sums = (np.bincount(held.row[known], each, len(users)) for each in (misses**2, None))
        return np.column_stack(list(sums))

    def hits(self, users: np.ndarray, lists: np.ndarray) -> np.ndarray:
        """Each user's recall and nDCG of the held-out items that they liked; NaN without any."""
        held = self.matrix[users].tocoo()
        liked = self.scale.liked(held.data)
        rows, items = held.row[liked], held.col[liked]
        found = lists[rows] == items[:, None]
        gains = 1 / np.log2(np.arange(lists.shape[1]) + 2)
        n_liked = np.bincount(rows, minlength=len(users))
        ideal = np.cumsum(gains)[np.clip(n_liked, 1, len(gains)) - 1]
        recall = np.bincount(rows, found.any(axis=1), len(users)) / np.maximum(n_liked, 1)
        ndcg = np.bincount(rows, found @ gains, len(users)) / ideal
        return np.where(n_liked[:, None] > 0, np.column_stack([recall, ndcg]), np.nan)


def hold_out(
    data: IndexedRatings, holdout: Any, seed: int
) -> tuple[IndexedRatings, HeldOut | None]:
    """The training ratings and the held-out ones, from a share or from other ratings."""
    if holdout is None or holdout is False:
        return data, None
    if isinstance(holdout, str) and holdout.endswith("%"):
        holdout = parse_size(holdout, "holdout")
    if isinstance(holdout, Real):
        share = _DEFAULT_SHARE if holdout is True else float(holdout)
        chosen = _draw(data, share, np.random.default_rng([seed, 1]))
        data, test = data.take(~chosen), data.take(chosen)
    else:
        test = load(holdout, scale=data.scale)
    users = find_ids(data.users, test.users)[test.user_codes]
    items = find_ids(data.items, test.items)[test.item_codes]
    known = (users >= 0) & (items >= 0)
    if not known.any():
        raise InputError("No held-out rating has a user and an item from the training ratings.")
    keys = users[known] * data.n_items + items[known]
    if np.isin(keys, data.user_codes.astype(np.int64) * data.n_items + data.item_codes).any():
        raise InputError(
            "Some held-out ratings are in the training ratings too. Remove them there."
        )
    note = f"{counted(int(known.sum()), 'rating')} are held out for accuracy; no model sees them."
    if not known.all():
        note += f" {np.sum(~known):,} more have an unknown user or item, and are ignored."
    pairs = (users[known], items[known])
    matrix = csr_array((test.values[known], pairs), shape=(data.n_users, data.n_items))
    return data, HeldOut(matrix, data.scale, note, test.paths)


def _draw(data: IndexedRatings, share: float, rng: np.random.Generator) -> np.ndarray:
    """A random share of the rows, sparing one of each user and of each item."""
    if not 0 < share < 1:
        raise InputError(f"holdout must be a share between 0 and 1, such as 0.2, not {share:g}.")
    order = rng.permutation(len(data))
    free = np.ones(len(data), dtype=bool)
    for codes in (data.user_codes, data.item_codes):
        free[order[np.unique(codes[order], return_index=True)[1]]] = False
    chosen = np.zeros(len(data), dtype=bool)
    chosen[order[free[order]][::-1][: round(share * len(data))]] = True
    if not chosen.any():
        raise InputError(f"A holdout of {share:g} leaves no rating to test on. Raise it.")
    return chosen
