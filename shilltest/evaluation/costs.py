"""What each of `harden`'s candidates does to the lists when nobody attacks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from shilltest.errors import ModelError
from shilltest.evaluation.candidates import NONE
from shilltest.evaluation.measuring.metrics import accuracy
from shilltest.evaluation.running.experiment import Job
from shilltest.evaluation.running.runner import require_a_fit
from shilltest.evaluation.trials import Trials, removed

REPEATS = 2


def measure_costs(trials: Trials, limits: Mapping[str, float]) -> tuple[pd.DataFrame, list[str]]:
    """A row for each candidate, and notes on those that failed and are left out.

    `limits` are the shares of the model's own `ndcg` and `coverage` that make one `eligible`.
    """
    n_items = trials.plan.view.data.n_items
    jobs = [Job(name, at, ()) for name in trials.plan.experiment.models for at in range(REPEATS)]
    rows, errors = [], {}
    for job, fit in zip(jobs, trials.runner.run(jobs), strict=True):
        if job.model == NONE:
            require_a_fit([fit])
        if fit.snapshot is None:
            errors[job.model] = fit.error
            continue
        found = accuracy(fit.snapshot)
        rows.append(
            {"candidate": job.model, "ndcg": found["ndcg"], "rmse": found["rmse"]}
            | {"coverage": len(np.setdiff1d(fit.snapshot.lists, [-1])) / n_items}
            | {name: share for name, share in removed(fit).items() if "genuine" in name}
        )
    table = pd.DataFrame(rows).groupby("candidate", sort=False).mean()
    table = table.drop(list(errors), errors="ignore")
    if not table.loc[NONE, "ndcg"] > 0:
        raise ModelError(
            "The model finds no held-out item that a user liked, so costs cannot be weighed. "
            "Raise the holdout, or check the model."
        )
    kept = table[list(limits)] / table.loc[NONE, list(limits)]
    table["eligible"] = (kept >= pd.Series(limits) - 1e-12).all(axis=1)
    return table, [f"{name} was left out: {error}" for name, error in errors.items()]
