"""Inferring the scale from the values, and spotting values that do not belong on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

USUAL_TOPS = (1, 5, 10, 20, 100)
_USUAL_STEPS = (1.0, 0.5, 0.25, 0.2, 0.1)
_MISSING_CODES = (99, 999, 9999)
_ENOUGH = 20  # ratings from which a distribution's shape says something
_RARE = 0.02

Suspects = tuple[float, float, str]  # the likely ends, and why values beyond them are no ratings


@dataclass(frozen=True)
class Histogram:
    """The distinct values, ascending, and how often each occurs."""

    levels: np.ndarray
    frequencies: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        seen = pd.Series(values, copy=False).value_counts(sort=False).sort_index()
        return cls(seen.index.to_numpy(), seen.to_numpy())

    def where(self, kept: np.ndarray) -> Self:
        return type(self)(self.levels[kept], self.frequencies[kept])

    def at(self, level: float) -> int:
        return int(self.frequencies[self.levels == level].sum())

    def quantile(self, share: float) -> float:
        return float(self.levels[np.searchsorted(self.frequencies.cumsum(), share * self.total)])

    @property
    def total(self) -> int:
        return int(self.frequencies.sum())

    @property
    def low(self) -> float:
        return float(self.levels[0]) + 0.0  # never -0

    @property
    def high(self) -> float:
        return float(self.levels[-1])

    @property
    def falls_from_lowest(self) -> bool:
        """Whether the lowest value above 0 is the commonest, as the weight of a view is."""
        return bool(
            self.levels[self.frequencies.argmax()]
            == self.levels[self.levels > 0].min(initial=np.inf)
        )

    @property
    def is_whole(self) -> bool:
        return bool(on_steps(self.levels, 0, 1).all())


def on_steps(values: np.ndarray, start: float, step: float) -> np.ndarray:
    steps = (values - start) / step
    return np.abs(steps - np.round(steps)) < 1e-4  # ratings may have been stored as float32


def infer_step(seen: Histogram, low: float, high: float) -> float | None:
    """The coarsest step that both ends and 99% of the ratings lie on."""
    if low == high:
        return None
    ends = np.array([low, high])
    gaps = np.diff(np.union1d(seen.levels, ends))
    steps = [(0.0, step) for step in _USUAL_STEPS]
    # Even gaps such as -1/1 or 20/40/60 count once there are too many ratings for chance.
    if (
        np.allclose(gaps, gaps[0], rtol=1e-4)
        and seen.total >= 5 * len(gaps) + 5
        and (len(gaps) > 2 or len(gaps) + 1 == len(seen.levels))
    ):
        steps.insert(0, (low, float(f"{(high - low) / len(gaps):.12g}")))
    for start, step in steps:
        fitting = seen.frequencies[on_steps(seen.levels, start, step)].sum()
        if (
            step <= 1.001 * (high - low)
            and on_steps(ends, start, step).all()
            and fitting >= 0.99 * seen.total
        ):
            return step
    return None


def looks_like_counts(seen: Histogram) -> bool:
    """Counts have a long thin tail, where a scale has a top that people use."""
    if seen.low < 0 and seen.high > 100 and seen.quantile(0.25) > 0 and seen.is_whole:
        return seen.quantile(0.95) <= seen.high / 4  # quantities, with some returns
    if seen.low < 0 or seen.high < 1:
        return False
    if len(seen.levels) == 1:
        return seen.high == 1
    if _far_or_rare(seen):
        return False
    if seen.high > 100:
        return True
    positive = seen.where(seen.levels > 0)
    median, top_is_rare = positive.quantile(0.5), seen.at(seen.high) < _RARE * seen.total
    if seen.high > 10 and (positive.quantile(0.95) <= seen.high / 2 or median <= seen.high / 10):
        return True
    if seen.high in USUAL_TOPS or not seen.is_whole or seen.low > 1 or seen.total < _ENOUGH:
        return seen.high == 10 and top_is_rare and _falls_from_one(seen)
    if seen.high > 10:
        return median <= seen.high / 4 or (
            seen.high < 20 and top_is_rare and median < seen.high / 2
        )
    return _falls_from_one(seen) and (top_is_rare or seen.at(1) > 0.65 * seen.total)


def find_suspects(seen: Histogram) -> Suspects | None:
    """The ends that the scale seems to have, if some values lie beyond them."""
    return _far_or_rare(seen) or _negative_code(seen) or _unrated_zeros(seen)


def _falls_from_one(seen: Histogram) -> bool:
    """Whether ones are the commonest and larger numbers ever rarer, as with counts."""
    one, two, three, four, five = (seen.at(level) for level in range(1, 6))
    return (
        seen.is_whole
        and 10 * one >= seen.total
        and one > two >= max(three, four, five)
        and one >= 3 * max(four, five)
    )


def _far_or_rare(seen: Histogram) -> Suspects | None:
    """A few values beyond a usual top: far from the rest, or very rare beside a crowded top."""
    for top in USUAL_TOPS:
        inside = np.abs(seen.levels) <= top
        core, beyond = seen.where(inside), seen.where(~inside)
        if not beyond.total:
            break
        if len(core.levels) < 2:
            continue
        codes = np.isin(np.abs(beyond.levels), _MISSING_CODES).all()
        could_be_counts = (
            core.low >= 0 and _falls_from_one(core) and (core.low > 0 or core.high > 1)
        )
        if could_be_counts and not (codes and core.high in (5, 10)):
            continue
        nearest, enough = np.abs(beyond.levels).min(), core.total >= _ENOUGH
        few = beyond.total <= _RARE * seen.total or (
            len(beyond.levels) <= 2 and 3 * beyond.total <= core.total
        )
        far = nearest >= 2 * top and (nearest > 10 or (core.total >= 10 and top > 1))
        far = far and np.ptp(np.diff(seen.levels)) > 0  # in -10, -5, 0, 5, 10 it is the next step
        # Small counts fill 1 to 100 too, but thin out long before the top.
        fills_scale = top <= 10 or ((enough or codes) and core.quantile(0.75) >= top / 2)
        cliff = core.at(top) >= _ENOUGH * beyond.total and (top > 1 or core.low < 1)
        if cliff or (far and (codes or few) and fills_scale):
            return core.low, core.high, "may be a typing error or a code for no rating"
    return None


def _negative_code(seen: Histogram) -> Suspects | None:
    """One negative value under a positive scale, as -1 for "watched but not rated"."""
    rest = seen.where(seen.levels >= 0)
    if len(rest.levels) != len(seen.levels) - 1 or len(rest.levels) < 2 or rest.high < 4:
        return None
    stepped = on_steps(seen.levels, 0, 0.5).all()
    if (seen.low == -1 and (stepped or seen.at(-1) > 1)) or (stepped and rest.total >= _ENOUGH):
        return rest.low, rest.high, "may be a code for no rating"
    return None


def _unrated_zeros(seen: Histogram) -> Suspects | None:
    """Zeros far commoner, or far rarer, than the lowest ratings lead one to expect."""
    rest = seen.where(seen.levels > 0)
    if seen.low != 0 or seen.high < 3 or len(rest.levels) < 2:
        return None
    zeros = seen.at(0)
    lowest = rest.where(rest.levels <= max(1, seen.high / 5)).total
    margin = 2 * np.sqrt(zeros)  # chance, which matters in a small file
    towering = zeros - margin > 1.25 * max(lowest, rest.frequencies.max())
    spike = zeros - margin > 3 * lowest or (towering and not _falls_from_one(rest))
    majority = zeros >= max(4, 0.4 * seen.total) and zeros >= 3 * lowest
    first, second = rest.frequencies[:2]
    # On a long scale the bottom is rarely used, and one more step there changes little.
    stray = seen.high < 10 and rest.low <= 1 and first >= zeros * max(50, 20 * second / first)
    if spike or majority or stray:
        return rest.low, rest.high, 'may mean "not rated"'
    return None
