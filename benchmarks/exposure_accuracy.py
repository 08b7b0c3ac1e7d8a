"""How close exposure's estimates come: python benchmarks/exposure_accuracy.py FILE MODEL...

Thirty random estimated items are then measured under the same attack, on another seed.
"Tenth" is the number of accounts that moves the easiest tenth of the items.
"""

import sys

import numpy as np

import shilltest
from shilltest.models.discovery import library_model
from shilltest.ratings import load


def check(model, ratings, **options):
    result = shilltest.exposure(model, ratings, **options)
    estimated = result.items[~result.items["measured"]]
    some = estimated.sample(30, random_state=0)
    again = {"attack": result.attack, "n_measured": 10, "repeats": 1, "seed": 1}
    true = shilltest.exposure(model, ratings, items=some.index, **again, **options).items["n_fakes"]
    return result, some.assign(true=true)


def main(path, *names):
    ratings = load(path)
    print("| Model | Within a factor of 1.5 | In the 90% range | Out of reach | Tenth | Verdict |")
    for name in names:
        result, rows = check(library_model(name, {}), ratings)
        # Past the most that is tried, all that is known of either number is that it is larger.
        most = result.settings["max_size"] + 1
        ratio = rows["true"].clip(upper=most) / rows["n_fakes"].clip(upper=most)
        close = ratio.between(1 / 1.5 - 1e-9, 1.5).sum()
        covered = rows["true"].between(rows["n_fakes_low"], rows["n_fakes_high"]).sum()
        beyond = np.isinf(rows["true"]).sum()
        tenth = result.at_stake["n_fakes"].iloc[len(result.at_stake) // 10]
        cells = name, close, covered, beyond, tenth, result.verdict
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
