"""Rating spikes: one level that an item gets far more often than its other ratings predict."""

from collections.abc import Iterator

import numpy as np

from shilltest.auditing.calibration import least_surprise
from shilltest.auditing.groups import Lead
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shapes import spikes
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.statistics import tempered
from shilltest.auditing.votes import Votes

# Of the log of a count. A spike says nothing of any one account unless most votes are in excess.
_SPREAD = 0.4


class Spikes:
    """Scores the surprise of the highest spike that a profile is part of."""

    name = "spike"
    description = "A spike of one rating on an item"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        scores = votes.max_by_user(votes.derived(spikes)[0].ravel()[votes.codes])
        return Evidence(scores, () if votes.scale.counts else _leads(votes), ())


def _leads(votes: Votes) -> Iterator[Lead]:
    surprises, expected = votes.derived(spikes)
    for item, level in np.argwhere(surprises >= least_surprise(votes)):
        counts, predicted = votes.tally[item] + 0.5, expected[item, level]
        if level in (0, votes.n_levels - 1) and votes.n_levels > 2:
            # Ratings that rise towards an end of the scale may go on rising, and pile up there.
            near, far = counts[1:3] if level == 0 else counts[-2:-4:-1]
            predicted = max(predicted, near**2 / far)
        log_ratio = max(np.log(counts[level] / predicted), 0)
        surprise = tempered(surprises[item, level], log_ratio, _SPREAD)
        yield Lead(surprise, votes.voters(item, level), np.array([item]))
