"""The Auto attack: a search for the strongest attack on one model and defense."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import ProfileBuilder
from shilltest.attacks.imitator import Imitator
from shilltest.attacks.standard import Average, Bandwagon, LoveHate, Popular, Segment
from shilltest.attacks.victim import Probe, Victim
from shilltest.errors import require_count


@dataclass(frozen=True, kw_only=True, repr=False)
class Auto(Attack):
    """The strongest attack that `budget` fits of the model and its defense can find."""

    budget: int = 24
    words: ClassVar[str] = "the strongest attack that a search finds"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("budget", self.budget)

    def build(self, profiles: ProfileBuilder) -> None:
        Imitator().build(profiles)

    def search(self, victim: Victim) -> Attack:
        """The winner, set up for the victim's model."""
        longest = self.max_length or int(np.quantile(victim.data.user_counts, 0.95))
        short = max(min(20, longest // 2), 1)
        kinds = (Imitator, LoveHate, Bandwagon, Average, Segment, Popular)
        tried = [kind(filler_size=size) for size in (None, short) for kind in kinds]
        tried.insert(2, Imitator(softened=0.3))
        tried = [replace(each, max_length=longest, window=self.window) for each in tried]
        tried = tried[: max(self.budget * 2 // 3, 1)]
        effects = victim.run([Probe(each, 0) for each in tried])
        scores = np.nan_to_num([(e.harm, e.progress) for e in effects]) @ [1, 0.01]
        best = np.argsort(-scores, kind="stable")[: min(4, self.budget - len(tried))]
        if len(best) < 2:
            return tried[int(np.argmax(scores))]
        effects = victim.run([Probe(tried[each], 1) for each in best])
        again = np.nan_to_num([(e.harm, e.progress) for e in effects]) @ [1, 0.01]
        return tried[best[np.argmax(scores[best] + again)]]
