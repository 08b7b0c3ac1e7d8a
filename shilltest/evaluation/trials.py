"""Trials: attacked fits, each compared with the clean fit of its model and repeat."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from shilltest.attacks.sizes import Size
from shilltest.attacks.targets import draw_targets
from shilltest.evaluation.experiment import Job, Outcome, repeat_seed
from shilltest.evaluation.planning import Plan
from shilltest.evaluation.running import Runner, require_a_fit
from shilltest.metrics import METRICS, compare, compare_accuracy
from shilltest.text import listed

_BY_DEFAULT = {
    "push": "Each repeat draws its targets from the {} half of those items.",
    "nuke": "Each repeat draws its targets from the items that are recommended most.",
}


class Trial(NamedTuple):
    job: Job
    before: Outcome
    after: Outcome


class Trials:
    """Runs trials of a plan, fitting the clean data once for each model and repeat."""

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        self._experiment = plan.experiment
        self._data = plan.experiment.view.data
        self._targets = [plan.targets] * plan.repeats if plan.targets else self._draw_targets()
        self.clean: dict[Job, Outcome] = {}

    def job(self, model: str, repeat: int, attack: str | None = None, size: Size = 0) -> Job:
        return Job(model, repeat, self._targets[repeat], attack, size, isinstance(size, float))

    def run(self, jobs: Sequence[Job]) -> Iterator[Trial]:
        """The clean fits join the first batch, so that no worker waits for them."""
        pairs = product(range(self._plan.repeats), self._experiment.models)
        first = [] if self.clean else [self.job(model, repeat) for repeat, model in pairs]
        outcomes = self._runner.run([*first, *jobs])
        self.clean.update((job, next(outcomes)) for job in first)
        require_a_fit(list(self.clean.values()))
        for job, after in zip(jobs, outcomes, strict=True):
            yield Trial(job, self.clean[self.job(job.model, job.repeat)], after)

    def row(self, trial: Trial) -> dict[str, Any]:
        job, before, after = trial
        row = {
            "model": job.model,
            "attack": job.attack,
            "intent": self._experiment.intent,
            "size": job.size if job.is_share else job.size / self._data.n_users,
            "n_fakes": after.n_fakes,
            "repeat": job.repeat,
            "targets": tuple(self._data.items[list(job.targets)].tolist()),
            **dict.fromkeys(METRICS, np.nan),
        }
        if before.snapshot and after.snapshot:
            snapshots = before.snapshot, after.snapshot
            row |= compare(*snapshots, np.array(job.targets), self._experiment.intent)
            if self._experiment.view.held_out:
                row |= compare_accuracy(*snapshots)
        if self._experiment.defense:
            row["fakes_caught"] = (
                after.fakes_removed / max(after.n_fakes, 1) if after.snapshot else np.nan
            )
            row["genuine_lost"] = (
                after.genuine_removed / self._data.n_users if after.snapshot else np.nan
            )
        failure = before.error and f"On clean ratings: {before.error}"
        seed = repeat_seed(self._experiment.seed, job.repeat)
        return row | {"seed": seed, "error": after.error or failure}

    def notes(self) -> list[str]:
        """All that was assumed, and all that came up in the trials."""
        notes = list(self._plan.notes)
        if not self._plan.targets:
            half = "less popular" if self._data.scale.counts else "lower-rated"
            notes.append(_BY_DEFAULT[self._experiment.intent].format(half))
        if (n_targets := len(self._targets[0])) > 1:
            notes.append(f"The {n_targets} targets are attacked together; one alone may move more.")
        if unrated := [model for model, does in self.predicts_ratings().items() if not does]:
            notes.append(f"For {listed(unrated)}, a shift is in the model's own score units.")
        return list(dict.fromkeys([*notes, *self._runner.notes]))

    def predicts_ratings(self) -> dict[str, bool]:
        """For each model that gives scores: whether they are ratings."""
        fits = ((job.model, outcome.snapshot) for job, outcome in self.clean.items())
        scored = ((model, fit) for model, fit in fits if fit and not np.isnan(fit.scores).all())
        return {model: fit.predicts_ratings for model, fit in scored}

    def _draw_targets(self) -> list[tuple[int, ...]]:
        plan, experiment = self._plan, self._experiment
        exposure = None
        if experiment.intent == "nuke":
            fits = list(self._runner.run([Job(model, 0, ()) for model in experiment.models]))
            require_a_fit(fits)
            # A product favours items that every model recommends; a sum would follow one model.
            exposure = np.log1p([fit.snapshot.exposure for fit in fits if fit.snapshot]).sum(axis=0)
        view = experiment.view
        # An item that every measured user has rated is in nobody's list.
        raters = np.bincount(self._data.matrix[view.users].indices, minlength=self._data.n_items)
        drawn = (
            draw_targets(
                self._data,
                experiment.intent,
                plan.n_targets,
                view.floor,
                np.random.default_rng(repeat_seed(experiment.seed, 0)),
                exposure,
                raters < len(view.users),
                repeat,
            )
            for repeat in range(plan.repeats)
        )
        return [tuple(targets.tolist()) for targets in drawn]
