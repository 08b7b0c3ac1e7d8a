"""Profiles against neighbor models over users, such as Surprise's KNNWithMeans.

A fake counts as far as it resembles the user, and its vote as far as it lies from the fake's own
mean. So a profile agrees with the audience on a few well-known items, and moves its mean with
extreme ratings of items that hardly anyone has rated. The surrogate, which is the model's own
prediction of the target for a sample of users, picks the mix.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from shilltest.attacks.builder import BOTTOM, TOP
from shilltest.attacks.remembering import remembered
from shilltest.attacks.surrogates import goal as parts
from shilltest.attacks.surrogates.goal import Goal, Profile
from shilltest.ratings import IndexedRatings

_USERS, _RATERS, _TRIED_ACCOUNTS = 200, 200, 8
_AGREED = (3, 8, 20, 50)
_SOFTNESS = 0.05  # of the edge of a list, as a share of the scale
_RIVAL = 0.008  # the share of lists lost for each item that the fakes lift along with the target


class _Clean(NamedTuple):
    users: np.ndarray
    places: csr_array
    """All users by items: one plus the place on the scale, so that none is zero."""
    means: np.ndarray
    consensus: np.ndarray
    """The audience's mean place for each item."""
    known: np.ndarray
    """Each item's raters in the audience, and a fraction for those elsewhere."""
    edge: float
    """The mean place that gets an item onto a list."""


@remembered
def _clean(data: IndexedRatings, users: tuple[int, ...] | None) -> _Clean:
    places = data.sparse((1 + data.positions).astype(np.float32))
    theirs = places if users is None else places[np.array(users)]
    raters = np.bincount(theirs.indices, minlength=data.n_items)
    totals = np.bincount(theirs.indices, theirs.data - 1, data.n_items)
    totals_of_all = np.bincount(data.item_codes, data.positions, data.n_items)
    means = totals_of_all / np.maximum(data.item_counts, 1)
    return _Clean(
        parts.audience(data, users, _USERS),
        places,
        data.mean_by_user(data.positions),
        (totals + data.positions.mean()) / (raters + 1),
        raters + data.item_counts / (data.n_users + 1),
        float(parts.entry_scores(means[None] * (data.item_counts >= parts.FEWEST_RATINGS))[0]),
    )


class _Plan(NamedTuple):
    """Each account rates `agreed` of `known` as the audience does, and `extreme` of `rare`."""

    known: np.ndarray
    agreed: int
    rare: np.ndarray
    extreme: int


def profiles(goal: Goal, similarity: str, neighbors: int, centered: bool) -> list[Profile]:
    data, clean = goal.data, _clean(goal.data, goal.users)
    plans = list(_plans(goal, clean, similarity, centered))
    tried = min(goal.n_accounts, _TRIED_ACCOUNTS)
    fakes = _as_rows(data, [each for plan in plans for each in _draw(plan, tried, goal, clean)])
    lengths, n_targets = np.diff(fakes.indptr), len(goal.targets)
    fake_means = (fakes.sum(axis=1) - lengths + n_targets * goal.vote) / (lengths + n_targets)
    fake_votes = (goal.vote - centered * fake_means).reshape(len(plans), tried)
    audience = clean.places[clean.users]
    likeness = _similarities(data, audience, fakes, similarity).reshape(-1, len(plans), tried)

    # The target with the most raters is the hardest to move.
    rows = np.flatnonzero(data.item_codes == goal.targets[data.item_counts[goal.targets].argmax()])
    sample = goal.rng.permutation(rows)[:_RATERS]
    raters = data.user_codes[sample]
    votes = data.positions[sample] - centered * clean.means[raters]
    genuine = _similarities(data, audience, clean.places[raters], similarity)
    copies = [len(rows) / max(len(sample), 1)] * len(sample) + [goal.n_accounts / tried] * tried
    edge = clean.edge - centered * clean.means.mean() + goal.sign * _SOFTNESS

    def harm(number: int) -> float:
        weights, plan = np.hstack([genuine, likeness[:, number]]), plans[number]
        order = np.argsort(-weights, axis=1)
        taken = np.minimum(np.cumsum(np.array(copies)[order], axis=1), neighbors)
        weights = np.take_along_axis(weights, order, 1) * np.diff(taken, axis=1, prepend=0)
        given = np.append(votes, fake_votes[number])[order]
        total = weights.sum(axis=1)
        predicted = (weights * given).sum(axis=1) / np.maximum(total, 1e-9)
        moved = expit(goal.sign * (predicted - edge) / _SOFTNESS) * (total > 0)
        each = goal.n_accounts * plan.agreed / len(plan.known)
        rivals = len(plan.known) * (each / (each + neighbors)) ** 2 * (centered and goal.sign > 0)
        return float(moved.mean() / (1 + _RIVAL * rivals))

    return _draw(plans[max(range(len(plans)), key=harm)], goal.n_accounts, goal, clean)


def _plans(goal: Goal, clean: _Clean, similarity: str, centered: bool) -> Iterator[_Plan]:
    free = np.flatnonzero(goal.free)
    rare = free[np.argsort(clean.known[free], kind="stable")]
    orders = [rare[::-1]]
    if similarity == "pearson":  # a correlation needs both high and low ratings
        appeal = clean.known * np.abs(clean.consensus - clean.means.mean())
        orders.append(free[np.argsort(-appeal[free], kind="stable")])
    for agreed in sorted({min(each, goal.longest) for each in _AGREED} | {1 + goal.longest // 4}):
        lengths = goal.lengths([agreed, 4 * agreed, 8 * agreed] if centered else [agreed])
        for order, spread, length in product(orders, (2, 16), lengths):
            extreme = length - agreed
            known = order[: max(min(spread * agreed, len(free) // 2, len(free) - extreme), agreed)]
            spare = rare[: 2 * extreme + len(known)]
            yield _Plan(known, agreed, spare[~np.isin(spare, known)][: 2 * extreme], extreme)


def _draw(plan: _Plan, count: int, goal: Goal, clean: _Clean) -> list[Profile]:
    agreed = parts.deal(plan.known, plan.agreed, count, goal.rng)
    extreme = parts.deal(plan.rare, plan.extreme, count, goal.rng)
    far = np.full(extreme.shape, BOTTOM if goal.sign > 0 else TOP)
    items, positions = np.hstack([agreed, extreme]), np.hstack([clean.consensus[agreed], far])
    return [Profile(*pair) for pair in zip(items, positions, strict=True)]


def _as_rows(data: IndexedRatings, made: list[Profile]) -> csr_array:
    items = np.concatenate([each.items for each in made])
    places = data.scale.to_unit(data.scale.from_unit(np.hstack([each.positions for each in made])))
    starts = np.cumsum([0, *(len(each.items) for each in made)])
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
