"""How many accounts the audit flags where nobody is fake, and how steady its flags are.

    SHILLTEST_DATA=folder python benchmarks/false_alarms.py [--part NAME]... [--file FILE]...

`--file` adds a rating file of your own that has no known fakes.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from audit_data import FILES, FIRST_SEED, TESTS, data_folder, genuine, header, honest, like, row

import shilltest
from shilltest.attacks.planting import plant
from shilltest.auditing import flagged_users
from shilltest.ratings import IndexedRatings, load

SEEDS = range(FIRST_SEED, FIRST_SEED + 10)


def share(data: IndexedRatings, seed: int, sensitivity: float = 0.5) -> float:
    flagged = flagged_users(data, sensitivity, seed)
    return 0.0 if flagged is None else flagged.mean()


def some_users(data: IndexedRatings, seed: int) -> IndexedRatings:
    """A random 10% to 90% of the users."""
    kept = np.random.default_rng(seed).random(data.n_users) < 0.1 + 0.8 * (seed % 10) / 9
    return data.take(kept[data.user_codes])


def summary(shares: list[float]) -> list[str]:
    return [f"{np.count_nonzero(shares)}", f"{np.mean(shares):.2%}", f"{max(shares):.2%}"]


def files(names: list[str]) -> None:
    header("File", "Runs with a flag", "Mean", "Most", "Parts with a flag", "Mean", "Most")
    for name in names:
        data = genuine(name)
        whole = [share(data, seed) for seed in SEEDS]
        row(name, *summary(whole), *summary([share(some_users(data, x), x) for x in SEEDS]))


def cases(_: list[str]) -> None:
    movielens, abroad = genuine("MovieLens").frame, genuine("FilmTrust").frame
    made: dict[str, Callable[[int], object]] = {
        "An early cohort": lambda _: TESTS / "audit/cases/early-cohort.csv.gz",
        "Fans of a series": lambda _: TESTS / "audit/cases/series-fans.csv.gz",
        "400 synthetic users": lambda seed: shilltest.synthetic_ratings(
            400, 300, 12_000, seed=seed
        ),
        "Clicks on whole albums": honest.albums,
        "200 newcomers rate one list of 15": partial(honest.onboarding, movielens),
        "A hit, with one-rating newcomers": partial(honest.hit, movielens),
        "An eighth of the items listed twice": partial(honest.variants, movielens),
        "A class of 30 rates 12 films": partial(honest.school_class, movielens),
        "A second market of 400 users": partial(honest.second_market, movielens, abroad),
    }
    header("Honest case", "Runs with a flag", "Mean", "Most")
    for name, make in made.items():
        row(name, *summary([share(load(make(seed)), seed) for seed in SEEDS]))


def sensitivities(names: list[str]) -> None:
    parts = [some_users(genuine(name), seed + 10) for name in names for seed in SEEDS[:5]]
    header("Sensitivity", "Stated false groups per file", "Parts with a flag", "Mean", "Most")
    for sensitivity in 0.5, 0.75, 1:
        found = summary([share(part, 0, sensitivity) for part in parts])
        stated = shilltest.auditing.AuditSettings(sensitivity=sensitivity).false_alarms
        row(sensitivity, f"{stated:g}", f"{found[0]} of {len(parts)}", *found[1:])


def with_more_rows(data: IndexedRatings, seed: int) -> IndexedRatings:
    """Fifteen more rows, each the user of one rating with the item and value of another."""
    rng = np.random.default_rng(seed)
    rows = data.frame.iloc[rng.integers(len(data), size=15)]
    rows = rows.assign(user=data.frame["user"].to_numpy()[rng.integers(len(data), size=15)])
    return like(data, pd.concat([data.frame, rows]).drop_duplicates(["user", "item"]))


def steadiness(_: list[str]) -> None:
    def flagged(data: IndexedRatings, seed: int) -> set[object]:
        return set(data.users[flagged_users(data, seed=seed)])

    attacks = "average", "obfuscated", "obscure", "copycat"
    sets = {
        f"{name}, {size:.0%} planted": [
            plant(genuine(name), attack, size=size, seed=FIRST_SEED).data for attack in attacks
        ]
        for name, size in (("MovieLens", 0.01), ("MovieLens", 0.05), ("latest-small", 0.05))
    }
    sets["Amazon spammers"] = [load(data_folder() / "amazon-spam.csv")]
    header("Flags that change", "Another seed, most", "15 more rows, most")
    for name, planted in sets.items():
        changes = []
        for data in planted:
            first = flagged(data, 0)
            for seed in SEEDS[:3]:
                others = flagged(data, seed), flagged(with_more_rows(data, seed), 0)
                changes.append([len(first ^ one) / max(len(first | one), 1) for one in others])
        row(name, *(f"{most:.1%}" for most in np.max(changes, axis=0)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (files, cases, sensitivities, steadiness)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--part", action="append", choices=list(parts), help="default: all")
    parser.add_argument("--file", action="append", default=[])
    options = parser.parse_args()
    warnings.simplefilter("ignore", shilltest.ShilltestWarning)
    for name in options.part or parts:
        parts[name]([*FILES, *options.file])
