"""Prints the breaking points of five models, with and without the audit, as a Markdown table.

python benchmarks/breaking_points.py u.data
"""

import sys
from functools import partial

from surprise import SVD, KNNBasic, KNNWithMeans

import shilltest
from shilltest.models.discovery import library_model

MODELS = {
    "KNNBasic": KNNBasic(),
    "KNNWithMeans, user-based": KNNWithMeans(),
    "KNNWithMeans, item-based": KNNWithMeans(sim_options={"user_based": False}),
    "SVD": SVD(),
    "ALS": library_model("implicit:als", {}),
}
CASES = [
    *((name, "Average", model, {"attack": "average"}) for name, model in MODELS.items()),
    (
        "ALS, 32 factors",
        "Copycat, one target",
        library_model("implicit:als", {"factors": 32}),
        {"attack": "copycat", "n_targets": 1},
    ),
]


def cell(found) -> str:
    most = f"over {found.settings['max_size']}"
    if found.n_fakes is None:
        return f"{most} (hit ratio at most {found.curve['harm'].max():.1%})"
    return f"{found.n_fakes} ({found.n_fakes_low} to {found.n_fakes_high or most})"


if __name__ == "__main__":
    ratings = shilltest.read_ratings(sys.argv[1])
    print("| Model | Attack | No defense | Behind the audit |\n|---|---|---|---|")
    for name, attack, model, options in CASES:
        search = partial(shilltest.breaking_point, model, ratings, **options)
        cells = (cell(search(defense=defense)) for defense in (None, "audit"))
        print(f"| {name} | {attack} | {' | '.join(cells)} |", flush=True)
