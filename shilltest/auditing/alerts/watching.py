"""From ratings to alerts."""

from typing import NamedTuple

import numpy as np

from shilltest.auditing.alerts.describing import Alert, describe
from shilltest.auditing.alerts.periods import FEWEST_EXTRA
from shilltest.auditing.alerts.scan import scan
from shilltest.auditing.alerts.timeline import NEW_FOR, Timeline, has_times
from shilltest.auditing.dates import as_date
from shilltest.ratings import IndexedRatings
from shilltest.text import counted


class Watch(NamedTuple):
    """`judged` says whether there were enough votes, on items with a history, for an alert."""

    alerts: list[Alert]
    judged: bool
    notes: list[str]


def watch(
    data: IndexedRatings,
    sensitivity: float,
    since: float | None = None,
    cleared: np.ndarray | None = None,
) -> Watch:
    """The alerts of the whole history, or from `since` (Unix seconds) on, strongest first."""
    if not has_times(data):
        return Watch([], False, ["No usable timestamps, so no item was checked for alerts."])
    timeline = Timeline(data, cleared)
    alerts = [describe(found) for found in scan(timeline, sensitivity, since)]
    alerts.sort(key=lambda alert: (-alert.strength, alert.start, str(alert.item)))
    notes = []
    if undated := int(np.isnan(np.asarray(data.timestamps)).sum()):
        notes.append(f"Alerts leave out {counted(undated, 'rating')} without a time.")
    firsts = timeline.times[timeline.starts[timeline.items]]
    # On clicks, nothing can speak against an item's first week.
    comparable = timeline.times > firsts + (0 if timeline.has_stars else NEW_FOR)
    if since is not None:
        recent = timeline.times >= since
        comparable &= recent & (firsts < since)
        notes.append(
            f"Alerts judge the {counted(recent.sum(), 'rating')} since {as_date(since)} UTC."
        )
        if len(new := timeline.items[recent & ~comparable]):
            notes.append(
                "Too new to have a history to depart from: "
                f"{counted(len(np.unique(new)), 'item')}, with {counted(len(new), 'rating')}."
            )
    return Watch(alerts, bool(comparable.sum() > FEWEST_EXTRA), notes)


def alerted_rows(data: IndexedRatings, sensitivity: float = 0.5) -> np.ndarray:
    """A mask over the rows: the votes in an alert's period and direction."""
    mask = np.zeros(len(data), dtype=bool)
    for alert in watch(data, sensitivity).alerts:
        mask[alert.rows] = True
    return mask
