"""Lockstep: accounts that all rate one set of items, which nobody else comes close to."""

from collections.abc import Iterator
from math import lgamma
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shilltest.auditing.leads import Lead, independence, required_evidence
from shilltest.auditing.statistics import chance_to_rate, excess_surprise
from shilltest.auditing.votes import Votes, spans

_NEIGHBORS = 3
_RATERS_COMPARED = 24
_BLOCK_USERS = 512
_MOST_TRIED = 40
_MOST, _NEARLY_ALL = 0.6, 0.85
_FEWEST_USERS, _FEWEST_ITEMS = 5, 3
_MEMBER_FROM = 0.78
_SAMPLED_MEMBERS = 100
_MOST_RATERS = 0.35  # sharing an item that more users than this have rated says nothing
_SHARP_EDGE = 0.55
_MOST_RELATED = 0.15
_SERIES_FROM = 0.5
_LONGEST_SAGA = 4


class Lockstep(NamedTuple):
    neighbors: np.ndarray
    scores: np.ndarray
    """Per user, the surprise of the items that all its nearest neighbors share with it."""


def find_lockstep(votes: Votes) -> Lockstep:
    neighbors = _nearest(votes)
    exposure = votes.user_counts[votes.user_codes] * votes.item_counts[votes.item_codes]
    surprise = votes.sparse(-np.log(chance_to_rate(exposure / len(votes))) + 1e-9)
    rated = votes.sparse(_telling(votes, votes.item_codes).astype(np.int8))
    shared = surprise
    for others in neighbors.T:
        shared = shared.multiply(rated[others])
    total = shared.sum(axis=1)
    enough = (np.diff(shared.indptr) >= _FEWEST_ITEMS) & (neighbors >= 0).all(axis=1)
    return Lockstep(neighbors, enough * total * np.sqrt(total / surprise.sum(axis=1)))


def lockstep_leads(votes: Votes, lockstep: Lockstep, least: float) -> Iterator[Lead]:
    """Blocks of accounts and items, grown from the neighborhoods with the highest scores."""
    required = required_evidence(votes)
    neighbors, scores = lockstep
    tried = scores <= 0
    for _ in range(_MOST_TRIED):
        if tried.all():
            return
        start = np.argmax(np.where(tried, -1, scores))
        users = np.append(neighbors[start], start)
        tried[users] = True
        if block := _grow(votes, users):
            users, items = block
            tried[users] = True
            strength = _evidence(votes, users, items) / required
            if strength >= least and not _is_saga(votes, users, items):
                yield Lead("lockstep", strength, users, items)


def same_vote_leads(votes: Votes, spikes: np.ndarray, least: float) -> Iterator[Lead]:
    """Blocks of accounts and votes, grown from the voters behind the highest spikes.

    Well-known items are no secret handshake, but the same rating for each of them is.
    """
    if votes.n_levels == 1:
        return
    split, item_of = votes.as_items(), np.flatnonzero(votes.tally) // votes.n_levels
    for code in np.argsort(-spikes, axis=None, kind="stable")[:_MOST_TRIED]:
        if spikes.flat[code] > 0 and (
            block := _grow(split, votes.voters(*divmod(code, votes.n_levels)))
        ):
            users, cast = block
            strength = _evidence(split, users, cast) / required_evidence(votes)
            items = item_of[cast]
            natural = (test(votes, users, items) for test in (_is_saga, _is_series))
            if strength >= least and not any(natural):
                yield Lead("lockstep", strength, users, items)


def _nearest(votes: Votes) -> np.ndarray:
    """Users by `_NEIGHBORS`, by the cosine of item sets with rare items weighted up; -1 for none.

    Only an item's first raters are compared, which keeps the cost linear.
    Members of a group still meet, since they are much of their items' audience.
    """
    rarity = np.log1p(votes.n_users / votes.item_counts).astype(np.float32) ** 2
    rarity[votes.item_counts <= _NEIGHBORS] = 0
    weights = rarity[votes.item_codes]
    norms = np.sqrt(votes.sum_by_user(weights) + 2 * rarity.max() + 1e-9).astype(np.float32)

    n_first = np.minimum(votes.item_counts, _RATERS_COMPARED) * (rarity > 0)
    first = votes.user_codes[votes.rows_by_item[spans(votes.item_starts[:-1], n_first)]]
    starts = np.concatenate([[0], np.cumsum(n_first)]).astype(np.int32)
    raters = csr_array((1 / norms[first], first, starts), (votes.n_items, votes.n_users))
    profiles = votes.sparse(weights)

    neighbors = np.full((votes.n_users, _NEIGHBORS), -1)
    for start in range(0, votes.n_users, _BLOCK_USERS):
        overlap = profiles[start : start + _BLOCK_USERS] @ raters
        owners = np.flatnonzero(np.diff(overlap.indptr))
        sizes, firsts = np.diff(overlap.indptr)[owners], overlap.indptr[owners]
        if not len(owners):
            continue
        # The similarity's bits above the user's: one maximum then finds both.
        ranked = overlap.data.view(np.int32).astype(np.int64) << 32 | overlap.indices
        ranked[overlap.indices == np.repeat(owners + start, sizes)] = -1
        for place in range(_NEIGHBORS):
            best = np.maximum.reduceat(ranked, firsts)
            neighbors[owners + start, place] = np.where(best < 0, -1, best & 0xFFFFFFFF)
            ranked[ranked == np.repeat(best, sizes)] = -1
    return neighbors


def _grow(votes: Votes, users: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Alternate between the items that nearly all users hold, and the users who hold those."""
    for share in _MOST, _NEARLY_ALL, _NEARLY_ALL, _NEARLY_ALL:
        sample = users[:_SAMPLED_MEMBERS]
        items, counts = np.unique(votes.item_codes[votes.rows_of_users(sample)], return_counts=True)
        items = items[(counts >= max(share * len(sample), _NEIGHBORS + 1)) & _telling(votes, items)]
        if len(items) < _FEWEST_ITEMS:
            return None
        grown = np.flatnonzero(_held(votes, items, len(users))[0] >= _MEMBER_FROM)
        if len(grown) < _FEWEST_USERS:
            return None
        if share == _NEARLY_ALL and np.array_equal(grown, users):
            break
        users = grown
    return users, items


def _telling(votes: Votes, items: np.ndarray) -> np.ndarray:
    return votes.item_counts[items] < _MOST_RATERS * votes.n_users


def _held(votes: Votes, items: np.ndarray, n_members: int) -> tuple[np.ndarray, ...]:
    """Per user: the share of the items held beyond chance, the number held, and that chance."""
    counts = np.bincount(votes.user_codes[votes.rows_of_items(items)], minlength=votes.n_users)
    rate = max(votes.item_counts[items].mean() - n_members, 0.5) / len(votes)
    # In dense data, a user who rates nearly everything holds any set of items.
    of_the_rest = (votes.user_counts - counts) / max(votes.n_items - len(items), 1)
    chance = np.minimum(np.maximum(chance_to_rate(votes.user_counts * rate), of_the_rest), 0.9)
    return (counts / len(items) - chance) / (1 - chance), counts, chance


def _evidence(votes: Votes, users: np.ndarray, items: np.ndarray) -> float:
    """The surprise of a block, or 0 if it looks like the heart of a community of taste.

    Fans shade off into people who rate most of the same items, and outsiders who rate one
    item of a series tend to rate the next. A scripted block has a sharp edge and unrelated items.
    """
    held, counts, chance = _held(votes, items, len(users))
    outside = np.setdiff1d(np.flatnonzero(counts), users, assume_unique=True)
    if not len(outside):  # editions of one product, say, that share their reviews
        return 0.0
    fringe = np.sort(held[outside])[-max(len(users) // 4, _NEIGHBORS) :].mean()
    related = _relatedness(counts[outside], chance[outside], len(items))
    blurred = held[users].mean() - fringe < _SHARP_EDGE
    if blurred or related > _MOST_RELATED or chance[users].mean() > 0.5:
        return 0.0
    audiences = np.maximum(votes.item_counts[items] - len(users), 0.5)
    typical = chance[users] * np.exp(np.log(audiences).mean()) / audiences.mean()
    natural = typical + (1 - typical) * 3 * related
    surprise = excess_surprise(counts[users], len(items), natural).sum() * independence(len(users))
    blocks = _log_choose(votes.n_users, len(users)) + _log_choose(votes.n_items, len(items))
    return float(surprise - blocks)


def _relatedness(counts: np.ndarray, chance: np.ndarray, n_items: int) -> float:
    """The share of a set's other items, beyond chance, that goes with rating one of them."""
    companions = ((counts - 1) / (n_items - 1) - chance) / (1 - chance)
    return max(float(companions @ counts / max(counts.sum(), 1)), 0)


def _is_saga(votes: Votes, users: np.ndarray, items: np.ndarray) -> bool:
    """Fans rate all of a trilogy and others one part, which looks like a sharp edge."""
    if len(items) > _LONGEST_SAGA:
        return False
    rows = votes.rows_of_items(items)
    liked, inside = votes.scale.liked(votes.values[rows]), np.isin(votes.user_codes[rows], users)
    places = np.repeat(np.arange(len(items)), votes.item_counts[items])
    disputed = np.bincount(places, np.where(liked, 1, -1) * ~inside) < -1
    return liked[inside].mean() > 0.4 and not disputed.any()


def _is_series(votes: Votes, users: np.ndarray, items: np.ndarray) -> bool:
    """Whether outsiders rate these items together too, only with other ratings."""
    _, counts, chance = _held(votes, items, len(users))
    counts[users] = 0
    return _relatedness(counts, chance, len(items)) > _SERIES_FROM


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
