"""Odd accounts that cast the same vote."""

from collections.abc import Iterator
from typing import NamedTuple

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
    found, least = [], least_surprise(votes)
    for banding in votes.derived(_bandings):
        rows = votes.user_starts, counted, banding.votes, banding.kinds
        # Half, since a spike can double the surprise.
        limits = float(settings.fewest_members), least / 2
        surprises, cuts = _scan(rows, banding.table, suspects, last_of_tie, *limits)
        if banding.bands.max() + 1 == votes.n_levels:
            # How many cast a vote is independent of who cast it.
            surprises += np.minimum(votes.derived(spikes)[0].ravel()[banding.codes], surprises)
        for vote in np.flatnonzero(surprises >= least):
            item, band = divmod(banding.codes[vote], banding.bands.max() + 1)
            found.append((surprises[vote], item, banding.bands == band, cuts[vote]))
    seen = set()
    for surprise, item, in_band, cut in sorted(found, key=lambda one: -one[0]):
        if item not in seen:
            seen.add(item)
            given = votes.rows_by_item[votes.item_starts[item] : votes.item_starts[item + 1]]
            users = votes.user_codes[given[in_band[votes.levels[given]] & counted[given]]]
            yield Lead(surprise, users[ranks[users] < cut], np.array([item]), suspects[:cut], True)


class Banding(NamedTuple):
    """A way for two ratings to agree. Here a vote is an item with a band of levels."""

    bands: np.ndarray
    """Each level's band."""
    codes: np.ndarray
    """For each vote that three or more cast: item * number of bands + band."""
    table: np.ndarray
    """For each of those: how many cast it, and its share of the votes of its kind."""
    votes: np.ndarray
    """Per rating, its vote's place in `codes`, or -1."""
    kinds: np.ndarray
    """Per rating, a number for its band within its item's tier."""


def _bandings(votes: Votes) -> list[Banding]:
    """Just the same item, the same level, and the same side of the scale."""
    levels, tiers = np.arange(votes.n_levels), _tiers(votes)
    ways = [0 * levels] + [levels] * (votes.n_levels > 1)
    if votes.n_levels > 3 and not votes.scale.counts:
        ways.append(np.sign(2 * levels - levels[-1]) + 1)
    bandings = []
    for bands in ways:
        n_bands = bands.max() + 1
        totals = (votes.tally @ np.eye(n_bands)[bands]).ravel()
        kinds = (tiers[:, None] * n_bands + np.arange(n_bands)).ravel().astype(np.int16)
        shares = totals / np.maximum(np.bincount(kinds, totals), 1)[kinds]
        # Odd accounts may pay no heed to the differences in popularity within a tier.
        shares = np.maximum(shares, 1 / np.bincount(kinds)[kinds])
        codes = np.flatnonzero(totals >= 3)
        places = np.full(len(totals), -1, np.int32)
        places[codes] = np.arange(len(codes))
        cast = votes.item_codes * np.int32(n_bands) + bands.astype(np.int8)[votes.levels]
        table = np.column_stack([totals[codes], shares[codes]])
        bandings.append(Banding(bands, codes, table, places[cast], kinds[cast]))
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
    table: np.ndarray,
    suspects: np.ndarray,
    last_of_tie: np.ndarray,
    fewest: float,
    least: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Per vote: the highest surprise over the cuts, if `least` or more, and the size of that cut.

    It must be a surprise from both sides: for the voters to be so odd, and for these accounts to
    meet there, given how many such ratings they give to equally popular items.
    """
    starts, counted, votes, kinds = rows
    n_users = len(starts) - 1
    hits, habits = np.zeros(len(table), np.float32), np.zeros(kinds.max() + 1)
    best, cuts = np.zeros(len(table)), np.zeros(len(table), np.int64)
    added = 0
    for rank, user in enumerate(suspects):
        while added < last_of_tie[rank]:
            for row in range(starts[suspects[added]], starts[suspects[added] + 1]):
                habits[kinds[row]] += counted[row]
                if votes[row] >= 0:
                    hits[votes[row]] += counted[row]
            added += 1
        odd = float(added)
        for row in range(starts[user], starts[user + 1]):
            vote = votes[row]
            if vote < 0 or hits[vote] < fewest:
                continue
            met = np.float64(hits[vote])
            voters, share, habit = table[vote, 0], table[vote, 1], habits[kinds[row]]
            # Their habit shows in what they gave the tier's other items.
            expected = share * min(habit, (habit - met + 1) / max(1 - share, 1e-9))
            # A quick test by chi-squared spares nearly all the logarithms.
            likely = max(expected, voters * odd / n_users)
            if met < 1.5 * likely or (met - likely) ** 2 < least * likely / 2:
                continue
            # Where many accounts are odd, they are a part of the public, with favorites of its own.
            spread = NATURAL_SPREAD + _SPREAD_PER_SHARE * (odd - met) / n_users
            for_accounts = tempered_surprise(met, odd, expected / odd, spread)
            if for_accounts > max(best[vote], least):
                log_ratio = log_odds(met, odd) - log_odds(voters - met, n_users - odd)
                for_vote = tempered(excess_surprise(met, voters, odd / n_users), log_ratio, spread)
                if min(for_accounts, for_vote) > best[vote]:
                    best[vote], cuts[vote] = min(for_accounts, for_vote), added
    return best, cuts
