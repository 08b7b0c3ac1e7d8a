"""The audit's cost, as ratios measured in one run on one core.

    python benchmarks/audit_speed.py [--largest 10000000]

Every data set holds a 5% Average attack, since an audit that finds a group looks a second time.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd
from surprise import SVD, Dataset, Reader
from threadpoolctl import threadpool_limits

import shilltest
from shilltest.attacks.targets import draw_targets
from shilltest.ratings import load

# Users and items of the MovieLens sets of each size.
SHAPES = {100_000: (943, 1_682), 1_000_000: (6_040, 3_706), 10_000_000: (69_878, 10_677)}


def attacked(n_ratings: int) -> pd.DataFrame:
    data = load(shilltest.synthetic_ratings(*SHAPES[n_ratings], n_ratings))
    targets = data.items[draw_targets(data, "push", 3, 5, np.random.default_rng(0))]
    return shilltest.inject(data, shilltest.attacks.Average().generate(data, targets, 0.05))


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The least CPU time of some runs."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


def audit_in_svd_fits() -> float:
    """The time to audit 100,000 ratings, in default Surprise SVD fits on the same ratings."""
    ratings = attacked(100_000)
    dataset = Dataset.load_from_df(ratings[["user", "item", "rating"]], Reader())
    trainset = dataset.build_full_trainset()
    return seconds(lambda: shilltest.audit(ratings), 3) / seconds(lambda: SVD().fit(trainset), 3)


def audit_growth(largest: int = 10_000_000) -> pd.DataFrame:
    """By number of ratings: `seconds`, `peak_gb`, and each as a ratio to a tenth of the size.

    The peak is what the audit allocates, plus the frame that it is given.
    """
    rows = {}
    for size in (size for size in SHAPES if size <= largest):
        ratings = attacked(size)
        tracemalloc.start()
        shilltest.audit(ratings)
        peak = tracemalloc.get_traced_memory()[1] + ratings.memory_usage().sum()
        tracemalloc.stop()
        took = seconds(lambda frame=ratings: shilltest.audit(frame), 3)
        rows[size] = {"seconds": took, "peak_gb": peak / 1e9}
    for small, large in pairwise(rows.values()):
        large["time_ratio"] = large["seconds"] / small["seconds"]
        large["memory_ratio"] = large["peak_gb"] / small["peak_gb"]
    return pd.DataFrame(rows).T.rename_axis("ratings")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--largest", type=int, default=10_000_000, choices=list(SHAPES))
    largest = parser.parse_args().largest
    print(f"Auditing 100,000 ratings takes {audit_in_svd_fits():.2f} SVD fits.")
    print(audit_growth(largest).to_string(float_format="{:.2f}".format, na_rep=""))
