"""Who is measured, and on which items."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.evaluation.measuring.holdout import HeldOut
from shilltest.models.ranking import tie_order
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import new_ids

Targets = tuple[int, ...]
_NEW_LISTING = "(new)"


@dataclass(frozen=True)
class View:
    """Users and items are numbers into `data`. The number after the last is a new listing."""

    data: IndexedRatings
    users: np.ndarray
    floor: int
    top_n: int
    held_out: HeldOut | None = None

    @property
    def new_item(self) -> int:
        return self.data.n_items

    def data_for(self, targets: Targets) -> IndexedRatings:
        """The clean ratings, with the new listing among the items if it is a target."""
        return self._with_new_item if self.new_item in targets else self.data

    def ids(self, targets: Targets) -> list[Any]:
        return self.data_for(targets).items[list(targets)].tolist()

    def counts(self, targets: Targets) -> np.ndarray:
        return self.data_for(targets).item_counts[list(targets)]

    def catalog(self, targets: Targets) -> np.ndarray:
        """The items that lists rank, in the order that breaks ties."""
        ranked = np.append(self.data.item_counts >= self.floor, False)
        ranked[list(targets)] = True
        return self._tie_order[ranked[self._tie_order]]

    @cached_property
    def judges(self) -> np.ndarray:
        """For each item, the number of measured users who have not rated it."""
        raters = np.bincount(self.data.matrix[self.users].indices, minlength=self.data.n_items)
        return len(self.users) - raters

    def check(self, targets: Targets) -> None:
        """Refuse a view in which the numbers would mean nothing."""
        known = tuple(target for target in targets if target != self.new_item)
        catalog, n = self.catalog(known), self.top_n
        rated = self.data.sparse(np.ones(len(self.data), np.int32))[self.users]
        unrated = len(catalog) - np.median(rated[:, catalog].sum(axis=1))
        if len(catalog) < 2 * n or unrated <= n:
            raise InputError(
                f"Too few items for a top-{n}: {len(catalog):,} have {self.floor} or more ratings "
                f"and a typical user has not rated {unrated:,.0f} of them, so nearly any item "
                "would be a hit. Lower top_n (--top-n) or min_item_ratings (--min-item-ratings)."
            )
        if by_everyone := tuple(target for target in known if not self.judges[target]):
            raise InputError(
                f"Every measured user has rated the target {self.ids(by_everyone)[0]!r}, "
                "so it is in nobody's list. Choose another target."
            )

    @cached_property
    def _tie_order(self) -> np.ndarray:
        return np.append(tie_order(self.data.n_items), self.new_item)

    @cached_property
    def _with_new_item(self) -> IndexedRatings:
        items = self.data.items
        if pd.api.types.is_integer_dtype(items.dtype) or _NEW_LISTING in items:
            listing = new_ids(items, 1, np.random.default_rng(0))
        else:
            listing = pd.Index([_NEW_LISTING], dtype=items.dtype)
        return replace(self.data, items=items.append(listing.rename(items.name)))
