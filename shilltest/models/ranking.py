"""Top-N lists and ranks from blocks of scores, with one rule for ties.

A score of minus infinity marks an item that is out of the running.
"""

import numpy as np

from shilltest.compiling import kernel

TIE_TOLERANCE = 1e-9  # relative: sums that differ only by rounding are a tie


def tie_order(n_items: int) -> np.ndarray:
    """The order that breaks ties in lists. Ids and first appearance often follow popularity."""
    return np.random.default_rng(0).permutation(n_items)


@kernel()
def top_columns(scores: np.ndarray, n: int, tolerance: float) -> np.ndarray:
    """Each row's n best columns, best first, padded with -1. The earlier column wins a tie."""
    lists = np.full((len(scores), n), -1, np.int32)
    to_beat = np.empty(n)
    for row in range(len(scores)):
        to_beat[:] = -np.inf
        entry = -np.inf
        for column, score in enumerate(scores[row]):
            if score > entry:
                place = n - 1
                while place and score > to_beat[place - 1]:
                    to_beat[place], lists[row, place] = to_beat[place - 1], lists[row, place - 1]
                    place -= 1
                to_beat[place], lists[row, place] = score + tolerance * abs(score), column
                entry = to_beat[n - 1]
    return lists


@kernel()
def standing(scores: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For one finite score per row: how many of the row beat it, and how many tie with it."""
    above, level = np.zeros(len(scores), np.int64), np.zeros(len(scores), np.int64)
    for row in range(len(scores)):
        margin = TIE_TOLERANCE * abs(own[row])
        upper, lower = own[row] + margin, own[row] - margin
        better = as_good = 0
        for column in range(scores.shape[1]):
            better += scores[row, column] > upper
            as_good += scores[row, column] >= lower
        above[row], level[row] = better, as_good - better
    return above, level


def chance_and_rank(scores: np.ndarray, own: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """With ties broken at random: each row's chance that `own` is in its top n, and its rank."""
    running = own > -np.inf
    above, level = standing(scores, np.where(running, own, 0))
    chance = np.clip((n - above) / np.maximum(level, 1), 0, 1)
    return chance * running, np.where(running, above + (level + 1) / 2, np.nan)


def exposure(scores: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """For each column, the expected number of rows that have it in their top n."""
    last = np.where(lists[:, -1] >= 0, scores[np.arange(len(scores)), lists[:, -1]], -np.inf)
    shared, _ = chance_and_rank(scores, last, lists.shape[1])
    tied = np.isclose(scores, last[:, None], rtol=TIE_TOLERANCE, atol=0)
    return np.where(tied, shared[:, None], scores > last[:, None]).sum(axis=0)
