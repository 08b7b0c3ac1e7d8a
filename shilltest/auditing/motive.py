"""Motive: does a group move an item against what everyone else thinks of it?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, logsumexp

from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shapes import inflated, spikes
from shilltest.auditing.statistics import chance_to_rate
from shilltest.auditing.votes import Votes
from shilltest.ratings.scale import LIKED_FROM

# However many ratings an item has, they tell no more than this many about a subgroup's opinion.
_MOST_TELLING = 30
_SCRIPTED = 1.0, 0.15  # the Beta prior of the share of a scripted group that casts its vote
_UNANIMOUS = 0.8  # ordinary accounts with more mixed votes than this follow no script
_CLEAR_SHIFT = 0.2  # of the scale: a move that needs no other target to make sense of it
_LEAST_LIFT, _STANDS_OUT = 0.25, 3.0
_SAMPLED = 200


@dataclass(frozen=True)
class Opinions:
    """What some `users` did with some `items`, beside what everyone else did.

    If the users are only `part` of their group, the rest of it hides among the others. An
    inflated vote then counts only as often as the item's other ratings predict.
    """

    votes: Votes
    users: np.ndarray
    items: np.ndarray
    part: bool = False

    @cached_property
    def rows(self) -> np.ndarray:
        return self.votes.rows_of_items(self.items)

    @cached_property
    def places(self) -> np.ndarray:
        """For each of the `rows`, its item's place in `items`."""
        return np.repeat(np.arange(len(self.items)), self.votes.item_counts[self.items])

    @cached_property
    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """For each of the `rows`: whether it is the group's, and its weight among the others'."""
        votes = self.votes
        own = votes.mask(self.users)[votes.user_codes[self.rows]]
        if not self.part:
            return own, ~own
        codes = votes.codes[self.rows]
        kept = (
            votes.derived(spikes)[1].ravel()[codes] / np.maximum(np.bincount(codes, ~own), 1)[codes]
        )
        return own, ~own * np.where(votes.derived(inflated).ravel()[codes], np.minimum(kept, 1), 1)

    @cached_property
    def tallies(self) -> list[np.ndarray]:
        """For each side, items by levels."""
        shape = len(self.items), self.votes.n_levels
        cells = self.places * shape[1] + self.votes.levels[self.rows]
        return [np.bincount(cells, side, shape[0] * shape[1]).reshape(shape) for side in self.sides]

    @cached_property
    def sizes(self) -> list[np.ndarray]:
        return [tally.sum(axis=1) for tally in self.tallies]

    def means(self, per_rating: np.ndarray, side: np.ndarray) -> np.ndarray:
        counts = np.bincount(self.places, side)
        totals = np.bincount(self.places, per_rating[self.rows] * side)
        return totals / np.where(counts, counts, np.nan)

    @cached_property
    def own(self) -> np.ndarray:
        """Per item, the group's mean place on the scale."""
        return self.means(self.votes.positions, self.sides[0])

    @cached_property
    def shifts(self) -> np.ndarray:
        """Per item, the group's mean less the others'; less the site's, if nobody else rated it."""
        others = self.means(self.votes.positions, self.sides[1])
        return np.nan_to_num(self.own - np.nan_to_num(others, nan=self.votes.derived(_mean)))

    @cached_property
    def lifts(self) -> np.ndarray:
        """Per item, by how many times the group multiplies its audience, less one."""
        return self.sizes[0] / (self.sizes[1] + 1)

    @cached_property
    def typical_lift(self) -> float:
        """The median, over all that members chose, of the item's lift by the other members."""
        chosen = self.votes.item_codes[self.votes.rows_of_users(self.users)]
        own = np.bincount(chosen)[chosen]
        return float(np.median((own - 1) / (self.votes.item_counts[chosen] - own + 1)))


def motive_odds(opinions: Opinions, settings: AuditSettings, odd: bool) -> float:
    """The log Bayes factor for a motive, against honest agreement; minus infinity if none.

    On counts, lifting an item is motive enough for odd profiles, and for those with little else.
    """
    moved = moved_items(opinions, settings)
    if not moved.any():
        return -np.inf
    # Ordinary profiles that share a list may be a class, or newcomers who were shown it.
    if opinions.votes.scale.counts and (odd or _has_little_else(opinions)):
        return np.inf
    # Kind accounts, and fans, agree on many items without conspiring, so that counts as chance.
    # Odd profiles get no such excuse for a single vote: the habit may be part of the script.
    allowing = _dissent(opinions, allow_habits=True)
    single = _dissent(opinions, allow_habits=False) if odd else allowing
    # A script for one item most likely names one level, and most likely an end of the scale.
    n_levels, n_bands = opinions.votes.n_levels, single.shape[1]
    weights = 1 / n_bands + 2 * (np.arange(n_bands) < n_levels) / n_levels
    weights[[0, n_levels - 1]] += 1
    weights /= weights.sum()
    on_one = logsumexp(single[moved], b=weights) - np.log(len(single))
    if len(single) == 1:
        return float(on_one)
    # A script for many items has one vote for most of them, and may have a second.
    factors = np.exp(np.minimum(allowing[:_SAMPLED], 100))
    mixed = 0.6 * factors[:, :, None] + 0.3 * factors[:, None, :] + 0.1
    on_many = logsumexp(np.log(mixed).sum(axis=0)) - 2 * np.log(n_bands)
    return float(np.logaddexp(on_one, on_many) - np.log(2))


def is_in_community(opinions: Opinions, scores: np.ndarray) -> bool:
    """Whether the items' other raters choose what the group does, far more than most.

    The group is then part of a market or a cohort, and only looks odd from outside it. The
    least suspect half of those raters by `scores` is asked, since members may hide in the rest.
    """
    votes = opinions.votes
    raters = np.unique(votes.user_codes[opinions.rows])
    inside = votes.mask(opinions.users)[raters]
    members, others = raters[inside][:_SAMPLED], raters[~inside][:_SAMPLED]
    others = others[np.argsort(scores[others], kind="stable")[: (len(others) + 1) // 2]]
    chosen = votes.item_codes[votes.rows_of_users(members)]
    chosen = chosen[~np.isin(chosen, opinions.items)]
    if not len(others) or not len(chosen):
        return False
    held = np.bincount(votes.item_codes[votes.rows_of_users(others)], None, votes.n_items)[chosen]
    exposure = votes.user_counts[others].mean() * votes.item_counts[chosen] / len(votes)
    return bool(np.median(held / len(others) / chance_to_rate(exposure)) > _STANDS_OUT)


def find_targets(opinions: Opinions, settings: AuditSettings) -> np.ndarray:
    """The places of the items that the group moves, clearest first. The others are its cover."""
    n_own, n_others = opinions.sizes
    if opinions.votes.scale.counts:
        lifts = opinions.lifts * _lifted(opinions, settings)
        order = np.argsort(-lifts, kind="stable")
        return order[lifts[order] > 0]
    moved = moved_items(opinions, settings)
    if not moved.any():
        return np.flatnonzero(moved)
    signs, gaps = np.sign(opinions.shifts), np.abs(opinions.shifts)
    sure = gaps - opinions.votes.derived(_noise) * np.sqrt(1 / (n_own + 1) + 1 / (n_others + 1))
    # Cover for a push is well known, so the group is little of its audience.
    pulls = sure * np.where(signs > 0, np.sqrt(np.minimum(opinions.lifts, 1)), 1)
    # An item that all the members rate, unlike the rest that they share, shows what they are after.
    held = n_own > _UNANIMOUS * n_own.max()
    apart = np.nan_to_num(opinions.own - np.median(opinions.own[held])) * held
    apart *= (np.abs(apart) >= _CLEAR_SHIFT) & (apart * (opinions.own - 0.5) > 0)
    singled_out = signs * apart > 0
    clarity = pulls + signs * (apart + apart[np.abs(apart).argmax()])
    order = np.argsort(-np.where(moved | singled_out, clarity, -np.inf), kind="stable")
    first = order[0]
    # A mild move is a target's only if it goes the way of the clearest, on that side of the scale.
    alike = (signs == signs[first]) & (signs * (opinions.own - 0.5) > 0)
    chosen = moved & ((sure >= _CLEAR_SHIFT) | alike & (sure > 0)) & (3 * pulls >= pulls[first])
    chosen |= singled_out
    chosen[first] = True
    return order[chosen[order]]


def moved_items(opinions: Opinions, settings: AuditSettings) -> np.ndarray:
    """The items on which the group's mean rating is off everyone else's by the margin.

    Where it outnumbers the other raters it also multiplies the audience: half the margin will
    do, or any praise above theirs.
    """
    if opinions.votes.scale.counts:
        return _lifted(opinions, settings)
    shifts, outnumbers = opinions.shifts, opinions.lifts >= 1
    shifted = np.abs(shifts) >= np.maximum(settings.margin / (1 + outnumbers), 1e-9)
    promoted = outnumbers & (shifts > 1e-9) & (opinions.own > 0.5)
    return (shifted | promoted) & (opinions.sizes[0] >= settings.fewest_members - 1)


def _dissent(opinions: Opinions, allow_habits: bool) -> np.ndarray:
    """Items by bands of levels: the log Bayes factor of a scripted vote.

    Honest members would rate as the others do, as far as the others' few ratings tell.
    """
    votes, (own, others), (n_own, n_others) = opinions.votes, opinions.tallies, opinions.sizes
    prior = votes.derived(_prior_ratings)
    chances = (others + prior * votes.usual) / (n_others + prior)[:, None]
    bands = _bands(votes.n_levels)
    chance = chances @ bands
    if allow_habits:
        elsewhere = votes.level_counts[opinions.users].sum(axis=0) - own.sum(axis=0)
        by_habit = chances * (elsewhere / votes.usual + _MOST_TELLING)
        liked = np.linspace(0, 1, votes.n_levels) >= LIKED_FROM
        as_fans = by_habit * np.where(liked, 1, 1 / _MOST_TELLING)
        for leaning in by_habit, as_fans:
            chance = np.maximum(chance, leaning @ bands / leaning.sum(axis=1, keepdims=True))
    chance = np.clip(chance, 1e-9, 1 - 1e-9)
    weight = 1 / (1 / (n_others + prior) + 1 / _MOST_TELLING)[:, None]
    hits = own @ bands

    def likelihood(a: np.ndarray | float, b: np.ndarray | float) -> np.ndarray:
        return betaln(hits + a, n_own[:, None] - hits + b) - betaln(a, b)

    ratios = likelihood(*_SCRIPTED) - likelihood(weight * chance, weight * (1 - chance))
    least = np.maximum(chance, _UNANIMOUS * allow_habits) * n_own[:, None]
    # Items that nobody else rated may be editions of one product, and show no disagreement.
    telling = (hits > least) & ((n_others > 0) | (not allow_habits))[:, None]
    return np.where(telling, ratios, np.minimum(ratios, 0))


def _bands(n_levels: int) -> np.ndarray:
    """Levels by bands: every run of levels that covers at most two fifths of the scale."""
    levels, widths = np.arange(n_levels), range(1, max(2 * n_levels // 5, 1) + 1)
    runs = [(low, low + width) for width in widths for low in range(n_levels - width + 1)]
    return np.array([(low <= levels) & (levels < high) for low, high in runs], dtype=float).T


def _lifted(opinions: Opinions, settings: AuditSettings) -> np.ndarray:
    """On counts: the items whose audience the group raises far more than it does with its others.

    Fans of an album, or a separate market, are much of the audience of all that they choose.
    """
    typical, enough = opinions.typical_lift, opinions.sizes[0] >= settings.fewest_members
    return enough & (opinions.lifts >= max(_LEAST_LIFT, _STANDS_OUT * typical)) & (typical < 1)


def _has_little_else(opinions: Opinions) -> bool:
    """Whether the accounts have little but the shared items, and hardly move most of those."""
    n_ratings = opinions.votes.user_counts[opinions.users].sum()
    return bool(2 * opinions.sizes[0].sum() > n_ratings and opinions.typical_lift < _LEAST_LIFT)


def _mean(votes: Votes) -> float:
    return float(votes.positions.mean())


def _noise(votes: Votes) -> float:
    return float(votes.positions.std())


def _prior_ratings(votes: Votes) -> float:
    """For how many ratings the site's usual levels count, by how much its items differ."""
    counts, usual = votes.item_counts, votes.usual
    if votes.n_levels == 1 or counts.max() < 2:
        return 1.0
    # How much likelier two ratings of one item are to be equal than any two.
    tally, pairs = votes.tally[counts > 1], (counts * (counts - 1.0))[counts > 1]
    equal = np.average((tally * (tally - 1.0)).sum(axis=1) / pairs, weights=np.log(pairs))
    excess = (equal - usual @ usual) / (1 - usual @ usual)
    return float(np.clip(1 / max(excess, 1e-9) - 1, 1, _MOST_TELLING))
