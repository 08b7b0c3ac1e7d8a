"""The Auto attack: a search for the strongest attack on one model and defense."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import ProfileBuilder
from shilltest.attacks.optimized import Optimized
from shilltest.attacks.portfolio import evasions, in_turn, is_discreet, openings, variations
from shilltest.attacks.sizes import longest_usual
from shilltest.attacks.victim import Effect, Probe, Victim
from shilltest.errors import require_count

_PROGRESS = 0.01  # the harm that moving the target's rank by a factor of e is worth
_CLEAR_LEAD = 0.6  # an attack with less than this share of the leader's effect is out
_NOISE = 0.02  # unless the gap is as small as that between two seeds
_CAUGHT = 0.1


@dataclass(frozen=True, kw_only=True, repr=False)
class Auto(Attack):
    """The strongest attack that a search of at most `budget` real fits finds.

    It tries attacks of every kind on one target, varies the settings of the best, and lets the
    leaders race on two more targets. Options that are given here hold for every attack tried.
    Profiles stay within the genuine users' 95th percentile of length, unless `max_length` or
    `filler_size` says otherwise. Without a model to search, it is `Optimized()`.
    """

    budget: int = 40
    words: ClassVar[str] = "the strongest attack that a search finds"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("budget", self.budget)

    def build(self, profiles: ProfileBuilder) -> None:
        Optimized().build(profiles)

    def search(self, victim: Victim) -> Attack:
        """The winner, set up for the victim's model."""
        search = _Search(self, victim)
        for_racing = 2 * round(self.budget / 7)
        for_varying = 2 * (self.budget // 9)
        for_opening = self.budget - for_racing - for_varying

        search.try_new(search.openings, min(for_opening, 8))
        if victim.defended or not search.surrogate_leads():
            search.try_new(search.openings, for_opening - search.spent)
            left = self.budget - for_racing - search.spent
            search.try_new(search.next_ideas(), max(left - 4, left // 2) // 2 * 2)
        search.try_new(search.next_ideas(), min(self.budget - for_racing - search.spent, 4))
        search.race()
        return search.ranked()[0]


class _Search:
    def __init__(self, auto: Auto, victim: Victim) -> None:
        self.victim, self.budget, self.spent = victim, auto.budget, 0
        self.effects: dict[Attack, list[Effect]] = {}
        """For each attack, in the order tried: its effect on draws 0, 1, and so on."""
        limit = auto.max_length or longest_usual(victim.data)
        self.longest = max(min(limit - 1, victim.data.n_items // 2), 1)
        self.fixed: dict[str, Any] = {} if auto.filler_size else {"max_length": limit}
        shared = {each.name for each in fields(Attack)}
        self.fixed |= {k: v for k, v in auto.changed_options().items() if k in shared}
        self.openings = [self._ready(each) for each in openings(victim, self.longest)]

    def try_new(self, attacks: Iterable[Attack], count: int) -> None:
        """Try the first of these that are new, on the first draw."""
        batch: dict[Attack, None] = {}
        for attack in attacks:
            if len(batch) >= count:
                break
            if (ready := self._ready(attack)) not in self.effects:
                batch[ready] = None
        self._run(list(batch), 0)

    def next_ideas(self) -> list[Attack]:
        """Ways past the defense, variations of the leaders, and openings not yet tried."""
        leaders, context = self.ranked()[:2], (self.victim, self.longest)
        ideas = [variations(each, *context) for each in leaders]
        if not self.surrogate_leads():
            ideas.append([each for each in self.openings if each not in self.effects])
        caught = [each for each, seen in self.effects.items() if seen[0].fakes_caught > _CAUGHT]
        # The first to be caught was the most promising. Evading may also improve the leader.
        stopped = dict.fromkeys(caught[:1] + [each for each in leaders[:1] if each in caught])
        ways = in_turn(*(list(evasions(each, *context)) for each in stopped))
        if all(self._mean(each)[0] < _NOISE for each in leaders):
            return ways + in_turn(*ideas)
        return in_turn(ways, *ideas)

    def surrogate_leads(self) -> bool:
        """Whether the model is of a known kind, and nothing but Optimized comes near on it."""
        known = self.victim.model.family not in ("unknown", "implicit_factors")
        return known and all(isinstance(each, Optimized) for each in self._contenders())

    def race(self) -> None:
        """Try the contenders on two more draws, so that one target's luck does not decide."""
        for draw in (1, 2):
            room, contenders = self.budget - self.spent, self._contenders()
            order = list(dict.fromkeys([*contenders, *self.ranked()]))
            wanted = len(contenders) + len(contenders) % 2 if len(contenders) > 1 else 0
            if self.victim.defended:
                # A defense may miss a bold attack on one draw and stop it on the next.
                alike = [each for each in order if is_discreet(each) == is_discreet(order[0])]
                order = in_turn(alike, [each for each in order if each not in alike])
                if draw == 1:  # and the other way round
                    order = list(dict.fromkeys([*order[:4], self.openings[0], *order[4:]]))
                wanted = max(wanted, 8 // draw)
            share = room if draw == 2 else max(2 * round(room / 3), 4)
            if len(batch := order[: min(wanted, share, room)]) < 2:
                return
            self._run(batch, draw)

    def ranked(self) -> list[Attack]:
        """The attacks that got furthest, best first. Among equals, the earlier one leads."""
        draws = max(map(len, self.effects.values()))
        left = [each for each, seen in self.effects.items() if len(seen) == draws]
        return sorted(left, key=lambda each: -self._score(each))

    def _ready(self, attack: Attack) -> Attack:
        return replace(attack, **self.fixed).against(self.victim.model, self.victim.data)

    def _contenders(self) -> list[Attack]:
        """The leader, and those near it in harm or in rank. Exact ties are one attack twice."""
        distinct: dict[tuple[float, float], Attack] = {}
        for each in self.ranked():
            distinct.setdefault(self._mean(each), each)
        (harm, progress), *_ = distinct
        near = min(_CLEAR_LEAD * harm - _NOISE, harm)
        return [each for own, each in distinct.items() if own[0] >= near or own[1] > progress]

    def _run(self, batch: list[Attack], draw: int) -> None:
        if batch:
            effects = self.victim.run([Probe(each, draw) for each in batch])
            for attack, effect in zip(batch, effects, strict=True):
                self.effects.setdefault(attack, []).append(effect)
            self.spent += len(batch)

    def _mean(self, attack: Attack) -> tuple[float, float]:
        """Harm and progress. An attack whose every fit failed has the least of harm."""
        harms, steps, _ = np.array(self.effects[attack], float).T
        if np.isnan(harms).all():
            return -np.inf, 0
        return float(np.nan_to_num(harms).mean()), float(np.nan_to_num(steps).mean())

    def _score(self, attack: Attack) -> float:
        harm, progress = self._mean(attack)
        return harm + _PROGRESS * progress
