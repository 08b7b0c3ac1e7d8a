"""The commands that attack a model."""

from typing import Annotated, Any

from shilltest.cli import options as o
from shilltest.cli.attacking import Setup
from shilltest.cli.grouping import with_groups
from shilltest.cli.options import option
from shilltest.cli.output import gate
from shilltest.cli.reading import RatingsFile

_SIZE_HELP = "5% of the users, or 50 accounts; repeatable. Default: 1%, 5% and 10%."
_ATTACKS_HELP = f"{o.ATTACK_HELP} Repeatable. Default: auto, and random to obscure."


def _limit(metric: str, what: str) -> Any:
    return option(f"--max-{metric}", "LIMIT", f"Exit with 1 if {what} is higher for any target.")


@with_groups
def stress(
    ratings: RatingsFile,
    setup: Setup,
    attack: Annotated[list[str] | None, option("--attack", "NAME", _ATTACKS_HELP)] = None,
    profiles: o.Profiles = None,
    size: Annotated[list[str] | None, option("--size", "SIZE", _SIZE_HELP)] = None,
    filler_size: o.FillerSize = None,
    targets: o.Targets = None,
    n_targets: o.TargetsAtOnce = None,
    new_item: o.NewItem = False,
    repeats: o.Repeats = 5,
    defense: o.Defenses = None,
    holdout: o.Holdout = None,
    max_hit_ratio: Annotated[
        float | None, _limit("hit-ratio", "the gain in hit ratio (for a nuke, the drop)")
    ] = None,
    max_prediction_shift: Annotated[
        float | None, _limit("prediction-shift", "the shift in the attack's direction")
    ] = None,
    max_shuffling: Annotated[float | None, _limit("shuffling", "shuffling")] = None,
    save_profiles: o.SaveProfiles = None,
) -> None:
    """Attack models, and measure how far their top-N lists bend.

    Repeat --model or --defense to compare them on the same targets.
    """
    from shilltest.attacks.sizes import parse_size
    from shilltest.cli import specs
    from shilltest.evaluation import sweep
    from shilltest.evaluation.results.gates import check_limits

    limits = {
        "max_hit_ratio": max_hit_ratio,
        "max_prediction_shift": max_prediction_shift,
        "max_shuffling": max_shuffling,
    }
    gated = check_limits(**limits)
    names = attack or ([] if profiles else sweep.DEFAULT_ATTACKS)
    result = sweep.stress(
        attacks=specs.attacks(names, filler_size, profiles),
        sizes=size,
        targets=targets,
        n_targets=n_targets,
        new_item=new_item,
        repeats=repeats,
        defense=specs.defenses(defense),
        holdout=holdout and parse_size(holdout, "holdout"),
        **setup.arguments(ratings, profiles, save_profiles),
    )
    setup.report(result, save_profiles)
    gate(result.breaches(**limits) if gated else [])


@with_groups
def breaking_point(
    ratings: RatingsFile,
    setup: Setup,
    attack: o.SearchedAttack = None,
    profiles: o.Profiles = None,
    metric: Annotated[
        str, option("--metric", "NAME", "hit_ratio, prediction_shift, churn, shuffling, ...")
    ] = "hit_ratio",
    threshold: o.Threshold = 0.1,
    max_size: o.MaxSize = "50%",
    filler_size: o.FillerSize = None,
    targets: o.Targets = None,
    n_targets: o.TargetsAtOnce = None,
    new_item: o.NewItem = False,
    repeats: o.Repeats = 5,
    defense: o.Defenses = None,
    save_profiles: o.SaveProfiles = None,
) -> None:
    """Find the fewest fake accounts that break a model.

    Repeat --model or --defense to compare them.
    """
    from shilltest.cli import specs
    from shilltest.evaluation import breaking

    result = breaking.breaking_point(
        attack=specs.one_attack(attack, filler_size, profiles, "auto"),
        metric=metric,
        threshold=threshold,
        max_size=max_size,
        targets=targets,
        n_targets=n_targets,
        new_item=new_item,
        repeats=repeats,
        defense=specs.defenses(defense),
        **setup.arguments(ratings, profiles, save_profiles),
    )
    setup.report(result, save_profiles)
