"""What harden gains, and what an attacker wins back: python benchmarks/hardening.py FILE MODEL...

"Hasty" casts all votes in the last three days; the default attacker spreads them over the whole
history. "Other items" are the typical items of the whole catalog, and a brand-new listing.
"""

import sys

import shilltest
from shilltest.attacks import Auto
from shilltest.models.discovery import library_model
from shilltest.ratings import load


def other_items(model, ratings) -> str:
    found = shilltest.exposure(model, ratings, attack=Auto(budget=12), n_measured=12, repeats=1)
    needed = found.at_stake["n_fakes"].to_numpy()
    tenth, half = needed[len(needed) // 10], needed[len(needed) // 2]
    return f"easiest tenth {tenth:g}, median {half:g}, new {found.new_item['n_fakes']:g}"


def main(path, *names):
    ratings = load(path)
    for name in names:
        model = library_model(name, {})
        result = shilltest.harden(model, ratings)
        print(result.verdict, result.table.round(3).to_string(), sep="\n", flush=True)
        print("Other items, as it is:", other_items(model, ratings), flush=True)
        print("Other items, hardened:", other_items(result.model, ratings), flush=True)
        if ratings.timestamps is not None:
            end = ratings.timestamps.max()
            hasty = Auto(budget=12, window=(end - 3 * 86_400, end))
            found = shilltest.breaking_point(result.model, ratings, attack=hasty)
            print("Hasty:", found.n_fakes or found.verdict, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
