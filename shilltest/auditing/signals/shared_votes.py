"""Odd accounts that cast the same vote."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.special import logit

from shilltest.auditing.leads import (
    FEWEST_MEMBERS,
    Lead,
    independence,
    required_evidence,
    search_cost,
)
from shilltest.auditing.statistics import (
    NATURAL_SPREAD,
    best_of_each,
    excess_surprise,
    log_odds,
    tempered,
)
from shilltest.auditing.votes import Votes

_COMPARED_LEADS = 100
_SPREAD_PER_SHARE = 0.7


def shared_vote_leads(
    votes: Votes,
    signal: str,
    oddness: np.ndarray,
    spikes: np.ndarray,
    counted: np.ndarray | None = None,
) -> Iterator[Lead]:
    """Votes that the accounts with a positive `oddness` share more often than chance explains.

    `spikes` is further evidence for each vote, in nats. `counted` masks the rows to look at.
    """
    suspects = np.argsort(-oddness, kind="stable")[: (oddness > 0).sum()]
    rows = votes.rows_of_users(suspects)
    ranks = np.repeat(np.arange(len(suspects)), votes.user_counts[suspects])
    if counted is not None:
        rows, ranks = rows[counted[rows]], ranks[counted[rows]]
    if len(rows) < FEWEST_MEMBERS:
        return
    required, cost = required_evidence(votes), search_cost(votes)
    for bands in _bandings(votes):
        n_bands = bands.max() + 1
        columns = votes.item_codes[rows] * n_bands + bands[votes.levels[rows]]
        in_order = np.sort(columns.astype(np.int64) << 32 | ranks)
        columns, column_ranks = in_order >> 32, in_order & 0xFFFFFFFF
        hits, evidence = _scan(votes, bands, columns, column_ranks)
        if n_bands == votes.n_levels:
            evidence += np.minimum(spikes.ravel()[columns], evidence)
        for last in best_of_each(columns, evidence, cost):
            users = suspects[column_ranks[last - hits[last] + 1 : last + 1]]
            yield Lead(signal, evidence[last] / required, users, columns[[last]] // n_bands)


def reinforced(votes: Votes, leads: Iterable[Lead]) -> list[Lead]:
    """The leads, each strengthened by those on other items that point at the same accounts.

    Only for accounts without a common taste, which have no reason to meet twice.
    """
    leads = sorted(leads, key=lambda lead: -lead.strength)
    by_chance = search_cost(votes) / required_evidence(votes)
    accounts = [
        set(lead.users.tolist()) if _unanimous(votes, lead) else set()
        for lead in leads[:_COMPARED_LEADS]
    ]
    support: list[dict[int, float]] = [{} for _ in leads]
    for one, other in permutations(range(len(accounts)), 2):
        common = len(accounts[one] & accounts[other])
        alike = common > FEWEST_MEMBERS and 3 * common >= len(accounts[one] | accounts[other])
        if alike and leads[one].items[0] != leads[other].items[0]:
            support[one].setdefault(leads[other].items[0], leads[other].strength - by_chance)
    return [
        replace(lead, strength=lead.strength + sum(surplus.values()))
        for lead, surplus in zip(leads, support, strict=True)
    ]


def _unanimous(votes: Votes, lead: Lead) -> bool:
    rows = votes.rows_of_items(lead.items)
    levels = votes.levels[rows[np.isin(votes.user_codes[rows], lead.users)]]
    return np.bincount(levels).max() >= 0.8 * len(levels)


def _bandings(votes: Votes) -> list[np.ndarray]:
    """Ways to say that two ratings agree: the same level, or the same side (for counts: any)."""
    levels = np.arange(votes.n_levels)
    sides = 0 * levels if votes.scale.counts else np.sign(2 * levels - levels[-1]) + 1
    return [levels, sides] if votes.n_levels > 3 else [levels]


def _scan(
    votes: Votes, bands: np.ndarray, columns: np.ndarray, ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each rating: how many accounts at least as odd share its column, and the surprise.

    It must be a surprise from both sides: for the column's voters to be so odd, and for these
    accounts to meet there, given how many such ratings they give to equally popular items.
    """
    n_bands = bands.max() + 1
    totals = (votes.tally @ np.eye(n_bands)[bands]).ravel()
    kinds = (votes.tiers[:, None] * n_bands + np.arange(n_bands)).ravel()
    shares = totals / np.maximum(np.bincount(kinds, totals), 1)[kinds]
    # Odd accounts may pay no heed to the differences in popularity within a tier.
    shares = np.maximum(shares, 1 / np.bincount(kinds)[kinds])
    n_kinds, n_suspects = kinds.max() + 1, ranks.max() + 1
    habits = np.bincount(ranks * n_kinds + kinds[columns], minlength=n_suspects * n_kinds)
    expected = habits.reshape(-1, n_kinds).cumsum(axis=0)[ranks, kinds[columns]] * shares[columns]

    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    hits = np.arange(1, len(columns) + 1) - np.repeat(starts, np.diff(starts, append=len(columns)))
    evidence = np.zeros(len(columns))
    open_ = (hits >= FEWEST_MEMBERS) & (hits > 1.5 * expected)
    met, odd, voters = hits[open_], ranks[open_] + 1, totals[columns[open_]]
    chance = expected[open_] / odd
    # Where many accounts are odd, they are a part of the public, with favorites of its own.
    spread = NATURAL_SPREAD + _SPREAD_PER_SHARE * (odd - met) / votes.n_users
    over_habit = log_odds(met, odd) - logit(chance)
    over_others = log_odds(met, odd) - log_odds(voters - met, votes.n_users - odd)
    for_accounts = tempered(excess_surprise(met, odd, chance), over_habit, spread)
    for_column = tempered(excess_surprise(met, voters, odd / votes.n_users), over_others, spread)
    evidence[open_] = np.minimum(1.5 * for_accounts, for_column) * independence(met)
    return hits, evidence
