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
from shilltest import detectors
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
        took = seconds(lambda frame=ratings: shilltest.audit(frame), 1 if size > 10**6 else 3)
        rows[size] = {"seconds": took, "peak_gb": peak / 1e9}
    for small, large in pairwise(rows.values()):
        large["time_ratio"] = large["seconds"] / small["seconds"]
        large["memory_ratio"] = large["peak_gb"] / small["peak_gb"]
    return pd.DataFrame(rows).T.rename_axis("ratings")


def features_in_audits() -> pd.Series:
    """The time of the profile features, and of each detector on them, on 100,000 sparse users."""
    clean = load(shilltest.synthetic_ratings(100_000, 50_000, 1_000_000))
    fakes = shilltest.attacks.Average().generate(clean, [clean.items[0]], 0.05)
    data = load(shilltest.inject(clean, fakes))
    labels, features = data.users.isin(fakes["user"]), shilltest.profile_features(data)
    correlations = detectors.rated_item_correlation(data)
    work: dict[str, Callable[[], object]] = {
        "profile_features": lambda: shilltest.profile_features(data),
        "rated_item_correlation": lambda: detectors.rated_item_correlation(data),
    }
    for name in "SVM", "Tree", "Forest", "NaiveBayes", "TrustedUsers", "ItemCorrelation":
        kind = getattr(detectors, f"{name}Detector")
        rows = correlations if name == "ItemCorrelation" else features
        work[kind.__name__] = lambda kind=kind, rows=rows: kind().fit(rows, labels).predict(rows)
    times = pd.Series({name: seconds(one, 1) for name, one in work.items()})
    return times / seconds(lambda: shilltest.audit(data), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--largest", type=int, default=10_000_000, choices=list(SHAPES))
    largest = parser.parse_args().largest
    print(f"Auditing 100,000 ratings takes {audit_in_svd_fits():.2f} SVD fits.")
    print(audit_growth(largest).to_string(float_format="{:.2f}".format, na_rep=""))
    print("In audits of 100,000 sparse users:")
    print(features_in_audits().to_string(float_format="{:.2f}".format))
