"""Finding the periods that stand out from all that the file's own history holds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from shilltest.auditing.alerts.periods import (
    FEWEST_EXTRA,
    INTENTS,
    SHARE_TAIL,
    Baseline,
    Periods,
    grid,
)
from shilltest.auditing.alerts.standards import (
    SURGE_TAILS,
    Scoring,
    by_chance,
    calibrate,
    false_alarms,
)
from shilltest.auditing.alerts.timeline import Timeline

_WORTH_KEEPING = 4.0  # nats
_WORTH_REFINING = 0.55  # of the bar
_MOST_HISTORY = 2_000_000  # votes before `since` that are scanned to learn what is usual
_MOST_EDGES = 200
_NO_DRIFT = 1e9


class Detection(NamedTuple):
    """The timeline's votes `[start:end]`. `strength` is minus log10 of the number of periods as
    odd that chance is expected to give, and `baseline` what this one was held against."""

    start: int
    end: int
    intent: str
    strength: float
    baseline: Baseline


def scan(timeline: Timeline, sensitivity: float, since: float | None = None) -> list[Detection]:
    """The alerts of the whole history, or from `since` on."""
    allowed = false_alarms(sensitivity)
    if len(timeline) <= FEWEST_EXTRA or (since is not None and since > timeline.clock[-1]):
        return []
    judged_from = 0 if since is None else int(np.searchsorted(timeline.clock, since))
    history = range(len(timeline))
    if since is not None:
        oldest = timeline.clock[max(judged_from - _MOST_HISTORY, 0)]
        history = range(np.searchsorted(timeline.clock, oldest), judged_from)
    baseline = Baseline(timeline, hindsight=since is None)
    parts = [_promising(baseline.measure(*batch)) for batch in grid(timeline, history.start)]
    if not parts:
        return []
    periods = Periods.joined(parts)
    scoring = calibrate(timeline, periods, history)
    chance = by_chance(len(timeline) - judged_from)
    bar = chance - np.log(allowed)
    search = _Search(baseline, scoring, bar, chance, judged_from)
    periods = periods[scoring(periods).max(axis=0) >= _WORTH_REFINING * bar]
    items = timeline.items[periods.starts]
    current = np.unique(items[timeline.opens[periods.ends - 1] >= judged_from])
    by_item = pd.Series(items).groupby(items).indices
    found = [alert for item in current for alert in search.alerts(periods[by_item[item]])]
    return [alert for alert in found if timeline.opens[alert.start] >= judged_from]


def _promising(periods: Periods) -> Periods:
    at_most = periods.lean.max(axis=0) + periods.who + periods.surge(SURGE_TAILS[0])
    return periods[at_most >= _WORTH_KEEPING]


@dataclass(frozen=True)
class _Search:
    baseline: Baseline
    scoring: Scoring
    bar: float
    chance: float
    judged_from: int

    def alerts(self, periods: Periods) -> Iterator[Detection]:
        """One item's alerts. Each leaves the baseline, or the honest votes would look odd next."""
        baseline = self.baseline
        while (evidence := self.scoring(periods)).max(initial=0) >= _WORTH_REFINING * self.bar:
            intent, place = map(int, np.unravel_index(evidence.argmax(), evidence.shape))
            best = self._refine(baseline, periods[[place]], intent, self.scoring)
            reached = self.scoring(best)[intent].max(initial=0)
            ordinary = periods[[place]]
            if reached >= self.bar:
                ordinary = self._rush_around(baseline, best, intent)
            if len(ordinary.starts):
                left = (periods.ends <= ordinary.starts) | (ordinary.ends <= periods.starts)
                left[place] = False
                periods = periods[left]
                continue
            # The allowance for drift favors a campaign's purest part over the whole of it.
            plain = replace(self.scoring, tail=_NO_DRIFT)
            extent = plain if self.scoring.has_stars else _plain_sum
            whole = self._refine(baseline, best, intent, extent, _NO_DRIFT)
            start, end = int(whole.starts[0]), int(whole.ends[0])
            strength = float(reached - self.chance) / np.log(10)
            yield Detection(start, end, INTENTS[intent], strength, baseline)
            baseline = replace(baseline, without=(*baseline.without, (start, end)))
            periods = baseline.measure(periods.starts, periods.ends)

    def _rush_around(self, baseline: Baseline, part: Periods, intent: int) -> Periods:
        """The longer rush with the usual stars, if any, of which this part leans by chance."""
        if not self.scoring.has_stars or part.lean[intent] >= self.bar:
            return part[[]]
        rush = self._refine(baseline, part, intent, _plain_sum, _NO_DRIFT)
        rush = baseline.measure(rush.starts, rush.ends)
        longer = rush.ends - rush.starts >= 2 * (part.ends - part.starts)
        return rush[longer & (self.scoring(rush)[intent] < self.bar)]

    def _refine(
        self,
        baseline: Baseline,
        period: Periods,
        intent: int,
        scoring: Callable[[Periods], np.ndarray],
        tail: float = SHARE_TAIL,
    ) -> Periods:
        """Move each edge in turn to where the evidence is greatest, on one side of `since`."""
        line, start, end = baseline.timeline, period.starts[0], period.ends[0]
        item = line.items[start]
        first, last = line.starts[item : item + 2]
        cut = int(line.find(item, self.judged_from))
        first, last = (cut, last) if end > cut else (first, cut)
        start, reached, best = max(start, first), 0.0, period[[]]
        while True:
            length = end - start
            starts = _edges(max(first, start - length), end, start)
            ends = _edges(start, min(last, end + length), end)
            tried = np.r_[starts, np.full(len(ends), start)], np.r_[np.full(len(starts), end), ends]
            periods = baseline.measure(*tried, tail)
            evidence = scoring(periods)[intent]
            if evidence.max(initial=0) <= reached:
                return best
            best, reached = periods[[evidence.argmax()]], evidence.max()
            start, end = best.starts[0], best.ends[0]


def _plain_sum(periods: Periods) -> np.ndarray:
    return periods.lean + periods.who + periods.surge(_NO_DRIFT)


def _edges(low: int, high: int, current: int) -> np.ndarray:
    """Places from `low` to `high`: all that are near the current one, and a spread of the rest."""
    spread = np.arange(low, high + 1, 1 + (high - low) // _MOST_EDGES)
    return np.union1d(spread, np.clip(current + np.arange(-_MOST_EDGES, _MOST_EDGES), low, high))
