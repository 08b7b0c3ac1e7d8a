"""Item choice: does a profile follow a taste, or was it drawn from a list?"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, xlog1py

from shilltest.auditing.votes import Votes

_CONTEXT = 32  # items of a profile that each of its ratings is compared with
_TABLE_CELLS = 1 << 21
_BLOCK_ROWS = 4096
_SHORTEST = 4
_POOL_RATIO = 1.25
_SELECTED = 0.25  # the share of a profile that may be picked to look tasteful
_OUTSIDE_POOL = 0.03  # targets and decoys come from outside the filler's pool


class Blindness(NamedTuple):
    """Per user, the log odds that the items were drawn from a list rather than chosen by taste.

    Where many genuine users like obscure items, only the narrower readings stand out.
    """

    any_way: np.ndarray
    from_top: np.ndarray
    """Uniformly from the m most popular items, for any m up to half the catalog."""
    by_popularity: np.ndarray


def blind_choice(votes: Votes) -> tuple[Blindness, Blindness]:
    """Compare blind draws with taste: how others choose who share items with the user.

    The second result leaves out ratings at the ends of the scale. Many targets make a profile
    look tasteful, since the other fakes rate them too; what remains is then its filler.
    """
    popularity, lift = _taste(votes)
    mild = (votes.positions > 0) & (votes.positions < 1)
    return _blindness(votes, popularity, lift, slice(None)), _blindness(
        votes, popularity, lift, np.flatnonzero(mild)
    )


def _blindness(
    votes: Votes, popularity: np.ndarray, lift: np.ndarray, rows: np.ndarray | slice
) -> Blindness:
    users, popularity, tasteful = votes.user_codes[rows], popularity[rows], (popularity * lift)[rows]
    lengths = np.bincount(users, minlength=votes.n_users)

    def log_likelihood(chances: np.ndarray) -> np.ndarray:
        taken = np.bincount(users, chances, votes.n_users)
        return np.bincount(users, np.log(chances), votes.n_users) + lengths * _no_repeats(taken)

    by_taste, by_popularity = log_likelihood(tasteful), log_likelihood(popularity)
    with_decoys = log_likelihood(_SELECTED * tasteful + (1 - _SELECTED) / votes.n_items)
    sizes, uniform = _uniform_draws(votes, rows)
    narrow = sizes <= max(votes.n_items / 2, sizes[0])
    from_top = logsumexp(uniform[narrow], axis=0) - np.log(narrow.sum())
    from_all = logsumexp([*uniform[~narrow], with_decoys], axis=0) - np.log((~narrow).sum() + 1)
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


def _uniform_draws(votes: Votes, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
    """Sizes of pools of popular items; and for each, each profile's log likelihood as a draw."""
    n_pools = max(int(np.log(votes.n_items / 10) / np.log(_POOL_RATIO)), 1)
    sizes = (votes.n_items / _POOL_RATIO ** np.arange(n_pools)[::-1]).astype(int)
    ranks = np.argsort(np.argsort(-votes.item_counts, kind="stable"))
    first_pool = np.searchsorted(sizes, ranks, side="right")
    cells = first_pool[votes.item_codes[rows]] * votes.n_users + votes.user_codes[rows]
    inside = np.bincount(cells, minlength=n_pools * votes.n_users).reshape(n_pools, -1).cumsum(0)
    stray = _OUTSIDE_POOL / votes.n_items
    chance = (1 - _OUTSIDE_POOL) / sizes[:, None] + stray
    lengths = inside[-1]
    return sizes, (
        inside * np.log(chance)
        + (lengths - inside) * np.log(stray)
        + lengths * _no_repeats(inside * chance)
    )


def _taste(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Per rating, the item's share of all choices, and how the user's other items multiply it.

    Both leave the user out, so that no profile vouches for itself.
    """
    users, items, lengths = votes.user_codes, votes.item_codes, votes.user_counts
    places = np.arange(len(votes)) - votes.user_starts[users]
    shown = places < _CONTEXT
    context = np.full((votes.n_users, min(_CONTEXT, lengths.max())), votes.n_items, np.int32)
    context[users[shown], places[shown]] = items[shown]

    pairs = np.minimum(lengths, _CONTEXT)[users] - shown
    unseen = 0.5 * max(pairs.mean(), 1)
    popularity = np.bincount(items, pairs)[items] - pairs + unseen
    popularity /= pairs.sum() + unseen * votes.n_items

    prior = 2 * lengths.mean()
    beside = np.bincount(items[shown], lengths[users[shown]] - 1, votes.n_items + 1)
    weights = np.zeros(context.shape, np.float32)
    own = 1 / (beside[items[shown]] - (lengths[users[shown]] - 1) + prior)
    weights[users[shown], places[shown]] = own
    weight_sums = weights.sum(axis=1, dtype=float)[users]
    weight_sums[shown] -= own

    together = _weighted_cooccurrence(votes, context, weights)
    lift = (together / popularity + prior * weight_sums) / np.maximum(pairs, 1)
    return popularity, np.where(pairs > 0, lift, 1)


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
        offsets = np.arange(len(items)) * width
        cells = context[users] + np.repeat(offsets, votes.item_counts[items])[:, None]
        np.add.at(table, cells.ravel(), np.float32(1))
        table[offsets + items] = 1  # an item says nothing about itself
        together[rows] = np.einsum("ij,ij->i", table[cells] - 1, weights[users])
        table[slice(len(items) * width) if cells.size > len(items) * width // 8 else cells] = 0
    return together
