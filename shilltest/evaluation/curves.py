"""Harm against the number of accounts, measured where it helps to find a threshold."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from shilltest.errors import InputError, ModelError
from shilltest.evaluation.measuring.harm import (
    ROUNDING,
    as_listed,
    counted,
    level,
    level_name,
    was_caught,
)
from shilltest.evaluation.measuring.view import Targets
from shilltest.evaluation.results.gates import describe_cell
from shilltest.evaluation.running.experiment import Job
from shilltest.evaluation.trials import IGNORES_RATINGS, Trial, Trials

_CAUGHT, _EVADING_PRECISION = 0.1, 0.25


@dataclass(frozen=True)
class Goal:
    """What counts as broken, and the most accounts to try."""

    metric: str
    threshold: float
    most: int

    @property
    def settings(self) -> dict[str, Any]:
        return {"metric": self.metric, "threshold": self.threshold, "max_size": self.most}


def first_over(points: Mapping[int, float], threshold: float) -> int | None:
    over = (count for count, value in points.items() if value >= threshold - ROUNDING)
    return min(over, default=None)


def last_under(points: Mapping[int, float], over: int) -> int:
    return max((count for count in points if count < over), default=over)


def next_count(
    points: Mapping[int, float],
    threshold: float,
    most: int,
    precision: float,
    guess: int | None = None,
) -> int | None:
    """The number of accounts to try next: step until the threshold is passed, then halve the gap.

    Steps grow from a `guess`. Without one they double from one account, which finds the first
    crossing even where the effect falls again, as behind a defense that notices large attacks.
    """
    first = min(guess or 1, most)

    def step(count: int) -> float:
        return min(max(count / first, first / count) * (1 + 2 * precision), 2) if guess else 2

    over, last = first_over(points, threshold), max(points)
    if over is None:
        if most in points:
            return None
        return min(max(round(last * step(last)), last + 1), most) if last else first
    under = last_under(points, over)
    if over - under <= max(precision * over, 1):
        return None
    return min(round(over / step(over)), over - 1) if guess and not under else (under + over) // 2


@dataclass(eq=False)
class Curve:
    """One model under one attack. `targets` replaces those of the repeats."""

    trials: Trials
    goal: Goal
    model: str
    label: str
    repeats: Sequence[int]
    variant: Any = None
    targets: Targets | None = None
    guess: int | None = None
    rows: list[dict[str, Any]] = field(default_factory=list)
    target_rows: list[dict[str, Any]] = field(default_factory=list)
    _levels: dict[tuple[int, int], dict[Any, tuple[float, bool]]] = field(default_factory=dict)
    """By repeat and count, then by target: the level, and whether the attack was caught."""

    def jobs(self, repeat: int, count: int) -> list[Job]:
        if self.targets:
            return [Job(self.model, repeat, self.targets, self.label, count, False, self.variant)]
        return self.trials.jobs(self.model, repeat, self.label, count, self.variant)

    def points(self, repeats: Sequence[int] | None = None) -> dict[int, float]:
        """The level at each count that all these repeats tried.

        That is the mean of the worst target where targets are named, and else the mean of all.
        """
        repeats, named = repeats or self.repeats, self.trials.plan.named
        points = {}
        for count in sorted({count for _, count in self._levels}):
            if all((repeat, count) in self._levels for repeat in repeats):
                grid = np.array([[*self._levels[repeat, count].values()] for repeat in repeats])
                groups = grid.transpose(1, 2, 0) if named else [grid.reshape(-1, 2).T]
                means = (own[counted(own, caught)].mean() for own, caught in groups)
                points[count] = float(max(means))
        return points

    def crossing(self, repeats: Sequence[int] | None = None) -> int | None:
        return first_over(self.points(repeats), self.goal.threshold)

    def evading_count(self, repeats: Sequence[int]) -> int | None:
        """A count just under one at which the defense catches more, where harm may peak unseen."""
        over = self.crossing(repeats)
        tried = (count for count in self.points(repeats) if over is None or count <= over)
        caught: dict[int, list[float]] = {count: [] for count in tried}
        for row in self.rows:
            if row["repeat"] in repeats and row["n_fakes"] in caught:
                caught[row["n_fakes"]].append(row.get("target_votes_caught", 0))
        # A model of the user's own may filter inside, which shows nowhere.
        hidden = self.trials.plan.experiment.models[self.model].family == "unknown"
        for low, high in pairwise(caught):
            rise = min(caught[high], default=0) - min(caught[low], default=0)
            if high - low > max(_EVADING_PRECISION * high, 1) and (
                rise > _CAUGHT or (hidden and not low)
            ):
                return (low + high) // 2
        return None

    @property
    def was_caught(self) -> bool:
        """Whether a defense stopped a trial that might have crossed sooner."""
        over = self.crossing() or math.inf
        return any(was_caught(row) for row in self.rows if row["n_fakes"] < over)

    def missing(self, repeats: Iterable[int], count: int) -> list[Job]:
        new = (repeat for repeat in repeats if (repeat, count) not in self._levels)
        return [job for repeat in new for job in self.jobs(repeat, count)]

    def record(self, trial: Trial) -> None:
        row, metric, count = trial.row, self.goal.metric, int(trial.job.size)
        if problem := trial.error or (count and trial.doubt):
            reason = problem if trial.error else f"Nothing was measured, because {problem}."
            where = describe_cell(row | {"n_fakes": count})
            raise ModelError(f"The search stopped at {where}. {reason}")
        levels = {}
        for own in trial.target_rows:
            value = level(own | as_listed(own), metric, row["intent"]) + 0.0
            if math.isnan(value):
                name = level_name(metric, row["intent"])
                raise InputError(f"The {name} is not available for {self.model}. Use hit_ratio.")
            levels[own["item"]] = value
            self.target_rows.append(own | {"harm": value})
        found = {item: (value, bool(was_caught(row))) for item, value in levels.items()}
        self._levels.setdefault((trial.job.repeat, count), {}).update(found)
        self.rows.append(row | {"harm": float(np.mean([*levels.values()]))})


def measure(wanted: Iterable[tuple[Curve, Sequence[int], int]]) -> None:
    """Run curves at a count for some repeats, all in one batch."""
    owned = dict.fromkeys(
        (curve, job) for curve, repeats, count in wanted for job in curve.missing(repeats, count)
    )
    if owned:
        curves, jobs = zip(*owned, strict=True)
        # The batch ends first, so that the workers are free again if `record` raises.
        for curve, trial in zip(curves, list(curves[0].trials.run(jobs)), strict=True):
            curve.record(trial)


def narrow(searches: Sequence[tuple[Curve, Sequence[int]]], precision: float) -> None:
    """Find where each curve, over its repeats, crosses: within one account or this share."""
    measure((curve, repeats, 0) for curve, repeats in searches)
    while wanted := [
        (curve, repeats, count)
        for curve, repeats in searches
        if (count := _next(curve, repeats, precision)) is not None
    ]:
        measure(wanted)


def require_learning(trials: Trials, model: str) -> None:
    """Before a search that found no break is reported."""
    if trials.ignores_ratings(model):
        raise ModelError(f"Nothing was measured on {model}, because {IGNORES_RATINGS}.")


def _next(curve: Curve, repeats: Sequence[int], precision: float) -> int | None:
    goal = curve.goal
    count = next_count(curve.points(repeats), goal.threshold, goal.most, precision, curve.guess)
    return count or curve.evading_count(repeats)
