"""Trials: attacked fits, each compared with the clean fit of its model, repeat and targets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shilltest.attacks.sizes import Size
from shilltest.defenses import Defended
from shilltest.evaluation.measuring.metrics import (
    METRICS,
    TARGET_METRICS,
    compare,
    compare_accuracy,
    compare_targets,
)
from shilltest.evaluation.planning import Plan
from shilltest.evaluation.running.experiment import Experiment, Job, Outcome, repeat_seed
from shilltest.evaluation.running.runner import Runner, Workers, require_a_fit
from shilltest.evaluation.targeting import Targeting
from shilltest.text import listed

IGNORES_RATINGS = "the model ignores the ratings that fit is given"
REMOVED = {
    "fakes_caught": "fakes",
    "genuine_lost": "genuine",
    "target_votes_caught": "target_votes",
    "fake_rows_caught": "fake_rows",
    "genuine_rows_lost": "genuine_rows",
}


def removed(outcome: Outcome) -> dict[str, float]:
    """The share of each kind that the defense removed."""
    if outcome.snapshot is None:
        return dict.fromkeys(REMOVED, np.nan)
    given, kept = outcome.given._asdict(), outcome.kept._asdict()
    return {
        name: (given[kind] - kept[kind]) / max(given[kind], 1) for name, kind in REMOVED.items()
    }


@dataclass(frozen=True)
class Trial:
    experiment: Experiment
    job: Job
    before: Outcome
    after: Outcome

    @cached_property
    def row(self) -> dict[str, Any]:
        """A row of `.trials`."""
        experiment, job, after = self.experiment, self.job, self.after
        view = experiment.view
        row = {
            "model": job.model,
            "attack": job.attack,
            "intent": experiment.intent,
            "size": job.size if job.is_share else job.size / view.data.n_users,
            "n_fakes": after.given.fakes,
            "n_fake_ratings": after.given.fake_rows,
            "repeat": job.repeat,
            "targets": tuple(view.ids(job.targets)),
            **dict.fromkeys(METRICS, np.nan),
        }
        if not self.error and self.before.snapshot and after.snapshot:
            snapshots = self.before.snapshot, after.snapshot
            row |= compare(*snapshots, np.array(job.targets), experiment.intent)
            if view.held_out:
                row |= compare_accuracy(*snapshots)
        if any(isinstance(model, Defended) for model in experiment.models.values()):
            row |= removed(after)
        return row | {"seed": repeat_seed(experiment.seed, job.repeat), "error": self.error}

    @cached_property
    def target_rows(self) -> list[dict[str, Any]]:
        """The trial's row for each of its targets, with that target's own numbers."""
        before, after, items = self.before.snapshot, self.after.snapshot, self.row["targets"]
        own = dict.fromkeys(TARGET_METRICS, np.full(len(items), np.nan))
        if not self.error and before and after:
            own = compare_targets(before, after)
        view = self.experiment.view
        own["short_of_floor"] = np.maximum(view.floor - view.counts(self.job.targets), 0)
        return [
            self.row | {"item": item} | {name: float(each[at]) for name, each in own.items()}
            for at, item in enumerate(items)
        ]

    @cached_property
    def error(self) -> str | None:
        before, after = self.before.snapshot, self.after.snapshot
        if not (before and after):
            return self.after.error or f"On clean ratings: {self.before.error}"
        had_lists = before.present & after.present & (before.lists[:, 0] >= 0)
        if not had_lists.any():
            return "No user has a list both before and after the attack, so nothing was measured."
        if np.mean(after.lists[had_lists, 0] < 0) > 0.5:
            return "Under attack, the model recommends nothing to most users."
        return None

    @property
    def doubt(self) -> str | None:
        """Why the trial's numbers, though they exist, show no safety."""
        before, after = self.before.snapshot, self.after.snapshot
        if self.error or not (before and after):
            return None
        if before.flat or after.flat:
            return "the model scores all items alike, so its lists are chance"
        if self.after.given.targets_rated < len(self.job.targets):
            return "the attack's profiles do not rate the target"
        if np.mean(before.present & after.present) < 0.5:
            return "the defense removes most of the measured users"
        return None


class Trials:
    """Runs trials of a plan, with each clean fit done once."""

    def __init__(self, plan: Plan, runner: Runner, targeting: Targeting) -> None:
        self.plan, self.runner, self.targeting = plan, runner, targeting
        self._moved: set[str] = set()
        self.clean: dict[Job, Outcome] = {}
        self._together = 1

    def jobs(
        self, model: str, repeat: int, attack: str, size: Size, variant: Any = None
    ) -> list[Job]:
        groups = self.targeting.groups(model, self.plan.experiment.attacks[model, attack], repeat)
        is_share = isinstance(size, float)
        return [Job(model, repeat, each, attack, size, is_share, variant) for each in groups]

    def run(self, jobs: Sequence[Job]) -> Iterator[Trial]:
        """The clean fits join the batch, so that no worker waits for them. Size 0 needs no more."""
        first = list(dict.fromkeys(job.clean for job in jobs if job.clean not in self.clean))
        outcomes = self.runner.run([*first, *(job for job in jobs if job.size)])
        self.clean.update((job, next(outcomes)) for job in first)
        if self.clean:
            require_a_fit(list(self.clean.values()))
        for job in jobs:
            self._together = max(self._together, len(job.targets))
            before = self.clean[job.clean]
            after = next(outcomes) if job.size else before
            if job.model not in self._moved and not _alike(before, after):
                self._moved.add(job.model)
            yield Trial(self.plan.experiment, job, before, after)
        for _ in outcomes:  # lets the runner end its batch
            pass

    def ignores_ratings(self, model: str) -> bool:
        """Whether nothing has moved the model: no trial so far, and not the loss of half its data.

        Such a model was trained elsewhere, and the attacks never reached it.
        """
        clean = next((job for job in self.clean if job.model == model), None)
        if model not in self._moved and clean:
            (halved,) = self.runner.run([clean._replace(halved=True)])
            if not _alike(self.clean[clean], halved):
                self._moved.add(model)
        return model not in self._moved

    def notes(self) -> list[str]:
        """All that was assumed, and all that came up in the trials."""
        notes = [*self.plan.notes, *self.targeting.notes()]
        if self._together > 1:
            notes.append(
                f"Some trials attack {self._together} targets together; one alone may move more "
                "(n_targets=1, --n-targets 1)."
            )
        if unrated := [model for model, does in self.predicts_ratings().items() if not does]:
            notes.append(f"For {listed(unrated)}, a shift is in the model's own score units.")
        return list(dict.fromkeys([*notes, *self.runner.notes]))

    def predicts_ratings(self) -> dict[str, bool]:
        """For each model that gives scores: whether they are ratings."""
        fits = ((job.model, outcome.snapshot) for job, outcome in self.clean.items())
        scored = ((model, fit) for model, fit in fits if fit and not np.isnan(fit.scores).all())
        return {model: fit.predicts_ratings for model, fit in scored}


@contextmanager
def open_trials(
    plan: Plan, workers: Workers, n_fits: int, to_shorten: str, **targeting: bool
) -> Iterator[Trials]:
    with Runner(plan.experiment, workers, plan.memory, n_fits, to_shorten) as runner:
        yield Trials(plan, runner, Targeting(plan, runner, **targeting))


def _alike(one: Outcome, other: Outcome) -> bool:
    """Whether no list and no target's score differs at all."""
    if not (one.snapshot and other.snapshot):
        return False
    pairs = (one.snapshot.lists, other.snapshot.lists), (one.snapshot.scores, other.snapshot.scores)
    return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)
