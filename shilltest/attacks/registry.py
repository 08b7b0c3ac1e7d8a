"""Attacks by name."""

from typing import Any, Protocol, runtime_checkable

import pandas as pd

from shilltest.errors import InputError, unknown

PAPER_ATTACKS = ("random", "average", "bandwagon", "segment", "obfuscated", "obscure")
BY_NAME: dict[str, type] = {}


@runtime_checkable
class ProfileSource(Protocol):
    """Anything with an attack's `generate`."""

    def generate(
        self, ratings: Any, targets: Any, size: Any, *, intent: str, users: Any, seed: int
    ) -> pd.DataFrame: ...


def attack_class(name: str) -> type:
    """The built-in attack of that name, in any letter case."""
    folded = name.lower().replace("-", "").replace("_", "")
    if folded == "replay":
        raise InputError("Replay needs profiles: use attacks.Replay(path), or --profiles PATH.")
    if folded not in BY_NAME:
        raise unknown("attack", name, BY_NAME)
    return BY_NAME[folded]


def as_attack(attack: Any) -> ProfileSource:
    """An attack, given as itself, its class or its name."""
    if isinstance(attack, str):
        attack = attack_class(attack)
    if isinstance(attack, type) and issubclass(attack, ProfileSource):
        attack = attack()
    if not isinstance(attack, ProfileSource):
        raise InputError(
            f"{attack!r} is not an attack. Give a name ({', '.join(BY_NAME)}) "
            "or an object with a generate method."
        )
    return attack
