"""Fake-profile attacks, as frozen configuration objects."""

from shilltest.attacks.base import Attack
from shilltest.attacks.builder import BOTTOM, TOP, ProfileBuilder
from shilltest.attacks.copycat import Copycat
from shilltest.attacks.obfuscated import Obfuscated
from shilltest.attacks.obscure import Obscure
from shilltest.attacks.registry import BY_NAME, PAPER_ATTACKS, as_attack
from shilltest.attacks.replay import Replay
from shilltest.attacks.standard import Average, Bandwagon, LoveHate, Popular, Random, Segment

BY_NAME.update(
    (attack.__name__.lower(), attack)
    for attack in (
        *(Random, Average, Bandwagon, Segment, Obfuscated, Obscure),
        *(LoveHate, Popular, Copycat),
    )
)

__all__ = [
    "BOTTOM",
    "PAPER_ATTACKS",
    "TOP",
    "Attack",
    "Average",
    "Bandwagon",
    "Copycat",
    "LoveHate",
    "Obfuscated",
    "Obscure",
    "Popular",
    "ProfileBuilder",
    "Random",
    "Replay",
    "Segment",
    "as_attack",
]
