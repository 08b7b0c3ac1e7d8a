"""Planting an attack in ratings in one step."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shilltest.attacks.base import Attack, check_intent
from shilltest.attacks.obfuscated import Obfuscated
from shilltest.attacks.registry import ProfileSource, as_attack
from shilltest.attacks.replay import Replay
from shilltest.attacks.sizes import Size
from shilltest.attacks.targets import draw_targets
from shilltest.errors import InputError, ShilltestError, require_count
from shilltest.ratings import IndexedRatings, load
from shilltest.ratings.ids import require_ids
from shilltest.ratings.injection import add_profiles

_FLOOR, _DEFAULT_SIZE = 5, 0.05
_OURS = (Attack.generate, Obfuscated.generate, Replay.generate)


class Planted(NamedTuple):
    data: IndexedRatings
    fakes: list[Any]
    targets: list[Any]


def generate(
    attack: ProfileSource,
    data: IndexedRatings,
    targets: list[Any],
    size: Size | str,
    **options: Any,
) -> pd.DataFrame:
    """A user's own `generate` gets a plain frame that it may change."""
    ours = getattr(type(attack), "generate", None) in _OURS
    try:
        return attack.generate(data if ours else data.frame.copy(), targets, size, **options)
    except (ShilltestError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        name = type(attack).__name__
        raise InputError(f"The attack {name} failed: {type(error).__name__}: {error}") from error


def plant(
    ratings: Any,
    attack: Any,
    targets: Any = None,
    size: Size | str | None = None,
    *,
    n_targets: int = 1,
    intent: str = "push",
    users: Any = None,
    seed: int = 0,
) -> Planted:
    """By default, 5% fake accounts on a drawn target; for Replay, its own profiles and targets."""
    data, source = load(ratings), as_attack(attack)
    intent, seed = check_intent(intent, data), require_count("seed", seed, 0)
    if isinstance(source, Replay):
        targets = source.targets(data, intent) if targets is None else targets
        size = source.n_profiles if size is None else size
    if targets is None:
        rng = np.random.default_rng(seed)
        numbers = draw_targets(data, intent, require_count("n_targets", n_targets), _FLOOR, rng)
    else:
        numbers = require_ids(data.items, targets, "target")
    ids = data.items[numbers].tolist()
    size = _DEFAULT_SIZE if size is None else size
    poisoned = add_profiles(
        data, generate(source, data, ids, size, intent=intent, users=users, seed=seed)
    )
    return Planted(poisoned, poisoned.users[data.n_users :].tolist(), ids)
