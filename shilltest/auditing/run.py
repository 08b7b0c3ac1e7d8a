"""From ratings to an audit result."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from shilltest.auditing.findings import examine
from shilltest.auditing.result import AuditResult
from shilltest.auditing.settings import DEFAULT_SENSITIVITY, AuditSettings
from shilltest.auditing.signals import SIGNALS, Signal
from shilltest.ratings import load


def audit(
    ratings: Any,
    *,
    labels: Any = None,
    sensitivity: float = DEFAULT_SENSITIVITY,
    seed: int = 0,
    margin: float = AuditSettings.margin,
    signals: Sequence[Signal] = SIGNALS,
) -> AuditResult:
    """Look for groups of fake accounts, and for the items that they push or nuke.

    `labels` maps some users to 1 (fake) or 0 (genuine); the others are unknown. `sensitivity`
    sets how many groups chance may flag in a clean file: 0.0001 at 0, 0.01 by default, 1 at 1.
    `seed` picks the samples that the `signals` work on. A group must rate a target unlike
    everyone else by at least `margin`, as a share of the scale.
    """
    settings = AuditSettings(sensitivity=sensitivity, seed=seed, margin=margin)
    data = load(ratings)
    found = examine(data, settings, labels, signals)
    return AuditResult(
        found.users,
        found.items,
        found.groups,
        found.structures,
        found.judged,
        {**asdict(settings), "n_labels": found.n_labels},
        [*data.describe(), *found.notes],
        data,
        data.paths,
    )
