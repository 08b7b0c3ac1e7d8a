"""A model of what people choose: the items that go with the rest of their profile."""

from typing import NamedTuple

import numpy as np

from shilltest.auditing.votes import Votes
from shilltest.compiling import kernel

CONTEXT = 48  # items of a profile that each of its ratings is compared with


class Taste(NamedTuple):
    """Per rating. Both leave the user out, so that no profile vouches for itself."""

    popularity: np.ndarray
    """The item's share of all choices."""
    chance: np.ndarray
    """Its share of the choices of those who have one of the user's other items."""


def measure_taste(votes: Votes) -> Taste:
    prior = 2 * len(votes) / votes.n_users  # an item's raters are joined by two average users
    by_item = votes.item_starts, votes.rows_by_item, votes.raters
    items = votes.item_codes.view(np.uint32)  # unsigned, so that indexing needs no check
    return Taste(*_taste(votes.user_starts, items, by_item, prior, CONTEXT))


@kernel(fastmath=True)
def _taste(
    starts: np.ndarray, items: np.ndarray, by_item: tuple[np.ndarray, ...], prior: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    item_starts, rows, raters = by_item
    n_users, n_items = len(starts) - 1, len(item_starts) - 1
    # A pair is a context item and another item of the same profile.
    as_context, as_choice = np.zeros(n_items), np.zeros(n_items)
    for user in range(n_users):
        length = starts[user + 1] - starts[user]
        shown = min(length, most)
        for place in range(length):
            as_choice[items[starts[user] + place]] += shown - (place < shown)
            as_context[items[starts[user] + place]] += (length - 1) * (place < shown)
    weights, sums = np.zeros(len(items), np.float32), np.zeros(n_users)
    for user in range(n_users):
        length = starts[user + 1] - starts[user]
        for row in range(starts[user], starts[user] + min(length, most)):
            weights[row] = 1 / (as_context[items[row]] - (length - 1) + prior)
            sums[user] += weights[row]
    unseen = 0.5 * max(as_choice.sum() / len(items), 1)
    total = as_choice.sum() + unseen * n_items

    popularity, chance = np.empty(len(items), np.float32), np.empty(len(items), np.float32)
    together = np.zeros(n_items, np.float32)
    for item in range(n_items):
        audience = raters[item_starts[item] : item_starts[item + 1]]
        for user in audience:
            for other in items[starts[user] : min(starts[user] + most, starts[user + 1])]:
                together[other] += 1
        together[item] = 1  # an item says nothing about itself
        for place, user in enumerate(audience):
            row, end = rows[item_starts[item] + place], min(starts[user] + most, starts[user + 1])
            pairs = end - starts[user] - (row < end)
            popularity[row] = (as_choice[item] - pairs + unseen) / total
            met = prior * (sums[user] - weights[row]) * popularity[row]
            context, their_weights = items[starts[user] : end], weights[starts[user] : end]
            for other in range(len(context)):
                met += (together[context[other]] - 1) * their_weights[other]
            chance[row] = met / pairs if pairs else popularity[row]
        if len(audience) * most > n_items:
            together[:] = 0
        else:
            together[item] = 0
            for user in audience:
                for other in items[starts[user] : min(starts[user] + most, starts[user + 1])]:
                    together[other] = 0
    return popularity, chance
