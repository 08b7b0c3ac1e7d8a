"""Letting a searching attack try its candidates on the real model and defense."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shilltest.attacks import Auto
from shilltest.attacks.sizes import Size, count_accounts
from shilltest.attacks.victim import Effect, Probe, Victim
from shilltest.defenses import Defended
from shilltest.evaluation.measuring.harm import harm
from shilltest.evaluation.measuring.metrics import over_judges
from shilltest.evaluation.measuring.view import Targets
from shilltest.evaluation.planning import MAX_REPEATS
from shilltest.evaluation.running.experiment import Job
from shilltest.evaluation.trials import Trial, Trials, removed
from shilltest.text import listed


class Winner(NamedTuple):
    attack: Any
    tried: tuple[str, ...]
    """The name of the attack in each of the search's fits."""
    met_defense: bool
    """Whether a defense removed target votes in any of them."""

    @property
    def words(self) -> str:
        return str(self.attack.in_words())


def search(
    trials: Trials,
    model: str,
    label: str,
    size: Size,
    metric: str = "hit_ratio",
    repeats: Sequence[int] = (),
    auto: Auto | None = None,
) -> Winner:
    """The strongest attack that the search under `label` finds at this size.

    Its fits have seeds that no repeat has, so that its luck is not reported as harm. It tries
    the targets of `repeats`, by default those of the first three, however many the plan has.
    """
    experiment = trials.plan.experiment
    auto, adapter = auto or experiment.attacks[model, label], experiment.models[model]
    tried: list[str] = []
    failed: list[Trial] = []
    effects: list[Effect] = []

    def own_targets(draw: int) -> Targets:
        groups = trials.targeting.groups(
            model, auto, repeats[draw % len(repeats)] if repeats else draw
        )
        return groups[draw % len(groups)]

    def run(probes: Sequence[Probe]) -> list[Effect]:
        shape = size, isinstance(size, float)
        jobs = [
            Job(model, MAX_REPEATS + draw, own_targets(draw), label, *shape, variant=attack)
            for attack, draw in probes
        ]
        done = list(trials.run(jobs))
        tried.extend(probe.attack.name for probe in probes)
        failed.extend(trial for trial in done if trial.error)
        effects.extend(_effect(trial, metric) for trial in done)
        return effects[len(effects) - len(done) :]

    data = experiment.view.data
    victim = Victim(
        model=adapter.model if isinstance(adapter, Defended) else adapter,
        data=data,
        intent=experiment.intent,
        n_accounts=count_accounts(size, data.n_users),
        defended=isinstance(adapter, Defended),
        has_target_users=experiment.target_users is not None,
        run=run,
    )
    winner = auto.search(victim)
    if failed:
        note = f"Some attacks that {label} tried on {model} could not be judged: {failed[0].error}"
        trials.runner.notes[note] = None
    return Winner(winner, tuple(tried), any(each.fakes_caught > 0 for each in effects))


def describe_searches(winners: Sequence[Winner]) -> list[str]:
    """A note on what was searched."""
    if not (tried := [name for winner in winners for name in winner.tried]):
        return []
    return [
        f"The search tried settings of {listed(sorted({*tried}))}. What it found was then "
        "measured on fresh seeds."
    ]


def _effect(trial: Trial, metric: str) -> Effect:
    before, after = trial.before.snapshot, trial.after.snapshot
    if trial.error or not (before and after):
        return Effect(np.nan, np.nan, np.nan)
    intent = trial.experiment.intent
    worst = np.max([harm(row, metric, intent) for row in trial.target_rows])
    start, end = (over_judges(before, after, each.ranks) for each in (before, after))
    progress = np.mean(np.log(start / end)) * (1 if intent == "push" else -1)
    return Effect(float(worst), float(progress), removed(trial.after)["target_votes_caught"])
