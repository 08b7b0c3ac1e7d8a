"""Defenses that go by what is known of an account."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shilltest.defenses.base import Configured
from shilltest.defenses.editing import lots, places, shuffled, without
from shilltest.errors import InputError, ShilltestWarning, require_between, require_count
from shilltest.ratings import IndexedRatings

_DAY = 86_400


@dataclass(frozen=True, repr=False)
class Audit(Configured):
    """Removes the accounts that the audit flags."""

    sensitivity: float = 0.5

    def __post_init__(self) -> None:
        require_between("sensitivity", self.sensitivity, 0, 1)

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        from shilltest.auditing import flagged_users

        mixed = shuffled(data, seed)
        flagged = flagged_users(mixed, self.sensitivity)
        if flagged is None:  # a defense that could not look would pass for one that found nothing
            warnings.warn(
                "The ratings are too few to audit, so the defense removed nothing.",
                ShilltestWarning,
                stacklevel=1,
            )
            return data
        return without(data, flagged[mixed.users.get_indexer(data.users)][data.user_codes])


@dataclass(frozen=True, repr=False)
class Probation(Configured):
    """Ignores an account until its first rating is `days` old and it has `min_ratings`.

    Age is counted back from the last rating in the data. `days=0` needs no timestamps.
    """

    days: float = 7
    min_ratings: int = 1

    def __post_init__(self) -> None:
        require_between("days", self.days, 0, 36_500)
        require_count("min_ratings", self.min_ratings)

    def check(self, data: IndexedRatings) -> None:
        if self.days and data.timestamps is None:
            raise InputError(
                "A probation in days needs ratings with timestamps. "
                "Without them, use Probation(days=0, min_ratings=N)."
            )

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        waiting = data.user_counts < self.min_ratings
        if self.days and data.timestamps is not None:
            first = pd.Series(data.timestamps).groupby(data.user_codes).min().to_numpy()
            waiting |= first > np.nanmax(data.timestamps) - self.days * _DAY
        return without(data, waiting[data.user_codes])


@dataclass(frozen=True, repr=False)
class OneVote(Configured):
    """Gives each item one vote, the earliest, from each value of a column such as `ip_hash`.

    A row without a value always counts.
    """

    column: str

    def check(self, data: IndexedRatings) -> None:
        if self.column not in data.kept_columns:
            raise InputError(
                f"OneVote needs the column {self.column!r}, which these ratings do not carry. "
                f"Read them with keep=[{self.column!r}] (--keep {self.column})."
            )

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        values = pd.factorize(data.frame[self.column])[0].astype(np.int64)
        times = [] if data.timestamps is None else [data.timestamps]
        later = places(values * data.n_items + data.item_codes, *times, lots(data, seed)) > 0
        return without(data, later & (values >= 0))
