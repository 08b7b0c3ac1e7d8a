"""Time `read_ratings` against `pandas.read_csv` on the same plain CSV file.

Run: python benchmarks/reading_speed.py [ROWS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from shilltest import read_ratings

_N_ITEMS = 50_000


def reading_ratio(n_rows: int = 10_000_000, repeats: int = 5) -> float:
    """Our time over pandas' time, each the best of `repeats`. Lower is better."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        write_plain_csv(path, n_rows)
        times = [
            (_seconds(read_ratings, path), _seconds(pd.read_csv, path)) for _ in range(repeats)
        ]
    ours, theirs = np.min(times, axis=0)
    return float(ours / theirs)


def write_plain_csv(path: Path, n_rows: int) -> None:
    """Half-star ratings in random order, about 100 a user, of 50,000 items."""
    rng = np.random.default_rng(0)
    pairs = rng.choice((n_rows // 100 + 1) * _N_ITEMS, n_rows, replace=False)
    columns = {
        "user": pairs // _N_ITEMS + 1,
        "item": pairs % _N_ITEMS + 1,
        "rating": rng.integers(1, 11, n_rows) / 2,
        "timestamp": rng.integers(1_000_000_000, 1_700_000_000, n_rows),
    }
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=False))


def _seconds(read: Callable[[Path], pd.DataFrame], path: Path) -> float:
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


if __name__ == "__main__":
    ratio = reading_ratio(*map(int, sys.argv[1:2]))
    print(f"read_ratings takes {ratio:.2f} times as long as pandas.read_csv")
