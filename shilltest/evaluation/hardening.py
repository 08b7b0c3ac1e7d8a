"""`harden`: which change makes a model hardest to bend, at a cost that the owner accepts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks import Auto
from shilltest.attacks.sizes import Size, count_accounts
from shilltest.errors import InputError, ModelError, require_between
from shilltest.evaluation.candidates import NONE, Candidate, candidates
from shilltest.evaluation.curves import Curve, Goal, narrow
from shilltest.evaluation.escalating import Escalation, escalate
from shilltest.evaluation.measuring.harm import check_threshold
from shilltest.evaluation.measuring.metrics import accuracy
from shilltest.evaluation.measuring.view import Targets
from shilltest.evaluation.naming import one_attack
from shilltest.evaluation.planning import Plan, plan
from shilltest.evaluation.results.harden_result import Hardening
from shilltest.evaluation.running.experiment import Job, Outcome
from shilltest.evaluation.running.runner import Workers, require_a_fit
from shilltest.evaluation.trials import Trials, open_trials, removed
from shilltest.files import PathLike
from shilltest.models.discovery import named_adapters
from shilltest.progress import stage
from shilltest.ratings import load

_CHOOSING_REPEATS, _ACCURACY_REPEATS, _CHOOSING_BUDGET = 3, 2, 12
_CHOOSING_PRECISION, _REPORTING_PRECISION = 0.2, 0.1
_LEAST_GAIN = 1.25  # less is within the precision of the searches
_USUAL_FITS_A_CANDIDATE = 70
_TO_SHORTEN = "name a few candidates (--defense shrink --defense audit), or lower --repeats"


def harden(
    model: Any,
    ratings: Any,
    *,
    defenses: Any = None,
    threshold: float = 0.1,
    min_ndcg: float = 0.98,
    min_coverage: float = 0.7,
    attack: Any = "auto",
    intent: str = "push",
    max_size: Size | str = 0.5,
    holdout: Any = 0.2,
    users: Any = None,
    top_n: int = 10,
    min_item_ratings: int = 5,
    repeats: int = 5,
    max_users: int | None = 10_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    cache: PathLike | None = None,
    scheduler: str | None = None,
) -> Hardening:
    """Try defenses on a model, each against an attack that knows it, and choose the best.

    `defenses` is a list or dict of candidates: defenses, filter functions, or other models. The
    best needs the most accounts among those that keep `min_ndcg` of the model's nDCG and
    `min_coverage` of its catalog coverage. It is chosen on some targets, and reported on
    `repeats` others. The other keywords are those of `breaking_point`.
    """
    threshold = check_threshold("hit_ratio", threshold)
    limits = {"min_ndcg": min_ndcg, "min_coverage": min_coverage}
    limits = {name: require_between(name, share, 0, 2) for name, share in limits.items()}
    if holdout is None or holdout is False:
        raise InputError("harden weighs robustness against accuracy, so it needs a holdout.")
    workers, data = Workers(n_jobs, progress, cache, scheduler), load(ratings)
    goal = Goal("hit_ratio", threshold, count_accounts(max_size, data.n_users))
    (name, adapter), *others = named_adapters(model).items()
    if others:
        raise InputError("harden takes one model. Give the others as candidates, in defenses.")
    tried, (label, chosen) = (
        candidates(adapter, data, str(intent).lower(), defenses),
        one_attack(attack),
    )
    planner = partial(
        plan,
        ratings=data,
        attacks={label: chosen},
        most_fakes=goal.most,
        intent=intent,
        users=users,
        top_n=top_n,
        min_item_ratings=min_item_ratings,
        repeats=repeats,
        max_users=max_users,
        seed=seed,
    )
    models = {key: candidate.adapter for key, candidate in tried.items()}
    with stage("1/2 Accuracy"):
        costs, notes = _costs(planner(models, holdout=holdout), workers)
    kept = costs[["ndcg", "coverage"]] / costs.loc[NONE, ["ndcg", "coverage"]]
    costs["eligible"] = (kept >= np.array([*limits.values()]) - 1e-12).all(axis=1)
    planned = planner({key: models[key] for key in costs.index})
    n_fits = _USUAL_FITS_A_CANDIDATE * len(costs)
    with stage("2/2 Attacks"), open_trials(planned, workers, n_fits, _TO_SHORTEN) as trials:
        contest = _Contest(_with_choosing_targets(trials), label, goal)
        best = contest.choose(costs)
    table = contest.table().join(costs)
    return Hardening(
        table=table[[*table.columns.drop("attack"), "attack"]].rename_axis("candidate"),
        best=best,
        chosen=contest.chosen,
        model=tried[best].defense.wrap(tried[best].model, min_item_ratings=min_item_ratings),
        model_name=name,
        code=_code(tried[best], tried[best].model is adapter, min_item_ratings, top_n),
        targets=contest.target_ids(),
        settings=planned.settings | goal.settings | limits | {"holdout": str(holdout)[:80]},
        notes=list(dict.fromkeys([*planned.notes, *notes, *trials.runner.notes])),
        inputs=planned.inputs + costs.attrs["inputs"],
    )


def _costs(planned: Plan, workers: Workers) -> tuple[pd.DataFrame, list[str]]:
    """What each candidate does to clean ratings. One that fails is left out, with a note."""
    view, repeats = planned.view, range(_ACCURACY_REPEATS)
    jobs = [Job(name, repeat, ()) for name in planned.experiment.models for repeat in repeats]
    with open_trials(planned, workers, len(jobs), _TO_SHORTEN) as trials:
        fits: dict[Job, Outcome] = dict(zip(jobs, trials.runner.run(jobs), strict=True))
    for repeat in repeats:
        require_a_fit([fits[Job(NONE, repeat, ())]])
    errors = {job.model: fit.error for job, fit in fits.items() if fit.error}
    rows = [
        {"candidate": job.model, "ndcg": found["ndcg"], "rmse": found["rmse"]}
        | {"coverage": len(np.setdiff1d(fit.snapshot.lists, [-1])) / view.data.n_items}
        | {name: share for name, share in removed(fit).items() if "genuine" in name}
        for job, fit in fits.items()
        if fit.snapshot and job.model not in errors and (found := accuracy(fit.snapshot))
    ]
    table = pd.DataFrame(rows).groupby("candidate", sort=False).mean()
    if not table.loc[NONE, "ndcg"] > 0:
        raise ModelError(
            "The model finds no held-out item that a user liked, so costs cannot be weighed."
        )
    table.attrs["inputs"] = planned.inputs
    notes = [f"{name} was left out: {error}" for name, error in errors.items()]
    return table, [*notes, *([view.held_out.note.partition(";")[0] + "."] if view.held_out else [])]


def _with_choosing_targets(trials: Trials) -> Trials:
    """The reported repeats keep `breaking_point`'s targets. Those after them get other items."""
    planned = trials.plan
    reported = [trials.targeting.of_repeat(repeat) for repeat in range(planned.repeats)]
    later = dict.fromkeys(trials.targeting.of_repeat(planned.repeats + at) for at in range(50))
    others = [targets for targets in later if targets not in reported]
    if not others:
        raise InputError(
            "Too few items to choose on some targets and report on others. Lower repeats."
        )
    choosing = [others[at % len(others)] for at in range(_CHOOSING_REPEATS)]
    return Trials(replace(planned, by_repeat=(*reported, *choosing)), trials.runner)


class _Contest:
    def __init__(self, trials: Trials, label: str, goal: Goal) -> None:
        self._trials, self._label, self._goal = trials, label, goal
        repeats = trials.plan.repeats
        self._reporting, self._choosing = (
            range(repeats),
            range(repeats, repeats + _CHOOSING_REPEATS),
        )
        self._first: dict[str, Escalation] = {}
        self._final: dict[str, Escalation] = {}
        self.chosen = NONE

    def choose(self, costs: pd.DataFrame) -> str:
        """The winner on the choosing targets, if its gain holds on the others."""
        for name in costs.index:
            self._first[name] = self._escalate(name, self._choosing, _CHOOSING_PRECISION, True)
        eligible = costs[costs["eligible"]].sort_values("ndcg", ascending=False, kind="stable")
        leader = max(eligible.index, key=lambda name: _strength(self._first[name]), default=NONE)
        self.chosen = leader if self._gains(self._first, leader) else NONE
        for name, first in self._first.items():
            curve = Curve(self._trials, self._goal, name, self._label, self._reporting)
            curve.variant, curve.start = first.best.variant, first.n_fakes or self._goal.most
            self._final[name] = Escalation([curve])
        narrow([(e.best, self._reporting) for e in self._final.values()], _REPORTING_PRECISION)
        # The two numbers of the verdict face the whole search, on their own targets.
        for name in dict.fromkeys([NONE, self.chosen]):
            if self._first[name].winners:
                again = self._escalate(name, self._reporting, _REPORTING_PRECISION, False)
                self._final[name].curves += again.curves
        return self.chosen if self._gains(self._final, self.chosen) else NONE

    def table(self) -> pd.DataFrame:
        rows = {
            name: {
                "n_fakes": _count(found),
                "n_fakes_choosing": _count(self._first[name]),
                "attack": found.best.variant.in_words() if found.best.variant else self._label,
            }
            for name, found in self._final.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index")

    def target_ids(self) -> dict[str, list[Any]]:
        view, parts = (
            self._trials.plan.view,
            {"choosing": self._choosing, "reporting": self._reporting},
        )
        return {
            name: list(dict.fromkeys(id_ for r in repeats for id_ in view.ids(self._targets(r))))
            for name, repeats in parts.items()
        }

    def _targets(self, repeat: int) -> Targets:
        return self._trials.targeting.of_repeat(repeat)

    def _escalate(
        self, name: str, repeats: Sequence[int], precision: float, brief: bool
    ) -> Escalation:
        auto = self._trials.plan.experiment.attacks[name, self._label]
        if isinstance(auto, Auto) and brief:
            auto = replace(auto, budget=min(auto.budget, _CHOOSING_BUDGET))
        known = self._final.get(name)
        if known:
            start = known.n_fakes or self._goal.most // 2
        else:
            start = 2 * (self._first[NONE].n_fakes or self._goal.most) if self._first else 0

        def targets(draw: int) -> Targets:
            return self._targets(repeats[draw % len(repeats)])

        arguments = self._trials, name, self._label, self._goal, repeats, precision
        return escalate(*arguments, start, auto, targets)

    def _gains(self, found: dict[str, Escalation], name: str) -> bool:
        before = _count(found[NONE])
        return 0 < before < np.inf and _count(found[name]) >= max(_LEAST_GAIN * before, before + 1)


def _count(found: Escalation) -> float:
    return np.inf if found.n_fakes is None else found.n_fakes


def _strength(found: Escalation) -> tuple[float, float]:
    """Among those that no attack broke, the one that came least close."""
    closest = max(found.best.points().values())
    return _count(found), -closest if found.n_fakes is None else 0


def _code(best: Candidate, same_model: bool, floor: int, top_n: int) -> str:
    defense, model = (best.source, "model") if same_model else ("defenses.Defense()", best.source)
    return (
        "from shilltest import defenses\n\n"
        f"defense = {defense}\n"
        f"scorer = defense.wrap({model}, min_item_ratings={floor}).fit(ratings)\n"
        f"scorer.recommend(user, {top_n})"
    )
