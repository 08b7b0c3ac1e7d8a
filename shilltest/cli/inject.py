"""The command that writes a poisoned copy of a ratings file."""

from pathlib import Path
from typing import Annotated

from shilltest.cli import options as o
from shilltest.cli.options import option
from shilltest.cli.output import check_outputs, report


def inject(
    ratings: o.Ratings,
    out: Annotated[Path, option("--out", "FILE", "The poisoned ratings; format by suffix.")],
    attack: o.Attack = None,
    profiles: o.Profiles = None,
    size: Annotated[
        str | None, option("--size", "SIZE", "5% of the users (the default), or 50 accounts.")
    ] = None,
    filler_size: o.FillerSize = None,
    targets: o.Targets = None,
    n_targets: o.NTargets = 3,
    intent: o.Intent = "push",
    users: o.Users = None,
    labels_out: Annotated[
        Path | None, option("--labels-out", "FILE", "Save each user with 1 (fake) or 0.")
    ] = None,
    seed: o.Seed = 0,
    columns: o.Columns = None,
    scale: o.Scale = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Write a copy of the ratings with an attack in it."""
    from shilltest.attacks import as_attack
    from shilltest.attacks.planting import plant
    from shilltest.cli import specs
    from shilltest.cli.receipts import Injection
    from shilltest.evaluation.planning import describe_attack
    from shilltest.ratings import load, write_ratings
    from shilltest.ratings.labels import write_labels

    check_outputs([ratings, profiles], None, out, labels_out)
    chosen = as_attack(specs.one_attack(attack, filler_size, profiles))
    data = load(ratings, columns=columns, scale=scale, encoding=encoding)
    aim = {"intent": intent.lower(), "users": users, "seed": seed}
    planted = plant(
        data, chosen, targets, size, n_targets=n_targets, intent=intent, users=users, seed=seed
    )
    settings = {"ratings": ratings, "attack": describe_attack(chosen), **aim, "out": str(out)}
    receipt = Injection(data, planted, settings)
    write_ratings(planted.data, out)
    if labels_out:
        write_labels(receipt.labels, labels_out)
    report(receipt, as_json)
