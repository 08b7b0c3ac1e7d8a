"""Each of the audit's signals as a detector of its own."""

from typing import ClassVar

import numpy as np

from shilltest.auditing.group_search import can_judge, find_groups
from shilltest.auditing.settings import DEFAULT_SENSITIVITY, AuditSettings
from shilltest.auditing.signals import Signal
from shilltest.auditing.signals.bursts import Bursts
from shilltest.auditing.signals.choice import ItemChoice
from shilltest.auditing.signals.collusion import Collusion
from shilltest.auditing.signals.lockstep import Lockstep
from shilltest.auditing.signals.spikes import Spikes
from shilltest.auditing.signals.style import Style
from shilltest.auditing.signals.twins import Twins
from shilltest.auditing.votes import Votes
from shilltest.detectors.base import RatingsDetector


class SignalDetector(RatingsDetector):
    """Scores users by one signal, and flags the groups that this signal alone leads to."""

    signal: ClassVar[Signal]

    def __init__(self, *, sensitivity: float = DEFAULT_SENSITIVITY, seed: int = 0) -> None:
        self.sensitivity = sensitivity
        self.seed = seed

    def _judge(self, votes: Votes, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        settings = AuditSettings(sensitivity=self.sensitivity, seed=self.seed)
        votes = votes.without_copies()
        if not can_judge(votes):
            return self.signal.measure(votes, settings).scores, np.zeros(votes.n_users, dtype=bool)
        search = find_groups(votes, settings, [self.signal])
        return search.evidence[self.signal.name].scores, search.log_odds > 0


class ItemChoiceDetector(SignalDetector):
    """The log odds that a profile's items were drawn from a list, not chosen by taste."""

    signal = ItemChoice()


class TwinDetector(SignalDetector):
    """The log odds that a profile is a near copy of another, or has been copied."""

    signal = Twins()


class StyleDetector(SignalDetector):
    """How far a profile's rating features are from the typical ones, in standard deviations."""

    signal = Style()


class LockstepDetector(SignalDetector):
    """The surprise of the items that a profile shares with a block, or its nearest neighbors."""

    signal = Lockstep()


class SpikeDetector(SignalDetector):
    """The surprise of the highest rating spike that a profile is part of."""

    signal = Spikes()


class BurstDetector(SignalDetector):
    """The surprise of the strongest burst that a profile is part of; 0 outside any."""

    signal = Bursts()


class CollusionDetector(SignalDetector):
    """Log odds that grow as criticism dies out around a profile in the co-rating graph."""

    signal = Collusion()
