"""The commands that say which items are exposed, and what to change."""

from typing import Annotated

from shilltest.cli import options as o
from shilltest.cli.attacking import Setup
from shilltest.cli.grouping import with_groups
from shilltest.cli.options import option
from shilltest.cli.reading import RatingsFile


@with_groups
def exposure(
    ratings: RatingsFile,
    setup: Setup,
    items: Annotated[
        list[str] | None, option("--item", "ID", "An item to measure, not estimate; repeatable.")
    ] = None,
    n_measured: Annotated[
        int, option("--n-measured", "N", "How many items to measure for the estimates.")
    ] = 32,
    attack: o.SearchedAttack = None,
    threshold: o.Threshold = 0.1,
    max_size: o.MaxSize = "50%",
    repeats: o.Repeats = 3,
    defense: o.Defenses = None,
) -> None:
    """Find how many fake accounts it takes to move each item."""
    from shilltest.cli import specs
    from shilltest.evaluation import exposing

    result = exposing.exposure(
        items=items,
        n_measured=n_measured,
        attack=specs.one_attack(attack, None, None, "auto"),
        threshold=threshold,
        max_size=max_size,
        repeats=repeats,
        defense=specs.defenses(defense),
        **setup.arguments(ratings),
    )
    setup.report(result)


@with_groups
def harden(
    ratings: RatingsFile,
    setup: Setup,
    defense: Annotated[
        list[str] | None,
        option("--defense", "NAME", f"A candidate: {o.DEFENSE_HELP} Default: a built-in choice."),
    ] = None,
    min_ndcg: Annotated[
        float, option("--min-ndcg", "SHARE", "The share of today's nDCG to keep.")
    ] = 0.98,
    min_coverage: Annotated[
        float, option("--min-coverage", "SHARE", "The share of today's coverage to keep.")
    ] = 0.7,
    attack: o.SearchedAttack = None,
    threshold: o.Threshold = 0.1,
    max_size: o.MaxSize = "50%",
    holdout: o.Holdout = "20%",
    repeats: o.Repeats = 5,
) -> None:
    """Find the change that makes a model hardest to bend.

    The candidates are the built-in defenses, or else each --defense and each further --model.
    """
    from shilltest.attacks.sizes import parse_size
    from shilltest.cli import specs
    from shilltest.evaluation import hardening
    from shilltest.evaluation.naming import named_defenses

    arguments = setup.arguments(ratings)
    first, *others = arguments.pop("model").items()
    given = named_defenses(specs.defenses(defense)) if defense else {}
    result = hardening.harden(
        dict([first]),
        defenses=given | dict(others) or None,
        min_ndcg=min_ndcg,
        min_coverage=min_coverage,
        attack=specs.one_attack(attack, None, None, "auto"),
        threshold=threshold,
        max_size=max_size,
        holdout=holdout and parse_size(holdout, "holdout"),
        repeats=repeats,
        **arguments,
    )
    setup.report(result)
