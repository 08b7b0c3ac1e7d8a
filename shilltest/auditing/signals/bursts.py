"""Bursts: many equal votes for an item in a short time, unlike its ratings before and after."""

from collections.abc import Iterator

import numpy as np

from shilltest.auditing.leads import Lead
from shilltest.auditing.statistics import best_of_each, tempered_surprise
from shilltest.auditing.votes import Votes

_RUN_LENGTHS = (5, 7, 10, 14, 20, 30, 45, 70, 100, 200, 500)
_LONGEST = 0.3  # of the clock; a large campaign is itself much of the traffic
_QUICKER = 3.0
_MARGIN = 5.0


def burst_leads(votes: Votes, least: float) -> Iterator[Lead]:
    """For each vote, its most surprising run in time, if that is strong enough.

    A run must be both quick and one-sided. A new release draws a crowd, but of mixed opinion;
    a product that got worse draws one opinion, but no crowd.
    """
    if votes.clock is None or votes.n_levels == 1:
        return
    rows = np.flatnonzero(np.isfinite(votes.clock[:, 0]))
    rows = rows[np.argsort(votes.item_codes[rows] + votes.clock[rows, 0], kind="stable")]
    required = np.log(len(rows)) + _MARGIN
    n_timed = np.bincount(votes.item_codes[rows], minlength=votes.n_items)
    usual = np.bincount(votes.levels[rows], minlength=votes.n_levels) / len(rows)
    for level in range(votes.n_levels):
        places = np.flatnonzero(votes.levels[rows] == level)
        items = votes.item_codes[rows[places]]
        n_cast = np.bincount(items, minlength=votes.n_items)
        opens, closes = votes.clock[rows[places]].T
        best: dict[int, Lead] = {}
        for length in _RUN_LENGTHS:
            last = np.flatnonzero(items[length - 1 :] == items[: max(len(items) - length + 1, 0)])
            first, last = last, last + length - 1
            span = closes[last] - opens[first]
            quick = (span <= _LONGEST) & (span * _QUICKER * n_cast[items[last]] <= length * 2)
            first, last, span = first[quick], last[quick], span[quick]
            item, n_during = items[last], places[last] - places[first] + 1
            n_other = n_cast[item] - length
            share = (n_other + 2 * usual[level] + 0.5) / (n_timed[item] - n_during + 3)
            one_sided = tempered_surprise(length, n_during, share)
            crowded = tempered_surprise(length, n_cast[item], span)
            strengths = np.minimum(one_sided, crowded) / required
            for run in best_of_each(item, strengths, least):
                if item[run] not in best or strengths[run] > best[item[run]].strength:
                    voters = votes.user_codes[rows[places[first[run] : last[run] + 1]]]
                    best[item[run]] = Lead("burst", strengths[run], voters, item[[run]])
        yield from best.values()


def timing_odds(votes: Votes, item: int, weights: np.ndarray) -> np.ndarray:
    """Per user, the log likelihood ratio of when it rated the item, if the group came in a rush.

    `weights` is each user's chance of being in the group.
    """
    log_odds = np.zeros(votes.n_users)
    if votes.clock is None:
        return log_odds
    rows = votes.rows_of_items(np.array([item]))
    rows = rows[np.isfinite(votes.clock[rows, 0])]
    users, moments = votes.user_codes[rows], votes.clock[rows].mean(axis=1)
    members = weights[users]
    if (members > 0.5).sum() < _RUN_LENGTHS[0]:
        return log_odds
    start, end = np.quantile(moments[members > 0.5], [0.1, 0.9])
    margin = 0.35 * (end - start)
    if end - start <= _LONGEST:
        during = (moments >= start - margin) & (moments <= end + margin)
        own = (members @ during + 0.1) / (members.sum() + 0.2)
        others = ((1 - members) @ during + end - start + 0.1) / ((1 - members).sum() + 1.2)
        log_odds[users] = np.log(np.where(during, own / others, (1 - own) / (1 - others)))
    return log_odds
