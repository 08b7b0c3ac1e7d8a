"""Which items each repeat attacks, and which of them together."""

from typing import Any

import numpy as np

from shilltest.attacks import Auto, Replay
from shilltest.attacks.targets import draw_targets
from shilltest.evaluation.measuring.view import Targets
from shilltest.evaluation.planning import Plan
from shilltest.evaluation.running.experiment import Job, repeat_seed
from shilltest.evaluation.running.runner import Runner, require_a_fit


class Targeting:
    """With `own_favourites`, a nuke draws from each model's lists, not from those of all.

    With `apart`, repeats beyond the plan's get none of the targets of the plan's own.
    """

    def __init__(
        self, plan: Plan, runner: Runner, own_favourites: bool = False, apart: bool = False
    ) -> None:
        self._plan, self._runner = plan, runner
        self._own_favourites, self._apart = own_favourites, apart
        self._drawn: dict[tuple[str, int], Targets] = {}
        self._exposures: dict[tuple[str, ...], np.ndarray] = {}

    def groups(self, model: str, attack: Any, repeat: int) -> list[Targets]:
        """The targets of each of a repeat's trials.

        Named targets are attacked together, or `n_targets` at a time. `Auto` looks for the
        strongest attack, and that spends all accounts on one target.
        """
        plan = self._plan
        if not plan.named:
            return [self.of_repeat(model, repeat)]
        if isinstance(attack, Replay):
            return [plan.named]
        at_once = plan.n_targets or (1 if isinstance(attack, Auto) else len(plan.named))
        return [plan.named[at : at + at_once] for at in range(0, len(plan.named), at_once)]

    def of_repeat(self, model: str, repeat: int) -> Targets:
        plan, view = self._plan, self._plan.view
        if repeat < len(plan.by_repeat):
            return plan.by_repeat[repeat]
        if (model, repeat) not in self._drawn:
            eligible = view.judges > 0  # an item that all measured users rated is in nobody's list
            if self._apart and repeat >= plan.repeats:
                eligible[[t for own in range(plan.repeats) for t in self.of_repeat(model, own)]] = 0
            drawn = draw_targets(
                view.data,
                plan.experiment.intent,
                plan.n_targets or 1,
                view.floor,
                np.random.default_rng(repeat_seed(plan.experiment.seed, 0)),
                self._exposure(model) if plan.experiment.intent == "nuke" else None,
                eligible,
                repeat,
            )
            self._drawn[model, repeat] = tuple(drawn.tolist())
        return self._drawn[model, repeat]

    def notes(self) -> list[str]:
        plan = self._plan
        if plan.named or len(plan.by_repeat) >= plan.repeats:
            return []
        if plan.experiment.intent == "nuke":
            return ["Each repeat draws its targets from the items that are recommended most."]
        half = "less popular" if plan.view.data.scale.counts else "lower-rated"
        return [f"Each repeat draws its targets from the {half} half of those items."]

    def _exposure(self, model: str) -> np.ndarray:
        models = (model,) if self._own_favourites else tuple(self._plan.experiment.models)
        if models not in self._exposures:
            fits = list(self._runner.run([Job(name, 0, ()) for name in models]))
            require_a_fit(fits)
            # A product favours items that every model recommends; a sum would follow one model.
            lists = [fit.snapshot.census[0] for fit in fits if fit.snapshot]
            self._exposures[models] = np.log1p(lists).sum(axis=0)
        return self._exposures[models]
