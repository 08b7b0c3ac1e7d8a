"""An alert in the user's terms: the item, the dates, the votes, and the numbers behind it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shilltest.auditing.alerts.likelihood import surprise_of_share
from shilltest.auditing.alerts.periods import SHARE_TAIL
from shilltest.auditing.alerts.scan import Detection
from shilltest.auditing.alerts.timeline import HUGE, LARGE, LONE, NEW
from shilltest.auditing.dates import span_in_words
from shilltest.text import counted, percent

_WORTH_SAYING = 3.0  # nats
_HABITS = {
    NEW: "came from accounts under a week old",
    LONE: "were the account's only {noun} of that visit",
    LARGE: "had a large count",
    HUGE: "had one of the site's largest counts",
}


@dataclass(frozen=True, eq=False)
class Alert:
    """`rows` are the data's rows under suspicion: the period's votes in the direction of `intent`.

    `expected` is their usual number, and `pace` that of all the item's votes in the period.
    """

    item: Any
    intent: str
    start: float
    end: float
    rows: np.ndarray
    expected: float
    pace: float
    strength: float
    evidence: str


def describe(found: Detection) -> Alert:
    line, data = found.baseline.timeline, found.baseline.timeline.data
    edges = np.array([found.start]), np.array([found.end])
    rows = line.rows[found.start : found.end]
    pace = float(found.baseline.measure(*edges).expected[0])
    hits, usual, weight = (each[:, 0] for each in found.baseline.shares(*edges))
    surprises = surprise_of_share(hits, np.array(len(rows)), usual, weight, SHARE_TAIL)
    start, end = line.times[found.start], line.times[found.end - 1]
    noun, when = "rating" if line.has_stars else "row", span_in_words(end - start)

    if line.has_stars:
        narrow, wide = (k for k, kind in enumerate(line.kinds) if kind.intent == found.intent)
        extra = hits - pace * usual
        mixed = surprises[wide] > surprises[narrow] or extra[wide] >= extra[narrow] + 2
        chosen = wide if mixed else narrow
        suspect = rows[line.kinds[chosen].holds(data.positions[rows].clip(0, 1))]
        expected, values = pace * usual[chosen], data.values[suspect]
        stars = " to ".join(f"{value:g}" for value in np.unique([values.min(), values.max()]))
        sentences = [
            f"{len(suspect):,} of its {len(rows):,} ratings {when} were {stars}, "
            f"where {about(expected)} such ratings were expected.",
            _shift(found),
        ]
    else:
        suspect, expected = rows, pace
        sentences = [f"{counted(len(rows), 'account')} {when}, where {about(pace)} were expected."]
    if HUGE in line.kinds:  # the clearer of the two ranges
        surprises[surprises[:2].argmin()] = 0
    sentences += [
        f"{hits[k]:,} of the {len(rows):,} {_HABITS[kind].format(noun=noun)} "
        f"(usually {percent(usual[k])})."
        for k, kind in enumerate(line.kinds)
        if kind in _HABITS and surprises[k] >= _WORTH_SAYING
    ]
    item = data.items[line.items[found.start]]
    evidence = " ".join(sentences)
    return Alert(item, found.intent, start, end, suspect, expected, pace, found.strength, evidence)


def about(expected: float) -> str:
    return "under 0.1" if expected < 0.1 else f"{expected:,.1f}"


def _shift(found: Detection) -> str:
    line = found.baseline.timeline
    first, last = line.starts[line.items[found.start] :][:2]
    values = line.data.values[line.rows[first:last]]
    before, during, after = np.split(values, [found.start - first, found.end - first])
    others, which = before, "earlier"
    if found.baseline.hindsight and len(after):
        others, which = np.r_[before, after], "other"
    return (
        f"The period's mean is {during.mean():.2f}, against {others.mean():.2f} "
        f"for its {counted(len(others), which + ' rating')}."
    )
