"""How much evidence is ordinary on this site, going by its own history."""

from dataclasses import dataclass

import numpy as np

from shilltest.auditing.alerts.periods import Periods
from shilltest.auditing.alerts.timeline import Timeline
from shilltest.auditing.settings import DEFAULT_SENSITIVITY
from shilltest.errors import require_between

SURGE_TAILS = (16, 12, 8, 6, 5, 4, 3, 2.5, 2, 1.5)
_BLOCKS, _LIVELY = 16, 0.75
_FEWEST_TRIES = 1_000
_MOST_ROUNDS = 10


def false_alarms(sensitivity: float) -> float:
    """The alerts that a run on untouched ratings is allowed, on average."""
    return 0.02 * 50 ** (2 * require_between("sensitivity", sensitivity, 0, 1) - 1)


def by_chance(n_votes: float) -> float:
    """The evidence, in nats, that chance reaches about once among so many votes."""
    return float(np.log(max(n_votes, _FEWEST_TRIES)))


@dataclass(frozen=True)
class Scoring:
    """Evidence by this site's standards: `tail` says how freely its items surge, and `inflation`,
    with a row an intent, by how much its ordinary evidence exceeds that of chance."""

    has_stars: bool
    tail: float = SURGE_TAILS[0]
    inflation: np.ndarray | float = 1.0

    def __call__(self, periods: Periods) -> np.ndarray:
        return periods.evidence(self.tail, self.has_stars) / self.inflation


def calibrate(timeline: Timeline, periods: Periods, history: range) -> Scoring:
    """Learn only from items that raise no alert even without inflation.

    Otherwise a site that is attacked often would get used to it. A freer tail lets more items
    pass, so this is repeated until no more of them do.
    """
    periods = periods[timeline.closes[periods.ends - 1] <= history.stop]
    items = timeline.items[periods.starts]
    bar = by_chance(len(history)) - np.log(false_alarms(DEFAULT_SENSITIVITY))
    scoring, passing = Scoring(timeline.has_stars), np.zeros(len(items), dtype=bool)
    for _ in range(_MOST_ROUNDS):
        evidence = periods.evidence(scoring.tail, timeline.has_stars).max(axis=0)
        passes = ~np.isin(items, items[evidence >= bar])
        if not (passes & ~passing).any():
            break
        passing |= passes
        scoring = _fit(timeline, periods[passing], history)
    return scoring


def _fit(timeline: Timeline, periods: Periods, history: range) -> Scoring:
    """Cut the history into blocks of equal traffic, and go by a lively block's record."""
    items = timeline.items[periods.starts]
    blocks = (timeline.opens[periods.starts] - history.start) / max(len(history), 1) * _BLOCKS

    def record(evidence: np.ndarray) -> float:
        best = np.zeros(timeline.data.n_items)
        np.maximum.at(best, items, evidence)
        once = evidence == best[items]  # a long campaign must not count in several blocks
        records = np.zeros(_BLOCKS)
        np.maximum.at(records, blocks[once].astype(int), evidence[once])
        return float(np.quantile(records, _LIVELY, method="lower"))

    in_theory = by_chance(len(history) / _BLOCKS)
    fitting = (tail for tail in SURGE_TAILS if record(periods.surge(tail)) <= in_theory)
    tail = next(fitting, SURGE_TAILS[-1])
    records = np.array([[record(row)] for row in periods.evidence(tail, timeline.has_stars)])
    return Scoring(timeline.has_stars, tail, np.maximum(records / in_theory, 1))
