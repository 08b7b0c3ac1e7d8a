"""What a signal is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from shilltest.auditing.groups import Lead
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.votes import Votes


@dataclass(frozen=True)
class Evidence:
    """A signal's view of a set of ratings.

    `scores` has a number for each of `votes.users`: higher is more suspicious. Without `leads`,
    the audit looks for votes that the accounts with a positive score share. `traits` are the
    numbers per user that may tell a group's members from others; by default, the scores.
    """

    scores: np.ndarray
    leads: Iterable[Lead] | None = None
    traits: Sequence[np.ndarray] | None = None


@runtime_checkable
class Signal(Protocol):
    """One kind of coordination. The audit calibrates its leads, and asks each for a motive."""

    @property
    def name(self) -> str:
        """Its column in `.users`, and its name in `.groups`."""

    @property
    def description(self) -> str:
        """What the accounts that it finds have in common, as the start of a sentence."""

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence: ...
