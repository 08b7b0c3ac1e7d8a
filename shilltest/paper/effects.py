"""What the attacks do to a KNN model: phase 1, and the neighbor experiment."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks import PAPER_ATTACKS
from shilltest.attacks.registry import attack_class
from shilltest.attacks.sizes import Size
from shilltest.errors import ModelError
from shilltest.evaluation.results.gates import failed_cells
from shilltest.evaluation.results.stress_result import StressResult
from shilltest.evaluation.sweep import stress
from shilltest.models import Adapter
from shilltest.ratings import IndexedRatings

PAPER_METRICS = ("biasing", "shuffling", "hit_ratio")
REACHES_ONE = 0.995  # what rounds to 1.00
N_TARGET_USERS, NEIGHBOR_SIZE = 20, 0.05


def measure_effects(
    model: Adapter,
    data: IndexedRatings,
    sizes: Sequence[Size],
    fillers: Sequence[Size],
    intent: str,
    options: dict[str, Any],
) -> tuple[pd.DataFrame, StressResult]:
    """A row for each attack, filler size and attack size."""
    grid = {f"{name}, filler {f}": (name, f) for name, f in product(PAPER_ATTACKS, fillers)}
    attacks = {label: attack_class(name)(filler_size=f) for label, (name, f) in grid.items()}
    result = whole(stress(model, data, attacks=attacks, sizes=sizes, intent=intent, **options))
    table = result.summary.drop(columns=["model", "n_failed"])
    names, filler_sizes = zip(*map(grid.__getitem__, table["attack"]), strict=True)
    table.insert(1, "filler_size", filler_sizes)
    return table.assign(attack=names), result


def thresholds(effects: pd.DataFrame) -> pd.DataFrame:
    """The smallest attack size at which each metric reaches 1; NaN if it does not."""
    reached = {name: effects["size"].where(effects[name] >= REACHES_ONE) for name in PAPER_METRICS}
    keys = [effects["attack"], effects["filler_size"]]
    return pd.DataFrame(reached).groupby(keys, sort=False).min().reset_index()


def measure_neighbors(
    model: Adapter,
    data: IndexedRatings,
    ks: Sequence[int],
    intents: Sequence[str],
    options: dict[str, Any],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each intent, k and attack: the means over the target users, and each user's row."""
    rng = np.random.default_rng([options["seed"], 4])
    users = data.users[rng.permutation(data.n_users)[:N_TARGET_USERS]]
    models = {str(k): model.fresh() for k in ks}
    for k in ks:
        models[str(k)].k = k
    grid: dict[str, Any] = {
        "attacks": PAPER_ATTACKS,
        "sizes": max(round(NEIGHBOR_SIZE * data.n_users), 1),
    }
    by_intent = (
        whole(stress(models, data, users=users, intent=intent, **grid, **options)).by_user
        for intent in intents
    )
    rows = pd.concat(by_intent, keys=intents, names=["intent", None]).reset_index("intent")
    rows = rows.rename(columns={"model": "k"}).astype({"k": int}).reset_index(drop=True)
    # Ties go to the earlier, genuine user, so the neighbors change exactly when a fake is one.
    rows = rows.assign(neighbors_changed=rows["neighbor_share"] > 0, list_changed=rows["churn"] > 0)
    means = rows.drop(columns=["user", "repeat"]).groupby(["intent", "k", "attack"], sort=False)
    return means.mean().reset_index(), rows


def whole(result: StressResult) -> StressResult:
    """Verdicts on the paper's claims must not rest on a part of the trials."""
    if failed := failed_cells(result.trials):
        raise ModelError(f"The study stopped at {failed[0]}")
    return result
