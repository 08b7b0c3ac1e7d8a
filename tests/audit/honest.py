"""Honest people who act together, added to any ratings. Nobody here is fake."""

import numpy as np
import pandas as pd


def _new_ids(ids, count):
    return ids.max() + 1 + np.arange(count)


def _as_others_do(ratings, users, items, rng, borrowed):
    """Ratings borrowed from each item's raters, or else its mean with a bias and noise."""
    low, high = ratings["rating"].min(), ratings["rating"].max()
    biases, parts = rng.normal(0, 0.4, len(users)), []
    for item in items:
        given = ratings["rating"][ratings["item"] == item]
        noisy = np.clip(np.round(given.mean() + biases + rng.normal(0, 0.9, len(users))), low, high)
        values = rng.choice(given, len(users)) if borrowed else noisy
        parts.append(pd.DataFrame({"user": users, "item": item, "rating": values}))
    return pd.concat(parts)


def _added(ratings, rows, rng, days):
    if "timestamp" in ratings:
        start = rng.uniform(*ratings["timestamp"].quantile([0.2, 0.8]))
        rows = rows.assign(timestamp=(start + rng.uniform(0, days * 86_400, len(rows))).round())
    return pd.concat([ratings, rows], ignore_index=True).drop_duplicates(["user", "item"])


def _some_items(ratings, count, rng):
    """From the most popular, from the better known, or from all that have five ratings."""
    counts = ratings["item"].value_counts()
    reach = rng.choice([count, 3 * count, len(counts) // 5, (counts >= 5).sum()])
    return rng.choice(counts.index[:reach], count, replace=False)


def onboarding(ratings, seed, n_users=200):
    """Newcomers who rate the same 15 items, and leave."""
    rng = np.random.default_rng(seed)
    users, items = _new_ids(ratings["user"], n_users), _some_items(ratings, 15, rng)
    return _added(ratings, _as_others_do(ratings, users, items, rng, seed % 2), rng, 30)


def school_class(ratings, seed):
    """Thirty users who rate the same 12 items."""
    rng = np.random.default_rng(seed)
    users = rng.choice(ratings["user"].unique(), 30, replace=False)
    rows = _as_others_do(ratings, users, _some_items(ratings, 12, rng), rng, seed % 2)
    return _added(ratings, rows, rng, 14)


def hit(ratings, seed):
    """A new item that a third of the users like, and a third as many newcomers."""
    rng, known = np.random.default_rng(seed), ratings["user"].unique()
    fans = rng.choice(known, len(known) // 3, replace=False)
    users = np.append(fans, _new_ids(known, len(fans) // 3))
    stars = rng.choice([3, 4, 5], len(users), p=[(0, 0.5, 0.5), (0.05, 0.25, 0.7)][seed % 2])
    values = np.minimum(stars, ratings["rating"].max())
    rows = pd.DataFrame({"user": users, "item": ratings["item"].max() + 1, "rating": values})
    return _added(ratings, rows, rng, 21)


def variants(ratings, seed):
    """An eighth of the items listed twice, ratings and all; with odd seeds, nine in ten of them."""
    rng, items = np.random.default_rng(seed), ratings["item"].unique()
    again = ratings[ratings["item"].isin(rng.choice(items, len(items) // 8, replace=False))]
    again = again.sample(frac=1 - seed % 2 / 10, random_state=seed)
    return pd.concat([ratings, again.assign(item=again["item"] + items.max())], ignore_index=True)


def second_market(ratings, abroad, seed, n_users=400):
    """Users of another site, with its catalog, on the same scale."""
    users = np.random.default_rng(seed).choice(abroad["user"].unique(), n_users, replace=False)
    rows = abroad[abroad["user"].isin(users)]
    stretched = np.ceil(rows["rating"] * ratings["rating"].max() / abroad["rating"].max())
    shifted = {role: rows[role] + ratings[role].max() for role in ("user", "item")}
    return pd.concat([ratings, rows.assign(rating=stretched, **shifted)], ignore_index=True)


def albums(seed, n_users=800, n_albums=150):
    """Clicks of people who mostly play whole albums."""
    rng = np.random.default_rng(seed)
    appeal, tracks = rng.lognormal(0, 1, n_albums), rng.integers(8, 14, n_albums)
    whole = rng.choice([0.7, 0.9, 1.0])
    rows = []
    for user in range(n_users):
        for album in rng.choice(n_albums, rng.integers(1, 8), False, appeal / appeal.sum()):
            share = rng.choice([0.95, 1]) if rng.random() < whole else 0.15
            played = np.flatnonzero(rng.random(tracks[album]) < share)
            rows += [(user, 20 * album + track) for track in played]
    return pd.DataFrame(rows, columns=["user", "item"]).assign(rating=1.0)
