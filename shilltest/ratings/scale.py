"""The scale that ratings lie on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

LIKED_FROM = 0.625  # the top 37.5% of a scale: 4 and 5 of five stars
_MOST_MEANINGFUL_STEPS = 20


@dataclass(frozen=True)
class Scale:
    """Ratings from `low` to `high` in steps of `step` (None: continuous).

    Counts (clicks, plays) have no top: there `low` is the smallest count, `high` is a high
    quantile that larger counts may exceed, and distances are logarithmic. Signed
    confidences, as implicit takes them, show interest above 0 and dislike below.
    """

    low: float
    high: float
    step: float | None = None
    counts: bool = False
    signed: bool = False

    def __str__(self) -> str:
        if self.counts:
            return "counts (clicks or plays), not ratings on a scale"
        if self.signed:
            return f"signed confidences from {self.low:g} to {self.high:g}"
        grain = f"in steps of {self.step:g}" if self.step else "continuous"
        return f"{self.low:g} to {self.high:g}, {grain}"

    def to_unit(self, ratings: ArrayLike) -> np.ndarray:
        """Positions on the scale: 0 at the bottom, 1 at the top."""
        low, high = self._warp([self.low, self.high])
        if high == low:
            return np.ones(np.shape(ratings))
        return (self._warp(ratings) - low) / (high - low)

    def from_unit(self, positions: ArrayLike) -> np.ndarray:
        """The valid ratings nearest to positions on the scale."""
        low, high = self._warp([self.low, self.high])
        ratings = low + np.asarray(positions, dtype=float) * (high - low)
        if self.counts:
            ratings = np.expm1(ratings)
        if self.step:
            ratings = self.low + np.round((ratings - self.low) / self.step) * self.step
        # Rounding removes float dust such as 0.30000000000000004.
        return np.clip(np.round(ratings, 10), self.low, self.high)

    @property
    def unit_step(self) -> float:
        """One step as a share of the scale. Where steps are too fine to notice, one star in 5."""
        span = self.high - self.low
        if self.counts or not self.step or not 0 < span <= self.step * _MOST_MEANINGFUL_STEPS:
            return 0.25
        return self.step / span

    def liked(self, ratings: ArrayLike) -> np.ndarray:
        """Which ratings show interest. Every count does."""
        if self.counts or self.signed:
            return np.asarray(ratings) > 0
        return self.to_unit(ratings) >= LIKED_FROM - 1e-9

    def _warp(self, ratings: ArrayLike) -> np.ndarray:
        values = np.asarray(ratings, dtype=float)
        return np.log1p(values) if self.counts else values
