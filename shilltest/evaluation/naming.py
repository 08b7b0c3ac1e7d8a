"""One or several models, defenses and attacks, each under the label that reports use."""

from collections.abc import Iterable, Mapping
from typing import Any

from shilltest.attacks import Attack, Replay, as_attack
from shilltest.defenses import Defense, as_defense
from shilltest.errors import InputError
from shilltest.models import Adapter
from shilltest.models.discovery import distinct, named_adapters


def as_list(value: Any, what: str) -> list[Any]:
    """One value or several, as a list that is not empty."""
    several = isinstance(value, Iterable) and not isinstance(value, str)
    if not (values := list(value) if several else [value]):
        raise InputError(f"Give at least one {what}.")
    return values


def named_attacks(attacks: Any) -> dict[str, Any]:
    """Attacks by their label: the name, with the options where two share a name."""
    if isinstance(attacks, Mapping):
        return {str(name): as_attack(attacks[name]) for name in as_list(attacks, "attack")}
    given = [as_attack(attack) for attack in as_list(attacks, "attack")]
    # A subclass may hold state that equality does not see.
    given = [a for at, a in enumerate(given) if not _is_built_in(a) or a not in given[:at]]
    names = [str(getattr(attack, "name", type(attack).__name__.lower())) for attack in given]
    labels = [
        name if names.count(name) == 1 else describe_attack(attack)
        for name, attack in zip(names, given, strict=True)
    ]
    return dict(zip(distinct(labels), given, strict=True))


def one_attack(attack: Any) -> tuple[str, Any]:
    first, *others = named_attacks(attack).items()
    if others:
        raise InputError('Give one attack. "auto" searches for the strongest.')
    return first


def attack_for_any_target(attack: Any) -> tuple[str, Any]:
    label, chosen = one_attack(attack)
    if isinstance(chosen, Replay):
        raise InputError("Replayed profiles have their own targets. Name an attack, or use stress.")
    return label, chosen


def describe_attack(attack: Any) -> str:
    return repr(attack) if isinstance(attack, Attack | Replay) else type(attack).__name__


def named_defenses(defenses: Any) -> dict[str, Defense]:
    if isinstance(defenses, Mapping):
        return {str(name): as_defense(defenses[name]) for name in as_list(defenses, "defense")}
    given = [as_defense(each) for each in as_list(defenses, "defense")]
    return dict(zip(distinct([each.name for each in given]), given, strict=True))


def defended_models(model: Any, defense: Any) -> dict[str, Adapter]:
    """Each model behind each defense. Only several defenses show in the labels."""
    defenses = named_defenses(defense)
    return {
        f"{name} + {label}" if len(defenses) > 1 and each.parts else name: (
            each.wrap(adapter) if each.parts else adapter
        )
        for name, adapter in named_adapters(model).items()
        for label, each in defenses.items()
    }


def _is_built_in(attack: Any) -> bool:
    return type(attack).__module__.startswith("shilltest.")
