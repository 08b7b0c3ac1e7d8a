"""Between Surprise's lists of tuples and arrays."""

from collections import defaultdict
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from surprise import Trainset

from shilltest.ratings import IndexedRatings

Pair = tuple[int, float]


class Rows(NamedTuple):
    """Rating lists in compressed form; each keeps its training order."""

    starts: np.ndarray
    others: np.ndarray
    ratings: np.ndarray


class RatingLists(defaultdict[int, list[Pair]]):
    """A trainset's `ur` or `ir`, which remembers the arrays that it was made from."""

    rows: Rows
    pairs: list[Pair]
    """All tuples, in the order of `rows`."""
    stock_only: bool
    """Whether only Surprise's own code, which changes no list, will see them."""


def build_trainset(data: IndexedRatings, scale: tuple[float, float], stock_only: bool) -> Trainset:
    """What `Dataset.load_from_df(...).build_full_trainset()` gives, without a loop over rows."""
    by_user = _rating_lists(data.user_codes, data.user_counts, data.item_codes, data.values)
    by_item = _rating_lists(data.item_codes, data.item_counts, data.user_codes, data.values)
    by_user.stock_only = by_item.stock_only = stock_only
    trainset = Trainset(
        by_user,
        by_item,
        data.n_users,
        data.n_items,
        len(data),
        scale,
        {raw: inner for inner, raw in enumerate(data.users.tolist())},
        {raw: inner for inner, raw in enumerate(data.items.tolist())},
    )
    if stock_only:
        trainset._global_mean = by_user.rows.ratings.mean()
    return trainset


def _rating_lists(
    owners: np.ndarray, counts: np.ndarray, others: np.ndarray, ratings: np.ndarray
) -> RatingLists:
    order, lists = stable_order(owners), RatingLists(list)
    lists.rows = Rows(np.concatenate([[0], np.cumsum(counts)]), others[order], ratings[order])
    lists.pairs = as_pairs(lists.rows.others, lists.rows.ratings)
    lists.update(enumerate(_split(lists)))
    return lists


def as_pairs(others: np.ndarray, ratings: np.ndarray) -> list[Pair]:
    """Tuples, in which equal pairs share one.

    That saves making them, and Surprise's own loops run faster because the few tuples stay in
    the processor's cache.
    """
    level_codes, levels = pd.factorize(ratings)
    pair_codes = others.astype(np.int64) * len(levels) + level_codes
    if (n_pairs := len(levels) * (int(others.max()) + 1)) <= len(others):
        pairs = np.arange(n_pairs)
    else:
        pair_codes, pairs = pd.factorize(pair_codes, sort=True)
    other_objects = np.arange(others.max() + 1).astype(object)[pairs // len(levels)]
    level_objects = levels.astype(object)[pairs % len(levels)]
    tuples = zip(other_objects.tolist(), level_objects.tolist(), strict=True)
    return np.fromiter(tuples, object, len(pairs)).take(pair_codes).tolist()


def _split(lists: RatingLists) -> list[list[Pair]]:
    return [lists.pairs[start:end] for start, end in pairwise(lists.rows.starts.tolist())]


def stable_order(numbers: np.ndarray) -> np.ndarray:
    """numpy sorts small integer types by radix, several times as fast."""
    return np.argsort(numbers.astype(np.min_scalar_type(numbers.max())), kind="stable")


def is_as_built(lists: dict[int, list[Pair]]) -> bool:
    """A subclass may have changed or replaced the lists, and a copy has no arrays."""
    if not (isinstance(lists, RatingLists) and hasattr(lists, "rows")):
        return False
    return lists.stock_only or list(lists.items()) == list(enumerate(_split(lists)))


def as_rows(lists: dict[int, list[Pair]], count: int) -> Rows:
    """What the model was really fitted on."""
    if isinstance(lists, RatingLists) and len(lists) == count and is_as_built(lists):
        return lists.rows
    own = [lists.get(owner, ()) for owner in range(count)]
    starts = np.cumsum([0, *map(len, own)])
    pair = np.dtype([("other", np.int32), ("rating", float)])
    pairs = np.fromiter(chain.from_iterable(own), pair, starts[-1])
    return Rows(starts, pairs["other"].copy(), pairs["rating"].copy())
