"""Which items each repeat attacks, and which of them together."""

from functools import cached_property
from typing import Any

import numpy as np

from shilltest.attacks import Auto, Replay
from shilltest.attacks.targets import draw_targets
from shilltest.evaluation.measuring.view import Targets
from shilltest.evaluation.planning import Plan
from shilltest.evaluation.running.experiment import Job, repeat_seed
from shilltest.evaluation.running.runner import Runner, require_a_fit


class Targeting:
    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        self._drawn: dict[int, Targets] = {}

    def groups(self, attack: Any, repeat: int) -> list[Targets]:
        """The targets of each of a repeat's trials.

        Named targets are attacked together, or `n_targets` at a time. `Auto` looks for the
        strongest attack, and that spends all accounts on one target.
        """
        plan = self._plan
        if not plan.named:
            return [self.of_repeat(repeat)]
        at_once = plan.n_targets or (1 if isinstance(attack, Auto) else len(plan.named))
        if isinstance(attack, Replay):
            return [plan.named]
        return [plan.named[at : at + at_once] for at in range(0, len(plan.named), at_once)]

    def of_repeat(self, repeat: int) -> Targets:
        plan, view = self._plan, self._plan.view
        if repeat < len(plan.by_repeat):
            return plan.by_repeat[repeat]
        if repeat not in self._drawn:
            drawn = draw_targets(
                view.data,
                plan.experiment.intent,
                plan.n_targets or 1,
                view.floor,
                np.random.default_rng(repeat_seed(plan.experiment.seed, 0)),
                self._exposure,
                view.judges > 0,  # an item that every measured user has rated is in nobody's list
                repeat,
            )
            self._drawn[repeat] = tuple(drawn.tolist())
        return self._drawn[repeat]

    def notes(self) -> list[str]:
        plan = self._plan
        if plan.named or len(plan.by_repeat) >= plan.repeats:
            return []
        if plan.experiment.intent == "nuke":
            return ["Each repeat draws its targets from the items that are recommended most."]
        half = "less popular" if plan.view.data.scale.counts else "lower-rated"
        return [f"Each repeat draws its targets from the {half} half of those items."]

    @cached_property
    def _exposure(self) -> np.ndarray | None:
        experiment = self._plan.experiment
        if experiment.intent != "nuke":
            return None
        fits = list(self._runner.run([Job(model, 0, ()) for model in experiment.models]))
        require_a_fit(fits)
        # A product favours items that every model recommends; a sum would follow one model.
        return np.log1p([fit.snapshot.census[0] for fit in fits if fit.snapshot]).sum(axis=0)
