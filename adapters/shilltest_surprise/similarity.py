"""Surprise's own similarity functions, fed in the order in which they run fastest.

Each of them loops as

    for y, y_ratings in yr.items():
        for xi, ri in y_ratings:
            for xj, rj in y_ratings:
                ...  # add to the cell xi, xj of some square arrays

and afterwards reads only the cells with xi < xj. So the outer loop gets one band of xi at a time,
whose rows stay in the processor's cache, and the inner loop gets only the xj of that band and
above. The x are renumbered so that those with the most ratings, whose cells get the most terms,
lie together. Each cell that is read still gets the same terms in the same order: no bit changes.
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
from shilltest_surprise.trainset import (
    Pair,
    Rows,
    as_pairs,
    build_trainset,
    is_as_built,
    stable_order,
)

_BAND = 64
_NAMES = ("msd", "cosine", "pearson", "pearson_baseline")


def banded_similarities() -> AbstractContextManager[None]:
    """Applies to every `compute_similarities` that runs meanwhile."""
    functions = vars(algo_base.sims)
    banded = {name: partial(_compute, functions[name], name) for name in _NAMES}
    return replaced(algo_base, "sims", SimpleNamespace(**functions | banded))


def _compute(function: Callable[..., Any], name: str, n_x: int, yr: Any, *rest: Any) -> np.ndarray:
    if n_x > _BAND and _loops_as_described(name) and is_as_built(yr):
        return _in_bands(function, _BAND, n_x, yr.rows, *rest)
    return function(n_x, yr, *rest)


def _in_bands(function: Callable[..., Any], band: int, n_x: int, rows: Rows, *rest: Any) -> Any:
    by_count = np.argsort(np.bincount(rows.others, minlength=n_x), kind="stable")
    numbers = np.argsort(by_count).astype(np.int32)
    if len(rest) > 2:  # pearson_baseline's min_support, global_mean, x_biases, ...
        rest = (*rest[:2], rest[2][by_count], *rest[3:])
    sim = function(n_x, _Bands(rows._replace(others=numbers[rows.others]), band), *rest)
    return sim.take(numbers, axis=0).take(numbers, axis=1, out=sim, mode="clip")


class _Bands:
    """Stands in for `yr`."""

    def __init__(self, rows: Rows, band: int) -> None:
        self._rows, self._band = rows, band

    def items(self) -> Iterator[tuple[int, Any]]:
        starts, xs, ratings = self._rows
        bands = (xs.max() - xs) // self._band
        order, n_y = stable_order(bands), len(starts) - 1
        ys = np.repeat(np.arange(n_y, dtype=np.int32), np.diff(starts))[order]
        firsts = np.flatnonzero(np.diff(ys, prepend=-1) | np.diff(bands[order], prepend=-1))
        pairs, owners = as_pairs(xs[order], ratings[order]), ys[firsts].tolist()
        outers = [pairs[start:end] for start, end in pairwise([*firsts.tolist(), len(pairs)])]
        inners: list[list[Pair]] = [[] for _ in range(n_y)]
        # What the loops run over, in turn: an outer list, then the inner one for each of its pairs.
        places = np.insert(ys, firsts, np.arange(n_y, n_y + len(outers)))
        turns = np.fromiter(inners + outers, object).take(places).tolist()

        class Ratings:
            __iter__ = map(iter, turns).__next__  # no Python code runs between the loops

        y_ratings = Ratings()
        for y, outer in zip(owners, outers, strict=True):
            inners[y] += outer
            yield y, y_ratings
        turns.clear()  # a class lives until the next garbage collection


@cache
def _loops_as_described(name: str) -> bool:
    """Tried once on a small case, since another version of Surprise might loop otherwise."""
    rng = np.random.default_rng(0)
    users, items = np.divmod(rng.permutation(100)[:70], 10)
    frame = pd.DataFrame({"user": users, "item": items, "rating": rng.uniform(1, 5, 70)})
    yr = build_trainset(IndexedRatings.of(frame, Scale(1, 5)), (1, 5), True).ir
    rest = (1, 3.0, rng.random(10), rng.random(10)) if name == "pearson_baseline" else (1,)
    function = getattr(similarities, name)
    try:
        return np.array_equal(function(10, yr, *rest), _in_bands(function, 3, 10, yr.rows, *rest))
    except Exception:
        return False
