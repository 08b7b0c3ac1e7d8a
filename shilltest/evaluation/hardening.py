"""`harden`: which change makes a model hardest to bend, at a cost that the owner accepts."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from shilltest.attacks.sizes import Size, count_accounts
from shilltest.errors import InputError, require_between
from shilltest.evaluation import costs
from shilltest.evaluation.candidates import Candidate, candidates, worth_attacking
from shilltest.evaluation.choosing import Choice
from shilltest.evaluation.curves import Goal
from shilltest.evaluation.measuring.harm import check_threshold
from shilltest.evaluation.measuring.holdout import HeldOut
from shilltest.evaluation.naming import attack_for_any_target
from shilltest.evaluation.planning import plan
from shilltest.evaluation.results.harden_result import Hardening
from shilltest.evaluation.running.runner import Workers
from shilltest.evaluation.trials import open_trials
from shilltest.files import PathLike
from shilltest.models.discovery import named_adapters
from shilltest.progress import stage
from shilltest.ratings import load

_USUAL_FITS_A_CANDIDATE = 75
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
    limits = {
        "ndcg": require_between("min_ndcg", min_ndcg, 0, 2),
        "coverage": require_between("min_coverage", min_coverage, 0, 2),
    }
    if holdout is None or holdout is False:
        raise InputError("harden weighs robustness against accuracy, so it needs a holdout.")
    workers, data = Workers(n_jobs, progress, cache, scheduler), load(ratings)
    goal = Goal("hit_ratio", threshold, count_accounts(max_size, data.n_users))
    (name, adapter), *others = named_adapters(model).items()
    if others:
        raise InputError("harden takes one model. Give the others as candidates, in defenses.")
    tried, (label, chosen) = (
        candidates(adapter, data, str(intent).lower(), defenses),
        attack_for_any_target(attack),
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
    tested = planner(models, holdout=holdout)
    n_fits = costs.REPEATS * len(models)
    with stage("1/2 Accuracy"), open_trials(tested, workers, n_fits, _TO_SHORTEN) as trials:
        table, notes = costs.measure_costs(trials, limits)
    if defenses is None:
        table = table.loc[worth_attacking(tried, table["eligible"])]
    planned = planner({key: models[key] for key in table.index})
    n_fits = _USUAL_FITS_A_CANDIDATE * len(table)
    targeting = {"own_favourites": True, "apart": True}
    with (
        stage("2/2 Attacks"),
        open_trials(planned, workers, n_fits, _TO_SHORTEN, **targeting) as trials,
    ):
        choice = Choice(trials, label, goal)
        best = choice.choose(table)
    table = choice.table().join(table)
    shares = {f"min_{cost}": share for cost, share in limits.items()}
    held_out = tested.view.held_out
    return Hardening(
        table=table[[*table.columns.drop("attack"), "attack"]].rename_axis("candidate"),
        best=best,
        chosen=choice.leader,
        model=tried[best].defense.wrap(tried[best].model, min_item_ratings=min_item_ratings),
        model_name=name,
        code=_code(tried[best], tried[best].model is adapter, min_item_ratings, top_n),
        targets=choice.target_ids(best),
        settings=planned.settings
        | goal.settings
        | shares
        | {"holdout": tested.settings["holdout"]},
        notes=[
            *planned.notes,
            *notes,
            *choice.notes,
            *trials.runner.notes,
            *_accuracy_note(held_out),
        ],
        inputs=tested.inputs,
    )


def _accuracy_note(held_out: HeldOut | None) -> Iterator[str]:
    if held_out:
        yield f"Accuracy is measured on {held_out.matrix.nnz:,} ratings, by fits without them."


def _code(best: Candidate, same_model: bool, floor: int, top_n: int) -> str:
    defense, model = (best.source, "model") if same_model else ("defenses.Defense()", best.source)
    return (
        "from shilltest import defenses\n\n"
        f"defense = {defense}\n"
        f"scorer = defense.wrap({model}, min_item_ratings={floor}).fit(ratings)\n"
        f"scorer.recommend(user, {top_n})"
    )
