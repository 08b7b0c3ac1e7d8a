"""Brevity: accounts that were made for one vote."""

import numpy as np

from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shared_votes import shared_vote_leads
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.votes import Votes

_BRIEF = 6  # times shorter than the median profile


class Brevity:
    """Scores the log of how many times shorter than the median profile an account's is."""

    name = "brevity"
    description = "Almost no other ratings, and a shared vote"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        scores = np.log(np.median(votes.user_counts) / votes.user_counts)
        if votes.scale.counts:  # visitors who click on one page and leave are everyday traffic
            return Evidence(scores, ())
        return Evidence(scores, shared_vote_leads(votes, settings, scores - np.log(_BRIEF)))
