"""From a caller's arguments to a checked experiment, before any model is fitted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shilltest.attacks import BY_NAME, Attack, Replay, as_attack
from shilltest.attacks.base import check_intent
from shilltest.attacks.registry import ProfileSource
from shilltest.errors import InputError, require_count
from shilltest.evaluation.defense import as_defense
from shilltest.evaluation.experiment import Experiment
from shilltest.evaluation.holdout import hold_out
from shilltest.evaluation.observing import View
from shilltest.models.discovery import distinct, named_adapters
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import require_ids
from shilltest.text import listed

MAX_REPEATS = 10_000


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    repeats: int
    targets: tuple[int, ...] | None
    """Named targets, as item numbers; None draws `n_targets` for each repeat."""
    n_targets: int
    memory: int
    """The bytes that the hungriest fit needs."""
    settings: dict[str, Any]
    notes: list[str]


def plan(
    model: Any,
    ratings: IndexedRatings,
    attacks: dict[str, ProfileSource],
    most_fakes: int,
    *,
    targets: Any,
    n_targets: int,
    intent: str,
    users: Any,
    top_n: int,
    min_item_ratings: int,
    repeats: int,
    defense: Any,
    holdout: Any,
    max_users: int | None,
    seed: int,
) -> Plan:
    seed, intent = require_count("seed", seed, 0), check_intent(intent, ratings)
    if require_count("repeats", repeats) > MAX_REPEATS:
        raise InputError(f"{repeats:,} repeats are past the limit of {MAX_REPEATS:,}.")
    data, held_out = hold_out(ratings, holdout, seed)
    notes = [*ratings.describe(), *([held_out.note] if held_out else [])]

    replays = [attack for attack in attacks.values() if isinstance(attack, Replay)]
    if targets is None and replays:
        targets, *others = (replay.targets(data, intent) for replay in replays)
        if any({*other} != {*targets} for other in others):
            raise InputError("These profiles have different targets. Stress each set on its own.")
        notes.append(f"The targets were read from the profiles: {listed(targets)}.")
    named = np.empty(0, int) if targets is None else require_ids(data.items, targets, "target")
    target_users = None if users is None else require_ids(data.users, users, "target user")
    view = View(
        data,
        _measured_users(data, target_users, max_users, seed, notes),
        # Not by id or first appearance, which often follow age and popularity.
        np.random.default_rng(0).permutation(data.n_items),
        require_count("min_item_ratings", min_item_ratings, 0),
        require_count("top_n", top_n),
        held_out,
    )
    view.check(named)
    notes.append(
        f"Lists rank the {np.sum(data.item_counts >= view.floor):,} items with {view.floor} or "
        "more ratings, and the targets. Rated items are left out."
    )

    models = named_adapters(model)
    notes += [note for adapter in models.values() for note in adapter.check(data)]
    shape = (data.n_users + most_fakes, data.n_items)
    experiment = Experiment(
        view,
        models,
        attacks,
        intent,
        None if target_users is None else data.users[target_users],
        as_defense(defense),
        seed,
    )
    settings = {
        "ratings": [str(path) for path in ratings.paths],
        "scale": str(ratings.scale),
        "models": {name: {"class": m.name, **m.parameters()} for name, m in models.items()},
        "attacks": [describe_attack(attack) for attack in attacks.values()],
        "intent": intent,
        "targets": None if targets is None else data.items[named].tolist(),
        "n_targets": len(named) or require_count("n_targets", n_targets),
        "users": None if target_users is None else data.users[target_users].tolist(),
        "max_users": max_users,
        "top_n": top_n,
        "min_item_ratings": min_item_ratings,
        "repeats": repeats,
        "defense": defense and getattr(defense, "__name__", str(defense)),
        "holdout": holdout if np.isscalar(holdout) or holdout is None else "given ratings",
        "seed": seed,
    }
    memory = max(adapter.require_memory(*shape) for adapter in models.values())
    return Plan(
        experiment, repeats, tuple(named.tolist()) or None, n_targets, memory, settings, notes
    )


def as_list(value: Any, what: str) -> list[Any]:
    """One value or several, as a list that is not empty."""
    several = isinstance(value, Iterable) and not isinstance(value, str)
    if not (values := list(value) if several else [value]):
        raise InputError(f"Give at least one {what}.")
    return values


def named_attacks(attacks: Any) -> dict[str, ProfileSource]:
    """Attacks by their label: the name, with the options where two share a name."""
    if isinstance(attacks, Mapping):
        return {str(name): as_attack(attacks[name]) for name in as_list(attacks, "attack")}
    given = [as_attack(attack) for attack in as_list(attacks, "attack")]
    # A subclass may hold state that equality does not see.
    built_in = BY_NAME.values()
    given = [a for at, a in enumerate(given) if type(a) not in built_in or a not in given[:at]]
    names = [str(getattr(attack, "name", type(attack).__name__.lower())) for attack in given]
    labels = [
        name if names.count(name) == 1 else describe_attack(attack)
        for name, attack in zip(names, given, strict=True)
    ]
    return dict(zip(distinct(labels), given, strict=True))


def describe_attack(attack: ProfileSource) -> str:
    return repr(attack) if isinstance(attack, Attack | Replay) else type(attack).__name__


def _measured_users(
    data: IndexedRatings,
    target_users: np.ndarray | None,
    max_users: int | None,
    seed: int,
    notes: list[str],
) -> np.ndarray:
    if target_users is not None:
        notes.append(f"Metrics are over the {len(target_users):,} target users.")
        return target_users
    if max_users is None or data.n_users <= require_count("max_users", max_users):
        return np.arange(data.n_users)
    notes.append(
        f"Metrics are over a seeded sample of {max_users:,} of the {data.n_users:,} users "
        "(max_users, --max-users). Models are fitted on all of them."
    )
    return np.sort(np.random.default_rng([seed, 3]).choice(data.n_users, max_users, replace=False))
