"""A made-up site, and things that happen to it."""

from functools import cache

import numpy as np
import pandas as pd

import shilltest

DAY = 86_400
START = 1_600_041_600  # 2020-09-14
END = START + 700 * DAY


@cache
def _site(seed):
    """Accounts join throughout 700 days, and rate in a few visits over about two months."""
    frame = shilltest.synthetic_ratings(900, 250, 18_000, seed=seed)
    rng = np.random.default_rng(seed)
    visits = rng.uniform(-30, 700, (901, 1)) + rng.exponential(40, (901, 3)) * [0, 1, 1]
    days = visits[frame["user"], rng.integers(3, size=len(frame))]
    times = (START + days * DAY + rng.uniform(0, 1800, len(frame))).astype(np.int64)
    frame = frame.assign(timestamp=times)[(times >= START) & (times < END)]
    return frame.reset_index(drop=True)


def site(seed=0):
    return _site(seed).copy()


def liked_item(frame, place=0):
    """One of the best rated items with 30 to 80 ratings."""
    items = frame.groupby("item")["rating"].agg(["size", "mean"]).query("30 <= size <= 80")
    return int(items["mean"].sort_values().index[-1 - place])


def votes(frame, item, stars, n, day, days=7, new=False, seed=0):
    """Votes from `day` on, by new accounts or by earlier ones that have not rated the item."""
    rng = np.random.default_rng(seed)
    start = START + day * DAY
    earlier = np.setdiff1d(
        frame["user"][frame["timestamp"] < start], frame["user"][frame["item"] == item]
    )
    users = frame["user"].max() + 1 + np.arange(n) if new else rng.choice(earlier, n, replace=False)
    times = start + np.sort(rng.integers(0, days * DAY, n, endpoint=True))
    ratings = rng.choice(np.asarray(stars, dtype=float), n)
    return pd.DataFrame({"user": users, "item": item, "rating": ratings, "timestamp": times})


def joined(*frames):
    return pd.concat(frames, ignore_index=True)
