"""Made-up ratings that behave like real ones."""

import numpy as np
import pandas as pd

from shilltest.errors import InputError, ResourceError, require_count
from shilltest.ratings.reading.limits import MAX_RATINGS

_TASTES = 8
_FIRST_DAY = 1_577_836_800  # 2020-01-01
_DAY = 86_400


def synthetic_ratings(
    n_users: int = 600, n_items: int = 500, n_ratings: int | None = None, *, seed: int = 0
) -> pd.DataFrame:
    """Ratings from 1 to 5 with skewed popularity and activity, taste clusters and timestamps.

    Ids count from 1. Every user and every item has a rating. Without `n_ratings`, users
    average 50 ratings, or a fifth of a small catalog.
    """
    n_users, n_items = require_count("n_users", n_users), require_count("n_items", n_items)
    fewest, most = max(n_users, n_items), n_users * n_items
    if n_ratings is None:
        n_ratings = max(fewest, n_users * min(50, n_items // 5))
    if not fewest <= require_count("n_ratings", n_ratings) <= most:
        raise InputError(
            f"{n_users:,} users and {n_items:,} items need n_ratings from {fewest:,} "
            f"to {most:,}, not {n_ratings:,}."
        )
    if n_ratings > MAX_RATINGS:
        raise ResourceError(f"{n_ratings:,} ratings are past the limit of {MAX_RATINGS:,}.")
    rng = np.random.default_rng(require_count("seed", seed, 0))

    fame = rng.normal(size=n_items)
    tastes = rng.integers(_TASTES, size=n_users)
    affinity = rng.normal(size=(_TASTES, _TASTES))[:, rng.integers(_TASTES, size=n_items)]
    lengths = _profile_lengths(n_users, n_items, n_ratings, rng)
    users, items = _choose_items(lengths, tastes, np.exp(1.2 * fame + 0.5 * affinity), rng)

    quality = 0.2 * fame + rng.normal(0, 0.45, n_items)
    generosity = rng.normal(0, 0.4, n_users)
    liking = 3.3 + quality[items] + generosity[users] + 0.4 * affinity[tastes[users], items]
    stars = np.clip(np.round(liking + rng.normal(0, 0.75, n_ratings)), 1, 5)

    joined = _FIRST_DAY + rng.uniform(0, 730 * _DAY, n_users)
    stay = rng.exponential(60 * _DAY, n_users)
    times = (joined[users] + stay[users] * rng.random(n_ratings)).astype(np.int64)
    order = np.argsort(times, kind="stable")
    columns = {"user": users + 1, "item": items + 1, "rating": stars, "timestamp": times}
    return pd.DataFrame({name: values[order] for name, values in columns.items()})


def _profile_lengths(
    n_users: int, n_items: int, total: int, rng: np.random.Generator
) -> np.ndarray:
    activity = 0.3 + rng.lognormal(0, 0.9, n_users)
    longest = min(n_items, max(n_items * 3 // 5, 2 * -(-total // n_users)))
    lengths = np.ones(n_users, dtype=np.int64)
    while left := total - lengths.sum():
        weights = activity * (lengths < longest)
        lengths = np.minimum(lengths + rng.multinomial(left, weights / weights.sum()), longest)
    return lengths


def _choose_items(
    lengths: np.ndarray, tastes: np.ndarray, appeal: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`lengths[u]` distinct items for each user, drawn by their appeal to the user's taste."""
    n_items = appeal.shape[1]
    users = np.repeat(np.arange(len(lengths)), lengths)
    items = np.full(len(users), -1)
    items[rng.choice(len(users), n_items, replace=False)] = np.arange(n_items)
    cumulative = np.cumsum(appeal, axis=1)
    for taste, profile in zip(tastes, np.split(items, np.cumsum(lengths)[:-1]), strict=True):
        given = profile[profile >= 0]
        if 8 * len(profile) > n_items:  # redrawing repeats would take too long
            waits = rng.exponential(1 / appeal[taste])
            waits[given] = -1
            profile[:] = np.argsort(waits)[: len(profile)]
            continue
        while len(given) < len(profile):
            points = rng.random(2 * len(profile)) * cumulative[taste, -1]
            given = pd.unique(np.append(given, np.searchsorted(cumulative[taste], points)))
        profile[:] = given[: len(profile)]
    return users, items
