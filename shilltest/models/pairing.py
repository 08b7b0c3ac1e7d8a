"""What makes a clean fit and an attacked fit comparable."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shilltest.ratings import IndexedRatings


@dataclass(frozen=True, eq=False)
class Pairing:
    """One seed and one layout for all fits of a repeat.

    Adding a user shifts every later random draw, which moves a factor model as much as a new
    seed does. So each clean user and item keeps its slot, and newcomers get spare slots.
    """

    seed: int
    users: pd.Index
    items: pd.Index
    spare_users: int = 0

    def user_slots(self, data: IndexedRatings) -> tuple[np.ndarray, int]:
        """The slot of each of the data's users, and the number of slots."""
        return _slots(self.users, data.users, self.spare_users)

    def item_slots(self, data: IndexedRatings) -> tuple[np.ndarray, int]:
        return _slots(self.items, data.items, 0)


def _slots(clean: pd.Index, present: pd.Index, spare: int) -> tuple[np.ndarray, int]:
    slots = clean.get_indexer(present)
    new = slots < 0
    slots[new] = len(clean) + np.arange(new.sum())
    return slots, len(clean) + max(spare, int(new.sum()))
