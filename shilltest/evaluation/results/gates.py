"""Limits on harm. They go by the worst target, and what was not measured never passes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from shilltest.evaluation.measuring.harm import (
    LITTLE_TO_LOSE,
    NOTICEABLE,
    ROUNDING,
    check_level,
    harm,
    harm_name,
)
from shilltest.evaluation.results.summary import CELL, target_means
from shilltest.text import counted, size_text


class Breach(NamedTuple):
    """A model, attack and size that does not pass, with its trials."""

    trials: pd.DataFrame
    problem: str

    def __str__(self) -> str:
        return f"{describe_cell(self.trials.iloc[0])}: {self.problem}"


def check_limits(**limits: float | None) -> dict[str, float]:
    """The limits that were given as `max_METRIC=value`, by metric."""
    given = {name: name.removeprefix("max_") for name in limits if limits[name] is not None}
    return {metric: check_level(name, metric, limits[name]) for name, metric in given.items()}


def describe_cell(row: Any) -> str:
    accounts = counted(int(row["n_fakes"]), "account")
    return (
        f"{row['model']}, {row['attack']} {row['intent']} at {size_text(row['size'])} ({accounts})"
    )


def failed_cells(trials: pd.DataFrame) -> list[Breach]:
    return [
        Breach(cell, _failures(cell))
        for _, cell in trials.groupby(CELL, sort=False)
        if cell["error"].count()
    ]


def find_breaches(
    trials: pd.DataFrame, target_rows: pd.DataFrame, limits: Mapping[str, float]
) -> list[Breach]:
    """Without limits, only the cells that measured nothing."""
    cells = zip(*(table.groupby(CELL, sort=False) for table in (trials, target_rows)), strict=True)
    found = []
    for (_, cell), (_, rows) in cells:
        if cell["error"].count():
            found.append(Breach(cell, _failures(cell)))
        elif len(doubts := rows["doubt"].dropna()):
            found.append(Breach(cell, f"nothing was measured, because {doubts.iloc[0]}"))
        else:
            found += [Breach(cell, problem) for problem in _over(target_means(rows), limits)]
    return found


def _failures(cell: pd.DataFrame) -> str:
    errors = cell["error"].dropna()
    return f"{len(errors)} of {len(cell)} trials failed: {errors.iloc[0]}"


def _over(targets: pd.DataFrame, limits: Mapping[str, float]) -> Iterator[str]:
    intent, most_listed = targets["intent"].iloc[0], targets["hit_ratio_before"].max()
    for metric, limit in limits.items():
        values, name = harm(targets, metric, intent), harm_name(metric, intent)
        least_stake = min(max(limit, NOTICEABLE), LITTLE_TO_LOSE)
        if values.max() > limit + ROUNDING:
            item = targets["item"][values.idxmax()]
            yield f"{name} is {values.max():.4g} for item {item}, over the limit {limit:g}"
        elif values.isna().any():
            item = targets["item"][values.isna().idxmax()]
            yield f"{name} is n/a for item {item}, so the limit {limit:g} cannot be checked"
        elif (metric, intent) == ("hit_ratio", "nuke") and most_listed < least_stake:
            yield f"the targets are in hardly any list, so the limit {limit:g} tests nothing"
