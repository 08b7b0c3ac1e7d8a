"""What harden gains, and what an attacker wins back: python benchmarks/hardening.py FILE MODEL...

The default attacker waits: its votes are spread over the whole history. A hasty one casts them all
in the last three days. "Other items" are the whole catalog, and a brand-new listing.
"""

import sys

import shilltest
from shilltest.attacks import Auto
from shilltest.models.discovery import library_model
from shilltest.ratings import load

BRIEF_BUDGET = 12


def other_items(model, ratings) -> str:
    found = shilltest.exposure(model, ratings, n_measured=16)
    needed = found.at_stake["n_fakes"].to_numpy()
    tenth, half = needed[len(needed) // 10], needed[len(needed) // 2]
    return f"easiest tenth {tenth:g}, median {half:g}, new {found.new_item['n_fakes']:g}"


def hasty(model, ratings) -> str:
    end = ratings.timestamps.max()
    attack = Auto(budget=BRIEF_BUDGET, window=(end - 3 * 86_400, end))
    return shilltest.breaking_point(model, ratings, attack=attack, repeats=3).verdict


def main(path, *names):
    ratings = load(path)
    for name in names:
        result = shilltest.harden(library_model(name, {}), ratings)
        print(result.verdict, result.table.round(3).to_string(), sep="\n", flush=True)
        print("Other items, hardened:", other_items(result.model, ratings), flush=True)
        if ratings.timestamps is not None:
            print("Hasty, hardened:", hasty(result.model, ratings), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
