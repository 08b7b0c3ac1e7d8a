"""Item choice: does a profile follow a taste, or was it drawn from a list?"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, xlog1py

from shilltest.auditing.votes import Votes, spans

_CONTEXT = 32  # items of a profile that each of its ratings is compared with
_TABLE_CELLS = 1 << 21
_BLOCK_ROWS = 4096
_SHORTEST = 4
_BLOCK_USERS = 2048
_POOL_RATIO = 1.25
_WIDE_POOLS = 4  # the pools that hold more than half of the catalog
_SELECTED = 0.25  # the share of a profile that may be picked to look tasteful
_OUTSIDE_POOL = 0.03  # targets and decoys come from outside the filler's pool


class Taste(NamedTuple):
    """Per rating. Both leave the user out, so that no profile vouches for itself."""

    popularity: np.ndarray
    """The item's share of all choices."""
    lift: np.ndarray
    """By how much the user's other items multiply that share."""


class Blindness(NamedTuple):
    """Per user, the log odds that the items were drawn from a list rather than chosen by taste.

    Where many genuine users like obscure items, only the narrower readings stand out.
    """

    any_way: np.ndarray
    from_top: np.ndarray
    """Uniformly from the m most popular items, for any m up to half the catalog."""
    by_popularity: np.ndarray


def blind_choice(votes: Votes, taste: Taste) -> tuple[Blindness, Blindness]:
    """Compare blind draws with taste: how others choose who share items with the user.

    The second result leaves out ratings at the ends of the scale. Many targets make a profile
    look tasteful, since the other fakes rate them too; what remains is then its filler.
    """
    popularity, lift = taste
    return _blindness(votes, popularity, lift, slice(None)), _blindness(
        votes, popularity, lift, is_mild(votes)
    )


def is_mild(votes: Votes) -> np.ndarray:
    """Per rating, whether it lies between the ends of the scale."""
    return (votes.levels > 0) & (votes.levels < votes.n_levels - 1)


def _blindness(
    votes: Votes, popularity: np.ndarray, lift: np.ndarray, rows: np.ndarray | slice
) -> Blindness:
    users, popularity, tasteful = (
        votes.user_codes[rows],
        popularity[rows],
        (popularity * lift)[rows],
    )
    lengths = np.bincount(users, minlength=votes.n_users)

    def log_likelihood(chances: np.ndarray) -> np.ndarray:
        taken = np.bincount(users, chances, votes.n_users)
        return np.bincount(users, np.log(chances), votes.n_users) + lengths * _no_repeats(taken)

    by_taste, by_popularity = log_likelihood(tasteful), log_likelihood(popularity)
    with_decoys = log_likelihood(_SELECTED * tasteful + (1 - _SELECTED) / votes.n_items)
    from_top, from_most = _uniform_draws(votes, users, votes.item_codes[rows])
    from_all = np.logaddexp(from_most + np.log(0.8), with_decoys + np.log(0.2))
    any_way = logsumexp([from_top, from_all, by_popularity - 1], axis=0) - 1
    otherwise = np.logaddexp(by_taste, from_all - 2)
    odds = np.array([any_way - by_taste, from_top - otherwise, by_popularity - otherwise - 1])
    # In a tiny profile, the very item that would tie it to others makes it look odd. One that
    # holds most of the catalog has hardly chosen at all.
    mute = (lengths < _SHORTEST) | (2 * votes.user_counts > votes.n_items)
    return Blindness(*np.where(mute, np.minimum(odds, 0), odds))


def _no_repeats(taken: np.ndarray) -> np.ndarray:
    """The mean gain in log chance per draw, from drawing a mass `taken` without replacement."""
    taken = np.clip(taken, 1e-9, 1)
    return 1 + xlog1py(1 - taken, -taken) / taken


def _uniform_draws(votes: Votes, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Each profile's log likelihood as a uniform draw from the m most popular items.

    The first row averages over the m up to half the catalog, and the second over the others.
    """
    n_pools = max(int(np.log(votes.n_items / 10) / np.log(_POOL_RATIO)), _WIDE_POOLS + 1)
    sizes = np.ceil(votes.n_items / _POOL_RATIO ** np.arange(n_pools)[::-1])
    ranks = np.argsort(np.argsort(-votes.item_counts, kind="stable"))
    first_pool = np.searchsorted(sizes, ranks, side="right")
    stray = _OUTSIDE_POOL / votes.n_items
    chance = (1 - _OUTSIDE_POOL) / sizes[:, None] + stray

    likelihoods = np.empty((2, votes.n_users))
    for start in range(0, votes.n_users, _BLOCK_USERS):
        size = min(_BLOCK_USERS, votes.n_users - start)
        rows = slice(*np.searchsorted(users, np.array([start, start + size], users.dtype)))
        cells = first_pool[items[rows]] * size + (users[rows] - start)
        inside = np.bincount(cells, minlength=n_pools * size).reshape(n_pools, -1).cumsum(axis=0)
        lengths = inside[-1]
        by_pool = inside * np.log(chance / stray) + lengths * _no_repeats(inside * chance)
        for row, pools in enumerate(np.split(by_pool, [n_pools - _WIDE_POOLS])):
            mean = logsumexp(pools, axis=0) - np.log(len(pools))
            likelihoods[row, start : start + size] = mean + lengths * np.log(stray)
    return likelihoods


def measure_taste(votes: Votes) -> Taste:
    """Works in place where it can: on millions of ratings, new memory costs more than sums."""
    items, lengths = votes.item_codes, votes.user_counts
    n_shown = np.minimum(lengths, _CONTEXT)
    shown = spans(votes.user_starts[:-1], n_shown)
    filled = np.arange(n_shown.max()) < n_shown[:, None]
    context = np.full(filled.shape, votes.n_items, np.int32)
    context[filled] = items[shown]

    pairs = n_shown.astype(np.int8).repeat(lengths)
    pairs[shown] -= 1
    unseen = 0.5 * max(pairs.mean(), 1)
    popularity = (np.bincount(items, pairs) + unseen)[items]
    popularity -= pairs
    popularity /= pairs.sum() + unseen * votes.n_items

    prior = 2 * lengths.mean()
    others = (lengths - 1).repeat(n_shown)
    own = 1 / (np.bincount(items[shown], others)[items[shown]] - others + prior)
    weights = np.zeros(context.shape, np.float32)
    weights[filled] = own
    expected = (prior * weights.sum(axis=1, dtype=float)).repeat(lengths)
    expected[shown] -= prior * own

    lift = _weighted_cooccurrence(votes, context, weights)
    lift /= popularity
    lift += expected
    lift /= np.maximum(pairs, 1)
    lift[pairs == 0] = 1
    return Taste(popularity.astype(np.float32), lift.astype(np.float32))


def _weighted_cooccurrence(votes: Votes, context: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Per rating, the weighted count of other users who pair its item with the context's."""
    width = votes.n_items + 1
    most_items = max(_TABLE_CELLS // width, 1)
    shared = np.flatnonzero(votes.item_counts > 1)
    blocks = np.cumsum(votes.item_counts[shared]) // _BLOCK_ROWS
    blocks += np.arange(len(shared)) // most_items
    edges = np.flatnonzero(np.diff(blocks, prepend=-1, append=blocks.max(initial=0) + 1))
    table = np.zeros(most_items * width, np.float32)
    together = np.zeros(len(votes))
    for start, stop in pairwise(edges):
        items = shared[start:stop]
        rows = votes.rows_of_items(items)
        users = votes.user_codes[rows]
        offsets = np.arange(len(items), dtype=np.int32) * width
        cells = context.take(users, axis=0)
        cells += offsets.repeat(votes.item_counts[items])[:, None]
        # In parts that fit the processor's cache, since one item may have very many raters.
        parts = [slice(first, first + _BLOCK_ROWS) for first in range(0, len(rows), _BLOCK_ROWS)]
        for part in parts:
            np.add.at(table, cells[part].ravel(), np.float32(1))
        table[offsets + items] = 1  # an item says nothing about itself
        for part in parts:
            others = table.take(cells[part]) - 1
            together[rows[part]] = np.einsum("ij,ij->i", others, weights.take(users[part], axis=0))
        table[slice(len(items) * width) if cells.size > len(items) * width // 8 else cells] = 0
    return together
