"""A few accounts that are known to be fake, and the votes that they share."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.votes import Votes


@dataclass(frozen=True, eq=False)
class Labelled:
    """`fakes` is a mask over the users of the ratings."""

    name: ClassVar[str] = "labels"
    description: ClassVar[str] = "A vote shared with accounts labelled fake"

    fakes: np.ndarray

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        # Not a trait: the members that are still to be found all lack it.
        return Evidence(self.fakes[votes.source_users], traits=())
