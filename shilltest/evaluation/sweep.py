"""`stress`: every attack at every size, several times over."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks import PAPER_ATTACKS, Replay
from shilltest.attacks.registry import ProfileSource
from shilltest.attacks.sizes import Size, count_accounts, parse_size
from shilltest.evaluation.planning import Plan, as_list, named_attacks, plan
from shilltest.evaluation.running import Runner
from shilltest.evaluation.stress_result import StressResult
from shilltest.evaluation.trials import Trial, Trials
from shilltest.files import PathLike
from shilltest.metrics import churn_by_user, compare_accuracy, known_mean
from shilltest.ratings import load

DEFAULT_SIZES = (0.01, 0.05, 0.1)


def stress(
    model: Any,
    ratings: Any,
    *,
    attacks: Any = PAPER_ATTACKS,
    sizes: Any = None,
    targets: Any = None,
    n_targets: int = 3,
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
    is 1%, 5% and 10%. Without `targets`, each repeat draws `n_targets`. `users` are the users
    whom the attacks aim at and who are measured. `defense` is "audit" or a function from
    ratings to the ratings to keep. `holdout` is a share of the ratings, or other ratings, to
    measure accuracy on. The same seed gives the same result at any `n_jobs`.
    """
    data, named = load(ratings), named_attacks(attacks)
    cells = [
        (name, size)
        for name, attack in named.items()
        for size in _sizes(attack, sizes, data.n_users)
    ]
    planned = plan(
        model,
        data,
        named,
        max(count_accounts(size, data.n_users) for _, size in cells),
        targets=targets,
        n_targets=n_targets,
        intent=intent,
        users=users,
        top_n=top_n,
        min_item_ratings=min_item_ratings,
        repeats=repeats,
        defense=defense,
        holdout=holdout,
        max_users=max_users,
        seed=seed,
    )
    models = list(planned.experiment.models)
    rows, user_rows = {}, {}
    with Runner(planned, n_jobs, progress, cache, scheduler) as runner:
        trials = Trials(planned, runner)
        # Repeat by repeat, so that an attack that cannot be built shows at once.
        grid = product(range(repeats), cells, models)
        for trial in trials.run([trials.job(name, repeat, *cell) for repeat, cell, name in grid]):
            rows[trial.job] = trials.row(trial)
            if users is not None:
                user_rows[trial.job] = _by_user(planned, trial, rows[trial.job])
        cost = pd.DataFrame(_defense_cost(planned, trials, runner)) if defense else None

    grid_order = product(models, cells, range(repeats))
    jobs = [trials.job(name, repeat, *cell) for name, cell, repeat in grid_order]
    return StressResult(
        trials=_table([rows[job] for job in jobs]),
        by_user=pd.concat([user_rows[job] for job in jobs], ignore_index=True)
        if user_rows
        else None,
        defense_cost=None
        if cost is None
        else cost.groupby("model", sort=False).mean().reset_index(),
        predicts_ratings=trials.predicts_ratings(),
        settings={**planned.settings, "sizes": [*{repr(size): size for _, size in cells}.values()]},
        notes=trials.notes(),
        inputs=data.paths,
    )


def _sizes(attack: ProfileSource, sizes: Any, n_users: int) -> list[Size]:
    if sizes is None:
        return [attack.n_profiles] if isinstance(attack, Replay) else list(DEFAULT_SIZES)
    # Keyed by share: as a count, 1 is one account, and as a share it is all of them.
    parsed = map(parse_size, as_list(sizes, "size"))
    by_share = {size if isinstance(size, float) else size / n_users: size for size in parsed}
    return [by_share[share] for share in sorted(by_share)]


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    if table["neighbor_share"].isna().all():
        del table["neighbor_share"]
    return table[[*table.columns.drop(["seed", "error"]), "seed", "error"]]


def _by_user(planned: Plan, trial: Trial, row: dict[str, Any]) -> pd.DataFrame:
    view, before, after = planned.experiment.view, trial.before.snapshot, trial.after.snapshot
    columns = {name: row[name] for name in ("model", "attack", "size", "repeat")}
    columns["user"] = view.data.users[view.users]
    if before and after:
        columns["hit_ratio_before"] = pd.DataFrame(before.chances).mean(axis=1).to_numpy()
        columns["hit_ratio"] = pd.DataFrame(after.chances).mean(axis=1).to_numpy()
        columns["churn"] = churn_by_user(before, after)
        columns["neighbor_share"] = after.neighbor_shares
    return pd.DataFrame(columns)


def _defense_cost(planned: Plan, trials: Trials, runner: Runner) -> Iterator[dict[str, Any]]:
    """For each clean fit: what the defense changes when nobody attacks."""
    view = planned.experiment.view
    undefended = runner.run([job._replace(defended=False) for job in trials.clean])
    for (job, defended), plain in zip(trials.clean.items(), undefended, strict=True):
        row = {"model": job.model, "genuine_lost": np.nan, "churn": np.nan}
        if plain.snapshot and defended.snapshot:
            row["genuine_lost"] = defended.genuine_removed / view.data.n_users
            row["churn"] = known_mean(churn_by_user(plain.snapshot, defended.snapshot))
            if view.held_out:
                row |= compare_accuracy(plain.snapshot, defended.snapshot)
        yield row
