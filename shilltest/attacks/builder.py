"""The one profile builder that all attacks use."""

import zlib
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shilltest.attacks.sizes import Size, count_of
from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings

Intent = Literal["push", "nuke"]
ROLES = ("target", "selected", "filler", "disguised")
TOP, BOTTOM = 1.0, 0.0


class ProfileBuilder:
    """Fake profiles under construction.

    Items are numbers into `data.items`. Ratings are positions on the scale, from `BOTTOM` (0)
    to `TOP` (1), so an attack is written once for every scale. Each step draws from a random
    stream of its own, which makes a larger attack start with the accounts of a smaller one.
    """

    def __init__(
        self,
        data: IndexedRatings,
        targets: np.ndarray,
        n_accounts: int,
        intent: Intent,
        target_users: np.ndarray | None,
        filler_size: Size | None,
        seed: int,
        max_length: int | None = None,
    ) -> None:
        self.data = data
        self.targets = targets
        self.n_accounts = n_accounts
        self.intent = intent
        self.target_users = target_users
        self.max_length = max_length
        self.filler_count = None
        if filler_size is not None:
            self.filler_count = count_of(filler_size, data.n_items, "filler size", "items", "items")
        self.accounts = np.empty(0, dtype=np.intp)
        self.items = np.empty(0, dtype=np.intp)
        self.positions = np.empty(0)
        self.roles = np.empty(0, dtype=np.intp)
        self.exact = np.empty(0)
        """Counts to write instead of the positions, which end at a high quantile; else NaN."""
        self.times: np.ndarray | None = None
        """An attack that has its own pace sets a time for each row."""
        self._seed = seed
        self._streams: dict[str, np.random.Generator] = {}
        self._shared = targets

    def rng(self, step: str) -> np.random.Generator:
        """The seeded random stream of a named step."""
        if step not in self._streams:
            self._streams[step] = np.random.default_rng([self._seed, zlib.crc32(step.encode())])
        return self._streams[step]

    @property
    def aim(self) -> float:
        """The end of the scale that the attack moves its targets towards."""
        return TOP if self.intent == "push" else BOTTOM

    def free(self, items: np.ndarray | None = None) -> np.ndarray:
        """Those of the items (default: all) that are neither targets nor selected, in order."""
        pool = np.arange(self.data.n_items) if items is None else np.asarray(items)
        return pool[~np.isin(pool, self._shared)]

    def most_popular(self) -> np.ndarray:
        """All items, most rated first."""
        return np.argsort(-self.data.item_counts, kind="stable")

    def add(self, role: str, accounts: np.ndarray, items: np.ndarray, positions: ArrayLike) -> None:
        """Let each account rate the item beside it."""
        self.accounts = np.concatenate([self.accounts, accounts])
        self.items = np.concatenate([self.items, items])
        self.positions = np.concatenate([self.positions, np.broadcast_to(positions, len(items))])
        self.roles = np.concatenate([self.roles, np.full(len(items), ROLES.index(role))])
        self.exact = np.concatenate([self.exact, np.full(len(items), np.nan)])

    def add_copies(
        self, role: str, accounts: np.ndarray, items: np.ndarray, rows: np.ndarray
    ) -> None:
        """Let each account give the item beside it the rating of a genuine row."""
        first, positions = len(self.items), self.data.positions[rows]
        self.add(role, accounts, items, positions)
        if self.data.scale.counts:
            self.exact[first:] = np.where(positions > TOP, self.data.values[rows], np.nan)

    def add_shared(self, role: str, items: np.ndarray, positions: ArrayLike) -> None:
        """Let every account rate all the items, at one position or an accounts-by-items array."""
        grid = np.broadcast_to(positions, (self.n_accounts, len(items)))
        accounts = np.repeat(np.arange(self.n_accounts), len(items))
        self.add(role, accounts, np.tile(items, self.n_accounts), grid.ravel())
        self._shared = np.union1d(self._shared, items)

    def rows(self, role: str) -> np.ndarray:
        """A mask of the rows that have this role."""
        return self.roles == ROLES.index(role)

    def lengths(self) -> np.ndarray:
        """How many items each account has rated so far."""
        return np.bincount(self.accounts, minlength=self.n_accounts)

    def filler_counts(self, room: ArrayLike) -> np.ndarray:
        """The filler size if one was given; else what brings profiles to genuine lengths."""
        least_room = int(np.min(room))
        if least_room < (self.filler_count or 1):
            raise InputError(
                f"Too few items for the profile: it needs {self.filler_count or 1:,} filler "
                f"items, and this attack has room for {max(least_room, 0):,} of the "
                f"{self.data.n_items:,}. Lower the filler size, or use fewer targets."
            )
        if self.filler_count is not None:
            return np.full(self.n_accounts, self.filler_count)
        genuine = self.rng("lengths").choice(self.data.user_counts, self.n_accounts)
        return np.clip(genuine - self.lengths(), 1, room)

    def draw_filler(self, pool: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Accounts and items: for each account, a uniform draw from the free items of the pool."""
        free = self.free(pool)
        return self.draw_from([free] * self.n_accounts, self.filler_counts(len(free)))

    def draw_from(
        self, pools: Iterable[np.ndarray], counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Accounts and items: `counts[a]` distinct items from account a's own pool."""
        rng = self.rng("filler items")
        drawn = [rng.choice(p, n, replace=False) for p, n in zip(pools, counts, strict=True)]
        return np.repeat(np.arange(self.n_accounts), counts), np.concatenate(drawn)

    def like_everything(self, items: np.ndarray) -> np.ndarray:
        """Ratings from a normal with the global mean and deviation."""
        positions = self.data.positions
        return self.rng("filler ratings").normal(positions.mean(), positions.std(), len(items))

    def like_each_item(self, items: np.ndarray) -> np.ndarray:
        """Ratings from a normal with each item's mean and deviation."""
        means, spreads = self.data.item_positions[items], self.data.item_spreads[items]
        if (unrated := self.data.item_counts[items] == 0).any():
            means = np.where(unrated, self.data.positions.mean(), means)
            spreads = np.where(unrated, self.data.positions.std(), spreads)
        return self.rng("filler ratings").normal(means, spreads)

    def shorten(self) -> None:
        """Drop each account's last ratings past `max_length`. The target votes always stay."""
        if self.max_length is None or self.lengths().max() <= self.max_length:
            return
        place = pd.Series(self.accounts).groupby(self.accounts).cumcount().to_numpy()
        kept = (place < self.max_length) | self.rows("target")
        for name in ("accounts", "items", "positions", "roles", "exact", "times"):
            if (column := getattr(self, name)) is not None:
                setattr(self, name, column[kept[: len(column)]])

    def frame(self, ids: pd.Index, times: np.ndarray | None) -> pd.DataFrame:
        """The finished profiles, account by account."""
        order = np.argsort(self.accounts, kind="stable")
        ratings = self.data.scale.from_unit(self.positions)
        columns = {
            "user": ids[self.accounts[order]],
            "item": self.data.items[self.items[order]],
            "rating": np.where(np.isnan(self.exact), ratings, self.exact)[order],
            "role": pd.Index(ROLES)[self.roles[order]],
        }
        return pd.DataFrame(columns if times is None else {**columns, "timestamp": times[order]})
