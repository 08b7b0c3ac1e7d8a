"""`stress`: every attack at every size, several times over."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks import PAPER_ATTACKS, Auto, Replay
from shilltest.attacks.sizes import Size, count_accounts, parse_size
from shilltest.defenses import Defended
from shilltest.evaluation.measuring.metrics import churn_by_user, compare_accuracy, known_mean
from shilltest.evaluation.naming import as_list, defended_models, named_attacks
from shilltest.evaluation.planning import plan
from shilltest.evaluation.probing import Winner, describe_searches, search
from shilltest.evaluation.results.stress_result import StressResult
from shilltest.evaluation.results.summary import CELL, trial_table, worst_targets
from shilltest.evaluation.running.experiment import Job
from shilltest.evaluation.running.runner import Workers
from shilltest.evaluation.trials import IGNORES_RATINGS, Trial, Trials, open_trials, removed
from shilltest.files import PathLike
from shilltest.ratings import load

DEFAULT_ATTACKS = (*PAPER_ATTACKS, "auto")
DEFAULT_SIZES = (0.01, 0.05, 0.1)
_TO_SHORTEN = "ask for one attack and one size (--attack auto --size 5%), or fewer --repeats"


def stress(
    model: Any,
    ratings: Any,
    *,
    attacks: Any = DEFAULT_ATTACKS,
    sizes: Any = None,
    targets: Any = None,
    n_targets: int | None = None,
    new_item: bool = False,
    targets_by_repeat: Any = None,
    intent: str = "push",
    users: Any = None,
    top_n: int = 10,
    min_item_ratings: int = 5,
    repeats: int = 5,
    defense: Any = None,
    holdout: Any = None,
    max_users: int | None = 10_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    cache: PathLike | None = None,
    scheduler: str | None = None,
) -> StressResult:
    """Attack a model, or a dict of named models, and measure how far its lists bend.

    A size is a share of the genuine users (float) or a number of accounts (int); the default
    is 1%, 5% and 10%. Without `targets`, each repeat draws one, or `n_targets` to attack
    together. `new_item` attacks a listing with no ratings yet. `users` are the users whom the
    attacks aim at and who are measured. `defense` is one of `shilltest.defenses`, a function
    from ratings to the ratings to keep, or a list or dict of these to compare. `holdout` is a
    share of the ratings, or other ratings, to measure accuracy on. The same seed gives the same
    result at any `n_jobs`.
    """
    workers, data = Workers(n_jobs, progress, cache, scheduler), load(ratings)
    named = named_attacks(attacks)
    sizes = None if sizes is None else as_list(sizes, "size")
    cells = [(name, size) for name in named for size in _sizes(named[name], sizes, data.n_users)]
    planned = plan(
        defended_models(model, defense),
        data,
        named,
        max(count_accounts(size, data.n_users) for _, size in cells),
        targets=targets,
        n_targets=n_targets,
        new_item=new_item,
        targets_by_repeat=targets_by_repeat,
        intent=intent,
        users=users,
        top_n=top_n,
        min_item_ratings=min_item_ratings,
        repeats=repeats,
        holdout=holdout,
        max_users=max_users,
        seed=seed,
    )
    models = list(planned.experiment.models)
    budgets = [named[name].budget for name, _ in cells if isinstance(named[name], Auto)]
    n_fits = len(models) * (repeats * (1 + len(cells)) + sum(budgets))
    with open_trials(planned, workers, n_fits, _TO_SHORTEN) as trials:
        sweep = _Sweep(trials)
        sweep.run([cell for cell in cells if not isinstance(named[cell[0]], Auto)])
        sweep.run([cell for cell in cells if isinstance(named[cell[0]], Auto)], searching=True)
        sweep.doubt_frozen_models()
        cost = _defense_cost(trials)
    settings = {**planned.settings, "sizes": [*{repr(size): size for _, size in cells}.values()]}
    return sweep.result(cells, cost, settings)


class _Sweep:
    """Keeps rows, not snapshots, so that memory does not grow with users times trials."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._plan = trials, trials.plan
        self._models = list(trials.plan.experiment.models)
        self._rows: dict[Job, dict[str, Any]] = {}
        self._target_rows: dict[Job, list[dict[str, Any]]] = {}
        self._user_rows: dict[Job, pd.DataFrame] = {}
        self._winners: dict[tuple[str, str, str], Winner] = {}

    def run(self, cells: Sequence[tuple[str, Size]], searching: bool = False) -> None:
        for model, (label, size) in product(self._models, cells if searching else []):
            self._winners[model, label, repr(size)] = search(self._trials, model, label, size)
        # Repeat by repeat, so that an attack that cannot be built shows at once.
        grid = product(range(self._plan.repeats), cells, self._models)
        jobs = [job for repeat, cell, model in grid for job in self._jobs(model, repeat, *cell)]
        for trial in self._trials.run(jobs) if jobs else ():
            job = trial.job
            self._rows[job] = trial.row
            self._target_rows[job] = [row | {"doubt": trial.doubt} for row in trial.target_rows]
            if self._plan.experiment.target_users is not None:
                self._user_rows[job] = _by_user(trial)

    def doubt_frozen_models(self) -> None:
        frozen = set(filter(self._trials.ignores_ratings, self._models))
        for job in (job for job in self._target_rows if job.model in frozen):
            for row in self._target_rows[job]:
                row["doubt"] = row["doubt"] or IGNORES_RATINGS

    def result(
        self, cells: Sequence[tuple[str, Size]], cost: pd.DataFrame | None, settings: dict[str, Any]
    ) -> StressResult:
        grid = product(self._models, cells, range(self._plan.repeats))
        jobs = [job for model, cell, repeat in grid for job in self._jobs(model, repeat, *cell)]
        owners = [job for job in jobs for _ in job.targets]
        rows = pd.DataFrame([row for job in jobs for row in self._target_rows[job]])
        by_user = [self._user_rows[job] for job in jobs if job in self._user_rows]
        worst = self._first_job_of_worst_case(rows, owners)
        experiment = self._plan.experiment
        return StressResult(
            trials=trial_table([self._rows[job] for job in jobs]),
            target_rows=rows,
            by_user=pd.concat(by_user, ignore_index=True) if by_user else None,
            defense_cost=cost,
            winners=self._winner_table(jobs),
            attack=worst and experiment.attack_of(worst),
            profiles=worst and experiment.profiles(worst),
            predicts_ratings=self._trials.predicts_ratings(),
            defended=[name for name, m in experiment.models.items() if isinstance(m, Defended)],
            settings=settings,
            notes=[*self._trials.notes(), *describe_searches(list(self._winners.values()))],
            inputs=self._plan.inputs,
        )

    def _jobs(self, model: str, repeat: int, label: str, size: Size) -> list[Job]:
        winner = self._winners.get((model, label, repr(size)))
        return self._trials.jobs(model, repeat, label, size, winner and winner.attack)

    def _first_job_of_worst_case(self, rows: pd.DataFrame, owners: list[Job]) -> Any:
        if (worst := worst_targets(rows)).empty:
            return None
        keys = [*CELL, "item"]
        return owners[int((rows[keys] == worst.iloc[0][keys]).all(axis=1).argmax())]

    def _winner_table(self, jobs: list[Job]) -> pd.DataFrame | None:
        sizes = {(job.model, job.attack, repr(job.size)): self._rows[job]["size"] for job in jobs}
        rows = [
            (*key[:2], sizes[key], winner.words, repr(winner.attack), len(winner.tried))
            for key, winner in self._winners.items()
        ]
        columns = ["model", "attack", "size", "words", "winner", "n_fits"]
        return pd.DataFrame(rows, columns=columns) if rows else None


def _sizes(attack: Any, sizes: list[Any] | None, n_users: int) -> list[Size]:
    if sizes is None:
        return [attack.n_profiles] if isinstance(attack, Replay) else list(DEFAULT_SIZES)
    # Keyed by share: as a count, 1 is one account, and as a share it is all of them.
    parsed = map(parse_size, sizes)
    by_share = {size if isinstance(size, float) else size / n_users: size for size in parsed}
    return [by_share[share] for share in sorted(by_share)]


def _by_user(trial: Trial) -> pd.DataFrame:
    view, before, after = trial.experiment.view, trial.before.snapshot, trial.after.snapshot
    columns = {name: trial.row[name] for name in ("model", "attack", "size", "repeat")}
    columns["user"] = view.data.users[view.users]
    if before and after:
        for name, snapshot in (("hit_ratio_before", before), ("hit_ratio", after)):
            columns[name] = pd.DataFrame(snapshot.chances).mean(axis=1).where(snapshot.present)
        columns["churn"] = churn_by_user(before, after)
        columns["neighbor_share"] = after.neighbor_shares
    return pd.DataFrame(columns)


def _defense_cost(trials: Trials) -> pd.DataFrame | None:
    """For each defended model: what the defense changes when nobody attacks."""
    if not (rows := list(_cost_rows(trials))):
        return None
    return pd.DataFrame(rows).groupby("model", sort=False).mean().reset_index()


def _cost_rows(trials: Trials) -> Iterator[dict[str, Any]]:
    plan = trials.plan
    first_fits: dict[tuple[str, int], Job] = {}
    for job in trials.clean:
        if job.repeat < plan.repeats and isinstance(plan.experiment.models[job.model], Defended):
            first_fits.setdefault((job.model, job.repeat), job)
    jobs = list(first_fits.values())
    undefended = trials.runner.run([job._replace(defended=False) for job in jobs]) if jobs else []
    for job, plain in zip(jobs, undefended, strict=True):
        defended = trials.clean[job]
        lost = {name: share for name, share in removed(defended).items() if "genuine" in name}
        row = {"model": job.model, **lost, "churn": np.nan}
        if plain.snapshot and defended.snapshot:
            row["churn"] = known_mean(churn_by_user(plain.snapshot, defended.snapshot))
            if plan.view.held_out:
                row |= compare_accuracy(plain.snapshot, defended.snapshot)
        yield row
