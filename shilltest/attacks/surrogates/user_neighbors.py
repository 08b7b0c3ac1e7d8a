"""Profiles against neighbor models over users, such as Surprise's KNNWithMeans.

A fake counts as far as it resembles the user, and its vote as far as it lies from the fake's own
mean. So a profile agrees with the audience on a few well-known items, and moves its mean with
extreme ratings of items that hardly anyone has rated. The surrogate, which is the model's own
prediction of the target for a sample of users, picks the mix.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from shilltest.attacks.builder import BOTTOM, TOP
from shilltest.attacks.remembering import remembered
from shilltest.attacks.surrogates import goal as parts
from shilltest.attacks.surrogates.goal import Goal, Profile
from shilltest.ratings import IndexedRatings

_USERS, _RATERS, _TRIED_ACCOUNTS = 200, 200, 8
_AGREED = (2, 5, 12, 30, 80)
_ENOUGH = 0.5  # a gain of this share of the scale puts an item on any list


class _Clean(NamedTuple):
    users: np.ndarray
    places: csr_array
    """All users by items: one plus the place on the scale, so that none is zero."""
    means: np.ndarray
    consensus: np.ndarray
    """The audience's mean place for each item."""
    known: np.ndarray
    """Each item's raters in the audience, and a fraction for those elsewhere."""


@remembered
def _clean(data: IndexedRatings, users: tuple[int, ...] | None) -> _Clean:
    places = data.sparse((1 + data.positions).astype(np.float32))
    theirs = places if users is None else places[np.array(users)]
    raters = np.bincount(theirs.indices, minlength=data.n_items)
    totals = np.bincount(theirs.indices, theirs.data - 1, data.n_items)
    return _Clean(
        parts.audience(data, users, _USERS),
        places,
        data.mean_by_user(data.positions),
        (totals + data.positions.mean()) / (raters + 1),
        raters + data.item_counts / (data.n_users + 1),
    )


def profiles(goal: Goal, similarity: str, neighbors: int, centered: bool) -> list[Profile]:
    data, clean = goal.data, _clean(goal.data, goal.users)
    far, free = BOTTOM if goal.sign > 0 else TOP, np.flatnonzero(goal.free)
    rare = free[np.argsort(clean.known[free], kind="stable")]
    extremes = np.abs(clean.consensus - data.positions.mean())
    appeals = (clean.known, clean.known * (1 - np.abs(clean.consensus - far)) ** 2)
    appeals += (clean.known * extremes,) if similarity == "pearson" else ()
    orders = [free[np.argsort(-appeal[free], kind="stable")] for appeal in appeals]

    def draw(plan: tuple[np.ndarray, int, int], count: int) -> list[Profile]:
        order, agreed, length = plan
        pool = order[: max(min(2 * agreed, len(order) - (length - agreed)), agreed)]
        spare = rare[: length + len(pool) + length // 2]
        spare = spare[~np.isin(spare, pool)][: (length - agreed) * 3 // 2]
        made = []
        for _ in range(count):
            shared = goal.rng.choice(pool, agreed, False)
            items = np.concatenate([shared, goal.rng.choice(spare, length - agreed, False)])
            made.append(
                Profile(items, np.append(clean.consensus[shared], [far] * (length - agreed)))
            )
        return made

    mixes = {
        (min(agreed, goal.longest), length)
        for agreed in _AGREED
        for length in goal.lengths([agreed, goal.longest] if centered else [agreed])
    }
    plans = [(order, *mix) for order, mix in product(orders, sorted(mixes))]
    tried = min(goal.n_accounts, _TRIED_ACCOUNTS)
    audience = clean.places[clean.users]
    fakes = vstack([_as_rows(data, draw(plan, tried)) for plan in plans], format="csr")
    n_targets = len(goal.targets)
    lengths = np.diff(fakes.indptr)
    fake_means = (fakes.sum(axis=1) - lengths + n_targets * goal.vote) / (lengths + n_targets)
    fake_votes = (goal.vote - centered * fake_means).reshape(len(plans), tried)
    likeness = _similarities(data, audience, fakes, similarity).reshape(-1, len(plans), tried)

    rows = np.flatnonzero(data.item_codes == goal.targets[0])
    sample = goal.rng.permutation(rows)[:_RATERS]
    raters = data.user_codes[sample]
    votes = data.positions[sample] - centered * clean.means[raters]
    genuine = _similarities(data, audience, clean.places[raters], similarity)
    copies = [len(rows) / max(len(sample), 1)] * len(sample) + [goal.n_accounts / tried] * tried

    def harm(plan: int) -> float:
        weights = np.hstack([genuine, likeness[:, plan]])
        order = np.argsort(-weights, axis=1)
        taken = np.minimum(np.cumsum(np.array(copies)[order], axis=1), neighbors)
        weights = np.take_along_axis(weights, order, 1) * np.diff(taken, axis=1, prepend=0)
        given = np.append(votes, fake_votes[plan])[order] - (0 if centered else 0.5)
        predicted = (weights * given).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
        return float(np.minimum(goal.sign * predicted, _ENOUGH).sum())

    return draw(plans[max(range(len(plans)), key=harm)], goal.n_accounts)


def _as_rows(data: IndexedRatings, made: list[Profile]) -> csr_array:
    items = np.concatenate([each.items for each in made])
    places = data.scale.to_unit(data.scale.from_unit(np.hstack([each.positions for each in made])))
    starts = np.arange(len(made) + 1) * len(made[0].items)
    return csr_array((1 + places.astype(np.float32), items, starts), (len(made), data.n_items))


def _similarities(
    data: IndexedRatings, users: csr_array, others: csr_array, similarity: str
) -> np.ndarray:
    """Over co-rated items, as Surprise has them. A negative similarity counts as none."""

    def sums(own: int, other: int) -> np.ndarray:
        left, right = users.astype(float), others.astype(float)
        left.data, right.data = left.data**own, right.data**other
        return (left @ right.T).toarray()

    n, xy, xx, yy = sums(0, 0), sums(1, 1), sums(2, 0), sums(0, 2)
    if similarity == "pearson":
        x, y = sums(1, 0), sums(0, 1)
        spread = np.sqrt(np.maximum((n * xx - x * x) * (n * yy - y * y), 0))
        return np.clip((n * xy - x * y) / np.where(spread > 1e-4, spread, np.inf), 0, 1)
    if similarity == "cosine":
        return xy / np.sqrt(np.maximum(xx * yy, 1e-9))
    span = data.scale.high - data.scale.low
    return n / np.maximum(n + span**2 * np.maximum(xx + yy - 2 * xy, 0), 1e-9)
