"""Bursts: many equal votes for an item in a short time, unlike its ratings before and after."""

from collections.abc import Iterator

import numpy as np

from shilltest.auditing.leads import Lead
from shilltest.auditing.statistics import best_of_each, tempered_surprise
from shilltest.auditing.votes import Votes

_RUN_LENGTHS = (5, 7, 10, 14, 20, 30, 45, 70, 100, 200, 500)
_LONGEST = 0.3  # of the clock; a large campaign is itself much of the traffic
_MARGIN = 5.0


def burst_leads(votes: Votes, least: float) -> Iterator[Lead]:
    """For each vote, its most surprising run in time, if that is strong enough.

    A run must be both quick and one-sided. A new release draws a crowd, but of mixed opinion;
    a product that got worse draws one opinion, but no crowd.
    """
    if votes.clock is None or votes.n_levels == 1:
        return
    rows, item_starts, ticks = votes.clock
    required = np.log(len(rows)) + _MARGIN
    n_timed, levels = np.diff(item_starts), votes.levels[rows]
    for level in range(votes.n_levels):
        places = np.flatnonzero(levels == level)
        n_cast = np.diff(np.searchsorted(places, item_starts))
        items = np.repeat(np.arange(votes.n_items, dtype=np.int32), n_cast)
        paces = np.repeat((n_cast / len(rows)).astype(np.float32), n_cast)
        opens, closes = ticks[places].T
        best: dict[int, Lead] = {}
        for length in _RUN_LENGTHS:
            if length > n_cast.max():
                break
            stride = -(-length // 10)
            heads = slice(0, len(items) - length + 1, stride)
            tails = slice(length - 1, None, stride)
            # A slower run could not reach the evidence, and nearly all runs are slower.
            speedup = max(np.exp(least * required / length), 2)
            quick = (closes[tails] - opens[heads]) * paces[heads] * speedup <= length
            first = np.flatnonzero(quick & (items[heads] == items[tails])) * stride
            last, item = first + length - 1, items[first]

            span = (closes[last] - opens[first]) / len(rows)
            n_during = places[last] - places[first] + 1
            n_other = n_cast[item] - length + 2 * len(places) / len(rows) + 0.5
            one_sided = tempered_surprise(
                length, n_during, n_other / (n_timed[item] - n_during + 3)
            )
            crowded = tempered_surprise(length, n_cast[item], span)
            strengths = np.minimum(one_sided, crowded) / required * (span <= _LONGEST)
            for run in best_of_each(item, strengths, least):
                target = int(item[run])
                if target not in best or strengths[run] > best[target].strength:
                    voters = votes.user_codes[rows[places[first[run] : last[run] + 1]]]
                    best[target] = Lead("burst", strengths[run], voters, item[[run]])
        yield from best.values()


def timing_odds(votes: Votes, item: int, weights: np.ndarray) -> np.ndarray:
    """Per user, the log likelihood ratio of when it rated the item, if the group came in a rush.

    `weights` is each user's chance of being in the group.
    """
    log_odds = np.zeros(votes.n_users)
    if votes.clock is None:
        return log_odds
    rows, item_starts, ticks = votes.clock
    places = slice(*item_starts[item : item + 2])
    users, moments = votes.user_codes[rows[places]], ticks[places].mean(axis=1) / len(rows)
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
