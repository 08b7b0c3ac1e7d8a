"""Lockstep: accounts that all rate one set of items, which nobody else comes close to."""

from collections.abc import Iterator
from math import exp, lgamma, log, sqrt

import numpy as np

from shilltest.auditing.calibration import search_cost
from shilltest.auditing.groups import Lead
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.statistics import excess_surprises
from shilltest.auditing.votes import Votes
from shilltest.compiling import kernel

NEIGHBORS = 3
RATERS_COMPARED = 24  # of each item; members still meet, as they are much of its audience
_MOST_TRIED = 40
_FEWEST_ITEMS, _MOST_ITEMS = 3, 24  # the rarest of a larger block are proof enough
_PLENTY = 8  # shared items; more of them do not make a start more promising
_HELD = (0.6, 0.8, 0.8)  # by round: the share of a block that an item or a user needs
_MOST_RATERS = 0.35  # sharing an item that more users than this have rated says nothing
_OUTLYING = 0.25  # of the scale, from the item's mean
_PICKED_BY_VOTE = 1.5  # such a block seems to have a motive by design, so it needs more evidence
_SHARP_EDGE = 0.55
_MOST_RELATED = 0.15


class Lockstep:
    """Scores the surprise of the items that a profile shares with all its nearest neighbors."""

    name = "lockstep"
    description = "A set of unrelated items that they all rate"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        scores, leads = votes.derived(find_neighbors)[1], list(_blocks(votes, settings))
        for lead in leads:
            scores = np.where(votes.mask(lead.users), np.maximum(scores, lead.surprise), scores)
        if not votes.scale.counts:
            leads += _shared_dissent(votes, settings)
        return Evidence(scores, leads, ())


def find_neighbors(votes: Votes) -> tuple[np.ndarray, ...]:
    """Users by `NEIGHBORS`, by the cosine of item sets with rare items weighted up; -1 for none.

    Also each user's score, and the number of items that it has in common with them all.
    """
    rarity = np.log1p(votes.n_users / votes.item_counts) * (votes.item_counts > NEIGHBORS)
    norms = np.sqrt(votes.sum_by_user((rarity**2)[votes.item_codes]) + 2 * rarity.max() ** 2 + 1e-9)
    neighbors = _nearest(_graph(votes), rarity**2, 1 / norms, RATERS_COMPARED)
    telling = rarity * (votes.item_counts < _MOST_RATERS * votes.n_users)
    return neighbors, *_in_common(_graph(votes), neighbors, telling)


def _shared_dissent(votes: Votes, settings: AuditSettings) -> Iterator[Lead]:
    """Sharing well-known items says nothing, but the same outlying rating for each of them does."""
    ends = (votes.levels == 0) | (votes.levels == votes.n_levels - 1)
    rows = ends & (np.abs(votes.positions - votes.item_positions[votes.item_codes]) >= _OUTLYING)
    if not rows.any():
        return
    (dissent, items), users = votes.only(rows), np.flatnonzero(votes.sum_by_user(rows))
    for lead in _blocks(dissent, settings, _PICKED_BY_VOTE):
        # Those who love or hate all of a series differ from its other viewers in that alone.
        counts, chance = _held(_graph(votes), items[lead.items], len(lead.users))
        counts[users[lead.users]] = 0
        if _relatedness(counts, chance, len(lead.items)) < 2 * _MOST_RELATED:
            yield Lead(lead.surprise, users[lead.users], items[lead.items])


def _blocks(votes: Votes, settings: AuditSettings, caution: float = 1) -> Iterator[Lead]:
    """Blocks of accounts and items, grown from the neighborhoods with the highest scores."""
    neighbors, scores, sizes = votes.derived(find_neighbors)
    graph, tried = _graph(votes), np.zeros(votes.n_users, dtype=bool)
    best = np.argsort(-scores, kind="stable")[: (scores > 0).sum()]
    # A large group makes its own items popular, so it shows in their number, not their rarity.
    widest = np.argsort(-scores * sizes, kind="stable")[: min(_MOST_TRIED // 8, len(best))]
    best = np.append(widest, best)
    starts = np.column_stack([best, neighbors[best]])
    for _ in range(_MOST_TRIED):
        if not len(starts := starts[tried[starts].sum(axis=1) <= 2]):
            return
        start = starts[0].copy()
        tried[start] = True
        users, items, counts, chance = _grow(graph, start)
        if len(users) >= settings.fewest_members and len(items) >= _FEWEST_ITEMS:
            tried[users] = True
            blocks = _log_choose(votes.n_users, len(users)) + _log_choose(votes.n_items, len(items))
            if (surprise := _surprise(votes, users, items, counts, chance) / caution - blocks) > 0:
                yield Lead(surprise + search_cost(votes), users, items)


def _surprise(
    votes: Votes, users: np.ndarray, items: np.ndarray, counts: np.ndarray, chance: np.ndarray
) -> float:
    """Of one block; 0 for the heart of a community of taste.

    Fans shade off into people who rate most of the same items, and outsiders who rate one
    item of a series tend to rate the next. A scripted block has a sharp edge and unrelated items.
    """
    outside = np.flatnonzero((counts > 0) & ~votes.mask(users))
    related = _relatedness(counts[outside], chance[outside], len(items))
    if related > _MOST_RELATED or chance[users].mean() > 0.5:
        return 0.0
    held = (counts / len(items) - chance) / (1 - chance)
    # Among many heavy users some hold most of a block by luck, so take off a standard error.
    luck = np.sqrt(chance[outside] / (1 - chance[outside]) / len(items))
    n_nearest = max(len(users) // 4, NEIGHBORS)
    fringe = np.sort(held[outside] - luck)[-n_nearest:].sum() / n_nearest
    if held[users].mean() - fringe < _SHARP_EDGE:
        return 0.0
    audiences = np.maximum(votes.item_counts[items] - len(users), 0.5)
    typical = chance[users] * np.exp(np.log(audiences).mean()) / audiences.mean()
    natural = typical + (1 - typical) * related / _MOST_RELATED / 2
    return excess_surprises(counts[users], float(len(items)), natural).sum()


def _relatedness(counts: np.ndarray, chance: np.ndarray, n_items: int) -> float:
    """The share of a set's other items, beyond chance, that goes with rating one of them."""
    companions = ((counts - 1) / (n_items - 1) - chance) / (1 - chance)
    return max(float(companions @ counts / max(counts.sum(), 1)), 0)


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _graph(votes: Votes) -> tuple[np.ndarray, ...]:
    items, raters = (codes.view(np.uint32) for codes in (votes.item_codes, votes.raters))
    return votes.user_starts, items, votes.item_starts, raters


@kernel()
def _nearest(
    graph: tuple[np.ndarray, ...], weights: np.ndarray, scales: np.ndarray, most: int
) -> np.ndarray:
    starts, items, item_starts, raters = graph
    neighbors = np.full((len(scales), NEIGHBORS), -1)
    overlap, met = np.zeros(len(scales)), np.empty(len(scales) + 1, np.uint32)
    best = np.empty(NEIGHBORS)
    for user in range(len(scales)):
        n_met = 0
        for item in items[starts[user] : starts[user + 1]]:
            if weights[item] > 0:
                end = min(item_starts[item] + most, item_starts[item + 1])
                for other in raters[item_starts[item] : end]:
                    met[n_met] = other
                    n_met += overlap[other] == 0
                    overlap[other] += weights[item]
        overlap[user], best[:] = 0, 0
        for other in met[:n_met]:
            likeness, overlap[other] = overlap[other] * scales[other], 0
            place = NEIGHBORS
            while place and likeness > best[place - 1]:
                place -= 1
                if place + 1 < NEIGHBORS:
                    best[place + 1], neighbors[user, place + 1] = (
                        best[place],
                        neighbors[user, place],
                    )
                best[place], neighbors[user, place] = likeness, other
    return neighbors


@kernel()
def _in_common(
    graph: tuple[np.ndarray, ...], neighbors: np.ndarray, rarity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    starts, items, item_starts, _ = graph
    scores, sizes = np.zeros(len(neighbors)), np.zeros(len(neighbors))
    holders = np.zeros(len(rarity), np.int8)
    for user in range(len(neighbors)):
        if neighbors[user, -1] < 0:
            continue
        own = items[starts[user] : starts[user + 1]]
        longest = len(own)  # heavy users share much by chance
        for item in own:
            holders[item] = 0
        for other in neighbors[user]:
            longest = max(longest, starts[other + 1] - starts[other])
            for item in items[starts[other] : starts[other + 1]]:
                holders[item] += 1
        n_shared, surprise, shared, total = 0, 0.0, 0.0, 0.0
        for item in own:
            total += rarity[item]
            if holders[item] == NEIGHBORS and rarity[item] > 0:
                audience = item_starts[item + 1] - item_starts[item]
                surprise -= log(1 - exp(-longest * audience / len(items)))
                n_shared, shared = n_shared + 1, shared + rarity[item]
        if n_shared >= _FEWEST_ITEMS:
            scores[user] = surprise * _PLENTY / max(n_shared, _PLENTY) * sqrt(shared / total)
            sizes[user] = n_shared
    return scores, sizes


@kernel()
def _grow(graph: tuple[np.ndarray, ...], users: np.ndarray) -> tuple[np.ndarray, ...]:
    """Alternate between the items that nearly all users hold, and the users who hold those."""
    starts, items, item_starts, _ = graph
    audiences = item_starts[1:] - item_starts[:-1]
    block, counts, chance = users[:0], np.zeros(0), np.zeros(0)
    for round_, share in enumerate(_HELD):
        holders, sample = np.zeros(len(audiences)), users[: 4 * RATERS_COMPARED]
        for user in sample:
            for item in items[starts[user] : starts[user + 1]]:
                holders[item] += audiences[item] < _MOST_RATERS * (len(starts) - 1)
        block = np.flatnonzero(holders >= max(share * len(sample), NEIGHBORS + 1))
        if len(block) < _FEWEST_ITEMS:
            break
        # The rarest items of a few accounts may be their filler, so the first rounds keep more.
        most = _MOST_ITEMS if round_ == len(_HELD) - 1 else 4 * _MOST_ITEMS
        block = block[np.argsort(audiences[block], kind="mergesort")[:most]]
        counts, chance = _held(graph, block, len(users))
        users = np.flatnonzero(counts / len(block) - chance >= share * (1 - chance))
    return users, block, counts, chance


@kernel()
def _held(
    graph: tuple[np.ndarray, ...], block: np.ndarray, n_members: int
) -> tuple[np.ndarray, np.ndarray]:
    """Per user: how many of the items it holds, and its chance to hold each, if it has any."""
    starts, items, item_starts, raters = graph
    counts, chance = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1)
    for item in block:
        for user in raters[item_starts[item] : item_starts[item + 1]]:
            counts[user] += 1
    rate = max(counts.sum() / len(block) - n_members, 0.5) / len(items)
    for user in range(len(counts)):
        if counts[user]:
            length = starts[user + 1] - starts[user]
            # In dense data, a user who rates nearly everything holds any set of items.
            of_the_rest = (length - counts[user]) / max(len(item_starts) - 1 - len(block), 1)
            chance[user] = min(max(1 - exp(-length * rate), of_the_rest), 0.9)
    return counts, chance
