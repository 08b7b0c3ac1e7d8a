"""Profiles against models that predict ratings from item and user means, such as SVD.

The surrogate is a model of biases. Filler at the far end of the scale moves the fake's own bias
away from its vote, so that the vote says more about the target, and it moves the target's rivals
out of the way.
"""

import numpy as np
from scipy.special import expit

from shilltest.attacks.builder import BOTTOM, TOP
from shilltest.attacks.surrogates import goal as parts
from shilltest.attacks.surrogates.goal import FEWEST_RATINGS, TOP_N, Goal, Profile

_DAMPING = 10  # ratings' worth of pull towards a bias of zero
_TASTE = 0.05  # how far one user's scores stray from the biases, as a share of the scale
_LENGTHS = (10, 30, 100, 300)
_WITH_FACTORS = 70  # enough to settle a fake's bias; more only feeds its factors
_WIDEST = 0.7  # of the catalog
_RIVALS = 3000


def profiles(goal: Goal, factors: bool) -> list[Profile]:
    """With `factors`, the accounts share as few items as they can.

    What they have in common would become a factor, and that would explain their votes away.
    """
    data, far = goal.data, BOTTOM if goal.sign > 0 else TOP
    mean, counts = data.positions.mean(), data.item_counts
    totals = np.bincount(data.item_codes, data.positions - mean, data.n_items)
    biases = totals / (counts + _DAMPING)
    free = np.flatnonzero(goal.free)
    best_first = free[np.argsort(-biases[free], kind="stable")]
    rivals = best_first[counts[best_first] >= FEWEST_RATINGS][:_RIVALS]
    # An item with few ratings moves most.
    lifted = (totals + goal.n_accounts * (TOP - mean) / 2) / (counts + goal.n_accounts + _DAMPING)
    lifted -= counts < FEWEST_RATINGS
    orders = [best_first, free[np.argsort(-lifted[free], kind="stable")], best_first[::-1]]

    def harm(plan: tuple[np.ndarray, int]) -> float:
        pool, length = plan
        votes, ratings = np.zeros(data.n_items), np.full(data.n_items, far)
        votes[pool], votes[goal.targets] = goal.n_accounts * length / len(pool), goal.n_accounts
        ratings[goal.targets] = goal.vote
        own = votes @ (ratings - mean - biases) / (votes.sum() + _DAMPING * goal.n_accounts)
        moved = (totals + votes * (ratings - mean - own)) / (counts + votes + _DAMPING)
        above = expit((moved[rivals] - moved[goal.targets, None]) / _TASTE).sum(axis=1)
        return -goal.sign * float(np.log(above + 1 / TOP_N).sum())

    if factors:
        (length,) = goal.lengths([_WITH_FACTORS])
        width = max(min(length * goal.n_accounts, round(_WIDEST * len(free))), length)
        shapes = [(width, length)]
    else:
        shapes = [(n * spread, n) for n in goal.lengths(_LENGTHS) for spread in (1, 2, 4)]
    plans = [(order[:width], length) for width, length in shapes for order in orders]
    pool, length = max(plans, key=harm)
    return [Profile(hand, far) for hand in parts.deal(pool, length, goal.n_accounts, goal.rng)]


def between_items(goal: Goal) -> list[Profile]:
    """For neighbor models over items that use no means.

    There a user's score is an average of their own ratings, so the target should resemble the
    items that users rate towards the attack's aim, and differ from the others.
    """
    data = goal.data
    aimed = np.zeros(data.n_users)
    aimed[parts.audience(data, goal.users, data.n_users)] = 1
    leaning = data.positions - data.mean_by_user(data.positions)[data.user_codes]
    weights = (aimed / np.maximum(data.user_counts, 1))[data.user_codes]
    gains = goal.sign * np.bincount(data.item_codes, weights * leaning, data.n_items)
    items = np.argsort(np.where(goal.free, -np.abs(gains), np.inf), kind="stable")[: goal.longest]
    items = goal.rng.permutation(items)
    return [Profile(items, np.where(gains[items] > 0, goal.vote, float(goal.sign < 0)))]
