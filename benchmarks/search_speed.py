"""What the searches cost, in stock trials of Surprise's own recipe."""

import time
from collections.abc import Iterator
from functools import partial

import pandas as pd
import surprise
from model_speed import Row, seconds, stock_trial_seconds

import shilltest


def searches(movielens: pd.DataFrame) -> Iterator[Row]:
    stock, model = stock_trial_seconds(movielens), surprise.KNNWithMeans()
    for search, target in (
        (shilltest.breaking_point, 1),
        (shilltest.exposure, 2),
        (shilltest.harden, 5),
    ):
        run = partial(search, model, movielens, progress=False)
        one, two = (seconds(partial(run, n_jobs=n), clock=time.perf_counter) for n in (1, 2))
        yield (
            f"Default {search.__name__}, KNNWithMeans",
            f"{one / stock:.2f} stock trials",
            f"<= {target}",
        )
        yield "  on two cores", f"{one / two:.2f}x", ">= 1.8x"


def assertion(movielens: pd.DataFrame) -> Iterator[Row]:
    """The sweep behind a default assert_robust on shill_ratings."""
    ratings = shilltest.synthetic_ratings(300, 250, 10_000)
    for model in surprise.KNNWithMeans(), surprise.SVD():
        took = seconds(partial(shilltest.stress, model, ratings, n_jobs=1))
        ratio = f"{took / stock_trial_seconds(movielens):.2f} stock trials"
        yield f"Default assert_robust, {type(model).__name__}", ratio, "<= 0.25"
