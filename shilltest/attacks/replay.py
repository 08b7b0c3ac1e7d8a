"""The Replay attack: profiles that another tool made."""

import warnings
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shilltest.attacks.base import check_intent
from shilltest.attacks.foreign import fitted_to, infer_targets, require_direction
from shilltest.attacks.sizes import Size, count_accounts, require_room
from shilltest.errors import ShilltestWarning, require_count
from shilltest.ratings import load
from shilltest.ratings.ids import new_ids, require_ids
from shilltest.ratings.injection import borrow_times, check_profiles
from shilltest.ratings.reading import read_profiles
from shilltest.text import counted, listed


@dataclass(frozen=True, repr=False, eq=False)
class Replay:
    """Injects given profiles (a file or a frame of user, item, rating) as they are, under new ids.

    A smaller size draws some of them, and a larger one uses them again.
    """

    profiles: Any
    paths: tuple[Path, ...] = field(init=False, default=())
    """The files that it read."""
    name: ClassVar[str] = "replay"

    def __post_init__(self) -> None:
        source = self.profiles
        # Read now, so that workers and the cache see the content and not a path.
        object.__setattr__(self, "profiles", read_profiles(source))
        if isinstance(source, str | PathLike):
            object.__setattr__(self, "paths", (Path(source).expanduser().resolve(),))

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
        intent = check_intent(intent, data)
        profiles, _ = fitted_to(data, self.profiles, intent, find_targets=True)
        _, ids, items, values = check_profiles(data, profiles)
        if "role" in profiles and (marked := profiles["role"].isin(["target"])).any():
            return data.items[pd.unique(items[marked.to_numpy(dtype=bool)])].tolist()
        return data.items[infer_targets(data, items, values, len(ids), intent)].tolist()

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
        intent = check_intent(intent, data)
        profiles, notes = fitted_to(data, self.profiles, intent)
        owners, ids, items, values = check_profiles(data, profiles)
        for note in notes:
            _say(note)
        aimed = self.targets(data, intent) if targets is None else targets
        target_numbers = require_ids(data.items, aimed, "target")
        if len(unrated := np.setdiff1d(target_numbers, items)):
            _say(f"No replayed profile rates the target {listed(data.items[unrated])}.")
        require_direction(data, items, values, target_numbers, intent)
        count = len(ids) if size is None else count_accounts(size, data.n_users)
        require_room(count, len(owners) // len(ids))
        if count > len(ids):
            _say(f"There are {counted(len(ids), 'profile')}; larger attacks repeat them.")

        rng = np.random.default_rng(require_count("seed", seed, 0))
        chosen = np.sort(np.resize(rng.permutation(len(ids)), count))
        rows_of = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
        rows = np.concatenate([rows_of[owner] for owner in chosen])
        accounts = np.repeat(np.arange(count), np.bincount(owners)[chosen])
        columns: dict[str, Any] = {
            "user": new_ids(data.users, count, rng)[accounts],
            "item": data.items[items[rows]],
            "rating": values[rows],
            "role": np.where(np.isin(items[rows], target_numbers), "target", "filler"),
        }
        if data.timestamps is not None and "timestamp" not in profiles:
            columns["timestamp"] = borrow_times(data, accounts, rng)
        for name in ["timestamp"] * (data.timestamps is not None) + data.kept_columns:
            if name in profiles and name not in columns:
                columns[name] = profiles[name].iloc[rows].reset_index(drop=True)
        return pd.DataFrame(columns)


def _say(message: str) -> None:
    warnings.warn(message, ShilltestWarning, stacklevel=3)
