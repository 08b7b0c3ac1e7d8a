"""`breaking_point`: the fewest fake accounts that do a given harm."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks.sizes import Size, count_accounts
from shilltest.errors import InputError, ModelError, unknown
from shilltest.evaluation.harm import HARMS, check_level, describe_cell, harm, harm_name
from shilltest.evaluation.planning import named_attacks, plan
from shilltest.evaluation.running import Runner
from shilltest.evaluation.search_result import BreakingPoint
from shilltest.evaluation.trials import Trial, Trials
from shilltest.files import PathLike
from shilltest.ratings import load

# The search stops once the answer is known to within one account, or this share.
_MEAN_PRECISION, _REPEAT_PRECISION = 0.02, 0.1


def breaking_point(
    model: Any,
    ratings: Any,
    *,
    attack: Any = "average",
    metric: str = "hit_ratio",
    threshold: float = 0.1,
    max_size: Size | str = 0.5,
    targets: Any = None,
    n_targets: int = 3,
    intent: str = "push",
    users: Any = None,
    top_n: int = 10,
    min_item_ratings: int = 5,
    repeats: int = 5,
    defense: Any = None,
    max_users: int | None = 10_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    cache: PathLike | None = None,
    scheduler: str | None = None,
) -> BreakingPoint:
    """The fewest fake accounts at which the metric's mean across repeats reaches the threshold.

    For a nuke, the threshold is on the drop in hit ratio or in predictions. Sizes are tried
    from one account upwards, to at most `max_size`. The other keywords are those of `stress`.
    """
    metric = str(metric).lower().replace("-", "_")
    if metric not in HARMS:
        raise unknown("metric", metric, HARMS)
    if check_level("threshold", metric, threshold) == 0:
        raise InputError("A threshold of 0 is reached without any attack. Give one above 0.")
    data = load(ratings)
    most = count_accounts(max_size, data.n_users)
    planned = plan(
        model,
        data,
        named_attacks(attack),
        most,
        targets=targets,
        n_targets=n_targets,
        intent=intent,
        users=users,
        top_n=top_n,
        min_item_ratings=min_item_ratings,
        repeats=repeats,
        defense=defense,
        holdout=None,
        max_users=max_users,
        seed=seed,
    )
    models, attacks = list(planned.experiment.models), list(planned.experiment.attacks)
    if len(models) > 1 or len(attacks) > 1:
        raise InputError(
            "A breaking point is for one model and one attack. Search for each in turn."
        )

    with Runner(planned, n_jobs, progress, cache, scheduler) as runner:
        trials = Trials(planned, runner)
        curves = _Curves(trials, models[0], attacks[0], metric, repeats)
        while (count := next_count(curves.mean(), threshold, most, _MEAN_PRECISION)) is not None:
            curves.measure((repeat, count) for repeat in range(repeats))
        if n_fakes := first_over(curves.mean(), threshold):
            curves.measure((repeat, min(2 * n_fakes, most)) for repeat in range(repeats))
        answer_curve = curves.mean()
        while open_ended := [
            (repeat, count)
            for repeat, curve in enumerate(curves.by_repeat)
            if (count := next_count(curve, threshold, most, _REPEAT_PRECISION)) is not None
        ]:
            curves.measure(open_ended)

    return BreakingPoint(
        n_fakes=n_fakes,
        n_users=data.n_users,
        by_repeat=[first_over(curve, threshold) for curve in curves.by_repeat],
        trials=pd.DataFrame(curves.rows).sort_values(["n_fakes", "repeat"], ignore_index=True),
        curve_counts=sorted(answer_curve),
        settings={**planned.settings, "metric": metric, "threshold": threshold, "max_size": most},
        notes=trials.notes(),
        inputs=data.paths,
    )


def first_over(curve: Mapping[int, float], threshold: float) -> int | None:
    return min(
        (count for count, value in curve.items() if value >= threshold - 1e-12), default=None
    )


def next_count(
    curve: Mapping[int, float], threshold: float, most: int, precision: float
) -> int | None:
    """The number of accounts to try next: double from below, then halve the gap.

    Going up from one account finds the first crossing even where the effect falls again later,
    as it does behind a defense that notices large attacks.
    """
    over = first_over(curve, threshold)
    if over is None:
        return None if most in curve else min(max(2 * max(curve), 1), most)
    under = max((count for count in curve if count < over), default=over)
    return (under + over) // 2 if over - under > max(precision * over, 1) else None


class _Curves:
    """The harm measured so far, for each repeat by number of accounts."""

    def __init__(self, trials: Trials, model: str, attack: str, metric: str, repeats: int) -> None:
        self._trials, self._model, self._attack, self._metric = trials, model, attack, metric
        self.by_repeat: list[dict[int, float]] = [{} for _ in range(repeats)]
        self.rows: list[dict[str, Any]] = []
        list(trials.run([]))
        for job, clean in trials.clean.items():
            self._record(Trial(job._replace(attack=attack), clean, clean))

    def measure(self, points: Iterable[tuple[int, int]]) -> None:
        new = ((repeat, count) for repeat, count in points if count not in self.by_repeat[repeat])
        jobs = [self._trials.job(self._model, repeat, self._attack, count) for repeat, count in new]
        for trial in self._trials.run(jobs):
            self._record(trial)

    def mean(self) -> dict[int, float]:
        shared = set.intersection(*map(set, self.by_repeat))
        return {n: float(np.mean([curve[n] for curve in self.by_repeat])) for n in shared}

    def _record(self, trial: Trial) -> None:
        row = self._trials.row(trial)
        if row["error"]:
            raise ModelError(f"The search stopped at {describe_cell(row)}. {row['error']}")
        value = harm(row, self._metric, row["intent"]) + 0.0
        if math.isnan(value):
            name = harm_name(self._metric, row["intent"])
            raise InputError(f"The {name} is not available for {self._model}. Use hit_ratio.")
        self.by_repeat[trial.job.repeat][int(trial.job.size)] = value
        self.rows.append({**row, "harm": value})
