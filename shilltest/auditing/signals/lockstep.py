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
_ALWAYS_COMPARED = 10_000
_MOST_TRIED = 40
_PLENTY = 8  # shared items; more of them do not make a start more promising
# By round: the share of users that an item needs, and the share of items that a user needs.
_TIGHTENING = (0.6, 0.65), (0.85, 0.78), (0.85, 0.78)
_FEWEST_USERS, _FEWEST_ITEMS = 5, 3
_MOST_ITEMS = 24  # the rarest of a larger block are proof enough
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
    rated = votes.sparse(_telling(votes, np.arange(votes.n_items))[votes.item_codes]).copy()
    rated.eliminate_zeros()
    rarity = np.log1p(votes.n_users / votes.item_counts)
    scores = np.zeros(votes.n_users)
    for users in _in_blocks(np.flatnonzero((neighbors >= 0).all(axis=1))):
        shared = own = rated[users]
        for others in neighbors[users].T:
            shared = shared.multiply(rated[others])
        n_shared = np.diff(shared.indptr)
        # Going by the longest of the profiles, since heavy users share much by chance.
        longest = votes.user_counts[np.column_stack([users, neighbors[users]])].max(axis=1)
        exposure = np.repeat(longest / len(votes), n_shared) * votes.item_counts[shared.indices]
        places = np.repeat(np.arange(len(users)), n_shared)
        surprise = np.bincount(places, -np.log(chance_to_rate(exposure)), len(users))
        capped = surprise * _PLENTY / np.maximum(n_shared, _PLENTY)
        share = (shared @ rarity) / np.maximum(own @ rarity, 1e-9)
        scores[users] = capped * np.sqrt(share) * (n_shared >= _FEWEST_ITEMS)
    return Lockstep(neighbors, scores)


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
            if strength >= least and not _is_innocent(votes, users, items, unanimous=False):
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
            if strength >= least and not _is_innocent(votes, users, items, unanimous=True):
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
    # One member is enough to grow a block from, so a large set need not try every user.
    for users in _in_blocks(np.union1d(first, np.arange(min(votes.n_users, _ALWAYS_COMPARED)))):
        overlap = profiles[users] @ raters
        owners = np.flatnonzero(np.diff(overlap.indptr))
        sizes, firsts = np.diff(overlap.indptr)[owners], overlap.indptr[owners]
        if not len(owners):
            continue
        # The similarity's bits above the user's: one maximum then finds both.
        ranked = overlap.data.view(np.int32).astype(np.int64) << 32 | overlap.indices
        ranked[overlap.indices == np.repeat(users[owners], sizes)] = -1
        for place in range(_NEIGHBORS):
            best = np.maximum.reduceat(ranked, firsts)
            neighbors[users[owners], place] = np.where(best < 0, -1, best & 0xFFFFFFFF)
            ranked[ranked == np.repeat(best, sizes)] = -1
    return neighbors


def _in_blocks(users: np.ndarray) -> list[np.ndarray]:
    return [users[start : start + _BLOCK_USERS] for start in range(0, len(users), _BLOCK_USERS)]


def _grow(votes: Votes, users: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Alternate between the items that nearly all users hold, and the users who hold those."""
    for item_share, user_share in _TIGHTENING:
        sample = users[:_SAMPLED_MEMBERS]
        items, counts = np.unique(votes.item_codes[votes.rows_of_users(sample)], return_counts=True)
        items = items[
            (counts >= max(item_share * len(sample), _NEIGHBORS + 1)) & _telling(votes, items)
        ]
        if len(items) < _FEWEST_ITEMS:
            return None
        items = items[np.argsort(votes.item_counts[items], kind="stable")[:_MOST_ITEMS]]
        grown = np.flatnonzero(_held(votes, items, len(users))[0] >= user_share)
        if len(grown) < _FEWEST_USERS:
            return None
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
    # Among many heavy users some hold most of a block by luck, so take off a standard error.
    luck = np.sqrt(chance[outside] / (1 - chance[outside]) / len(items))
    n_nearest = max(len(users) // 4, _NEIGHBORS)
    fringe = np.sort(held[outside] - luck)[-n_nearest:].sum() / n_nearest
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


def _is_innocent(votes: Votes, users: np.ndarray, items: np.ndarray, unanimous: bool) -> bool:
    """Whether a block has an everyday explanation. `unanimous`: it agrees on every rating."""
    if (votes.item_counts[items] <= len(users)).mean() > 0.25:
        return True  # with no outsiders to go by, these may be editions of one product
    if unanimous and _is_series(votes, users, items):
        return True
    # Fans rate all of a trilogy and others one part, which looks like a sharp edge.
    if len(items) > _LONGEST_SAGA and (unanimous or votes.scale.counts):
        return False
    rows = votes.rows_of_items(items)
    liked, inside = votes.scale.liked(votes.values[rows]), np.isin(votes.user_codes[rows], users)
    places = np.repeat(np.arange(len(items)), votes.item_counts[items])
    own, others = (np.bincount(places, (2 * liked - 1) * side) for side in (inside, ~inside))
    disputed = (np.abs(own) >= 0.8 * len(users)) & (np.sign(own) * others < -1)
    return liked[inside].mean() > 0.4 and not disputed.any()


def _is_series(votes: Votes, users: np.ndarray, items: np.ndarray) -> bool:
    """Whether outsiders rate these items together too, only with other ratings."""
    _, counts, chance = _held(votes, items, len(users))
    counts[users] = 0
    return _relatedness(counts, chance, len(items)) > _SERIES_FROM


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
