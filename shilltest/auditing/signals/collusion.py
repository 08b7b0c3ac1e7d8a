"""Collusion: a ring of accounts that only praise, on items that only such accounts rate."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import block_array
from scipy.sparse.csgraph import connected_components

from shilltest.auditing.leads import FEWEST_MEMBERS, required_evidence
from shilltest.auditing.statistics import excess_surprise
from shilltest.auditing.votes import Votes

_STEPS = 2
_QUIET = 0.7  # of the usual criticism; honest neighborhoods stay near 1
_STEEPNESS = 15.0
_FEWEST_IN_RING = 10
_MOST_CRITICISM = 0.3  # of the usual, among all ratings of a ring's items


def praise_odds(votes: Votes) -> np.ndarray:
    """Per user, log odds that grow as criticism dies out around it in the co-rating graph.

    Each user's share of critical ratings is averaged over the other raters of its items, and
    then over theirs. A kind rater among ordinary ones comes out ordinary.
    """
    critical = ~votes.scale.liked(votes.values)
    usual = critical.mean()
    if usual == 0:
        return np.full(votes.n_users, _STEEPNESS * (_QUIET - 1))
    criticism = own = (votes.sum_by_user(critical) / usual + 2) / (votes.user_counts + 2)
    for _ in range(_STEPS):
        criticism = among_co_raters(votes, criticism, usual=1)
    # A critic who strays among colluders is not one of them.
    return _STEEPNESS * (_QUIET - criticism) - 3 * np.log(np.maximum(own, 1))


def among_co_raters(votes: Votes, per_user: np.ndarray, usual: float | None = None) -> np.ndarray:
    """Per user, a value's mean over the other raters of its items; `usual` where they are few."""
    prior = per_user.mean() if usual is None else usual
    own, audience = per_user[votes.user_codes], votes.item_counts[votes.item_codes]
    by_item = (np.bincount(votes.item_codes, own)[votes.item_codes] - own + prior) / audience
    weights = 1 - 1 / audience
    return (votes.sum_by_user(by_item * weights) + prior / 2) / (votes.sum_by_user(weights) + 0.5)


def rings(
    votes: Votes, log_odds: np.ndarray, least: float
) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """Strength, users and items of each linked set of suspects who keep praising the same items."""
    suspect = (log_odds > 0)[votes.user_codes] & votes.scale.liked(votes.values)
    support = np.bincount(votes.item_codes[suspect], minlength=votes.n_items)
    captured = (support >= FEWEST_MEMBERS) & (2 * support > votes.item_counts)
    links = suspect & captured[votes.item_codes]
    links &= (votes.sum_by_user(links) >= 2)[votes.user_codes]
    if not links.any():
        return
    graph = votes.sparse(links).copy()
    graph.eliminate_zeros()
    parts = connected_components(block_array([[None, graph], [graph.T, None]]), directed=False)[1]
    of_users, of_items = np.split(parts, [votes.n_users])
    liked = votes.scale.liked(votes.values)
    for part in np.flatnonzero(np.bincount(of_users) >= _FEWEST_IN_RING):
        items = np.flatnonzero(of_items == part)
        praise = liked[votes.rows_of_items(items)]
        surprise = excess_surprise(praise.sum(), len(praise), liked.mean())
        strength = float(surprise) / required_evidence(votes)
        if strength >= least and 1 - praise.mean() <= _MOST_CRITICISM * (1 - liked.mean()):
            yield strength, np.flatnonzero(of_users == part), items
