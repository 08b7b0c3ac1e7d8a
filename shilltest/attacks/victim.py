"""What an attack may know of the model that it faces, and how it tries ideas on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shilltest.models import Adapter
from shilltest.ratings import IndexedRatings


class Probe(NamedTuple):
    """One real fit. Probes with the same `draw` (0, 1, ...) share their targets and seeds."""

    attack: Any
    draw: int


class Effect(NamedTuple):
    """What a probe did to its worst-hit target. A fit that failed has NaN throughout."""

    harm: float
    """In the metric that the caller cares about; by default the hit ratio gained or lost."""
    progress: float
    """The mean log of the ratio of ranks, in the attack's direction: it moves where harm is 0."""
    fakes_caught: float
    """The share of the fakes' target votes that a defense removed."""


@dataclass(frozen=True)
class Victim:
    """A model and its defense under an attack of `n_accounts`."""

    model: Adapter
    """The model without its defense: its `family`, `parameters()` and `confidences(data)`."""
    data: IndexedRatings
    intent: str
    n_accounts: int
    defended: bool
    has_target_users: bool
    run: Callable[[Sequence[Probe]], list[Effect]]
    """Fits the defended model once for each probe. The probes of one call run side by side."""
