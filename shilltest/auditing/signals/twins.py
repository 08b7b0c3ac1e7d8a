"""Twins: profiles that are near copies of another."""

import math
from typing import NamedTuple

import numpy as np

from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shared_votes import shared_vote_leads
from shilltest.auditing.signals.base import Evidence
from shilltest.auditing.taste import measure_taste
from shilltest.auditing.votes import Votes, scramble
from shilltest.compiling import kernel

_HASHES = 20
_USER_BITS = 27  # enough for the limit on ratings
_KEPT = np.array([5, 7]) / 8  # a copy keeps from a half to all of a profile: two points between


class Twins:
    """Scores the log odds that a profile is a near copy of another, or has been copied."""

    name = "twins"
    description = "Near copies of other profiles, and a shared vote"

    def measure(self, votes: Votes, settings: AuditSettings) -> Evidence:
        _, log_odds, shared = votes.derived(find_twins)
        # A copy gives itself away by the vote that its original lacks.
        leads = shared_vote_leads(votes, settings, log_odds, ~shared)
        return Evidence(log_odds, leads, [np.arcsinh(np.maximum(log_odds, -5) / 5)])


class Likeness(NamedTuple):
    nearest: np.ndarray
    """Per user: the most similar profile that was found."""
    log_odds: np.ndarray
    """Per user: of being a copy of that profile, or its original."""
    shared: np.ndarray
    """Per rating: whether that profile holds the same vote."""


def find_twins(votes: Votes) -> Likeness:
    nearest = _most_similar(votes)
    # What a common taste explains is no sign of copying, and neither is a habit of five stars.
    habits = votes.level_counts / votes.usual
    rows = votes.user_starts, votes.codes, votes.levels, *votes.derived(measure_taste)
    gains, shared = _matches(rows, nearest, votes.tally.ravel() / len(votes), habits)
    gains += np.outer(votes.user_counts, np.log(1 - _KEPT))
    log_odds = np.logaddexp.reduce(gains, axis=1) - np.log(len(_KEPT) * votes.n_users)
    return Likeness(nearest, log_odds, shared)


@kernel()
def _matches(
    rows: tuple[np.ndarray, ...], nearest: np.ndarray, shares: np.ndarray, habits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    starts, codes, levels, popularity, taste = rows
    gains, shared = np.zeros((len(nearest), len(_KEPT))), np.zeros(len(codes), np.bool_)
    for user, twin in enumerate(nearest):
        other, end = starts[twin], starts[twin + 1]
        for row in range(starts[user], starts[user + 1]):
            while other < end and codes[other] < codes[row]:
                other += 1
            if other < end and codes[other] == codes[row]:
                lift = max(taste[row] / popularity[row], 1)
                by_chance = -math.expm1(-habits[twin, levels[row]] * shares[codes[row]] * lift)
                for place, kept in enumerate(_KEPT):
                    gains[user, place] += math.log1p(kept / (1 - kept) / by_chance)
                shared[row] = True
    return gains, shared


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
