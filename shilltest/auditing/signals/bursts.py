"""Bursts: many equal votes for an item in a short time, unlike its ratings before and after."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shilltest.auditing.calibration import least_surprise, search_cost
from shilltest.auditing.groups import Lead
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.statistics import NATURAL_SPREAD, tempered_surprise
from shilltest.auditing.votes import Votes
from shilltest.compiling import kernel

_GROWTH = 1.4  # from one length of run to the next
_LONGEST = 0.3  # of the clock; a large campaign is itself much of the traffic
_LONGEST_SECONDS = 31 * 86_400  # a longer run is a cohort, or a change of fashion
_FLEETING = 0.75  # of a run's accounts
_CROWDED = 3  # times the vote's usual pace, so that most of a run is in excess


class Bursts:
    """Scores the surprise of the strongest burst that a profile is part of; 0 outside any.

    A run must be both quick and one-sided. A new release draws a crowd, but of mixed opinion;
    a product that got worse draws one opinion, but no crowd. Established accounts that rush to
    one opinion may be a real backlash, so only a run of accounts that came and went is a lead.
    """

    name = "burst"
    description = "A burst of equal ratings, by accounts that came and went"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        scores, leads = np.zeros(votes.n_users), []
        if votes.timestamps is None or votes.scale.counts:
            return Evidence(scores, (), ())
        rows, starts, ticks = votes.derived(clock)
        levels = votes.levels[rows]
        timeline = starts, levels, ticks, votes.timestamps[rows]
        surprises, runs = _best_runs(timeline, votes.usual, settings.fewest_members)
        # A run can start at any rating and have any length, so there are more runs than votes.
        n_lengths = np.log(votes.item_counts.max() + 1) / np.log(_GROWTH)
        surprises -= max(np.log(len(rows) * n_lengths) - search_cost(votes), 0)
        born, gone = votes.derived(lifespans)
        for item in np.flatnonzero(surprises >= least_surprise(votes)):
            first, last = runs[item]
            during = votes.user_codes[rows[first : last + 1]]
            users = during[levels[first : last + 1] == levels[first]]
            scores[users] = np.maximum(scores[users], surprises[item])
            start, end = votes.timestamps[rows[[first, last]]]
            fleeting = (born >= start - _LONGEST_SECONDS) & (gone <= end + _LONGEST_SECONDS)
            if fleeting[users].mean() >= _FLEETING:
                users = users[fleeting[users]]
                leads.append(Lead(surprises[item], users, np.array([item]), during, only=fleeting))
        return Evidence(scores, leads, ())


def lifespans(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Each user's first and last time; NaN for a user with none."""
    times, starts = votes.timestamps, votes.user_starts[:-1]
    assert times is not None
    return np.fmin.reduceat(times, starts), np.fmax.reduceat(times, starts)


class Clock(NamedTuple):
    """Time counted in ratings, so that every period is equally busy."""

    rows: np.ndarray
    """The rows that have a time, by item and then by time."""
    item_starts: np.ndarray
    ticks: np.ndarray
    """For each of those rows, how many ratings came before its moment, and by the end of it."""


def clock(votes: Votes) -> Clock:
    times = votes.timestamps
    assert times is not None
    order = np.argsort(times).astype(np.int32)[: np.isfinite(times).sum()]
    edges = np.flatnonzero(np.diff(times[order], prepend=-np.inf, append=np.inf)).astype(np.int32)
    shape = (len(order), votes.n_items)
    by_item = csr_array((order, votes.item_codes[order], np.arange(len(order) + 1)), shape).tocsc()
    ties = np.column_stack([edges[:-1], edges[1:]]).repeat(np.diff(edges), axis=0)
    return Clock(by_item.data, by_item.indptr.astype(np.int64), ties.take(by_item.indices, axis=0))


@kernel()
def _best_runs(
    timeline: tuple[np.ndarray, ...], usual: np.ndarray, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """Per item, the surprise of its strongest run, and the places of the run's two ends."""
    starts, levels, ticks, times = timeline
    best, runs = np.zeros(len(starts) - 1), np.zeros((len(starts) - 1, 2), np.int64)
    places = np.empty(np.diff(starts).max(), np.int64)
    for item in range(len(best)):
        for level in range(len(usual)):
            n_cast, length = 0, fewest
            for place in range(starts[item], starts[item + 1]):
                places[n_cast] = place
                n_cast += levels[place] == level
            while length <= n_cast:
                for head in range(0, n_cast - length + 1, 1 + length // 10):
                    first, last = places[head], places[head + length - 1]
                    span = (ticks[last, 1] - ticks[first, 0]) / len(levels)
                    long = span > _LONGEST or times[last] - times[first] > _LONGEST_SECONDS
                    if long or _CROWDED * span * n_cast > length:
                        continue
                    n_during = last - first + 1.0
                    n_outside = starts[item + 1] - starts[item] - n_during
                    chance = (n_cast - length + 2 * usual[level] + 0.5) / (n_outside + 3)
                    hits = float(length)
                    surprise = tempered_surprise(hits, n_during, chance, NATURAL_SPREAD)
                    if surprise > best[item]:
                        crowded = tempered_surprise(hits, float(n_cast), span, NATURAL_SPREAD)
                        if min(surprise, crowded) > best[item]:
                            best[item] = min(surprise, crowded)
                            runs[item, 0], runs[item, 1] = first, last
                length = int(length * _GROWTH) + 1
    return best, runs


def timing_odds(votes: Votes, item: int, weights: np.ndarray) -> np.ndarray:
    """Per user, the log likelihood ratio of when it rated the item, if the group came in a rush.

    `weights` is each user's chance of being in the group.
    """
    log_odds = np.zeros(votes.n_users)
    if votes.timestamps is None:
        return log_odds
    rows, item_starts, ticks = votes.derived(clock)
    places = slice(*item_starts[item : item + 2])
    users, moments = votes.user_codes[rows[places]], ticks[places].mean(axis=1) / len(rows)
    members = weights[users]
    if (members > 0.5).sum() < 5:
        return log_odds
    start, end = np.quantile(moments[members > 0.5], [0.1, 0.9])
    margin = 0.35 * (end - start)
    if end - start <= _LONGEST:
        during = (moments >= start - margin) & (moments <= end + margin)
        own = (members @ during + 0.1) / (members.sum() + 0.2)
        others = ((1 - members) @ during + end - start + 0.1) / ((1 - members).sum() + 1.2)
        log_odds[users] = np.log(np.where(during, own / others, (1 - own) / (1 - others)))
    return log_odds
