"""What the searches cost, in stock trials of Surprise's own recipe."""

import time
from collections.abc import Iterator
from functools import partial

import pandas as pd
import surprise
from joblib.externals.loky import get_reusable_executor
from model_speed import Row, seconds, stock_trial_seconds

import shilltest

_TARGETS = {shilltest.breaking_point: 1, shilltest.exposure: 2, shilltest.harden: 5}


def searches(movielens: pd.DataFrame) -> Iterator[Row]:
    """Workers start anew for each search, and stay for a second breaking point."""
    model, stock = surprise.KNNWithMeans(), stock_trial_seconds(movielens)
    shilltest.audit(movielens)  # loads the kernels that harden needs
    for search, target in _TARGETS.items():
        run = partial(search, model, movielens, progress=False)
        timed = partial(seconds, clock=time.perf_counter)
        one = timed(partial(run, n_jobs=1))
        ratio = f"{one / stock:.2f} stock trials"
        yield f"Default {search.__name__}, KNNWithMeans", ratio, f"<= {target}"
        get_reusable_executor(reuse=True).shutdown()
        yield "  two cores over one", f"{one / timed(partial(run, n_jobs=2)):.2f}x", ">= 1.8x"
        if search is shilltest.breaking_point:
            yield "  with the workers started", f"{one / timed(partial(run, n_jobs=2)):.2f}x", ""


def assertion(movielens: pd.DataFrame) -> Iterator[Row]:
    """The sweep behind a default assert_robust on shill_ratings."""
    ratings = shilltest.synthetic_ratings(300, 250, 10_000)
    for model in surprise.KNNWithMeans(), surprise.SVD():
        took = seconds(partial(shilltest.stress, model, ratings, n_jobs=1))
        ratio = f"{took / stock_trial_seconds(movielens):.2f} stock trials"
        yield f"Default assert_robust, {type(model).__name__}", ratio, "<= 0.25"
