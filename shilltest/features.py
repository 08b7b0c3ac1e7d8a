"""The nine profile features of the shilling-detection literature."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import unknown
from shilltest.ratings import IndexedRatings, load

FEATURES = ("rdma", "wdma", "wda", "lenvar", "degsim", "fmtd", "fmd", "meanvar", "tmf")
DEGSIM_NEIGHBORS = 25
_BLOCK_CELLS = 1_000_000


def profile_features(ratings: Any, *, intent: str = "push") -> pd.DataFrame:
    """A row per user, indexed by user, with a column for each of `FEATURES`.

    The last four split a profile into its top ratings (bottom ones, for a nuke) and the rest.
    Values depend on the size of the data set: compute them on all of it, then split the users.
    """
    data = load(ratings)
    columns = {**linear_features(data, intent), "degsim": _degsim(data)}
    return pd.DataFrame({name: columns[name] for name in FEATURES}, index=data.users)


def linear_features(data: IndexedRatings, intent: str = "push") -> dict[str, np.ndarray]:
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
    degsim = np.zeros(data.n_users)
    if k == 0:
        return degsim
    # A shift leaves a correlation as it is, and keeps the sums below from cancelling.
    centered = data.values - data.mean_by_user(data.values)[data.user_codes]
    powers = [data.sparse(centered**power) for power in range(3)]
    by_item = [matrix.T.tocsr() for matrix in powers]
    block_size = max(1, _BLOCK_CELLS // data.n_users)
    for start in range(0, data.n_users, block_size):
        block = [matrix[start : start + block_size] for matrix in powers]
        n, x, y, xx, yy, xy = (
            (block[own] @ by_item[other]).toarray()
            for own, other in ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
        )
        own_spread, other_spread = n * xx - x**2, n * yy - y**2
        varies = (own_spread > 1e-10 * n * xx) & (other_spread > 1e-10 * n * yy)
        spread = np.sqrt(np.where(varies, own_spread * other_spread, np.inf))
        pearson = (n * xy - x * y) / spread
        np.fill_diagonal(pearson[:, start:], -np.inf)
        degsim[start : start + block_size] = np.partition(pearson, -k)[:, -k:].mean(axis=1)
    return degsim
