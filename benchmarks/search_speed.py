"""What the searches cost, in stock trials of Surprise's own recipe."""

import time
from collections.abc import Iterator
from functools import partial

import pandas as pd
import surprise
from model_speed import Row, seconds, stock_trial_seconds

import shilltest

_TARGETS = {shilltest.breaking_point: 1, shilltest.exposure: 2, shilltest.harden: 5}


def searches(movielens: pd.DataFrame) -> Iterator[Row]:
    for search, target in _TARGETS.items():
        took = seconds(
            partial(search, surprise.KNNWithMeans(), movielens, n_jobs=1, progress=False)
        )
        ratio = f"{took / stock_trial_seconds(movielens):.2f} stock trials"
        yield f"Default {search.__name__}, KNNWithMeans", ratio, f"<= {target}"


def searches_on_two_cores(movielens: pd.DataFrame) -> Iterator[Row]:
    for search in _TARGETS:
        run = partial(search, surprise.KNNWithMeans(), movielens, progress=False)
        one, two = (seconds(partial(run, n_jobs=n), clock=time.perf_counter) for n in (1, 2))
        yield f"Default {search.__name__}, two cores over one", f"{one / two:.2f}x", ">= 1.8x"


def assertion(movielens: pd.DataFrame) -> Iterator[Row]:
    """The sweep behind a default assert_robust on shill_ratings."""
    ratings = shilltest.synthetic_ratings(300, 250, 10_000)
    for model in surprise.KNNWithMeans(), surprise.SVD():
        took = seconds(partial(shilltest.stress, model, ratings, n_jobs=1))
        ratio = f"{took / stock_trial_seconds(movielens):.2f} stock trials"
        yield f"Default assert_robust, {type(model).__name__}", ratio, "<= 0.25"
