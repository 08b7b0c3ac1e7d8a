"""Each of the audit's signals as a detector of its own."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from shilltest.auditing.leads import DEFAULT_SENSITIVITY, least_strength
from shilltest.auditing.search import can_judge, find_groups
from shilltest.auditing.signals.collusion import praise_odds
from shilltest.auditing.signals.style import unusual_style
from shilltest.auditing.survey import Survey
from shilltest.auditing.votes import Votes
from shilltest.detectors.base import RatingsDetector


class SignalDetector(RatingsDetector):
    """Scores users by one signal, and flags the groups that this signal alone leads to."""

    signal: ClassVar[str]

    def __init__(self, *, sensitivity: float = DEFAULT_SENSITIVITY, seed: int = 0) -> None:
        self.sensitivity = sensitivity
        self.seed = seed

    def _judge(self, votes: Votes, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        least = least_strength(self.sensitivity)
        survey = Survey(votes, signals=(self.signal,))
        log_odds = np.zeros(votes.n_users)
        if can_judge(votes):
            log_odds = np.maximum(find_groups(survey, least, log_odds > 0)[1], 0)
        return self._scores(survey, log_odds), log_odds > 0

    @abstractmethod
    def _scores(self, survey: Survey, log_odds: np.ndarray) -> np.ndarray:
        """`log_odds` are those of being in a group, and 0 for a user who is in none."""


class ItemChoiceDetector(SignalDetector):
    """The log odds that a profile's items were drawn from a list, not chosen by taste."""

    signal = "choice"

    def _scores(self, survey: Survey, log_odds: np.ndarray) -> np.ndarray:
        return survey.choice.any_way


class TwinDetector(SignalDetector):
    """The log odds that a profile is a near copy of another, or has been copied."""

    signal = "twins"

    def _scores(self, survey: Survey, log_odds: np.ndarray) -> np.ndarray:
        return survey.twins.log_odds


class StyleDetector(SignalDetector):
    """How far a profile's rating features are from the typical ones, in standard deviations."""

    signal = "style"

    def _scores(self, survey: Survey, log_odds: np.ndarray) -> np.ndarray:
        return unusual_style(survey.style)


class LockstepDetector(SignalDetector):
    """The log odds of being in a block of accounts with the same items.

    Outside any block, a negative score that grows with what the nearest neighbors all share.
    """

    signal = "lockstep"

    def _scores(self, survey: Survey, log_odds: np.ndarray) -> np.ndarray:
        return np.where(log_odds > 0, log_odds, -1 / (1 + survey.lockstep.scores))


class SpikeDetector(SignalDetector):
    """The surprise of the highest rating spike that a profile is part of."""

    signal = "spike"

    def _scores(self, survey: Survey, log_odds: np.ndarray) -> np.ndarray:
        votes = survey.votes
        return np.maximum.reduceat(survey.spikes.ravel()[votes.codes], votes.user_starts[:-1])


class BurstDetector(SignalDetector):
    """The log odds of being in a group that voted in a burst; 0 outside one."""

    signal = "burst"

    def _scores(self, survey: Survey, log_odds: np.ndarray) -> np.ndarray:
        return log_odds


class CollusionDetector(SignalDetector):
    """Log odds that grow as criticism dies out around a profile in the co-rating graph."""

    signal = "collusion"

    def _scores(self, survey: Survey, log_odds: np.ndarray) -> np.ndarray:
        return praise_odds(survey.votes)
