"""The data that the audit's benchmarks share."""

import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

import shilltest
from shilltest.ratings import IndexedRatings, load

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))
from audit import honest, other_tools  # noqa: E402

__all__ = ["honest", "other_tools"]

FILES = {
    "MovieLens": "ml-100k.data",
    "FilmTrust": "filmtrust.txt",
    "grocery": "amazon-grocery.tsv",
    "Last.fm": "lastfm.dat",
    "latest-small": "ml-small.csv.gz",
    "anime": "anime.tsv.gz",
    "MovieTweetings": "movietweetings.dat",
    "Online Retail": "online-retail.csv.gz",
}
FIRST_SEED = 1000  # development used the seeds below


def data_folder() -> Path:
    return Path(os.environ.get("SHILLTEST_DATA") or sys.exit("Set SHILLTEST_DATA to the data."))


@cache
def genuine(name: str, timed: bool = True) -> IndexedRatings:
    """One of `FILES`, any other file, "small", or "MovieLens as clicks"."""
    if name == "small":
        data = load(shilltest.synthetic_ratings(120, 150, 3600))
    elif name == "MovieLens as clicks":
        data = load(genuine("MovieLens").frame.assign(rating=1.0), scale="counts")
    else:
        source = data_folder() / FILES[name] if name in FILES else name
        data = load(source, scale=(0, 10) if name == "MovieTweetings" else None)
    columns = ["user", "item", "rating", *["timestamp"] * (timed and "timestamp" in data.frame)]
    return like(data, data.frame[columns])


def like(data: IndexedRatings, ratings: pd.DataFrame) -> IndexedRatings:
    """Other ratings, on the scale of `data`."""
    return load(ratings, scale="counts" if data.scale.counts else (data.scale.low, data.scale.high))


def shuffled(ratings: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.Index]:
    """The ratings with new ids in a new order; and the old user ids, by new id."""
    rng = np.random.default_rng(seed)
    users, items = (pd.Index(rng.permutation(ratings[role].unique())) for role in ("user", "item"))
    renamed = ratings.assign(
        user=users.get_indexer(ratings["user"]), item=items.get_indexer(ratings["item"])
    )
    return renamed.iloc[rng.permutation(len(ratings))], users


def quality(truth: pd.Series, flags: pd.Series) -> dict[str, float]:
    found = precision_recall_fscore_support(
        truth, flags[truth.index].astype(int), average="binary", zero_division=0
    )
    return dict(zip(("precision", "recall", "F1"), found, strict=False))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")
