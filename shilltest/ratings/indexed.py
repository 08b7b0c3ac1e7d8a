"""The one indexed, sparse form of a rating set that all computation starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from shilltest.ratings.scale import Scale


@dataclass(frozen=True, eq=False)
class IndexedRatings:
    """Valid ratings, with users and items numbered in order of first appearance.

    That order is Surprise's own, and does not depend on how the ids are spelled.
    `frame` has `user`, `item`, `rating` and maybe `timestamp` (Unix seconds), one row a pair,
    and then the kept columns.
    `notes` are sentences on what reading assumed or dropped, and `paths` the files it read.
    `origin` leads back to the source's cells. If the source was a sparse matrix of `matrix_shape`,
    the genuine ids are its row and column numbers.
    """

    frame: pd.DataFrame
    scale: Scale
    users: pd.Index
    items: pd.Index
    user_codes: np.ndarray
    item_codes: np.ndarray
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()
    origin: Any = field(default=None, repr=False)
    matrix_shape: tuple[int, int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"origin": None}  # workers need no copy of the source

    @classmethod
    def of(cls, frame: pd.DataFrame, scale: Scale, notes: Sequence[str] = ()) -> Self:
        """Index a frame that is already valid."""
        user_codes, users = pd.factorize(frame["user"])
        item_codes, items = pd.factorize(frame["item"])
        return cls(
            frame,
            scale,
            users.rename("user"),
            items.rename("item"),
            user_codes.astype(np.int32),
            item_codes.astype(np.int32),
            tuple(notes),
        )

    def take(self, rows: np.ndarray) -> Self:
        """Some rows (a mask or positions), on the same scale."""
        part = self.of(self.frame.iloc[rows].reset_index(drop=True), self.scale, self.notes)
        return replace(part, paths=self.paths, matrix_shape=self.matrix_shape)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def n_users(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def kept_columns(self) -> list[str]:
        """The frame's other columns, which travel with the ratings."""
        return [name for name in self.frame if name not in ("user", "item", "rating", "timestamp")]

    @cached_property
    def values(self) -> np.ndarray:
        return self.frame["rating"].to_numpy(dtype=float)

    @cached_property
    def positions(self) -> np.ndarray:
        """Each rating's place on the scale, 0 at the bottom and 1 at the top."""
        return self.scale.to_unit(self.values)

    @cached_property
    def timestamps(self) -> np.ndarray | None:
        """Unix seconds, NaN where a row has none."""
        return self.frame["timestamp"].to_numpy(dtype=float) if "timestamp" in self.frame else None

    @cached_property
    def matrix(self) -> csr_array:
        """Users by items. A rating of zero is a stored entry."""
        return self.sparse(self.values)

    def sparse(self, per_rating: np.ndarray) -> csr_array:
        """A users-by-items matrix of one value for each row of the frame."""
        pairs = (self.user_codes, self.item_codes)
        return csr_array((per_rating, pairs), shape=(self.n_users, self.n_items))

    @cached_property
    def user_counts(self) -> np.ndarray:
        return np.bincount(self.user_codes, minlength=self.n_users)

    @cached_property
    def item_counts(self) -> np.ndarray:
        return np.bincount(self.item_codes, minlength=self.n_items)

    def sum_by_user(self, per_rating: np.ndarray) -> np.ndarray:
        return np.bincount(self.user_codes, per_rating, self.n_users)

    def mean_by_user(self, per_rating: np.ndarray) -> np.ndarray:
        return self.sum_by_user(per_rating) / self.user_counts

    def mean_by_item(self, per_rating: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # NaN for an item without ratings
            return np.bincount(self.item_codes, per_rating, self.n_items) / self.item_counts

    @cached_property
    def item_means(self) -> np.ndarray:
        return self.mean_by_item(self.values)

    @cached_property
    def item_positions(self) -> np.ndarray:
        """Each item's mean place on the scale."""
        return self.mean_by_item(self.positions)

    @cached_property
    def item_spreads(self) -> np.ndarray:
        """The standard deviation of each item's places on the scale."""
        deviations = self.positions - self.item_positions[self.item_codes]
        return np.sqrt(self.mean_by_item(deviations**2))

    @cached_property
    def rows_by_user(self) -> np.ndarray:
        """Row numbers grouped by user; user u's are `[user_starts[u]:user_starts[u + 1]]`."""
        return np.argsort(self.user_codes, kind="stable")

    @cached_property
    def user_starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.user_counts)])

    def describe(self) -> list[str]:
        """What a report says about its data."""
        size = f"{len(self):,} ratings by {self.n_users:,} users of {self.n_items:,} items"
        return [f"{size}. Scale: {self.scale}.", *self.notes]
