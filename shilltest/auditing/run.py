"""From ratings to an audit result."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from shilltest.auditing.alerts import watch
from shilltest.auditing.alerts.timeline import has_times
from shilltest.auditing.cases.case import cases_of
from shilltest.auditing.cases.clearing import clearance, with_cleared
from shilltest.auditing.cases.history import read_previous, track
from shilltest.auditing.cases.listing import alert_table, with_cases
from shilltest.auditing.dates import as_datetimes, start_of
from shilltest.auditing.findings import examine
from shilltest.auditing.result import AuditResult
from shilltest.auditing.settings import DEFAULT_SENSITIVITY, AuditSettings
from shilltest.auditing.signals import SIGNALS, Signal
from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings, load


def audit(
    ratings: Any,
    *,
    since: Any = None,
    previous: Any = None,
    cleared: Any = None,
    labels: Any = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
    seed: int = 0,
    margin: float = AuditSettings.margin,
    signals: Sequence[Signal] = SIGNALS,
) -> AuditResult:
    """Look for groups of fake accounts, and for items whose votes depart from their history.

    `since` is a date, or a span such as "7d" back from the last rating: alerts then judge that
    period against the history before it. `previous` is an earlier result or its JSON file, to
    tell what is new. `cleared` maps accounts to the dates up to which they are known genuine.

    `labels` maps some users to 1 (fake) or 0 (genuine); the others are unknown. `sensitivity`
    sets how many groups chance may flag in a clean file: 0.0001 at 0, 0.01 by default, 1 at 1.
    `seed` picks the samples that the `signals` work on. A group must rate a target unlike
    everyone else by at least `margin`, as a share of the scale.
    """
    settings = AuditSettings(sensitivity=sensitivity, seed=seed, margin=margin)
    earlier = None if previous is None else read_previous(previous)
    data = load(ratings)
    start = None if since is None else period_start(data, since)
    clear = None if cleared is None else clearance(data, cleared)
    if clear is None:
        found, left_out = examine(data, settings, labels, signals), None
    else:
        found, left_out = examine(data.take(~clear.rows), settings, labels, signals), clear.rows
        found = with_cleared(found, data, clear)
    watched = watch(data, settings.sensitivity, start, left_out)
    cases, changes = track(cases_of(data, found, watched.alerts), data.users, earlier)
    found = with_cases(found, cases, data)
    files = [Path(x).expanduser() for x in (previous, cleared) if isinstance(x, str | os.PathLike)]
    began = None if start is None else as_datetimes(start).item()
    return AuditResult(
        users=found.users,
        items=found.items,
        groups=found.groups,
        structures=found.structures,
        alerts=alert_table(cases, data),
        changes=None if earlier is None else changes,
        judged=found.judged,
        alerts_judged=watched.judged,
        settings={**asdict(settings), "n_labels": found.n_labels, "since": began},
        notes=[*data.describe(), *found.notes, *(clear.notes if clear else []), *watched.notes],
        data=data,
        cases=sorted(cases, key=lambda case: -case.strength),
        inputs=(*data.paths, *files),
    )


def period_start(data: IndexedRatings, since: Any) -> float:
    if not has_times(data):
        problem = "have none" if data.timestamps is None else "have no two different ones"
        raise InputError(
            f"since needs ratings with timestamps, and these {problem}. "
            "Export the time of each rating, or leave since out."
        )
    return start_of(since, float(np.nanmax(np.asarray(data.timestamps))))
