"""Runs of one item's votes, and how far each departs from the item's other votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from shilltest.auditing.alerts.likelihood import surprise_of_number, surprise_of_share
from shilltest.auditing.alerts.timeline import NEW_FOR, Timeline
from shilltest.auditing.dates import DAY

FEWEST_EXTRA = 5  # votes; fewer may be one household
LONGEST = 100 * DAY
INTENTS = ("push", "nuke")
_YEAR, _SEASON_MARGINS = 365 * DAY, np.array([[-7 * DAY], [7 * DAY]])
_BULK_STEADINESS = 0.25  # an import brings another audience, with other tastes
SHARE_TAIL = 12
_RECENT_VOTES = 16
_STRAY_VOTES = 0.25  # expected in any period, however short
_SITE_PRIOR = 100  # votes; a period with fewer says little about the site as a whole
_SLIGHT_LEAN = 3  # nats. Numbers and accounts may add three times the lean beyond this
_BATCH = 8_192


@dataclass(frozen=True)
class Periods:
    """Period j holds the timeline's votes `[starts[j]:ends[j]]`.

    `expected` is the number of votes at the item's usual pace, and `weight` the number behind
    that pace. `steadiness` scales the price of drift. `lean` is the surprise of the stars, with
    a row an intent, and `who` that of the accounts.
    """

    starts: np.ndarray
    ends: np.ndarray
    expected: np.ndarray
    weight: np.ndarray
    steadiness: np.ndarray
    lean: np.ndarray
    who: np.ndarray

    def __getitem__(self, chosen: np.ndarray | list[Any]) -> Self:
        return type(self)(*(getattr(self, each.name)[..., chosen] for each in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.hstack([getattr(p, each.name) for p in parts]) for each in fields(cls)))

    def surge(self, tail: float) -> np.ndarray:
        """The surprise of the number of votes. The first only marks where the period starts."""
        votes = self.ends - self.starts - 1
        return surprise_of_number(votes, self.expected, self.weight, tail * self.steadiness)

    def evidence(self, tail: float, has_stars: bool) -> np.ndarray:
        """A row for each intent. A crowd that gives the usual stars is no attack."""
        surge = self.surge(tail)
        if has_stars:
            return self.lean + np.minimum(surge + self.who, 3 * (self.lean - _SLIGHT_LEAN).clip(0))
        # A price cut brings larger orders too, so they count in full only from unusual accounts.
        sizes = self.lean[:1]
        return np.maximum(surge + self.who + np.minimum(sizes, 3 * self.who), sizes / 3)


def grid(timeline: Timeline, first_rank: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of starts and ends: runs of 6, 9, 13 votes and so on, each a third further on."""
    counts = np.diff(timeline.starts)
    items = np.flatnonzero(counts > FEWEST_EXTRA)
    lasts = timeline.starts[items + 1]
    firsts = timeline.find(items, first_rank)
    length = FEWEST_EXTRA + 1
    while len(firsts):
        step = length // 3
        n_runs = np.maximum((lasts - firsts - length) // step + 2, 1)
        back = np.arange(n_runs.sum()) - np.repeat(np.cumsum(n_runs) - n_runs, n_runs)
        ends = np.repeat(lasts, n_runs) - step * back
        starts = np.maximum(ends - length, np.repeat(firsts, n_runs))
        for at in range(0, len(starts), _BATCH):
            yield starts[at : at + _BATCH], ends[at : at + _BATCH]
        longer = lasts - firsts > length
        firsts, lasts, length = firsts[longer], lasts[longer], length * 3 // 2


@dataclass(frozen=True)
class Baseline:
    """What periods are held against: the item's earlier votes and, in `hindsight`, later ones.

    `without` are runs of the same item's votes that are already under suspicion.
    """

    timeline: Timeline
    hindsight: bool
    without: tuple[tuple[int, int], ...] = ()

    def measure(self, starts: np.ndarray, ends: np.ndarray, tail: float = SHARE_TAIL) -> Periods:
        """Those of the periods that can be judged, widened to whole instants."""
        line = self.timeline
        enough = ends - starts > FEWEST_EXTRA
        starts, ends = line.tie_starts[starts[enough]], line.tie_ends[ends[enough] - 1]
        lasted = line.times[ends - 1] - line.times[starts]
        age = line.times[starts] - line.times[line.starts[line.items[starts]]]
        votes = ends - starts
        expected, weight = self.pace(starts, ends)
        # A new release has no pace or audience yet. Only its other stars can speak against it.
        young = age <= np.maximum(lasted / 4, NEW_FOR)
        expected[young] = votes[young]
        judged = (~young | (line.has_stars & (weight > votes))) & (lasted <= LONGEST)
        for start, end in self.without:
            judged &= (ends <= start) | (end <= starts)
        starts, ends, votes, young, expected, weight = (
            each[judged] for each in (starts, ends, votes, young, expected, weight)
        )
        in_bulk = line.in_bulk[ends] - line.in_bulk[starts]
        steadiness = np.where(4 * in_bulk > votes, _BULK_STEADINESS, 1.0)

        hits, usual, share_weight = self.shares(starts, ends)
        surprises = np.zeros(hits.shape)
        # Most periods are dull, and are spared the logarithms.
        leaning = hits - votes * usual > 1.5 * np.sqrt(votes * usual * (1 - usual))
        odd = np.nonzero(leaning & (hits - expected * usual >= FEWEST_EXTRA))
        surprises[odd] = surprise_of_share(
            hits[odd], votes[odd[1]], usual[odd], share_weight[odd], tail * steadiness[odd[1]]
        )
        *lean, who = (
            surprises[[kind.intent == intent for kind in line.kinds]].max(axis=0, initial=0)
            for intent in (*INTENTS, None)
        )
        return Periods(starts, ends, expected, weight, steadiness, np.array(lean), who * ~young)

    def pace(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The votes expected from the item's share of traffic: overall, of late or in season."""
        line = self.timeline
        firsts = line.starts[line.items[starts]]
        opens, closes = line.opens[starts], line.closes[ends - 1]
        weight, traffic = self._others(starts, ends)
        weight = weight + 0.5
        recent = np.minimum(starts - firsts, np.maximum(ends - starts, _RECENT_VOTES))
        lately = recent / np.maximum(opens - line.opens[starts - recent], 1)
        share = np.maximum(weight / np.maximum(traffic, 1), lately)
        traffic = closes - opens
        # Only a clear surge is worth looking up in other years.
        busy = np.flatnonzero(ends - starts > share * traffic + 4 * np.sqrt(share * traffic + 1))
        for shift in (-_YEAR, _YEAR) if self.hindsight else (-_YEAR,):
            season = line.times[[starts[busy], ends[busy] - 1]] + shift + _SEASON_MARGINS
            ranks = np.searchsorted(line.clock, season)
            low, high = line.find(line.items[starts[busy]], ranks)
            then = (high - low) / (ranks[1] - ranks[0] + _SITE_PRIOR)
            share[busy] = np.maximum(share[busy], then)
        return share * traffic + _STRAY_VOTES, weight

    def shares(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each kind: the period's votes, their usual share, and the votes behind that share.

        The share is the item's own, moved by as much as the rest of the site moved.
        """
        line = self.timeline
        firsts, lasts = line.starts[line.items[starts]], line.starts[line.items[starts] + 1]
        opens, closes = line.opens[starts], line.closes[ends - 1]
        hits = _between(line.by_item, starts, ends)
        on_site = _between(line.by_time, opens, closes)
        if self.hindsight:
            own = _between(line.by_item, firsts, lasts) - hits
            site = _between(line.by_time, line.opens[firsts], [len(line)]) - on_site
        else:
            own = _between(line.by_item, firsts, starts)
            site = _between(line.by_time, line.opens[firsts], opens)
        for start, end in self.without:
            own -= _between(line.by_item, [start], [end]) * (self.hindsight | (end <= starts))
        others, traffic = self._others(starts, ends)
        before = (site + _SITE_PRIOR * line.shares) / (traffic + _SITE_PRIOR)
        rest = closes - opens - (ends - starts)
        during = (on_site - hits + _SITE_PRIOR * before) / (rest + _SITE_PRIOR)
        weight = others + line.prior_votes
        usual = (own + line.prior_votes * before) / weight
        raised = usual * during * (1 - before)
        moved = raised / (raised + (1 - usual) * (1 - during) * before)
        # A flood of votes for another item, now or earlier, must not make this one look odd.
        of_scale = np.array([[kind.intent is not None] for kind in line.kinds])
        return hits, np.maximum(moved, np.where(of_scale, usual, np.minimum(usual, during))), weight

    def _others(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The baseline's votes for the item, and the site's in the same time."""
        line = self.timeline
        firsts = line.starts[line.items[starts]]
        votes, traffic = starts - firsts, line.opens[starts] - line.opens[firsts]
        if self.hindsight:
            votes = votes + line.starts[line.items[starts] + 1] - ends
            traffic = traffic + len(line) - line.closes[ends - 1]
        for start, end in self.without:
            votes = votes - (end - start) * (self.hindsight | (end <= starts))
        return votes, traffic


def _between(
    running: np.ndarray, starts: np.ndarray | list[int], ends: np.ndarray | list[int]
) -> np.ndarray:
    return running.take(ends, axis=1) - running.take(starts, axis=1)
