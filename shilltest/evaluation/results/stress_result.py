"""The result of a sweep."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from shilltest.errors import InputError
from shilltest.evaluation.results import stress_sections
from shilltest.evaluation.results.gates import Breach, check_limits, find_breaches
from shilltest.evaluation.results.stress_verdict import StressVerdict
from shilltest.evaluation.results.summary import BY_TARGET, summarize, worst_targets
from shilltest.reports import Chart, Result, Section


@dataclass(repr=False, eq=False)
class StressResult(Result):
    """`trials` has a row for each attacked fit, and `by_target` one for each of its targets.

    `summary` has the trials' means with 95% intervals. `attack` and `profiles` are those of the
    verdict's worst case. `by_user` (with target users), `defense_cost` (with a defense) and
    `winners` (with `auto`) are otherwise None.
    """

    kind = "stress"
    trials: pd.DataFrame
    target_rows: pd.DataFrame
    """`by_target`, with all of the trial's columns and any `doubt` about it."""
    by_user: pd.DataFrame | None
    defense_cost: pd.DataFrame | None
    winners: pd.DataFrame | None
    attack: Any
    profiles: pd.DataFrame | None
    predicts_ratings: dict[str, bool]
    """For each model: whether its prediction shift is in rating units."""
    defended: list[str]
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...] = ()

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarize(self.trials)

    @cached_property
    def by_target(self) -> pd.DataFrame:
        return self.target_rows[BY_TARGET].copy()

    def breaches(
        self,
        *,
        max_hit_ratio: float | None = None,
        max_prediction_shift: float | None = None,
        max_shuffling: float | None = None,
    ) -> list[Breach]:
        """Each model, attack and size that harms a target past a limit, or measured nothing."""
        limits = check_limits(
            max_hit_ratio=max_hit_ratio,
            max_prediction_shift=max_prediction_shift,
            max_shuffling=max_shuffling,
        )
        if not limits:
            raise InputError("Give a limit: max_hit_ratio, max_prediction_shift or max_shuffling.")
        return find_breaches(self.trials, self.target_rows, limits)

    @property
    def verdict(self) -> str:
        tables = self.trials, self.target_rows, self.winners
        return str(StressVerdict(*tables, self.defended, self.settings["top_n"]))

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("summary", "trials", "by_target", "winners", "by_user", "defense_cost")
        return {name: table for name in names if (table := getattr(self, name)) is not None}

    def sections(self) -> list[Section]:
        summary, targets = self.summary, worst_targets(self.target_rows)
        sections = list(stress_sections.effects(summary, targets))
        if self.winners is not None:
            sections.append(stress_sections.winners(self.winners))
        if "recall" in summary:
            sections.append(stress_sections.accuracy(summary))
        if self.defense_cost is not None:
            sections += stress_sections.defense(summary, self.defense_cost)
        return sections + stress_sections.details(summary, self.trials, targets)

    def charts(self) -> list[Chart]:
        from shilltest.evaluation.results.stress_charts import stress_charts

        return stress_charts(self.summary, worst_targets(self.target_rows))
