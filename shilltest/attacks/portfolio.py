"""The attacks that Auto starts from, most promising first, and their variations."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from shilltest.attacks.base import Attack
from shilltest.attacks.copycat import Copycat
from shilltest.attacks.imitator import Imitator
from shilltest.attacks.optimized import Optimized
from shilltest.attacks.standard import Average, Bandwagon, LoveHate, Random, Segment
from shilltest.attacks.victim import Victim

_OF_INTEREST = ("als", "item_item", "implicit_factors")
_OF_RATINGS = ("user_knn", "item_knn", "rating_factors")
_LENGTHS = (2, 8, 25, 70)
_SHORT, _MEDIUM = 8, 25


def openings(victim: Victim, longest: int) -> list[Attack]:
    """Attacks of every kind that could work on this victim. `longest` bounds their filler."""
    data, family = victim.data, victim.model.family
    short, medium = min(_SHORT, longest), min(_MEDIUM, longest)
    kinds = []
    if family not in _OF_RATINGS:
        kinds.append(_on_interest(victim, short, medium))
    if family in _OF_RATINGS or not (family in _OF_INTEREST or data.scale.counts):
        kinds.append(_on_ratings(victim, short, medium))
    strong, discreet = (in_turn(*lists) for lists in zip(*kinds, strict=True))
    # A victim that does not declare a defense may still have one built in.
    return (
        in_turn(strong, discreet)
        if victim.defended
        else in_turn(strong[::2], strong[1::2], discreet)
    )


def _on_interest(victim: Victim, short: int, medium: int) -> tuple[list[Attack], list[Attack]]:
    """Strong and discreet attacks on a model that learns what goes with what."""
    data, family = victim.data, victim.model.family
    known = family in _OF_INTEREST
    # A model that says nothing of itself may count every row as interest, or only the likes.
    rule = None if known or victim.model.confidences(data) is not None else "ones"
    factor, item = (Optimized(family=each, confidence=rule) for each in ("als", "item_item"))
    own, other = (item, factor) if family == "item_item" else (factor, item)
    strong: list[Attack] = [own, replace(own, filler_size=short), other]
    discreet: list[Attack] = [replace(own, disguised=True), Imitator(filler_size=short)]
    if rule:
        strong.insert(2, strong.pop(1))
        strong.append(replace(item, confidence="likes", similarity="bm25"))
        strong.insert(2, replace(factor, confidence="likes"))
        discreet.append(replace(factor, confidence="likes", disguised=True))
    strong += [Bandwagon(filler_size=min(2, short)), replace(own, filler_size=medium), Copycat()]
    discreet += [Imitator(), replace(other, disguised=True), Imitator(filler_size=medium)]
    discreet += [replace(own, disguised=True, filler_size=n) for n in (min(2, short), medium)]
    if data.scale.counts and np.ptp(data.values):
        most = float(data.values.max())
        strong.insert(3, replace(own, target_count=most))
        discreet += [Imitator(steps_in=1), Imitator(target_count=most)]
    strong += [Random(filler_size=min(2, short)), Segment(filler_size=short)]
    return strong, [*discreet, Average(filler_size=medium)]


def _on_ratings(victim: Victim, short: int, medium: int) -> tuple[list[Attack], list[Attack]]:
    """Strong and discreet attacks on a model that predicts ratings."""
    others = [Optimized(family=each) for each in ("rating_factors", "user_knn", "biases")]
    others.append(Optimized(family="item_knn", centered=False))
    own = Optimized() if victim.model.family in _OF_RATINGS else others.pop(0)
    strong = [own, others[0], LoveHate(), *others[1:], replace(own, filler_size=medium)]
    discreet = [
        Imitator(contrary=True),
        Imitator(contrary=True, softened=0.3),
        Optimized(family="user_knn", filler_size=medium, softened=0.3),
        Imitator(),
        Imitator(contrary=True, filler_size=short),
        Imitator(contrary=True, steps_in=1),
        Average(softened=0.3),
    ]
    return [*strong, Bandwagon(), Average(filler_size=short), Segment()], discreet


def variations(attack: Attack, victim: Victim, longest: int) -> list[Attack]:
    """The attack with one setting changed."""
    data = victim.data
    ladder = sorted({min(length, longest) for length in (*_LENGTHS, longest)})
    if isinstance(own := attack.filler_size, int):
        lengths = [n for n in ladder if n > own][:1] + [n for n in ladder if n < own][-1:]
    else:
        lengths = [min(_MEDIUM, longest), min(_LENGTHS[-1], longest), min(_SHORT, longest)]
    resized = [replace(attack, filler_size=length) for length in (*lengths, None)]
    changed = []
    if data.scale.counts and np.ptp(data.values):
        for count in np.quantile(data.values, [1, 0.7, 0.99], method="nearest").tolist():
            changed.append(replace(attack, target_count=count, steps_in=0))
    if attack.softened or attack.steps_in:
        changed.append(replace(attack, softened=0.0, steps_in=0))
    if isinstance(attack, Optimized) and attack.family == "als" and victim.model.family != "als":
        changed += [replace(attack, factors=each) for each in (16, 48)]
    return in_turn(resized, changed)


def evasions(attack: Attack, victim: Victim, longest: int) -> Iterator[Attack]:
    """The attack, changed to get past a defense that goes by age, votes or length."""
    if victim.data.timestamps is not None:
        yield replace(attack, aged=True)
    yield replace(attack, filler_size=min(_LENGTHS[-1], longest))
    if attack.target_count is None and np.ptp(victim.data.values):
        yield replace(attack, softened=0.0, steps_in=1)
        yield replace(attack, softened=0.5)
    yield replace(attack, filler_size=longest)


def is_discreet(attack: Attack) -> bool:
    return isinstance(attack, Imitator) or (isinstance(attack, Optimized) and attack.disguised)


def in_turn(*lists: list[Attack]) -> list[Attack]:
    return [each for each in chain(*zip_longest(*lists)) if each is not None]
