"""The Copycat attack: genuine profiles, lightly changed."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import ProfileBuilder
from shilltest.errors import require_between

_POWER_SHARE = 0.05


@dataclass(frozen=True, kw_only=True, repr=False)
class Copycat(Attack):
    """Each account copies a genuine profile: a random one, or one of the longest 5%.

    A share `resample` of its items is swapped for others, drawn by popularity and rated around
    their means. With a `filler_size`, the copy is cut or topped up to that length.
    """

    resample: float = 0.2
    power_users: bool = False
    words: ClassVar[str] = "altered copies of genuine profiles"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("resample", self.resample, 0, 1)

    def build(self, profiles: ProfileBuilder) -> None:
        data = profiles.data
        donors = np.argsort(-data.user_counts, kind="stable")
        if self.power_users:
            donors = donors[: max(1, round(_POWER_SHARE * data.n_users))]
        donors = profiles.rng("donors").choice(donors, profiles.n_accounts)
        free = np.zeros(data.n_items, dtype=bool)
        free[profiles.free()] = True
        profiles.filler_counts(free.sum())  # refuses a filler size that cannot fit

        rng = profiles.rng("copies")
        copied, filled = [], []
        for donor in donors:
            rows = data.rows_by_user[data.user_starts[donor] : data.user_starts[donor + 1]]
            rows = rng.permutation(rows[free[data.item_codes[rows]]])
            length = profiles.filler_count or max(len(rows), 1)
            rows = rows[: round((1 - self.resample) * min(length, len(rows)))]
            items = data.item_codes[rows]
            while len(items) < length:
                # The item of a random rating is a draw by popularity.
                others = data.item_codes[rng.integers(len(data), size=2 * length)]
                items = pd.unique(np.append(items, others[free[others]]))[:length]
            copied.append(np.pad(rows, (0, length - len(rows)), constant_values=-1))
            filled.append(items)
        rows, items = np.concatenate(copied), np.concatenate(filled)
        accounts = np.repeat(np.arange(profiles.n_accounts), [len(own) for own in filled])
        positions = np.where(rows >= 0, data.positions[rows], profiles.like_each_item(items))
        profiles.add("filler", accounts, items, positions)
