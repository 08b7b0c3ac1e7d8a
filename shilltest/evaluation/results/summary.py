"""Tables across repeats: means with 95% intervals, and each target's own means."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from shilltest.evaluation.measuring.harm import as_listed, harm
from shilltest.evaluation.measuring.metrics import METRICS, TARGET_METRICS

CELL = ["model", "attack", "intent", "size"]
BY_TARGET = [
    *("model", "attack", "size", "n_fakes", "repeat", "item"),
    *TARGET_METRICS,
]
_NOT_METRICS = {*CELL, "n_fakes", "n_fake_ratings", "repeat", "targets", "seed", "error"}
_RANGES = {"prediction_shift": (-np.inf, np.inf), "rank": (1, np.inf), "rmse": (0, np.inf)}


def trial_table(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    if table["neighbor_share"].isna().all():
        del table["neighbor_share"]
    return table[[*table.columns.drop(["seed", "error"]), "seed", "error"]]


def half_width(spread: pd.Series, count: pd.Series) -> pd.Series:
    """Student's t, since repeats are few. One repeat gives no interval."""
    return stdtrit(count - 1, 0.975) * spread / np.sqrt(count)


def summarize(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, attack and size. Failed trials are counted, not averaged."""
    cells = trials.groupby(CELL, sort=False)
    columns = {
        "n_fakes": cells["n_fakes"].max(),
        "n_fake_ratings": cells["n_fake_ratings"].mean().round().astype(int),
        "repeats": cells["repeat"].nunique(),
        "n_failed": cells["error"].count(),
    }
    metrics = [name for name in trials if name not in _NOT_METRICS]
    # A repeat has several trials where named targets are attacked in turn.
    by_repeat = trials.groupby([*CELL, "repeat"], sort=False)[metrics].mean()
    repeats = by_repeat.groupby(CELL, sort=False)
    means, spreads, counts = repeats.mean(), repeats.std(), repeats.count()
    for name in metrics:
        margin = half_width(spreads[name], counts[name])
        possible = _RANGES.get(name.removesuffix("_before"), (0, 1))
        columns[name] = means[name]
        columns[f"{name}_low"] = (means[name] - margin).clip(*possible)
        columns[f"{name}_high"] = (means[name] + margin).clip(*possible)
    return pd.DataFrame(columns).reset_index()


def target_means(target_rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, attack, size and target: its means over the trials that it was in.

    Failed trials are left out. A metric that one of the others lacks is NaN.
    """
    measured = target_rows[target_rows["error"].isna()]
    measured = measured.assign(**as_listed(measured))
    keys = [measured[name] for name in (*CELL, "item")]
    values = measured[["n_fakes", "n_fake_ratings", "short_of_floor", *METRICS]]
    means = values.groupby(keys, sort=False).mean()
    return means.mask(values.isna().groupby(keys, sort=False).any()).reset_index()


def worst_targets(target_rows: pd.DataFrame) -> pd.DataFrame:
    """`target_means` with the `harm` in hit ratio, worst first; of equals, the smaller attack."""
    means = target_means(target_rows).dropna(subset="hit_ratio")
    harms = harm(means, "hit_ratio", target_rows["intent"].iloc[0])
    ranked = means.assign(harm=harms, order=-harms.round(12))
    return ranked.sort_values(["order", "size"], kind="stable").drop(columns="order")
