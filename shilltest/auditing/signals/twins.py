"""Twins: profiles that are near copies of another."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shilltest.auditing.statistics import chance_to_rate
from shilltest.auditing.votes import Votes, scramble

_HASHES = 20
_USER_BITS = 27  # enough for the limit on ratings
_COPIED = 0.7  # the share of a profile that a copy is expected to keep


class Twins(NamedTuple):
    nearest: np.ndarray
    """Per user: the most similar profile that was found."""
    log_odds: np.ndarray
    """Per user: of being a copy of that profile, or its original."""
    shared: np.ndarray
    """Per rating: whether that profile holds the same vote."""


def find_twins(votes: Votes, lift: np.ndarray) -> Twins:
    """`lift` is `Taste.lift`: what a common taste explains is no sign of copying."""
    twins = _most_similar(votes)
    starts = votes.user_starts.astype(np.int32)
    shape = (votes.n_users, votes.tally.size)
    cast = csr_array((np.ones(len(votes), np.int8), votes.codes, starts), shape)
    numbered = csr_array((np.arange(1, len(votes) + 1), votes.codes, starts), shape)
    shared = numbered.multiply(cast[twins]).tocoo()
    rates = votes.tally.ravel()[shared.col] / len(votes)
    rates *= np.maximum(lift[shared.data - 1], 1)
    # Two users who give everything five stars agree often, without any copying.
    levels = shared.col % votes.n_levels
    usual = votes.tally.sum(axis=0)[levels] / len(votes)
    by_chance = chance_to_rate(votes.level_counts[twins[shared.row], levels] / usual * rates)
    gains = np.log1p(_COPIED / (1 - _COPIED) / by_chance)
    matches = np.bincount(shared.row, gains, votes.n_users)
    log_odds = matches + votes.user_counts * np.log(1 - _COPIED) - np.log(votes.n_users)
    return Twins(twins, log_odds, np.bincount(shared.data - 1, minlength=len(votes)) > 0)


def _most_similar(votes: Votes) -> np.ndarray:
    """Each user's likely nearest neighbor, by MinHash with rare votes weighted up."""
    cast = np.flatnonzero(votes.tally > 1)
    weights = np.log1p(votes.n_users / votes.tally.ravel()[cast])
    signatures = np.empty((votes.n_users, _HASHES), np.uint16)
    keys = np.full(votes.tally.size, np.inf, np.float32)  # a vote that nobody shares comes last
    codes = votes.codes.astype(np.intp)
    for column in range(_HASHES):
        keys[cast] = -np.log((scramble(cast * _HASHES + column) + 1.0) / 2.0**64) / weights
        least = np.minimum.reduceat(keys[codes], votes.user_starts[:-1])
        signatures[:, column] = scramble(least.view(np.uint32))

    users = np.arange(votes.n_users, dtype=np.uint64)
    twins = np.roll(np.arange(votes.n_users), 1)
    best = np.zeros(votes.n_users, np.int8)
    for column in range(_HASHES):
        # By three hashes, so that even among the many who share a popular vote, twins are adjacent.
        first, second, third = (signatures[:, column - back].astype(np.uint64) for back in range(3))
        order = np.sort(first << 48 | second << 32 | (third & 31) << _USER_BITS | users)
        order = (order & (1 << _USER_BITS) - 1).astype(np.intp)
        in_order = signatures.take(order, axis=0)
        agreement = (in_order[1:] == in_order[:-1]).sum(axis=1, dtype=np.int8)
        for one, other in (order[1:], order[:-1]), (order[:-1], order[1:]):
            better = agreement > best[one]
            twins[one[better]], best[one[better]] = other[better], agreement[better]
    return twins
