"""Means and 95% intervals across repeats."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

CELL = ["model", "attack", "intent", "size"]
_NOT_METRICS = {*CELL, "n_fakes", "repeat", "targets", "seed", "error"}
_RANGES = {"prediction_shift": (-np.inf, np.inf), "rank": (1, np.inf), "rmse": (0, np.inf)}


def half_width(spread: pd.Series, count: pd.Series) -> pd.Series:
    """Student's t, since repeats are few. One repeat gives no interval."""
    return stdtrit(count - 1, 0.975) * spread / np.sqrt(count)


def summarize(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each model, attack and size. Failed trials are counted, not averaged."""
    cells = trials.groupby(CELL, sort=False)
    columns = {
        "n_fakes": cells["n_fakes"].max(),
        "repeats": cells.size(),
        "n_failed": cells["error"].count(),
    }
    metrics = [name for name in trials if name not in _NOT_METRICS]
    means, spreads, counts = cells[metrics].mean(), cells[metrics].std(), cells[metrics].count()
    for name in metrics:
        margin = half_width(spreads[name], counts[name])
        possible = _RANGES.get(name.removesuffix("_before"), (0, 1))
        columns[name] = means[name]
        columns[f"{name}_low"] = (means[name] - margin).clip(*possible)
        columns[f"{name}_high"] = (means[name] + margin).clip(*possible)
    return pd.DataFrame(columns).reset_index()
