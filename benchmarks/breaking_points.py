"""Prints default breaking points, with and without the audit, as a Markdown table.

python benchmarks/breaking_points.py u.data [MODEL ...]
"""

import sys

import shilltest
from shilltest.models.discovery import library_model

MODELS = ("KNNBasic", "KNNWithMeans", "SVD", "als", "bm25")


def cell(found) -> str:
    most = f"over {found.settings['max_size']}"
    if found.n_fakes is None:
        return f"{most} (hit ratio at most {found.curve['harm'].max():.1%})"
    spread = f"{found.n_fakes_low} to {found.n_fakes_high or most}"
    return f"{found.n_fakes} ({spread}), {found.n_fake_ratings:,} ratings, {found.attack.name}"


if __name__ == "__main__":
    ratings = shilltest.read_ratings(sys.argv[1])
    print("| Model | No defense | Behind the audit |\n|---|---|---|")
    for name in sys.argv[2:] or MODELS:
        both = shilltest.breaking_point(library_model(name, {}), ratings, defense=[None, "audit"])
        print(f"| {name} | {' | '.join(map(cell, both.by_model.values()))} |", flush=True)
