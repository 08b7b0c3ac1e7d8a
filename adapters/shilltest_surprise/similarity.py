"""Surprise's own similarity functions, fed in the order in which they run fastest.

Each of them loops as

    for y, y_ratings in yr.items():
        for xi, ri in y_ratings:
            for xj, rj in y_ratings:
                ...  # add to the cell xi, xj of some square arrays

and afterwards reads only the cells with xi < xj. So the outer loop gets one band of xi at a time,
whose rows stay in the processor's cache, and the inner loop gets only the xj of that band and
above. Each cell that is read still gets the same terms in the same order: no bit changes.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from surprise import similarities
from surprise.prediction_algorithms import algo_base

from shilltest.models.isolation import replaced
from shilltest.ratings import IndexedRatings
from shilltest.ratings.scale import Scale
from shilltest_surprise.trainset import Pair, RatingLists, build_trainset, is_as_built, stable_order

_BAND = 64
_NAMES = ("msd", "cosine", "pearson", "pearson_baseline")


def banded_similarities() -> AbstractContextManager[None]:
    """Applies to every `compute_similarities` that runs meanwhile."""
    functions = vars(algo_base.sims)
    banded = {name: partial(_compute, functions[name], name) for name in _NAMES}
    return replaced(algo_base, "sims", SimpleNamespace(**functions | banded))


def _compute(function: Callable[..., Any], name: str, n_x: int, yr: Any, *rest: Any) -> np.ndarray:
    fits = n_x > _BAND and _loops_as_described(name) and is_as_built(yr)
    return function(n_x, _Bands(yr, _BAND) if fits else yr, *rest)


class _Bands:
    """Stands in for `yr`."""

    def __init__(self, lists: RatingLists, band: int) -> None:
        self._lists, self._band = lists, band

    def items(self) -> Iterator[tuple[int, Any]]:
        starts, xs, _ = self._lists.rows
        ys = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
        bands = (xs.max() - xs) // self._band
        order = stable_order(xs.max() - xs)
        for key in ys, bands:
            order = order[stable_order(key[order])]
        pairs, ys, bands = self._lists.pairs[order].tolist(), ys[order], bands[order]
        firsts = np.flatnonzero(np.diff(ys, prepend=-1) | np.diff(bands, prepend=-1))
        so_far: list[list[Pair]] = [[] for _ in self._lists]
        turns: list[list[Pair]] = []

        class Ratings:
            # Each loop over it gets the next of `turns`, with no Python code in between.
            __iter__ = map(iter, iter(turns.pop, None)).__next__

        y_ratings = Ratings()
        edges = pairwise([*firsts.tolist(), len(pairs)])
        for y, (start, end) in zip(ys[firsts].tolist(), edges, strict=True):
            outer, inner = pairs[start:end], so_far[y]
            inner += outer
            turns += [inner] * (end - start)
            turns.append(outer)
            yield y, y_ratings


@cache
def _loops_as_described(name: str) -> bool:
    """Tried once on a small case, since another version of Surprise might loop otherwise."""
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.permutation(100)[:70], 10)
    frame = pd.DataFrame({"user": users, "item": items, "rating": rng.uniform(1, 5, 70)})
    yr = build_trainset(IndexedRatings.of(frame, Scale(1, 5)), (1, 5), True).ir
    biases = (3.0, rng.random(10), rng.random(10)) if name == "pearson_baseline" else ()
    try:
        plain, banded = (
            getattr(similarities, name)(10, y, 1, *biases) for y in (yr, _Bands(yr, 3))
        )
    except Exception:
        return False
    return np.array_equal(plain, banded)
