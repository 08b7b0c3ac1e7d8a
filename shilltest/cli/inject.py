"""The command that writes a poisoned copy of a ratings file."""

from pathlib import Path
from typing import Annotated

from shilltest.cli import options as o
from shilltest.cli.grouping import with_groups
from shilltest.cli.options import option
from shilltest.cli.output import check_outputs, report
from shilltest.cli.reading import RatingsFile


@with_groups
def inject(
    ratings: RatingsFile,
    out: Annotated[Path, option("--out", "FILE", "The poisoned ratings; format by suffix.")],
    attack: o.Attack = None,
    profiles: o.Profiles = None,
    size: Annotated[
        str | None, option("--size", "SIZE", "5% of the users (the default), or 50 accounts.")
    ] = None,
    filler_size: o.FillerSize = None,
    targets: o.Targets = None,
    n_targets: o.NTargets = 1,
    intent: o.Intent = "push",
    users: o.Users = None,
    values: Annotated[
        list[str] | None,
        option("--set", "NAME=VALUE", "The fakes' value in a kept column, as verified=false."),
    ] = None,
    labels_out: Annotated[
        Path | None, option("--labels-out", "FILE", "Save each user with 1 (fake) or 0.")
    ] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Write a copy of the ratings with an attack in it."""
    from shilltest.attacks import as_attack
    from shilltest.attacks.columns import with_columns
    from shilltest.attacks.planting import plant
    from shilltest.cli import specs
    from shilltest.cli.results import Injection
    from shilltest.evaluation.naming import describe_attack
    from shilltest.ratings import write_ratings
    from shilltest.ratings.injection import add_profiles
    from shilltest.ratings.labels import write_labels

    check_outputs([ratings.path, profiles], None, out, labels_out)
    chosen = as_attack(specs.one_attack(attack, filler_size, profiles))
    data, fixed = ratings.load(), specs.parse_keywords(values or [])
    aim = {"intent": intent.lower(), "users": users, "seed": seed}
    planted = plant(
        data, chosen, targets, size, n_targets=n_targets, intent=intent, users=users, seed=seed
    )
    if fixed:
        fakes = with_columns(planted.data.frame[len(data) :].copy(), fixed, data)
        planted = planted._replace(data=add_profiles(data, fakes))
    settings = {"ratings": ratings.path, "attack": describe_attack(chosen), **aim, "out": str(out)}
    result = Injection(data, planted, settings)
    write_ratings(planted.data, out)
    if labels_out:
        write_labels(result.labels, labels_out)
    report(result, as_json)
