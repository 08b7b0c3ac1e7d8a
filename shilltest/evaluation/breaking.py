"""`breaking_point`: the fewest fake accounts that do a given harm."""

from typing import Any

import pandas as pd

from shilltest.attacks.sizes import Size, count_accounts
from shilltest.defenses import Defended
from shilltest.errors import unknown
from shilltest.evaluation.curves import Curve, Goal, measure, narrow
from shilltest.evaluation.escalating import Escalation
from shilltest.evaluation.measuring.harm import HARMS, check_threshold, uncaught
from shilltest.evaluation.naming import defended_models, one_attack
from shilltest.evaluation.planning import plan
from shilltest.evaluation.probing import describe_searches
from shilltest.evaluation.results.breaking_comparison import BreakingPoints
from shilltest.evaluation.results.breaking_result import BreakingPoint
from shilltest.evaluation.running.experiment import Job
from shilltest.evaluation.running.runner import Workers
from shilltest.evaluation.trials import Trials, open_trials
from shilltest.files import PathLike
from shilltest.ratings import load

# The search stops once the answer is known to within one account, or this share.
_MEAN_PRECISION, _REPEAT_PRECISION = 0.02, 0.1
_USUAL_SIZES_TRIED, _USUAL_SEARCHES = 12, 2
_TO_SHORTEN = "name an attack (--attack imitator), or ask for fewer --repeats"


def breaking_point(
    model: Any,
    ratings: Any,
    *,
    attack: Any = "auto",
    metric: str = "hit_ratio",
    threshold: float = 0.1,
    max_size: Size | str = 0.5,
    targets: Any = None,
    n_targets: int | None = None,
    new_item: bool = False,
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
) -> BreakingPoint | BreakingPoints:
    """The fewest fake accounts at which the metric's mean across repeats reaches the threshold.

    Of several named targets, the worst counts. Trials in which a defense caught the attack are
    left out where others got through. For a nuke, the threshold is on the drop in hit
    ratio or in predictions. At most `max_size` accounts are tried. Several models or defenses
    give a comparison. The other keywords are those of `stress`.
    """
    metric = str(metric).lower().replace("-", "_")
    if metric not in HARMS:
        raise unknown("metric", metric, HARMS)
    threshold = check_threshold(metric, threshold)
    workers, data = Workers(n_jobs, progress, cache, scheduler), load(ratings)
    goal = Goal(metric, threshold, count_accounts(max_size, data.n_users))
    label, chosen = one_attack(attack)
    planned = plan(
        defended_models(model, defense),
        data,
        {label: chosen},
        goal.most,
        targets=targets,
        n_targets=n_targets,
        new_item=new_item,
        intent=intent,
        users=users,
        top_n=top_n,
        min_item_ratings=min_item_ratings,
        repeats=repeats,
        max_users=max_users,
        seed=seed,
    )
    models = planned.experiment.models
    each = repeats * _USUAL_SIZES_TRIED + _USUAL_SEARCHES * getattr(chosen, "budget", 0)
    n_fits = len(models) * each
    with open_trials(planned, workers, n_fits, _TO_SHORTEN, own_favourites=True) as trials:
        found = {name: _find(trials, name, label, goal) for name in models}
    return BreakingPoints(found) if len(found) > 1 else found.popitem()[1]


def _find(trials: Trials, model: str, label: str, goal: Goal) -> BreakingPoint:
    planned, repeats = trials.plan, range(trials.plan.repeats)
    experiment = planned.experiment
    found = Escalation(trials, goal, model, label, repeats, _MEAN_PRECISION).run()
    best, n_fakes = found.best, found.n_fakes
    if n_fakes:
        measure([(best, repeats, min(2 * n_fakes, goal.most))])
    # Where nothing breaks the model, each size shows the strongest attack that was measured at it.
    curves = [best] if n_fakes is not None else found.curves
    by_level = sorted(
        (value, count, at) for at, c in enumerate(curves) for count, value in c.points().items()
    )
    owners = {count: curves[at] for _, count, at in by_level}
    points = {count: owners[count].points()[count] for count in sorted(owners)}
    if n_fakes is not None or any(best.crossing([repeat]) is not None for repeat in repeats):
        narrow([(best, [repeat]) for repeat in repeats], _REPEAT_PRECISION)

    # A defense may catch the winner on one target, which another attack would break.
    held = [r for r in repeats if n_fakes and found.winners and best.crossing([r]) is None]
    again = (Escalation(trials, goal, model, label, [r], _REPEAT_PRECISION) for r in held)
    others = [each.run(2 * (n_fakes or 0), brief=True).best for each in again]

    def table(name: str) -> pd.DataFrame:
        rows = [
            row
            for curve in curves
            for row in getattr(curve, name)
            if owners.get(row["n_fakes"], best) is curve
        ]
        return pd.DataFrame(rows).sort_values(
            ["n_fakes", "repeat"], kind="stable", ignore_index=True
        )

    by_repeat = [
        min(
            (n for c in (*curves, *others) if (n := c.crossing([repeat])) is not None), default=None
        )
        for repeat in repeats
    ]
    target_rows = table("target_rows")
    job = _breaking_job(best, n_fakes) if n_fakes else best.jobs(0, goal.most)[0]
    return BreakingPoint(
        n_fakes=n_fakes,
        n_users=planned.view.data.n_users,
        by_repeat=by_repeat,
        points=points,
        trials=table("rows"),
        target_rows=target_rows,
        attack=experiment.attack_of(job),
        profiles=experiment.profiles(job) if n_fakes else None,
        n_search_fits=sum(len(winner.tried) for winner in found.winners),
        defended=isinstance(experiment.models[model], Defended),
        settings=planned.settings | goal.settings,
        notes=[*trials.notes(), *describe_searches(found.winners)],
        inputs=planned.inputs,
    )


def _breaking_job(curve: Curve, n_fakes: int) -> Job:
    """The first trial that the defense did not catch, on the worst of the named targets."""
    view, rows = curve.trials.plan.view, pd.DataFrame(curve.target_rows)
    rows = uncaught(rows[rows["n_fakes"] == n_fakes], by_item=bool(curve.trials.plan.named))
    if curve.trials.plan.named:
        rows = rows[rows["item"] == rows.groupby("item", sort=False)["harm"].mean().idxmax()]
    first = rows.loc[rows["repeat"].idxmin()]
    jobs = curve.jobs(int(first["repeat"]), n_fakes)
    return next(job for job in jobs if first["item"] in view.ids(job.targets))
