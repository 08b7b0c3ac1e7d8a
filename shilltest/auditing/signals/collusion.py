"""Collusion: a ring of accounts that only praise, on items that only such accounts rate."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import bmat
from scipy.sparse.csgraph import connected_components

from shilltest.auditing.groups import Lead
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.statistics import excess_surprise
from shilltest.auditing.votes import Votes

_QUIET = 0.7  # of the usual criticism; honest neighborhoods stay near 1
_STEEPNESS = 15.0
_BUNDLE = 0.75  # where each account has more of the items than this, they may be one product
_FEWEST_IN_RING = 10
_MOST_CRITICISM = 0.3  # of the usual, among all ratings of a ring's items


class Collusion:
    """Scores log odds that grow as criticism dies out around a profile in the co-rating graph."""

    name = "collusion"
    description = "Nothing but praise, on items that mostly they rate"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        log_odds = votes.derived(praise_odds)
        return Evidence(log_odds, _rings(votes, log_odds), ())


def praise_odds(votes: Votes) -> np.ndarray:
    """Per user, log odds that grow as criticism dies out around it in the co-rating graph."""
    around, own = votes.derived(criticism_around), votes.derived(_criticism)
    # A critic who strays among colluders is not one of them.
    return _STEEPNESS * (_QUIET - around) - 3 * np.log(np.maximum(own, 1))


def criticism_around(votes: Votes) -> np.ndarray:
    """Each user's criticism, averaged over the other raters of its items and then over theirs.

    A kind rater among ordinary ones comes out ordinary, which is 1.
    """
    return among_co_raters(votes, among_co_raters(votes, votes.derived(_criticism), 1), 1)


def _criticism(votes: Votes) -> np.ndarray:
    """Each user's share of ratings that are no praise, as a multiple of the site's."""
    critical = ~votes.scale.liked(votes.values)
    if not critical.any():
        return np.ones(votes.n_users)
    return (votes.sum_by_user(critical) / critical.mean() + 2) / (votes.user_counts + 2)


def among_co_raters(votes: Votes, per_user: np.ndarray, usual: float | None = None) -> np.ndarray:
    """Per user, a value's mean over the other raters of its items; `usual` where they are few."""
    prior = per_user.mean() if usual is None else usual
    own, audience = per_user[votes.user_codes], votes.item_counts[votes.item_codes]
    by_item = (np.bincount(votes.item_codes, own)[votes.item_codes] - own + prior) / audience
    weights = 1 - 1 / audience
    return (votes.sum_by_user(by_item * weights) + prior / 2) / (votes.sum_by_user(weights) + 0.5)


def _rings(votes: Votes, log_odds: np.ndarray) -> Iterator[Lead]:
    """Each linked set of suspects who keep praising the same items."""
    liked = votes.scale.liked(votes.values)
    suspect = (log_odds > 0)[votes.user_codes] & liked
    support = np.bincount(votes.item_codes[suspect], minlength=votes.n_items)
    captured = (support >= 3) & (2 * support > votes.item_counts)
    links = suspect & captured[votes.item_codes]
    links &= (votes.sum_by_user(links) >= 2)[votes.user_codes]
    if not links.any():
        return
    graph = votes.sparse(links).copy()
    graph.eliminate_zeros()
    parts = connected_components(bmat([[None, graph], [graph.T, None]]), directed=False)[1]
    of_users, of_items = np.split(parts, [votes.n_users])
    for part in np.flatnonzero(np.bincount(of_users) >= _FEWEST_IN_RING):
        items = np.flatnonzero(of_items == part)
        rows = votes.rows_of_items(items)
        praise = liked[rows]
        size = (of_users == part).sum()
        bundle = links[rows].sum() > _BUNDLE * size * len(items)
        if not bundle and 1 - praise.mean() <= _MOST_CRITICISM * (1 - liked.mean()):
            surprise = excess_surprise(float(praise.sum()), float(len(praise)), liked.mean())
            praised = np.bincount(votes.user_codes[rows], praise, votes.n_users)
            odds = np.where(praised > 0, log_odds + np.log(2) * np.minimum(praised, 3), -np.inf)
            yield Lead(surprise, np.flatnonzero(odds > 0), items, odd=True, log_odds=odds)
