"""The nine profile features of the shilling-detection literature."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.auditing.votes import Votes
from shilltest.compiling import kernel
from shilltest.errors import unknown
from shilltest.ratings import IndexedRatings, load

FEATURES = ("rdma", "wdma", "wda", "lenvar", "degsim", "fmtd", "fmd", "meanvar", "tmf")
DEGSIM_NEIGHBORS = 25
_BLOCK_USERS = 4096  # their sums fit the processor's cache
_ALWAYS_EXACT = 10_000  # users
_COMPARED_PER_RATING = 400


def profile_features(ratings: Any, *, intent: str = "push") -> pd.DataFrame:
    """A row per user, indexed by user, with a column for each of `FEATURES`.

    The last four split a profile into its top ratings (bottom ones, for a nuke) and the rest.
    Values depend on the size of the data set: compute them on all of it, then split the users.
    With over 10,000 users, the `degsim` of one who has very many co-raters is from a sample.
    """
    data = load(ratings)
    columns = {**_linear_features(data, intent), "degsim": _degsim(data)}
    return pd.DataFrame({name: columns[name] for name in FEATURES}, index=data.users)


def _linear_features(data: IndexedRatings, intent: str = "push") -> dict[str, np.ndarray]:
    """All the features but DEGSIM, the only one whose cost outgrows the number of ratings."""
    extreme = _at_end(data, intent)
    deviations = np.abs(data.values - data.item_means[data.item_codes])
    popularity = data.item_counts[data.item_codes].astype(float)
    rdma = data.mean_by_user(deviations / popularity)

    length_gaps = np.abs(data.user_counts - data.user_counts.mean())
    n_extreme = np.bincount(data.user_codes[extreme], minlength=data.n_users)
    has_both = (n_extreme > 0) & (n_extreme < data.user_counts)
    mean_gap = _mean_over(data, data.values, extreme) - _mean_over(data, data.values, ~extreme)

    focus = np.bincount(data.item_codes[extreme], minlength=data.n_items) / max(extreme.sum(), 1)
    tmf = np.zeros(data.n_users)
    np.maximum.at(tmf, data.user_codes[extreme], focus[data.item_codes[extreme]])
    return {
        "rdma": rdma,
        "wdma": data.mean_by_user(deviations / popularity**2),
        "wda": rdma * data.user_counts,
        "lenvar": length_gaps / ((length_gaps**2).sum() or 1),
        "fmtd": np.where(has_both, np.abs(mean_gap), 0),
        "fmd": _mean_over(data, deviations, ~extreme),
        "meanvar": _mean_over(data, deviations**2, ~extreme),
        "tmf": tmf,
    }


def _at_end(data: IndexedRatings, intent: str) -> np.ndarray:
    folded = str(intent).lower()
    if folded not in ("push", "nuke"):
        raise unknown("intent", intent, ["push", "nuke"])
    return data.values >= data.scale.high if folded == "push" else data.values <= data.scale.low


def _mean_over(data: IndexedRatings, per_rating: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each user's mean over the chosen rows, and 0 for a user with none."""
    return data.sum_by_user(per_rating * rows) / np.maximum(data.sum_by_user(rows), 1)


def _degsim(data: IndexedRatings) -> np.ndarray:
    """The mean of each user's highest Pearson correlations with others, over co-rated items."""
    k = min(DEGSIM_NEIGHBORS, data.n_users - 1)
    if k == 0:
        return np.zeros(data.n_users)
    votes = Votes.from_ratings(data)  # its first users are a sample that row order cannot change
    # A shift leaves a correlation as it is, and keeps the sums from cancelling.
    centered = votes.values - votes.mean_by_user(votes.values)[votes.user_codes]
    by_user = votes.user_starts, votes.item_codes, centered
    by_item = votes.item_starts, votes.raters, centered[votes.rows_by_item]
    most = np.inf if data.n_users <= _ALWAYS_EXACT else float(_COMPARED_PER_RATING)
    varies = votes.max_by_user(votes.values) > -votes.max_by_user(-votes.values)
    highest = _highest_correlations(by_user, by_item, varies, k, _BLOCK_USERS, most)
    return highest.mean(axis=1)[np.argsort(votes.source_users)]


@kernel()
def _highest_correlations(
    by_user: tuple[np.ndarray, ...],
    by_item: tuple[np.ndarray, ...],
    varies: np.ndarray,
    k: int,
    block: int,
    most: float,
) -> np.ndarray:
    """Users by their `k` highest correlations, where a pair with nothing to go by has 0.

    A user meets the others a block at a time, until all `k` are perfect or each of its ratings
    has been compared with `most` others on average.
    """
    (starts, items, values), (item_starts, raters, their_values) = by_user, by_item
    n_users = len(varies)
    highest = np.zeros((n_users, k))
    sums, met = np.zeros((block, 6)), np.empty(block + 1, np.int64)
    for user in np.flatnonzero(varies):
        own = slice(starts[user], starts[user + 1])
        places, ends = item_starts[items[own]], item_starts[items[own] + 1]
        best, budget = highest[user], most * len(places)
        best[:] = -1
        for first in range(0, n_users, block):
            n_met, n_zeros = 0, min(block, n_users - first) - (first <= user < first + block)
            for rating, x in enumerate(values[own]):
                place = places[rating]
                while place < ends[rating] and raters[place] < first + block:
                    other, y = raters[place] - first, their_values[place]
                    met[n_met] = other
                    n_met += sums[other, 0] == 0
                    for column, term in enumerate((1.0, x, y, x * x, y * y, x * y)):
                        sums[other, column] += term
                    place += 1
                budget -= place - places[rating]
                places[rating] = place
            for other in met[:n_met]:
                n = sums[other, 0]
                if n > 1 and first + other != user:
                    sx, sy, xx, yy, xy = sums[other, 1:]
                    spread, their_spread = n * xx - sx**2, n * yy - sy**2
                    if spread > 1e-10 * n * xx and their_spread > 1e-10 * n * yy:
                        _keep(best, (n * xy - sx * sy) / np.sqrt(spread * their_spread))
                        n_zeros -= 1
                for column in range(6):
                    sums[other, column] = 0
            while n_zeros and best[0] < 0:
                _keep(best, 0.0)
                n_zeros -= 1
            if budget < 0 or best[0] > 1 - 1e-12:
                break
    return highest


@kernel()
def _keep(ascending: np.ndarray, value: float) -> None:
    """Put a value in its place, and drop the lowest."""
    place = 0
    while place < len(ascending) and value > ascending[place]:
        if place:
            ascending[place - 1] = ascending[place]
        ascending[place] = value
        place += 1
