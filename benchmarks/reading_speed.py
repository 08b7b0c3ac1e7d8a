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


def reading_ratio(n_rows: int = 10_000_000, repeats: int = 5, text_ids: bool = False) -> float:
    """Our time over pandas' time, each the best of `repeats`. Lower is better."""
    ours, theirs = best_times(n_rows, repeats, text_ids)
    return float(ours[0] / theirs[0])


def best_times(n_rows: int, repeats: int, text_ids: bool) -> np.ndarray:
    """Seconds on the clock and of CPU: a row for us, and one for pandas."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        write_plain_csv(path, n_rows, text_ids)
        readers = (read_ratings, pd.read_csv)
        return np.min([[_seconds(read, path) for read in readers] for _ in range(repeats)], axis=0)


def write_plain_csv(path: Path, n_rows: int, text_ids: bool = False) -> None:
    """Half-star ratings in random order, about 100 a user, of 50,000 items."""
    rng = np.random.default_rng(0)
    pairs = rng.choice((n_rows // 100 + 1) * _N_ITEMS, n_rows, replace=False)
    columns = {
        "user": pairs // _N_ITEMS + 1,
        "item": pairs % _N_ITEMS + 1,
        "rating": rng.integers(1, 11, n_rows) / 2,
        "timestamp": rng.integers(1_000_000_000, 1_700_000_000, n_rows),
    }
    for name, form in (("user", "A{:013X}"), ("item", "B{:09X}")) if text_ids else ():
        numbers = np.arange(columns[name].max() + 1) * 2_654_435_761 % 16**9
        columns[name] = pa.array(map(form.format, numbers)).take(columns[name])
    options = csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        csv.write_csv(pa.table(columns), file, options)


def _seconds(read: Callable[[Path], pd.DataFrame], path: Path) -> tuple[float, float]:
    clock, cpu = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - clock, time.process_time() - cpu


if __name__ == "__main__":
    for ids in ("integer", "text"):
        ours, theirs = best_times(int(sys.argv[1]) if sys.argv[1:] else 10**7, 5, ids == "text")
        clock, cpu = ours / theirs
        print(
            f"With {ids} ids, read_ratings takes {ours[0]:.2f} s: {clock:.2f} times as long as "
            f"pandas.read_csv, and {cpu:.2f} times its CPU time"
        )
