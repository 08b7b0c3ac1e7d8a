"""Between Surprise's lists of tuples and arrays."""

from collections import defaultdict
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from surprise import Trainset

from shilltest.ratings import IndexedRatings

RatingLists = dict[int, list[tuple[int, float]]]


class Rows(NamedTuple):
    """Rating lists in compressed form; each keeps its training order."""

    starts: np.ndarray
    others: np.ndarray
    ratings: np.ndarray


def build_trainset(data: IndexedRatings, scale: tuple[float, float]) -> Trainset:
    """What `Dataset.load_from_df(...).build_full_trainset()` gives, without a loop over rows."""
    return Trainset(
        _rating_lists(data.user_codes, data.user_counts, data.item_codes, data.values),
        _rating_lists(data.item_codes, data.item_counts, data.user_codes, data.values),
        data.n_users,
        data.n_items,
        len(data),
        scale,
        {raw: inner for inner, raw in enumerate(data.users.tolist())},
        {raw: inner for inner, raw in enumerate(data.items.tolist())},
    )


def _rating_lists(
    owners: np.ndarray, counts: np.ndarray, others: np.ndarray, ratings: np.ndarray
) -> RatingLists:
    # Equal pairs share one tuple. That saves making them, and Surprise's own loops run
    # faster because the few tuples stay in the processor's cache.
    level_codes, levels = pd.factorize(ratings)
    pair_codes, pairs = pd.factorize(others.astype(np.int64) * len(levels) + level_codes)
    other_objects = np.arange(others.max() + 1).astype(object)[pairs // len(levels)]
    level_objects = levels.astype(object)[pairs % len(levels)]
    tuples = np.fromiter(zip(other_objects, level_objects, strict=True), object, len(pairs))
    order = np.argsort(owners.astype(np.min_scalar_type(len(counts))), kind="stable")
    grouped = tuples[pair_codes[order]].tolist()
    edges = [0, *np.cumsum(counts).tolist()]
    return defaultdict(list, enumerate(grouped[start:end] for start, end in pairwise(edges)))


def as_rows(lists: RatingLists, count: int) -> Rows:
    """Read back what the model was really fitted on, which a subclass may have changed."""
    own = [lists.get(owner, ()) for owner in range(count)]
    starts = np.cumsum([0, *map(len, own)])
    pair = np.dtype([("other", np.int32), ("rating", float)])
    pairs = np.fromiter(chain.from_iterable(own), pair, starts[-1])
    return Rows(starts, pairs["other"].copy(), pairs["rating"].copy())
