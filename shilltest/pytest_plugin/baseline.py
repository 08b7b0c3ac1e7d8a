"""Recording a sweep, and telling a real loss of robustness from noise."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from shilltest.errors import InputError
from shilltest.evaluation.measuring.harm import as_listed, harm, harm_name, level, level_name
from shilltest.evaluation.results.gates import Breach
from shilltest.evaluation.results.stress_result import StressResult
from shilltest.pytest_plugin.baseline_file import Entry
from shilltest.ratings.ids import find_ids
from shilltest.reports.document import plain
from shilltest.text import size_text

# A rise in the mean harm, as a share of lists or of the rating scale: below the first number it
# is always noise, and above the second never.
_NOISE, _NOISE_OF_OTHER_TARGETS = (0.02, 0.1), (0.1, 0.4)
_NOISE_OF_ONE_TARGET = 0.2
_CONFIDENCE = 0.99
_MUST_MATCH = ("intent", "targets", "users", "top_n", "min_item_ratings")
_METRICS = ("hit_ratio", "prediction_shift")


def as_entry(result: StressResult, attacks: dict[str, str]) -> Entry:
    """`attacks` has each attack's settings, by label."""
    cells = {name: _trials(result, rows, averaged=False) for name, rows in _cells(result)}
    settings = {name: _settings(result)[name] for name in (*_MUST_MATCH, "n_targets", "seed")}
    if not all("hit_ratio" in trial for trials in cells.values() for trial in trials):
        raise InputError("A hit ratio could not be measured, so there is no baseline to record.")
    return plain({"settings": settings | {"attacks": attacks}, "cells": cells})


def mismatch(
    result: StressResult, entry: Entry, attacks: dict[str, str], given: Collection[str]
) -> str | None:
    """Why the entry cannot be compared with this result. `given` are the test's own options."""
    recorded = entry["settings"]
    for name in (*_MUST_MATCH, *{"n_targets"} & {*given}):
        if (then := recorded.get(name)) != (now := plain(_settings(result)[name])):
            return f"it has {name}={then!r}, and this run {now!r}"
    for label, now in attacks.items():
        if (then := recorded.get("attacks", {}).get(label, now)) != now:
            return f"it has the attack {then}, and this run {now}"
    new = [(name, rows) for name, rows in _cells(result) if name not in entry["cells"]]
    known = attacks_of(entry)
    # Only an attack that a later release added to the defaults may wait for its record.
    excused = "attacks" not in given and len(new) < len(list(_cells(result)))
    missing = [name for name, rows in new if not excused or rows["attack"].iloc[0] in known]
    return f"it has no result for {missing[0]}" if missing else None


def attacks_of(entry: Entry) -> set[str]:
    return {name.rpartition(": ")[2].rpartition(" at ")[0] for name in entry["cells"]}


def uncompared(result: StressResult, entry: Entry) -> Iterator[str]:
    """Remarks on what only one side has."""
    names = [name for name, _ in _cells(result)]
    if new := [name for name in names if name not in entry["cells"]]:
        yield f"Not yet recorded: {', '.join(new)}."
    if gone := [name for name in entry["cells"] if name not in names]:
        yield f"Recorded, but not run: {', '.join(gone)}."


def recorded_targets(entry: Entry, items: pd.Index) -> list[list[Any]]:
    """Each repeat's targets, as these ratings spell them. Raises KeyError for one that is gone."""
    longest = max(entry["cells"].values(), key=len)
    return [_as_known(trial["targets"], items) for trial in longest]


def _as_known(recorded: list[Any], items: pd.Index) -> list[Any]:
    found: list[Any] = []
    pending: list[str] = []
    for piece in recorded:  # version 1 joined ids with ", ", which an id may hold too
        pending.append(str(piece))
        if (at := find_ids(items, [", ".join(pending)])[0]) >= 0:
            found, pending = [*found, items[[at]].tolist()[0]], []
    if pending:
        raise KeyError(pending[0])
    return found


def has_targets(result: StressResult, targets: list[list[Any]]) -> bool:
    tried = zip(result.trials["repeat"], result.trials["targets"], strict=True)
    return all(repeat >= len(targets) or [*own] == targets[repeat] for repeat, own in tried)


def regressions(
    result: StressResult, entry: Entry, span: float, same_targets: bool = True
) -> Iterator[Breach]:
    """On the repeats that both have. `span` is the width of the rating scale."""
    averaged, intent = entry.get("averaged", False), result.settings["intent"]
    for name, rows in _cells(result):
        if name not in entry["cells"]:
            continue
        cell = result.trials.merge(rows[["model", "attack", "size"]].head(1))
        then, now = entry["cells"][name], _trials(result, rows, averaged)
        keys = ["repeat", "item"] if same_targets else ["repeat"]
        both = _table(then, averaged).merge(_table(now, averaged), on=keys, suffixes=("_then", ""))
        if "hit_ratio_then" not in both or both.empty:
            yield Breach(cell, "none of its trials can be compared with the baseline")
            continue
        for metric in (metric for metric in _METRICS if f"{metric}_then" in both):
            unit = span if metric == "prediction_shift" else 1
            pairs = both.assign(old=both[f"{metric}_then"].astype(float), new=both[metric])
            what = (level_name if averaged else harm_name)(metric, intent)
            if problem := _rise(pairs, unit, same_targets, by_item=same_targets and not averaged):
                yield Breach(cell, f"{what} {problem}")


def _rise(pairs: pd.DataFrame, unit: float, same_targets: bool, by_item: bool) -> str | None:
    repeats = pairs.groupby("repeat")[["old", "new"]].mean()
    bounds = _NOISE if same_targets else _NOISE_OF_OTHER_TARGETS
    noise = unit * _noise((repeats["new"] - repeats["old"]).to_numpy() / unit, *bounds)
    compared = [("", repeats["old"].mean(), repeats["new"].mean(), noise)]
    if by_item:
        items = pairs.groupby("item")[["old", "new"]].mean().itertuples()
        alone = unit * _NOISE_OF_ONE_TARGET
        compared += [(f" for item {item}", old, new, alone) for item, old, new in items]
    for whose, old, new, allowed in compared:
        if not new - old <= allowed:
            return (
                f"is {new:.4g}{whose}, over the limit {old + allowed:.4g} "
                f"(baseline {old:.4g} plus noise)"
            )
    return None


def _noise(rises: np.ndarray, least: float, most: float) -> float:
    if len(rises) < 2:
        return most
    margin = stdtrit(len(rises) - 1, _CONFIDENCE) * rises.std(ddof=1) / np.sqrt(len(rises))
    return float(np.clip(margin, least, most))


def _settings(result: StressResult) -> dict[str, Any]:
    named = result.settings["targets"]
    return result.settings | {"targets": named and _recorded_ids(result, named)}


def _recorded_ids(result: StressResult, targets: Sequence[Any]) -> list[Any]:
    """A new listing's id changes as the catalog grows."""
    new = result.settings["targets"][-1] if result.settings["new_item"] else None
    return ["(new)" if item == new else item for item in targets]


def _cells(result: StressResult) -> Iterator[tuple[str, pd.DataFrame]]:
    """A lone model goes unnamed: swapping it for another is a change that must be compared."""
    several = len(result.settings["models"]) > 1
    counts = {size for size in result.settings["sizes"] if isinstance(size, int)}
    for (model, attack, size), rows in result.target_rows.groupby(["model", "attack", "size"]):
        n_fakes = int(rows["n_fakes"].iloc[0])
        amount = f"{n_fakes} accounts" if n_fakes in counts else size_text(size)
        yield f"{model}: " * several + f"{attack} at {amount}", rows


def _trials(result: StressResult, rows: pd.DataFrame, averaged: bool) -> list[dict[str, Any]]:
    # Scores in a model's own units can be rescaled without any change in robustness.
    in_ratings = result.predicts_ratings.get(rows["model"].iloc[0])
    measure, intent = level if averaged else harm, result.settings["intent"]
    rows = rows if averaged else rows.assign(**as_listed(rows))
    harms = {metric: measure(rows, metric, intent) for metric in _METRICS[: 2 if in_ratings else 1]}
    harms = {metric: values for metric, values in harms.items() if values.notna().all()}
    return [
        {"repeat": repeat, "targets": _recorded_ids(result, targets)}
        | {
            metric: np.round([own.mean()] if averaged else own, 6).tolist()
            for metric, values in harms.items()
            if len(own := values[trial.index])
        }
        for (repeat, targets), trial in rows.groupby(["repeat", "targets"], sort=False)
    ]


def _table(trials: list[dict[str, Any]], averaged: bool) -> pd.DataFrame:
    """A row for each repeat and target, or for each repeat and all its targets."""
    return pd.DataFrame(
        {"repeat": trial["repeat"], "item": item}
        | {metric: trial[metric][at] for metric in _METRICS if metric in trial}
        for trial in trials
        for names in [[*map(str, trial["targets"])]]
        for at, item in enumerate([", ".join(names)] if averaged else names)
    )
