"""From a caller's arguments to a checked experiment, before any model is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shilltest.attacks import Replay
from shilltest.attacks.base import check_intent
from shilltest.defenses import Defended
from shilltest.errors import InputError, require_count
from shilltest.evaluation.measuring.holdout import hold_out
from shilltest.evaluation.measuring.view import Targets, View
from shilltest.evaluation.naming import as_list, describe_attack
from shilltest.evaluation.running.experiment import Experiment
from shilltest.models import Adapter
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import require_ids
from shilltest.text import listed

MAX_REPEATS = 10_000


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    repeats: int
    named: Targets
    """The targets of every repeat. Without any, each repeat has its own."""
    by_repeat: tuple[Targets, ...]
    """The targets of the first repeats, where they are given; the others are drawn."""
    n_targets: int | None
    memory: int
    """The bytes that the hungriest fit needs."""
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...]

    @property
    def view(self) -> View:
        return self.experiment.view


def plan(
    models: Mapping[str, Adapter],
    ratings: IndexedRatings,
    attacks: Mapping[str, Any],
    most_fakes: int,
    *,
    intent: str,
    users: Any,
    top_n: int,
    min_item_ratings: int,
    repeats: int,
    max_users: int | None,
    seed: int,
    targets: Any = None,
    n_targets: int | None = None,
    new_item: bool = False,
    targets_by_repeat: Any = None,
    holdout: Any = None,
) -> Plan:
    seed, intent = require_count("seed", seed, 0), check_intent(intent, ratings)
    if require_count("repeats", repeats) > MAX_REPEATS:
        raise InputError(f"{repeats:,} repeats are past the limit of {MAX_REPEATS:,}.")
    data, held_out = hold_out(ratings, holdout, seed)
    notes = [*ratings.describe(), *([held_out.note] if held_out else [])]
    target_users = None if users is None else require_ids(data.users, users, "target user")
    view = View(
        data,
        _measured_users(data, target_users, max_users, seed, notes),
        require_count("min_item_ratings", min_item_ratings, 0),
        require_count("top_n", top_n),
        held_out,
    )

    replays = [attack for attack in attacks.values() if isinstance(attack, Replay)]
    if targets_by_repeat is not None and (targets is not None or new_item):
        raise InputError("Give targets for all repeats, or targets_by_repeat, but not both.")
    if targets is None and targets_by_repeat is None and replays and not new_item:
        targets = _replayed_targets(replays, data, intent)
        notes.append(f"The targets were read from the profiles: {listed(targets)}.")
    named = () if targets is None else _numbers(data, targets)
    if new_item:
        if intent == "nuke":
            raise InputError("A new listing is in nobody's list, so it cannot be nuked. Push it.")
        named += (view.new_item,)
        notes.append(f"The target {view.ids(named)[-1]} is a new listing, with no ratings yet.")
    given = [] if targets_by_repeat is None else as_list(targets_by_repeat, "repeat's targets")
    by_repeat = tuple(_numbers(data, each) for each in given)
    view.check(tuple({*named}.union(*by_repeat)))
    notes.append(
        f"Lists rank the {np.sum(data.item_counts >= view.floor):,} items with {view.floor} or "
        "more ratings, and the targets. Rated items are left out."
    )

    notes += [note for model in models.values() for note in model.check(data)]
    shape = (data.n_users + most_fakes, data.n_items)
    memory = max(model.require_memory(*shape) for model in models.values())
    set_up = {
        (name, label): attack.against(model, data) if hasattr(attack, "against") else attack
        for name, model in models.items()
        for label, attack in attacks.items()
    }
    aimed_at = None if target_users is None else data.users[target_users]
    if n_targets is not None:
        require_count("n_targets", n_targets)
    defenses = (model.defense.name for model in models.values() if isinstance(model, Defended))
    settings = {
        "ratings": [str(path) for path in ratings.paths],
        "scale": str(ratings.scale),
        "models": {name: {"class": m.name, **m.parameters()} for name, m in models.items()},
        "attacks": [describe_attack(attack) for attack in attacks.values()],
        "intent": intent,
        "targets": view.ids(named) if named else None,
        "new_item": new_item,
        "n_targets": min(n_targets or len(named), len(named)) or n_targets or 1,
        "users": None if aimed_at is None else aimed_at.tolist(),
        "max_users": max_users,
        "top_n": top_n,
        "min_item_ratings": min_item_ratings,
        "repeats": repeats,
        "defense": ", ".join(dict.fromkeys(defenses)) or None,
        "holdout": holdout if np.isscalar(holdout) or holdout is None else "given ratings",
        "seed": seed,
    }
    sources = [ratings, *replays, *([held_out] if held_out else [])]
    return Plan(
        Experiment(view, dict(models), set_up, intent, aimed_at, seed),
        repeats,
        named,
        by_repeat,
        n_targets,
        memory,
        settings,
        list(dict.fromkeys(notes)),
        tuple(path for source in sources for path in getattr(source, "paths", ())),
    )


def _numbers(data: IndexedRatings, targets: Any) -> Targets:
    return tuple(require_ids(data.items, targets, "target").tolist())


def _replayed_targets(replays: list[Replay], data: IndexedRatings, intent: str) -> list[Any]:
    targets, *others = (replay.targets(data, intent) for replay in replays)
    if any({*other} != {*targets} for other in others):
        raise InputError("These profiles have different targets. Stress each set on its own.")
    return targets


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
