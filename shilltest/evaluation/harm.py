"""Metrics turned so that more is worse, for pushes and nukes alike, and limits on them."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from shilltest.errors import InputError
from shilltest.evaluation.summary import CELL
from shilltest.text import counted, number

HARMS = (
    *("hit_ratio", "prediction_shift", "rank", "biasing"),
    *("shuffling", "churn", "neighbor_share"),
)
UNBOUNDED = ("prediction_shift", "rank")


def harm(rows: Any, metric: str, intent: str) -> Any:
    """A push harms by the hit ratio it reaches, a nuke by the hit ratio it takes away."""
    towards = 1 if intent == "push" else -1
    if metric == "prediction_shift":
        return towards * rows[metric]
    if metric == "rank":
        return towards * (rows["rank_before"] - rows["rank"])
    if metric == "hit_ratio" and intent == "nuke":
        return rows["hit_ratio_before"] - rows["hit_ratio"]
    return rows[metric]


def harm_name(metric: str, intent: str) -> str:
    if metric == "rank":
        return "gain in rank" if intent == "push" else "loss in rank"
    if intent == "nuke" and metric in ("hit_ratio", "prediction_shift"):
        return "drop in hit ratio" if metric == "hit_ratio" else "drop in predictions"
    return metric.replace("_", " ")


def check_level(name: str, metric: str, level: Any) -> float:
    """A share above 1 could never be reached, so a gate on it would always pass."""
    highest = math.inf if metric in UNBOUNDED else 1
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 <= float(level) <= highest:
        form = "a number of at least 0" if metric in UNBOUNDED else "a share from 0 to 1, as 0.1"
        raise InputError(f"{name} must be {form}, not {level!r}.")
    return float(level)


def check_limits(**limits: float | None) -> dict[str, float]:
    """The limits that were given as `max_METRIC=value`, by metric."""
    metrics = {
        name: name.removeprefix("max_") for name, level in limits.items() if level is not None
    }
    return {metric: check_level(name, metric, limits[name]) for name, metric in metrics.items()}


class Breach(NamedTuple):
    """A model, attack and size that does not pass, with its trials."""

    trials: pd.DataFrame
    problem: str

    def __str__(self) -> str:
        first = self.trials.iloc[0]
        return f"{describe_cell(first)}: {self.problem}"


def describe_cell(row: Any) -> str:
    accounts = counted(int(row["n_fakes"]), "account")
    return (
        f"{row['model']}, {row['attack']} {row['intent']} at {size_text(row['size'])} ({accounts})"
    )


def size_text(size: float) -> str:
    return f"{size * 100:.3g}%" if size < 10 else f"{size:,.0%}"


def failed_cells(trials: pd.DataFrame) -> list[Breach]:
    return [
        Breach(cell, f"{len(errors)} of {len(cell)} trials failed: {errors.iloc[0]}")
        for _, cell in trials.groupby(CELL, sort=False)
        if len(errors := cell["error"].dropna())
    ]


def breaches(trials: pd.DataFrame, limits: Mapping[str, float]) -> list[Breach]:
    """Means across repeats that are over a limit. What could not be measured never passes."""
    found = failed_cells(trials) if limits else []
    for _, cell in trials.groupby(CELL, sort=False):
        if cell["error"].count():
            continue
        intent = cell["intent"].iloc[0]
        for metric, limit in limits.items():
            value = harm(cell, metric, intent).mean(skipna=False)
            stated = f"{harm_name(metric, intent)} is {number(value, '.4g')}"
            if math.isnan(value):
                found.append(
                    Breach(
                        cell, f"{stated} for this model, so the limit {limit:g} cannot be checked"
                    )
                )
            elif value > limit + 1e-12:
                found.append(Breach(cell, f"{stated}, over the limit {limit:g}"))
    return found
