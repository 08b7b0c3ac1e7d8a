"""Prints every speed ratio. Run it on an idle machine.

    SHILLTEST_DATA=FOLDER python benchmarks/speed.py [PART ...]

FOLDER holds MovieLens-100K's u.data under the name ml-100k.data.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import audit_speed
import model_speed
import pandas as pd
import reading_speed
import search_speed
from model_speed import Row, seconds

import shilltest

TINY_SWEEP = (
    "import shilltest, surprise; shilltest.stress(surprise.KNNBasic(), "
    "shilltest.synthetic_ratings(60, 80), attacks='random', sizes=1, repeats=1)"
)


def python(*arguments: str, **where: object) -> float:
    command = [sys.executable, *arguments]
    run = partial(subprocess.run, command, check=True, capture_output=True, **where)
    return seconds(run, clock=time.perf_counter)


def compiling(_: pd.DataFrame) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        run = partial(python, "-c", TINY_SWEEP, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        yield "Compiling the kernels, once per install", f"{run() - run():.1f} s", ""


def interfaces(movielens: pd.DataFrame) -> Iterator[Row]:
    """The same sweep as a script, a command and a test, each in a new process."""
    call = "surprise.KNNBasic(), 'r.csv', repeats=2"
    for ratings in shilltest.synthetic_ratings(120, 150), movielens:
        with tempfile.TemporaryDirectory() as folder:
            ratings.to_csv(Path(folder, "r.csv"), index=False)
            Path(folder, "test_it.py").write_text(
                "import surprise\n"
                f"def test_it(robustness): robustness.assert_robust({call}, max_hit_ratio=1)\n"
            )
            run = partial(python, cwd=folder)
            script = run("-c", f"import shilltest, surprise; print(shilltest.stress({call}))")
            command = run("-m", "shilltest", "stress", "r.csv", "--model=KNNBasic", "--repeats=2")
            ratios = f"{command / script:.2f}x, {run('-m', 'pytest') / script:.2f}x"
            what = f"Command and pytest over a script, {len(ratings):,} ratings"
            yield what, f"{ratios} of {script:.1f} s", ""
    yield "--help", f"{python('-m', 'shilltest', '--help'):.2f} s", ""


def auditing(_: pd.DataFrame) -> Iterator[Row]:
    yield "Audit of 100,000 ratings", f"{audit_speed.audit_in_svd_fits():.2f} SVD fits", "<= 1"
    for size, row in audit_speed.audit_growth().dropna().iterrows():
        ratios = f"{row['time_ratio']:.1f}x, {row['memory_ratio']:.1f}x"
        yield f"Audit of {size:,}: time, memory over a tenth", ratios, "<= 13x"
        yield "  that is", f"{row['seconds']:.1f} s, {row['peak_gb']:.2f} GB", "<= 4 GB"


def reading(_: pd.DataFrame) -> Iterator[Row]:
    for ids in "integer", "text":
        ratio = reading_speed.reading_ratio(text_ids=ids == "text")
        yield f"Reading 10 million rows over read_csv, {ids} ids", f"{ratio:.2f}x", "<= 2x"


def large_als(_: pd.DataFrame) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        ratings = shilltest.synthetic_ratings(69_878, 10_677, 10_000_000)
        ratings.to_parquet(Path(folder, "r.parquet"))
        del ratings
        options = ["--model=implicit:als", "--attack=auto,budget=2", "--size=1%", "--repeats=1"]
        took = python("-m", "shilltest", "stress", "r.parquet", *options, cwd=folder)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    yield (
        "ALS on 10 million ratings, a search of two fits",
        f"{took:.0f} s, {peak:.1f} GB",
        "<= 6 GB",
    )


PARTS = {
    part.__name__: part
    for part in (
        *(compiling, model_speed.knn_basic, model_speed.other_knn, model_speed.million_knn),
        *(search_speed.searches, search_speed.searches_on_two_cores, search_speed.assertion),
        *(model_speed.other_models, model_speed.large_catalog),
        *(model_speed.scoring, model_speed.attack_generation, interfaces, large_als),
        *(auditing, reading),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or PARTS
    if "SHILLTEST_DATA" not in os.environ or not {*chosen} <= {*PARTS}:
        parser.error(f"set SHILLTEST_DATA, and choose parts from {', '.join(PARTS)}")
    movielens = shilltest.read_ratings(Path(os.environ["SHILLTEST_DATA"], "ml-100k.data"))
    exec(TINY_SWEEP)  # loads the compiled kernels, whose cost is stated apart
    for name in chosen:
        for what, measured, target in PARTS[name](movielens):
            print(f"{what:56}{measured:30}{target}".rstrip(), flush=True)
