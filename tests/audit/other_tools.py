"""Attacks written as research tools write them, sharing no code with `shilltest.attacks`."""

import random
import statistics
from collections import defaultdict

import pandas as pd

FILLERS = ("uniform", "by_popularity", "top_items", "copied")
RATERS = ("item_mean", "rounded_mean", "global_normal", "any_level", "borrowed")


def attack(
    ratings,
    *,
    n_fakes,
    filler="uniform",
    rater="rounded_mean",
    filler_size=40,
    n_targets=1,
    targets_each=None,
    n_selected=0,
    target_values=None,
    nuke=False,
    keep=0.7,
    seed=0,
):
    """Fake rows (ids "fake<seed>-<n>") and their targets.

    `targets_each` makes each account rate only so many of the targets. With the filler
    "copied", an account keeps the share `keep` of one genuine profile, and adds nothing.
    """
    rng = random.Random(seed)
    by_item, by_user = defaultdict(list), defaultdict(list)
    for user, item, value in zip(ratings["user"], ratings["item"], ratings["rating"], strict=True):
        by_item[item].append(value)
        by_user[user].append((item, value))
    values, drawn_items = list(ratings["rating"]), list(ratings["item"])
    levels = sorted(set(values))
    low, high = levels[0], levels[-1]
    overall = statistics.fmean(values), float(ratings["rating"].std())
    means = {item: statistics.fmean(given) for item, given in by_item.items()}
    popular = sorted(by_item, key=lambda item: -len(by_item[item]))

    known = sorted((item for item in popular if len(by_item[item]) >= 5), key=means.get)
    half = len(known) // 2
    targets = rng.sample(known[half:] if nuke else known[:half], n_targets)
    selected = [item for item in popular if item not in targets][:n_selected]

    def rate(item):
        if rater == "item_mean":
            return means[item]
        if rater == "rounded_mean":
            return min(levels, key=lambda level: abs(level - means[item]))
        if rater == "global_normal":
            return min(max(float(int(rng.gauss(*overall))), low), high)
        return rng.choice(levels if rater == "any_level" else by_item[item])

    pools = {"uniform": popular, "by_popularity": drawn_items}
    pool = pools.get(filler, popular[: max(len(popular) // 10, 2 * filler_size)])
    rows = []
    for number in range(n_fakes):
        profile = {}
        if filler == "copied":
            original = by_user[rng.choice(list(by_user))]
            profile = dict(rng.sample(original, round(keep * len(original))))
        else:
            while len(profile) < filler_size:
                item = rng.choice(pool)
                profile[item] = rate(item)
        for item in selected:
            profile[item] = high
        for item in rng.sample(targets, targets_each or n_targets):
            profile[item] = rng.choice(target_values or [low if nuke else high])
        rows += [(f"fake{seed}-{number}", item, value) for item, value in profile.items()]
    return pd.DataFrame(rows, columns=["user", "item", "rating"]), targets


def poisoned(ratings, *fakes):
    """The genuine rows, with text ids, and the fake rows."""
    genuine = ratings[["user", "item", "rating"]].astype({"user": str})
    return pd.concat([genuine, *fakes], ignore_index=True)
