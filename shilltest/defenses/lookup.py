"""Defenses from names and functions."""

from typing import Any

from shilltest.defenses.account_filters import Audit, OneVote, Probation
from shilltest.defenses.base import Chain, Defense, Filter
from shilltest.defenses.shrink import Shrink
from shilltest.defenses.vote_filters import Cap, HoldAlerts, Trim
from shilltest.errors import InputError, unknown
from shilltest.models.adapter import call_checked

BUILT_IN = (Shrink, Cap, Trim, HoldAlerts, Probation, OneVote, Audit)
_BY_NAME = {"none": Chain, **{kind.__name__.lower(): kind for kind in BUILT_IN}}


def named_defense(name: str, **options: Any) -> Defense:
    folded = name.strip().lower().replace("-", "").replace("_", "")
    if folded not in _BY_NAME:
        raise unknown("defense", name, _BY_NAME)
    return call_checked(_BY_NAME[folded], options)


def as_defense(defense: Any) -> Defense:
    """A defense, given as itself, its class, a function of the ratings, or as "shrink+audit"."""
    if defense is None:
        return Chain()
    if isinstance(defense, str):
        first, *more = map(named_defense, defense.split("+"))
        return sum(more, first)
    if isinstance(defense, type) and issubclass(defense, Defense):
        return call_checked(defense, {})
    if isinstance(defense, Defense):
        return defense
    if not callable(defense):
        raise InputError(
            'A defense is one of shilltest.defenses, a name such as "audit", or a function of '
            f"the ratings, not {defense!r}."
        )
    return Filter(defense)


def is_built_in(defense: Any) -> bool:
    return all(type(part) in BUILT_IN for part in defense.parts)
