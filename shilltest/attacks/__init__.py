"""Fake-profile attacks, as frozen configuration objects."""

from shilltest.attacks.auto import Auto
from shilltest.attacks.base import Attack
from shilltest.attacks.builder import BOTTOM, TOP, ProfileBuilder
from shilltest.attacks.copycat import Copycat
from shilltest.attacks.imitator import Imitator
from shilltest.attacks.obfuscated import Obfuscated
from shilltest.attacks.obscure import Obscure
from shilltest.attacks.optimized import Optimized
from shilltest.attacks.registry import BY_NAME, PAPER_ATTACKS, as_attack
from shilltest.attacks.replay import Replay
from shilltest.attacks.standard import Average, Bandwagon, LoveHate, Popular, Random, Segment

__all__ = [
    "BOTTOM",
    "BY_NAME",
    "PAPER_ATTACKS",
    "TOP",
    "Attack",
    "Auto",
    "Average",
    "Bandwagon",
    "Copycat",
    "Imitator",
    "LoveHate",
    "Obfuscated",
    "Obscure",
    "Optimized",
    "Popular",
    "ProfileBuilder",
    "Random",
    "Replay",
    "Segment",
    "as_attack",
]
