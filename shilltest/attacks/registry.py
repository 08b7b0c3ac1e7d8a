"""The built-in attacks by name."""

from typing import Any

from shilltest.attacks.auto import Auto
from shilltest.attacks.copycat import Copycat
from shilltest.attacks.imitator import Imitator
from shilltest.attacks.lookup import ProfileSource, by_name, find_attack, find_class
from shilltest.attacks.obfuscated import Obfuscated
from shilltest.attacks.obscure import Obscure
from shilltest.attacks.optimized import Optimized
from shilltest.attacks.standard import Average, Bandwagon, LoveHate, Popular, Random, Segment

PAPER_ATTACKS = ("random", "average", "bandwagon", "segment", "obfuscated", "obscure")
BY_NAME = by_name(
    *(Random, Average, Bandwagon, Segment, Obfuscated, Obscure),
    *(LoveHate, Popular, Copycat, Imitator, Optimized, Auto),
)


def attack_class(name: str) -> type:
    """The built-in attack of that name, in any letter case."""
    return find_class(name, BY_NAME)


def as_attack(attack: Any) -> ProfileSource:
    """An attack, given as itself, its class or its name."""
    return find_attack(attack, BY_NAME)
