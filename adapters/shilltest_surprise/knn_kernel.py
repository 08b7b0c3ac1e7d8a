"""Sums over the k nearest raters, exactly as Surprise's KNN models choose them.

In Surprise's terms, x is a user and y an item (or the reverse, for item-based models). A tile
holds several x side by side, one per lane of a vector. Similarities become small integer ranks.
For each y, a binary search over those ranks finds every lane's k-th rater at once; one more pass
adds up the raters before it, and the first of those tied with it in training order, which is the
choice that `heapq.nlargest` makes.
"""

from typing import Any, NamedTuple

import numpy as np

from shilltest.compiling import kernel
from shilltest_surprise.vectors import LANES, load, store, where, zeros


class Tile(NamedTuple):
    """Two tables of neighbors by lanes."""

    weights: np.ndarray
    ranks: np.ndarray
    """0 for the most similar, and equal ranks for equal similarities."""
    unranked: int
    """The rank of neighbors without a positive similarity, which never count."""


def make_tile(sim: np.ndarray, xs: np.ndarray) -> Tile:
    rows = sim[xs]
    weights = np.zeros((len(sim), LANES))
    ranks = np.zeros((len(sim), LANES), np.int16 if len(sim) < 2**15 - 1 else np.int32)
    unranked = _fill(rows, _nearly_ascending(rows), weights, ranks)
    return Tile(weights, ranks, unranked or _fill(rows, np.argsort(rows, axis=1), weights, ranks))


def _nearly_ascending(rows: np.ndarray) -> np.ndarray:
    """An `argsort` at a third of the cost, unless values differ only in their last bits."""
    last_bits = (1 << rows.shape[1].bit_length()) - 1
    keys = rows.view(np.int64) & ~last_bits  # as integers, positive floats keep their order
    keys |= np.arange(rows.shape[1])
    keys.sort(axis=1)
    keys &= last_bits
    return keys


@kernel()
def _fill(rows: np.ndarray, ascending: np.ndarray, weights: np.ndarray, ranks: np.ndarray) -> int:
    """Returns the tile's `unranked`, or 0 if `ascending` is not in order."""
    unranked = 1
    for lane in range(len(rows)):
        rank, previous = 0, rows[lane, ascending[lane, -1]]
        for neighbor in ascending[lane, ::-1]:
            similarity = rows[lane, neighbor]
            if similarity > max(previous, 0.0):
                return 0
            rank += 0 < similarity < previous
            ranks[neighbor, lane], previous = rank, similarity
        unranked = max(unranked, rank + 1)
    for neighbor in range(len(ranks)):
        for lane in range(len(rows)):
            similarity = rows[lane, neighbor]
            weights[neighbor, lane] = max(similarity, 0.0)
            ranks[neighbor, lane] = ranks[neighbor, lane] if similarity > 0 else unranked
    return unranked


@kernel(inline="always")
def _count_below(ranks: np.ndarray, n: int, limit: Any) -> Any:
    count = zeros(ranks)
    for at in range(n):
        count += load(ranks, at) < limit
    return count


@kernel()
def weighted_means(
    weights: np.ndarray,
    ranks: np.ndarray,
    unranked: int,
    ys: np.ndarray,
    starts: np.ndarray,
    raters: np.ndarray,
    values: np.ndarray,
    k: int,
    min_k: int,
    fallback: float,
) -> np.ndarray:
    """ys by lanes: the similarity-weighted mean value of the k nearest raters, or `fallback`."""
    means = np.empty((len(ys), LANES))
    own_ranks = np.empty((np.diff(starts).max(), LANES), ranks.dtype)
    zero, top_bit = zeros(ranks), 1 << int(np.log2(unranked))
    for row in range(len(ys)):
        start, end = starts[ys[row]], starts[ys[row] + 1]
        own, own_values = raters[start:end], values[start:end]
        for at in range(len(own)):  # side by side, they stay in the fastest cache
            store(own_ranks, at, load(ranks, own[at]))
        # The k-th rank, and how many raters of that rank are among the k.
        kth, quota, bit = zero, zero + k, top_bit
        if len(own) <= k:
            kth, quota, bit = zero + unranked, zero, 0
        while bit:
            count = _count_below(own_ranks, len(own), kth + bit)
            kth = where(count < k, kth + bit, kth)
            quota = where(count < k, zero + k - count, quota)
            bit >>= 1
        total = weight = zeros(weights)
        for at in range(len(own)):
            rank = load(own_ranks, at)
            share = where(rank < kth + (zero < quota), load(weights, own[at]), 0.0)
            quota -= rank == kth
            weight += share
            total += share * own_values[at]
        mean = where(zeros(weights) < weight, total / weight, fallback)
        if min_k > min(k, len(own)):
            mean = zeros(weights) + fallback
        elif min_k > 1:
            positive = _count_below(own_ranks, len(own), zero + unranked)
            mean = where(zero + (min_k - 1) < positive, mean, fallback)
        store(means, row, mean)
    return means
