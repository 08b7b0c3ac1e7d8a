"""Odd accounts that cast the same vote."""

from collections.abc import Iterator

import numpy as np

from shilltest.auditing.calibration import least_surprise
from shilltest.auditing.groups import Lead
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shapes import spikes
from shilltest.auditing.statistics import (
    NATURAL_SPREAD,
    excess_surprise,
    log_odds,
    tempered,
    tempered_surprise,
)
from shilltest.auditing.votes import Votes
from shilltest.compiling import kernel

_ITEMS_PER_TIER = 20
_SPREAD_PER_SHARE = 0.7


def shared_vote_leads(
    votes: Votes, settings: AuditSettings, oddness: np.ndarray, counted: np.ndarray | None = None
) -> Iterator[Lead]:
    """Votes that the accounts with a positive `oddness` share more often than chance explains.

    Every cut of the ranking is tried. `counted` masks the rows to look at.
    """
    suspects = np.argsort(-oddness, kind="stable")[: (oddness > 0).sum()]
    if len(suspects) < settings.fewest_members:
        return
    ranks = np.full(votes.n_users, votes.n_users)
    ranks[suspects] = np.arange(len(suspects))
    counted = np.ones(len(votes), dtype=bool) if counted is None else counted
    # Accounts that are equally odd cannot be cut apart.
    last_of_tie = np.searchsorted(-oddness[suspects], -oddness[suspects], side="right")
    found = []
    for bands, kinds, totals, shares in votes.derived(_bandings):
        surprises, cuts = _scan(
            (votes.user_starts, votes.item_codes, votes.levels, counted),
            (bands, kinds, totals, shares),
            suspects,
            last_of_tie,
            settings.fewest_members,
        )
        if totals.shape == votes.tally.shape:
            # How many cast a vote is independent of who cast it.
            surprises += np.minimum(votes.derived(spikes)[0], surprises)
        for item, band in np.argwhere(surprises >= least_surprise(votes)):
            found.append((surprises[item, band], item, bands == band, cuts[item, band]))
    seen = set()
    for surprise, item, in_band, cut in sorted(found, key=lambda one: -one[0]):
        if item not in seen:
            seen.add(item)
            rows = votes.rows_by_item[votes.item_starts[item] : votes.item_starts[item + 1]]
            users = votes.user_codes[rows[in_band[votes.levels[rows]] & counted[rows]]]
            yield Lead(surprise, users[ranks[users] < cut], np.array([item]), suspects[:cut], True)


def _bandings(votes: Votes) -> list[tuple[np.ndarray, ...]]:
    """Ways for two ratings to agree: the same level, the same side, or just the same item.

    For each: every level's band and, items by bands, a number for the band within the item's
    tier, the count of ratings, and the item's share of such ratings.
    """
    levels, tiers = np.arange(votes.n_levels), _tiers(votes)
    ways = [0 * levels] + [levels] * (votes.n_levels > 1)
    if votes.n_levels > 3 and not votes.scale.counts:
        ways.append(np.sign(2 * levels - levels[-1]) + 1)
    bandings = []
    for bands in ways:
        totals = votes.tally @ np.eye(bands.max() + 1)[bands]
        kinds = tiers[:, None] * totals.shape[1] + np.arange(totals.shape[1])
        shares = totals / np.maximum(np.bincount(kinds.ravel(), totals.ravel()), 1)[kinds]
        # Odd accounts may pay no heed to the differences in popularity within a tier.
        shares = np.maximum(shares, 1 / np.bincount(tiers)[tiers, None])
        bandings.append((bands, kinds, totals, shares))
    return bandings


def _tiers(votes: Votes) -> np.ndarray:
    """Each item's class of popularity: an octave, or more if that holds few items."""
    octaves = np.log2(votes.item_counts).astype(int)
    sizes = np.bincount(octaves)
    tier_of = np.zeros(len(sizes), dtype=int)
    tier = filled = 0
    for octave in reversed(range(len(sizes))):
        if min(filled, sizes[: octave + 1].sum()) >= _ITEMS_PER_TIER:
            tier, filled = tier + 1, 0
        tier_of[octave] = tier
        filled += sizes[octave]
    return tier_of[octaves]


@kernel()
def _scan(
    rows: tuple[np.ndarray, ...],
    banding: tuple[np.ndarray, ...],
    suspects: np.ndarray,
    last_of_tie: np.ndarray,
    fewest: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Items by bands: the highest surprise over the cuts, and the number of suspects at that cut.

    It must be a surprise from both sides: for the voters to be so odd, and for these accounts to
    meet there, given how many such ratings they give to equally popular items.
    """
    starts, items, levels, counted = rows
    bands, kinds, totals, shares = banding
    n_users = len(starts) - 1
    hits, best = np.zeros(totals.shape), np.zeros(totals.shape)
    cuts, habits = np.zeros(totals.shape, np.int64), np.zeros(kinds.max() + 1)
    added = 0
    for rank, user in enumerate(suspects):
        while added < last_of_tie[rank]:
            for row in range(starts[suspects[added]], starts[suspects[added] + 1]):
                if counted[row]:
                    hits[items[row], bands[levels[row]]] += 1
                    habits[kinds[items[row], bands[levels[row]]]] += 1
            added += 1
        odd = float(added)
        for row in range(starts[user], starts[user + 1]):
            vote = items[row], bands[levels[row]]
            met, voters = hits[vote], totals[vote]
            if met < fewest or met * n_users < 1.5 * voters * odd:
                continue
            # Their habit shows in what they gave the tier's other items.
            habit, share = habits[kinds[vote]], shares[vote]
            expected = share * min(habit, (habit - met + 1) / max(1 - share, 1e-9))
            # Where many accounts are odd, they are a part of the public, with favorites of its own.
            spread = NATURAL_SPREAD + _SPREAD_PER_SHARE * (odd - met) / n_users
            for_accounts = tempered_surprise(met, odd, expected / odd, spread)
            if for_accounts > best[vote]:
                log_ratio = log_odds(met, odd) - log_odds(voters - met, n_users - odd)
                for_vote = tempered(excess_surprise(met, voters, odd / n_users), log_ratio, spread)
                if min(for_accounts, for_vote) > best[vote]:
                    best[vote], cuts[vote] = min(for_accounts, for_vote), added
    return best, cuts
