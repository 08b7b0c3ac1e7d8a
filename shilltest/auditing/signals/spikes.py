"""Rating spikes: one level that an item gets far more often than its other ratings predict."""

from collections.abc import Iterator

import numpy as np

from shilltest.auditing.calibration import least_surprise
from shilltest.auditing.groups import Lead
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shapes import inflated, spikes
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.votes import Votes


class Spikes:
    """Scores the surprise of the highest spike that a profile is part of."""

    name = "spike"
    description = "A spike of one rating on an item"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        scores = votes.max_by_user(votes.derived(spikes)[0].ravel()[votes.codes])
        return Evidence(scores, () if votes.scale.counts else _leads(votes), ())


def _leads(votes: Votes) -> Iterator[Lead]:
    # A lesser spike says nothing of any one of its accounts.
    surprises = votes.derived(spikes)[0] * votes.derived(inflated)
    for item, level in np.argwhere(surprises >= least_surprise(votes)):
        yield Lead(surprises[item, level], votes.voters(item, level), np.array([item]))
