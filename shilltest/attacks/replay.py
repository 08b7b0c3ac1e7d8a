"""The Replay attack: profiles that another tool made."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shilltest.attacks.base import check_intent
from shilltest.attacks.sizes import Size, count_accounts, require_room
from shilltest.errors import InputError, ShilltestWarning, require_count
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.ids import new_ids, require_ids
from shilltest.ratings.injection import borrow_times, check_profiles
from shilltest.ratings.reading import read_profiles
from shilltest.text import counted, listed

_SHARED_BY = 0.8
_ALREADY_LEANING = 0.75


@dataclass(frozen=True, repr=False, eq=False)
class Replay:
    """Injects given profiles (a file or a frame of user, item, rating) as they are, under new ids.

    A smaller size draws some of them, and a larger one uses them again.
    """

    profiles: Any
    name: ClassVar[str] = "replay"

    def __post_init__(self) -> None:
        # Read now, so that workers and the cache see the content and not a path.
        object.__setattr__(self, "profiles", read_profiles(self.profiles))

    def __repr__(self) -> str:
        return f"Replay(<{counted(self.n_profiles, 'profile')}>)"

    def in_words(self) -> str:
        return "replayed profiles"

    @property
    def n_profiles(self) -> int:
        return int(self.profiles["user"].nunique())

    def targets(self, ratings: Any, intent: str = "push") -> list[Any]:
        """The items marked `target`, or else those that the profiles push or nuke together."""
        data = load(ratings)
        _, _, items, values = check_profiles(data, self.profiles)
        if "role" in self.profiles and (marked := self.profiles["role"] == "target").any():
            return data.items[pd.unique(items[marked.to_numpy(dtype=bool)])].tolist()
        sign = 1 if check_intent(intent, data) == "push" else -1
        at_end = sign * (data.scale.to_unit(values) - 0.5) >= 0.5 - 1e-9
        votes = np.bincount(items[at_end | data.scale.counts], minlength=data.n_items)
        shared = votes >= max(_SHARED_BY * self.n_profiles, 2)
        # Items that the crowd already rates that way are a bandwagon's cover, not its aim.
        standing = sign * (data.item_counts if data.scale.counts else data.item_means)
        aimed = shared & (standing < np.quantile(standing, _ALREADY_LEANING))
        if not aimed.any() and shared.sum() != 1:
            raise InputError(
                f"The profiles do not show which items they {intent}. "
                "Name them with targets (--target), or check the intent."
            )
        return data.items[aimed if aimed.any() else shared].tolist()

    def generate(
        self,
        ratings: Any,
        targets: Any = None,
        size: Size | str | None = None,
        *,
        intent: str = "push",
        users: Any = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """The profiles, all of them by default. `targets` only sets the `role` column."""
        data = load(ratings)
        owners, _, items, values = check_profiles(data, self.profiles)
        aimed = self.targets(data, intent) if targets is None else targets
        target_numbers = require_ids(data.items, aimed, "target")
        if len(unrated := np.setdiff1d(target_numbers, items)):
            _say(f"No replayed profile rates the target {listed(data.items[unrated])}.")
        _require_direction(data, items, values, target_numbers, check_intent(intent, data))
        count = self.n_profiles if size is None else count_accounts(size, data.n_users)
        require_room(count, len(owners) // self.n_profiles)
        if count > self.n_profiles:
            _say(f"There are {counted(self.n_profiles, 'profile')}; larger attacks repeat them.")

        rng = np.random.default_rng(require_count("seed", seed, 0))
        chosen = np.sort(np.resize(rng.permutation(self.n_profiles), count))
        rows_of = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
        rows = np.concatenate([rows_of[owner] for owner in chosen])
        accounts = np.repeat(np.arange(count), np.bincount(owners)[chosen])
        columns = {
            "user": new_ids(data.users, count, rng)[accounts],
            "item": data.items[items[rows]],
            "rating": values[rows],
            "role": np.where(np.isin(items[rows], target_numbers), "target", "filler"),
        }
        return pd.DataFrame({**columns, **self._times(data, rows, accounts, rng)})

    def _times(
        self, data: IndexedRatings, rows: np.ndarray, accounts: np.ndarray, rng: np.random.Generator
    ) -> dict[str, Any]:
        if data.timestamps is None:
            return {}
        if "timestamp" in self.profiles:
            return {"timestamp": self.profiles["timestamp"].to_numpy()[rows]}
        return {"timestamp": borrow_times(data, accounts, rng)}


def _require_direction(
    data: IndexedRatings, items: np.ndarray, values: np.ndarray, targets: np.ndarray, intent: str
) -> None:
    """A nuke that is measured as a push would look harmless."""
    given = pd.Series(data.scale.to_unit(values)).groupby(items).mean().reindex(targets)
    contrary, other = (given < 0.45, "nuke") if intent == "push" else (given > 0.55, "push")
    if contrary.any() and not data.scale.counts:
        raise InputError(
            f"The profiles {other} the target {listed(data.items[targets[contrary]])}, but the "
            f"intent is {intent}. Give the intent {other} (--intent), or name other targets."
        )


def _say(message: str) -> None:
    warnings.warn(message, ShilltestWarning, stacklevel=3)
