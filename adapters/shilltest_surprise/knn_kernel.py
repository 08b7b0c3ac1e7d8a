"""Sums over the k nearest raters, exactly as Surprise's KNN models choose them.

In Surprise's terms, x is a user and y an item (or the reverse, for item-based models). A tile
holds several x side by side, one per lane, so that every inner loop is a plain vector loop.
Similarities become small integer ranks. For each y, a binary search over those ranks finds
every lane's k-th rater at once; one more pass adds up the raters before it, and the first of
those tied with it in training order, which is the choice that `heapq.nlargest` makes.
"""

import numpy as np

from shilltest.compiling import kernel

LANES = 128


def rank_tile(sim: np.ndarray, xs: np.ndarray) -> np.ndarray:
    """Neighbors by lanes: 0 for the most similar, equal ranks for equal similarities.

    Neighbors without a positive similarity, which never count, get the number of neighbors.
    """
    ranks = np.zeros((len(sim), LANES), np.int16 if len(sim) < 2**15 else np.int32)
    rows = sim[xs]
    _fill_ranks(rows, np.argsort(rows, axis=1), ranks)
    return ranks


@kernel()
def _fill_ranks(rows: np.ndarray, ascending: np.ndarray, ranks: np.ndarray) -> None:
    for lane in range(len(rows)):
        rank, previous = -1, np.nan
        for neighbor in ascending[lane, ::-1]:
            similarity = rows[lane, neighbor]
            rank += similarity != previous
            previous = similarity
            ranks[neighbor, lane] = rank if similarity > 0 else len(ranks)


@kernel(inline="always")
def _count_below(ranks: np.ndarray, raters: np.ndarray, limit: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    whole = len(raters) - len(raters) % 4
    for at in range(0, whole, 4):  # four at a time, to load and store the counts less often
        a, b, c, d = raters[at], raters[at + 1], raters[at + 2], raters[at + 3]
        for lane in range(LANES):
            bar = limit[lane]
            pair = np.int16(ranks[a, lane] < bar) + np.int16(ranks[b, lane] < bar)
            out[lane] += pair + np.int16(ranks[c, lane] < bar) + np.int16(ranks[d, lane] < bar)
    for rater in raters[whole:]:
        for lane in range(LANES):
            out[lane] += ranks[rater, lane] < limit[lane]


@kernel()
def weighted_means(
    sim: np.ndarray,
    xs: np.ndarray,
    ranks: np.ndarray,
    ys: np.ndarray,
    starts: np.ndarray,
    raters: np.ndarray,
    values: np.ndarray,
    k: int,
    min_k: int,
    fallback: float,
) -> np.ndarray:
    """ys by xs: the similarity-weighted mean value of the k nearest raters, or `fallback`."""
    n = len(sim)
    weights = np.zeros((n, LANES))
    for lane in range(len(xs)):
        for neighbor in range(n):
            weights[neighbor, lane] = max(sim[xs[lane], neighbor], 0.0)
    means = np.empty((len(ys), len(xs)))
    total, weight = np.empty(LANES), np.empty(LANES)
    kth, trial = np.empty(LANES, ranks.dtype), np.empty(LANES, ranks.dtype)
    quota, count = np.empty(LANES, ranks.dtype), np.empty(LANES, ranks.dtype)
    taken = np.empty(LANES, ranks.dtype)
    top_bit = 1 << int(np.log2(n))

    for row, y in enumerate(ys):
        own, own_values = raters[starts[y] : starts[y + 1]], values[starts[y] : starts[y + 1]]
        total[:], weight[:] = 0.0, 0.0
        if len(own) > k:
            kth[:], quota[:] = 0, k
            bit = top_bit
            while bit:
                for lane in range(LANES):
                    trial[lane] = kth[lane] | bit
                _count_below(ranks, own, trial, count)
                for lane in range(LANES):
                    too_few = count[lane] < k
                    kth[lane] = trial[lane] if too_few else kth[lane]
                    quota[lane] = k - count[lane] if too_few else quota[lane]
                bit >>= 1
        else:
            kth[:], quota[:] = n, 0
        for at, rater in enumerate(own):
            for lane in range(LANES):
                tied = (ranks[rater, lane] == kth[lane]) & (quota[lane] > 0)
                quota[lane] -= tied
                taken[lane] = tied | (ranks[rater, lane] < kth[lane])
            value = own_values[at]
            for lane in range(LANES):
                share = weights[rater, lane] * taken[lane]
                weight[lane] += share
                total[lane] += share * value
        if min_k > 1:
            trial[:] = n
            _count_below(ranks, own, trial, count)
        for lane in range(len(xs)):
            enough = weight[lane] > 0 and (min_k <= 1 or min(count[lane], k) >= min_k)
            means[row, lane] = total[lane] / weight[lane] if enough else fallback
    return means
