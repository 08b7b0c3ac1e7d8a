"""The command that shows both main jobs on built-in data."""

from shilltest.cli import options as o
from shilltest.cli.output import check_outputs, report, say


def demo(seed: o.Seed = 0, as_json: o.Json = False, out: o.Reports = None) -> None:
    """Stress a real KNNWithMeans and audit poisoned synthetic ratings."""
    from shilltest import audit, stress, synthetic_ratings
    from shilltest.attacks.planting import plant
    from shilltest.cli.results import Demo
    from shilltest.models.discovery import library_model

    check_outputs([], out)
    ratings = synthetic_ratings(seed=seed)
    model = library_model("KNNWithMeans", {})
    stressed = stress(model, ratings, sizes=[0.02, 0.1], repeats=3, seed=seed)
    planted = plant(ratings, "obscure", seed=seed)
    report(Demo(stressed, audit(planted.data, seed=seed), planted), as_json, out)
    say("\nNext, on your own file:\n  shilltest audit ratings.csv")
    say("  shilltest stress ratings.csv --model KNNWithMeans")
