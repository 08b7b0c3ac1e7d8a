"""Finding an attack from its name, its class or itself."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from shilltest.errors import InputError, unknown


@runtime_checkable
class ProfileSource(Protocol):
    """Anything with an attack's `generate`."""

    def generate(
        self, ratings: Any, targets: Any, size: Any, *, intent: str, users: Any, seed: int
    ) -> pd.DataFrame: ...


def by_name(*classes: type) -> dict[str, type]:
    return {kind.__name__.lower(): kind for kind in classes}


def find_class(name: str, known: Mapping[str, type]) -> type:
    folded = name.lower().replace("-", "").replace("_", "")
    if folded == "replay":
        raise InputError("Replay needs profiles: use attacks.Replay(path), or --profiles PATH.")
    if folded not in known:
        raise unknown("attack", name, known)
    return known[folded]


def find_attack(attack: Any, known: Mapping[str, type]) -> ProfileSource:
    if isinstance(attack, str):
        attack = find_class(attack, known)
    if isinstance(attack, type) and issubclass(attack, ProfileSource):
        attack = attack()
    if not isinstance(attack, ProfileSource):
        raise InputError(
            f"{attack!r} is not an attack. Give a name ({', '.join(known)}) "
            "or an object with a generate method."
        )
    return attack
