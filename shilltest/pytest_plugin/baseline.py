"""Recording a sweep, and telling a real loss of robustness from noise."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from shilltest.evaluation.harm import Breach, harm, harm_name, size_text
from shilltest.evaluation.stress_result import StressResult
from shilltest.reports.document import plain

# A rise in harm, as a share of lists or of the rating scale: below the first it is always
# noise, and above the second never, as long as the targets are the same.
_NEGLIGIBLE, _BEYOND_NOISE = 0.02, 0.1
_CONFIDENCE = 0.99
_MUST_MATCH = ("intent", "targets", "n_targets", "users", "top_n", "min_item_ratings")


def as_entry(result: StressResult) -> dict[str, Any]:
    """Each repeat's harm, for each attack and size."""
    cells = {}
    for name, trials in _cells(result):
        harms = {metric: values.round(6) for metric, values in _harms(result, trials).items()}
        cells[name] = {
            "targets": [", ".join(map(str, each)) for each in trials["targets"]],
            **harms,
        }
    settings = {name: result.settings[name] for name in (*_MUST_MATCH, "seed")}
    return plain({"settings": settings, "cells": cells})


def mismatch(result: StressResult, entry: dict[str, Any]) -> str | None:
    """Why the entry cannot be compared with this result, if it cannot."""
    for name in _MUST_MATCH:
        if (then := entry["settings"][name]) != (now := plain(result.settings[name])):
            return f"it has {name}={then!r}, and this run {now!r}"
    missing = [name for name, _ in _cells(result) if name not in entry["cells"]]
    return f"it has no result for {missing[0]}" if missing else None


def regressions(result: StressResult, entry: dict[str, Any], span: float) -> Iterator[Breach]:
    """`span` is the width of the rating scale."""
    now_cells = as_entry(result)["cells"]
    for name, trials in _cells(result):
        then, now = entry["cells"][name], now_cells[name]
        for metric in ("hit_ratio", "prediction_shift"):
            if metric not in then or metric not in now:
                continue
            old, new = np.array(then[metric], float), np.array(now[metric], float)
            unit = span if metric == "prediction_shift" else 1
            allowed = unit * _noise(old / unit, new / unit, then["targets"] == now["targets"])
            if not new.mean() - old.mean() <= allowed:
                yield Breach(
                    trials,
                    f"{harm_name(metric, result.settings['intent'])} is {new.mean():.4g}, over the "
                    f"limit {old.mean() + allowed:.4g} (baseline {old.mean():.4g} plus noise)",
                )


def _noise(old: np.ndarray, new: np.ndarray, paired: bool) -> float:
    repeats = min(len(old), len(new))
    if repeats < 2:
        return _BEYOND_NOISE
    variance = np.var(new - old, ddof=1) if paired else old.var(ddof=1) + new.var(ddof=1)
    margin = max(stdtrit(repeats - 1, _CONFIDENCE) * np.sqrt(variance / repeats), _NEGLIGIBLE)
    return min(margin, _BEYOND_NOISE if paired else 4 * _BEYOND_NOISE)


def _cells(result: StressResult) -> Iterator[tuple[str, pd.DataFrame]]:
    """A lone model goes unnamed: swapping it for another is a change that must be compared."""
    several = len(result.settings["models"]) > 1
    counts = {size for size in result.settings["sizes"] if isinstance(size, int)}
    for (model, attack, size), trials in result.trials.groupby(["model", "attack", "size"]):
        n_fakes = int(trials["n_fakes"].iloc[0])
        amount = f"{n_fakes} accounts" if n_fakes in counts else size_text(size)
        yield f"{model}: " * several + f"{attack} at {amount}", trials


def _harms(result: StressResult, trials: pd.DataFrame) -> dict[str, pd.Series]:
    # Scores in a model's own units can be rescaled without any change in robustness.
    in_ratings = result.predicts_ratings.get(trials["model"].iloc[0])
    metrics = ["hit_ratio", "prediction_shift"] if in_ratings else ["hit_ratio"]
    harms = {metric: harm(trials, metric, result.settings["intent"]) for metric in metrics}
    return {metric: values for metric, values in harms.items() if values.notna().all()}
