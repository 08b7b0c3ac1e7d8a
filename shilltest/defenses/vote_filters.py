"""Defenses that weaken or remove single votes."""

from dataclasses import dataclass

import numpy as np

from shilltest.defenses.base import Configured
from shilltest.defenses.editing import lots, places, with_values, without
from shilltest.errors import InputError, require_between, require_count, unknown
from shilltest.ratings import IndexedRatings


@dataclass(frozen=True, repr=False)
class Cap(Configured):
    """Keeps each vote within `distance`, a share of the scale, of its account's mean.

    An account that rates everything else at the bottom gains nothing by the contrast.
    """

    distance: float = 0.25

    def __post_init__(self) -> None:
        require_between("distance", self.distance, 0.01, 1)

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        means = data.mean_by_user(data.positions)[data.user_codes]
        capped = np.clip(data.positions, means - self.distance, means + self.distance)
        scale = data.scale
        if scale.counts:
            low, high = np.log1p([scale.low, scale.high])
            # Only downwards: raising a count would invent interest.
            values = np.minimum(np.expm1(low + capped * (high - low)), data.values)
        else:
            values = scale.low + capped * (scale.high - scale.low)
        return with_values(data, np.where(capped == data.positions, data.values, values))


@dataclass(frozen=True, repr=False)
class Trim(Configured):
    """Drops each item's `votes` most favorable votes, so that the first fakes count for nothing.

    Favorable means far above the account's own mean; among equals, from the shortest profile.
    `side` is "high" against pushes, "low" against nukes, or "both". At most half of an
    item's votes go.
    """

    votes: int = 10
    side: str = "high"

    def __post_init__(self) -> None:
        require_count("votes", self.votes)
        if self.side not in ("high", "low", "both"):
            raise unknown("side", self.side, ["high", "low", "both"])

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        leaning = data.positions - data.mean_by_user(data.positions)[data.user_codes]
        ties = data.user_counts[data.user_codes], lots(data, seed)
        signs = {"high": [-1], "low": [1], "both": [-1, 1]}[self.side]
        most = np.minimum(self.votes, data.item_counts // (2 * len(signs)))[data.item_codes]
        beyond = [places(data.item_codes, sign * leaning, *ties) < most for sign in signs]
        return without(data, np.any(beyond, axis=0))


@dataclass(frozen=True, repr=False)
class HoldAlerts(Configured):
    """Holds back the votes under an alert: those that came in a burst against an item's history."""

    sensitivity: float = 0.5

    def __post_init__(self) -> None:
        require_between("sensitivity", self.sensitivity, 0, 1)

    def check(self, data: IndexedRatings) -> None:
        if data.timestamps is None:
            raise InputError("HoldAlerts needs ratings with timestamps. Choose another defense.")

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        from shilltest.auditing.alerts import alerted_rows

        return without(data, alerted_rows(data, self.sensitivity))
