"""When the fake accounts rate."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks.builder import ProfileBuilder
from shilltest.errors import InputError
from shilltest.ratings.injection import borrow_times

_LAST_SECOND = 1e11  # larger numbers are milliseconds
_EARLY = 0.1  # aged accounts start within this share of the period


def window_in_seconds(window: Any) -> tuple[int, int]:
    try:
        start, end = (
            int(float(edge) if isinstance(edge, Real) else pd.Timestamp(edge).timestamp())
            for edge in window
        )
        if start <= end < _LAST_SECOND:
            return start, end
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"The window must be (start, end), as dates or Unix seconds, not {window!r}.")


def fake_times(profiles: ProfileBuilder, window: Any, aged: bool) -> np.ndarray | None:
    """A time for each fake row, or None for ratings without times."""
    data, rng = profiles.data, profiles.rng("times")
    if data.timestamps is None:
        if window is not None:
            raise InputError("A window needs ratings with timestamps. Leave the window out.")
        return None
    period = None if window is None else window_in_seconds(window)
    if profiles.times is not None:
        own = np.pad(profiles.times, (0, len(profiles.accounts) - len(profiles.times)), "edge")
        times = own if period is None else _moved_into(period, own, profiles)
    elif period is None:
        times = np.asarray(borrow_times(data, profiles.accounts, rng))
    else:
        times = rng.integers(*period, len(profiles.accounts), endpoint=True)
    if aged:
        times = _aged(period or _history(data.timestamps), times, profiles)
    if data.frame["timestamp"].dtype.kind in "iu" and times.dtype.kind == "f":
        return times.round().astype(np.int64)
    return times


def _history(timestamps: np.ndarray) -> tuple[float, float]:
    return np.fmin.reduce(timestamps), np.fmax.reduce(timestamps)


def _moved_into(
    period: tuple[float, float], times: np.ndarray, profiles: ProfileBuilder
) -> np.ndarray:
    """Each account keeps its pace. Gaps shrink only where its life is longer than the period."""
    start, end = period
    by_account = pd.Series(times).groupby(profiles.accounts)
    first = by_account.transform("min").to_numpy(dtype=float)
    life = np.nan_to_num(by_account.transform("max").to_numpy(dtype=float) - first)
    fitted = np.minimum(life, end - start)
    delay = profiles.rng("starts").random(profiles.n_accounts)[profiles.accounts]
    elapsed = np.nan_to_num(times - first) * fitted / np.where(life > 0, life, 1)
    return np.clip(np.round(start + delay * (end - start - fitted) + elapsed), start, end)


def _aged(period: tuple[float, float], times: np.ndarray, profiles: ProfileBuilder) -> np.ndarray:
    """The other ratings early in the period, and the target votes spread over its second half."""
    start, end = period
    early = _moved_into((start, start + _EARLY * (end - start)), times, profiles)
    late = profiles.rng("votes").uniform(0.5, 1, profiles.n_accounts)[profiles.accounts]
    return np.where(profiles.rows("target"), np.round(start + late * (end - start)), early)
