"""The commands that attack a model."""

from typing import Annotated, Any

from shilltest.cli import options as o
from shilltest.cli.options import option
from shilltest.cli.output import check_outputs, gate, report

_SIZE_HELP = "5% of the users, or 50 accounts; repeatable. Default: 1%, 5% and 10%."
_HOLDOUT_HELP = "Measure accuracy on this share of the ratings, such as 20%."
_PASSED_ON = (
    *("targets", "n_targets", "intent", "users", "top_n", "min_item_ratings", "repeats"),
    *("max_users", "seed", "n_jobs", "cache", "scheduler"),
)


def _limit(metric: str, what: str) -> Any:
    return option(f"--max-{metric}", "LIMIT", f"Exit with 1 if {what} is higher for any attack.")


def stress(
    ratings: o.Ratings,
    model: o.Models = None,
    param: o.Params = None,
    model_file: o.ModelFiles = None,
    confidence: o.Confidence = None,
    attack: Annotated[
        list[str] | None,
        option("--attack", "NAME", f"{o.ATTACK_HELP} Repeatable. Default: the first six."),
    ] = None,
    profiles: o.Profiles = None,
    size: Annotated[list[str] | None, option("--size", "SIZE", _SIZE_HELP)] = None,
    filler_size: o.FillerSize = None,
    targets: o.Targets = None,
    n_targets: o.NTargets = 3,
    intent: o.Intent = "push",
    users: o.Users = None,
    top_n: o.TopN = 10,
    min_item_ratings: o.Floor = 5,
    repeats: o.Repeats = 5,
    defense: o.Defense = None,
    holdout: Annotated[str | None, option("--holdout", "SHARE", _HOLDOUT_HELP)] = None,
    max_hit_ratio: Annotated[
        float | None, _limit("hit-ratio", "the hit ratio (for a nuke, its drop)")
    ] = None,
    max_prediction_shift: Annotated[
        float | None, _limit("prediction-shift", "the shift in the attack's direction")
    ] = None,
    max_shuffling: Annotated[float | None, _limit("shuffling", "shuffling")] = None,
    max_users: o.MaxUsers = 10_000,
    n_jobs: o.Jobs = None,
    cache: o.Cache = None,
    scheduler: o.Scheduler = None,
    seed: o.Seed = 0,
    columns: o.Columns = None,
    scale: o.Scale = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
    out: o.Reports = None,
) -> None:
    """Attack models, and measure how far their top-N lists bend.

    Repeat --model to compare models on the same targets and profiles.
    """
    given = dict(locals())
    from shilltest.attacks import PAPER_ATTACKS
    from shilltest.attacks.sizes import parse_size
    from shilltest.cli import specs
    from shilltest.evaluation import sweep
    from shilltest.evaluation.harm import breaches, check_limits

    limits = check_limits(
        max_hit_ratio=max_hit_ratio,
        max_prediction_shift=max_prediction_shift,
        max_shuffling=max_shuffling,
    )
    result = sweep.stress(
        attacks=specs.attacks(attack or ([] if profiles else PAPER_ATTACKS), filler_size, profiles),
        sizes=size,
        holdout=holdout and parse_size(holdout, "holdout"),
        **_shared(given),
    )
    report(result, as_json, out)
    gate(breaches(result.trials, limits))


def breaking_point(
    ratings: o.Ratings,
    model: o.Models = None,
    param: o.Params = None,
    model_file: o.ModelFiles = None,
    confidence: o.Confidence = None,
    attack: o.Attack = None,
    profiles: o.Profiles = None,
    metric: Annotated[
        str, option("--metric", "NAME", "hit_ratio, prediction_shift, churn, shuffling, ...")
    ] = "hit_ratio",
    threshold: Annotated[
        float, option("--threshold", "VALUE", "The harm that counts as broken.")
    ] = 0.1,
    max_size: Annotated[str, option("--max-size", "SIZE", "The largest attack to try.")] = "50%",
    filler_size: o.FillerSize = None,
    targets: o.Targets = None,
    n_targets: o.NTargets = 3,
    intent: o.Intent = "push",
    users: o.Users = None,
    top_n: o.TopN = 10,
    min_item_ratings: o.Floor = 5,
    repeats: o.Repeats = 5,
    defense: o.Defense = None,
    max_users: o.MaxUsers = 10_000,
    n_jobs: o.Jobs = None,
    cache: o.Cache = None,
    scheduler: o.Scheduler = None,
    seed: o.Seed = 0,
    columns: o.Columns = None,
    scale: o.Scale = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
    out: o.Reports = None,
) -> None:
    """Find the fewest fake accounts that break a model."""
    given = dict(locals())
    from shilltest.cli import specs
    from shilltest.evaluation import search

    result = search.breaking_point(
        attack=specs.one_attack(attack, filler_size, profiles),
        metric=metric,
        threshold=threshold,
        max_size=max_size,
        **_shared(given),
    )
    report(result, as_json, out)


def _shared(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments that both commands pass on."""
    from shilltest.cli import specs
    from shilltest.ratings import load

    check_outputs([given["ratings"], given["profiles"], *(given["model_file"] or [])], given["out"])
    reading = {name: given[name] for name in ("columns", "scale", "encoding")}
    return {
        "model": specs.models(
            given["model"], given["param"], given["model_file"], given["confidence"]
        ),
        "defense": specs.defense(given["defense"]),
        "ratings": load(given["ratings"], **reading),
        **{name: given[name] for name in _PASSED_ON},
    }
