"""The command that shows the main jobs on built-in data."""

from typing import Any

from shilltest.cli import options as o
from shilltest.cli.output import check_outputs, report, say


def demo(seed: o.Seed = 0, as_json: o.Json = False, out: o.Reports = None) -> None:
    """Attack, harden and audit a real KNNWithMeans on synthetic ratings."""
    import shilltest
    from shilltest.attacks import Auto
    from shilltest.attacks.planting import plant
    from shilltest.cli.results import Demo
    from shilltest.defenses import Shrink, Trim
    from shilltest.models.discovery import library_model
    from shilltest.ratings import load

    check_outputs([], out)
    ratings = load(shilltest.synthetic_ratings(200, 200, 6000, seed=seed))
    model = library_model("KNNWithMeans", {})
    brief: dict[str, Any] = {"attack": Auto(budget=8), "repeats": 3, "seed": seed}
    candidates = [Shrink(30), Trim(5), Trim(5) + Shrink(30)]
    parts = [
        shilltest.breaking_point(model, ratings, **brief),
        shilltest.exposure(model, ratings, n_measured=12, **brief),
        shilltest.harden(model, ratings, defenses=candidates, **brief),
    ]
    planted = plant(shilltest.synthetic_ratings(seed=seed), "obscure", n_targets=3, seed=seed)
    report(Demo(parts, shilltest.audit(planted.data, seed=seed), planted), as_json, out)
    say("\nNext, on your own file:")
    for command in ("breaking-point", "exposure", "harden"):
        say(f"  shilltest {command} ratings.csv --model KNNWithMeans")
    say("  shilltest audit ratings.csv")
