"""What the same work costs as a script, a command and a test, each in a new process."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from model_speed import Row, seconds

import shilltest

TINY_SWEEP = (
    "import shilltest, surprise; shilltest.stress(surprise.KNNBasic(), "
    "shilltest.synthetic_ratings(60, 80), attacks='random', sizes=1, repeats=1)"
)
IMPORTS = "import shilltest; from shilltest.models.discovery import library_model"
# Keywords and options that ask for the same. Searches are brief, so that overhead shows most.
FEATURES = {
    "stress": ("attacks='average', repeats=1", "--attack=average --repeats=1"),
    "breaking_point": ("attack='average', repeats=1", "--attack=average --repeats=1"),
    "exposure": (
        "attack='average', repeats=1, n_measured=10",
        "--attack=average --repeats=1 --n-measured=10",
    ),
    "harden": (
        "attack='average', repeats=1, defenses='shrink'",
        "--attack=average --repeats=1 --defense=shrink",
    ),
    "audit": ("", ""),
}
ASSERTIONS = {"stress": "assert_robust({}, max_hit_ratio=1)", "audit": "assert_clean({})"}


def python(*arguments: str, **where: object) -> float:
    command = [sys.executable, *arguments]
    run = partial(subprocess.run, command, check=True, capture_output=True, **where)
    return seconds(run, clock=time.perf_counter)


def compiling(_: pd.DataFrame) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        run = partial(python, "-c", TINY_SWEEP, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        yield "Compiling the kernels, once per install", f"{run() - run():.1f} s", ""


def interfaces(_: pd.DataFrame) -> Iterator[Row]:
    plays = shilltest.synthetic_ratings(3_000, 2_000, 200_000, seed=1)
    plays = plays[["user", "item"]].map("id-{:x}".format)
    plays["plays"] = np.random.default_rng(0).geometric(0.1, len(plays))
    inputs = {
        "3,600 ratings": (shilltest.synthetic_ratings(120, 150, 3600), "KNNBasic"),
        "200,000 counts": (plays, "bm25"),
    }
    for what, (ratings, model) in inputs.items():
        with tempfile.TemporaryDirectory() as folder:
            ratings.to_csv(Path(folder, "r.csv"), index=False)
            for feature in FEATURES:
                measured = _over_a_script(feature, model, Path(folder))
                yield f"{feature}, {what}: command, pytest", measured, ""
    yield "--help", f"{python('-m', 'shilltest', '--help'):.2f} s", ""
    yield "The demo", f"{python('-m', 'shilltest', 'demo'):.0f} s", "< 60 s"


def _over_a_script(feature: str, model: str, folder: Path) -> str:
    run, (keywords, options) = partial(python, cwd=folder), FEATURES[feature]
    arguments = "'r.csv'"
    if keywords:
        arguments = f"library_model({model!r}, {{}}), 'r.csv', {keywords}, n_jobs=1"
        options += f" --model={model} --jobs=1"
    script = run("-c", f"{IMPORTS}; print(shilltest.{feature}({arguments}))")
    took = [run("-m", "shilltest", feature.replace("_", "-"), "r.csv", *options.split())]
    if feature in ASSERTIONS:
        test = f"def test_it(robustness): robustness.{ASSERTIONS[feature].format(arguments)}"
        (folder / "test_it.py").write_text(f"{IMPORTS}\n{test}\n")
        took.append(run("-m", "pytest"))
    return f"{', '.join(f'{each / script:.2f}x' for each in took)} of {script:.1f} s"


def large_als(_: pd.DataFrame) -> Iterator[Row]:
    """The default commands. One iteration needs the memory of fifteen, in a sixth of the time."""
    with tempfile.TemporaryDirectory() as folder:
        ratings = shilltest.synthetic_ratings(69_878, 10_677, 10_000_000)
        ratings.to_parquet(Path(folder, "r.parquet"))
        del ratings
        for command in "exposure", "stress":
            model = "--model=implicit:als,iterations=1"
            took = python("-m", "shilltest", command, "r.parquet", model, cwd=folder)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
            measured = f"{took / 60:.0f} min, at most {peak:.1f} GB"
            yield f"Default {command}, ALS on 10 million ratings", measured, "<= 6 GB"
