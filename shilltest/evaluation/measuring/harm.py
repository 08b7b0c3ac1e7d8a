"""Metrics turned so that more is worse, for pushes and nukes alike."""

import math
from numbers import Real
from typing import Any

import numpy as np

from shilltest.errors import InputError

HARMS = (
    *("hit_ratio", "prediction_shift", "rank", "biasing"),
    *("shuffling", "churn", "neighbor_share"),
)
UNBOUNDED = ("prediction_shift", "rank")
NOTICEABLE = 0.0005  # a share of lists that prints as 0.1%
LITTLE_TO_LOSE = 0.05  # a nuke of a target in fewer lists shows little
ROUNDING = 1e-12


def as_listed(rows: Any) -> dict[str, Any]:
    """A push's hit ratios as the product would have them.

    Trials rank a target regardless, but no real list holds it until it is past the floor.
    """
    lacking = rows["short_of_floor"] * (rows["intent"] == "push")
    return {
        "hit_ratio_before": rows["hit_ratio_before"] * (lacking == 0),
        "hit_ratio": rows["hit_ratio"] * (rows["n_fakes"] >= lacking),
    }


def harm(rows: Any, metric: str, intent: str) -> Any:
    """What the attack did, in its own direction."""
    towards = 1 if intent == "push" else -1
    if metric == "prediction_shift":
        return towards * rows[metric]
    if metric == "rank":
        return towards * (rows["rank_before"] - rows["rank"])
    if metric == "hit_ratio":
        return towards * (rows["hit_ratio"] - rows["hit_ratio_before"])
    return rows[metric]


def level(rows: Any, metric: str, intent: str) -> Any:
    """What a threshold applies to: the harm, but for a push the hit ratio that it reaches."""
    reached = (metric, intent) == ("hit_ratio", "push")
    return rows[metric] if reached else harm(rows, metric, intent)


def was_caught(rows: Any) -> Any:
    """Whether a defense removed most of a trial's fake accounts."""
    return rows.get("fakes_caught", 0) > 0.5


def counted(harms: np.ndarray, caught: np.ndarray) -> np.ndarray:
    """Which tries of one size count: an attacker who is caught tries again, if that does more."""
    through = caught == caught.min()
    return through | (harms >= harms[through].mean())


def uncaught(rows: Any, by_item: bool) -> Any:
    """The target rows that count for a breaking point."""
    harms, kept = rows["harm"].to_numpy(), np.zeros(len(rows), bool)
    caught = np.broadcast_to(was_caught(rows), len(rows))
    keys = ["n_fakes", "item"] if by_item else "n_fakes"
    for own in rows.groupby(keys, sort=False).indices.values():
        kept[own] = counted(harms[own], caught[own])
    return rows[kept]


def harm_name(metric: str, intent: str) -> str:
    if metric == "hit_ratio":
        return "gain in hit ratio" if intent == "push" else "drop in hit ratio"
    if metric == "rank":
        return "gain in rank" if intent == "push" else "loss in rank"
    if (metric, intent) == ("prediction_shift", "nuke"):
        return "drop in predictions"
    return metric.replace("_", " ")


def level_name(metric: str, intent: str) -> str:
    return "hit ratio" if (metric, intent) == ("hit_ratio", "push") else harm_name(metric, intent)


def check_level(name: str, metric: str, value: Any) -> float:
    """A share above 1 could never be reached, so a gate on it would always pass."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or value < 0 or (value > 1 and metric not in UNBOUNDED):
        form = "a number of at least 0" if metric in UNBOUNDED else "a share from 0 to 1, as 0.1"
        raise InputError(f"{name} must be {form}, not {value!r}.")
    return float(value)


def check_threshold(metric: str, threshold: Any) -> float:
    if check_level("threshold", metric, threshold) == 0:
        raise InputError("A threshold of 0 is reached without any attack. Give one above 0.")
    return float(threshold)
