"""From a lead to a group: who belongs to it, and which items its members share.

Each account is either a member or not. Members rate the group's core items as the group does,
others as outsiders do, and an account's traits set its odds beforehand. The core, the ratings
and the weight of each trait are learned in turn with the membership (expectation-maximization).
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, rel_entr

from shilltest.auditing.calibration import search_cost
from shilltest.auditing.groups import Lead
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shapes import RatingShapes
from shilltest.auditing.signals.bursts import timing_odds
from shilltest.auditing.statistics import chance_to_rate, excess_surprises, fit_logistic
from shilltest.auditing.votes import Votes

_ROUNDS = 8
_WITHOUT_TRAITS = 0.005  # the share of members that may have none of the group's traits
_CORE_WEIGHT = 20
_DOUBT = 2.0  # log odds against an account that the lead's own signal finds clearly ordinary
_LARGEST_SHARE = 0.6  # of all accounts; past that, the group is what is normal
_SHARPNESS = 3.0  # without it, small doubtful weights add up and blur the group
_NEGLIGIBLE = 0.02
_SAMPLED_USERS = 2000
_CORE_ODDS = 5.0  # how much likelier than chance a core item must be among members
_CORE_DISSENT = 0.7  # nats per rating
_ALIKE = 30  # items on each side, by popularity, that a core item is compared with
_LARGEST_CORE = 200
_HABIT_PRIOR = 10
_SHAPE_PRIOR = 3


def grow(
    votes: Votes, settings: AuditSettings, lead: Lead, traits: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each user's log odds of membership, and the core items; None if the group dissolves.

    `traits` has a standardized row for each user, and `scores` are those of the lead's signal.
    """
    weights = votes.mask(lead.users).astype(float)
    design = np.column_stack([np.ones(votes.n_users), traits])
    found, doubts = None, np.clip(-scores / 2 - 1, 0, _DOUBT)
    # Fans hold the same items as odd accounts' cover, so a typical member's core weighs
    # no more than this.
    most = np.log(_CORE_WEIGHT * votes.n_users) if lead.odd else np.inf
    for _ in range(_ROUNDS):
        rows = votes.rows_of_users(np.flatnonzero(weights))
        cast = votes.count(rows, weights[votes.user_codes[rows]])
        core = _core(votes, cast, weights.sum())
        if lead.odd and not len(core):
            return found  # what they share is no more than their filler
        core = np.union1d(core, lead.items[:1] if lead.odd else lead.items)
        floor = np.log(_WITHOUT_TRAITS * weights.sum() / votes.n_users)
        log_odds = np.maximum(_prior_odds(design, weights) - doubts, floor)
        by_core = _core_odds(votes, core, cast, weights)
        typical = np.median(by_core[weights > 0.5])
        log_odds += np.minimum(by_core, by_core * (most / typical if typical > most else 1))
        log_odds += timing_odds(votes, lead.items[0], weights)
        if lead.only is not None:
            log_odds[~lead.only] = -np.inf
        previous, weights = weights, expit(_SHARPNESS * log_odds)
        weights[weights < _NEGLIGIBLE] = 0
        if not settings.fewest_members <= (log_odds > 0).sum() <= _LARGEST_SHARE * votes.n_users:
            return None
        found = log_odds, core
        if np.abs(weights - previous).max() < _NEGLIGIBLE:
            break
    return found


def _core(votes: Votes, cast: np.ndarray, size: float) -> np.ndarray:
    """Items that the group rates far more than equally popular ones, or unlike anyone else."""
    own = cast.sum(axis=1)
    items = np.flatnonzero(own >= max(2.5, 0.04 * size))
    as_filler = _as_filler(own, np.rint(votes.item_counts - own))[items] / size
    rate = np.minimum(own[items] / (size + 0.5), 1)
    marked = rate * (1 - as_filler) >= _CORE_ODDS * as_filler * (1 - rate)
    presence = marked * excess_surprises(own[items], size, as_filler)

    others = np.maximum(votes.tally[items] - cast[items], 0) + 2 * votes.usual
    chance = np.maximum(others / others.sum(axis=1, keepdims=True), cast.sum(axis=0) / own.sum())
    dissent = rel_entr(cast[items], own[items, None] * chance).sum(axis=1)
    dissent = np.where(dissent >= _CORE_DISSENT * own[items], dissent - votes.n_levels / 4, 0)

    surprise = presence + dissent
    strongest = np.argsort(-surprise, kind="stable")[:_LARGEST_CORE]
    return items[strongest[surprise[strongest] >= search_cost(votes) + 2]]


def _as_filler(own: np.ndarray, popularity: np.ndarray) -> np.ndarray:
    """Per item, how many members would rate it as filler, going by items of about its popularity.

    The busier side counts, since filler may stop short at some popularity.
    """
    order = np.argsort(popularity, kind="stable")
    places = np.argsort(order)
    below, above = np.clip([places - _ALIKE // 2, places + _ALIKE // 2 + 1], 0, len(own) - 1)
    raters, audiences = uniform_filter1d(np.array([own[order], popularity[order]]), _ALIKE)
    nearness = np.minimum(2 * (popularity + 1) / (audiences[above] + 1), 1)
    return np.maximum(raters[below], raters[above] * nearness)


def _prior_odds(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The log odds of membership from traits alone, fitted on a sample of each side."""
    sides = np.flatnonzero(weights), np.flatnonzero(weights == 0)
    samples = [side[:_SAMPLED_USERS] for side in sides]
    stands_for = [len(side) / max(len(few), 1) for side, few in zip(sides, samples, strict=True)]
    sample = np.concatenate(samples)
    counts = np.repeat(stands_for, [len(few) for few in samples])
    slopes, curvature = fit_logistic(design[sample], weights[sample], counts)
    log_odds = design @ slopes
    # With many traits and few members, anyone can be fitted in. So take each member's own pull
    # on the fit back out, by one Newton step.
    members, rows = sides[0], design[sides[0]]
    fitted = expit(log_odds[members])
    leverage = np.einsum("ij,ji->i", rows, np.linalg.solve(curvature, rows.T))
    room = np.maximum(1 - leverage * fitted * (1 - fitted), 0.5)
    log_odds[members] -= leverage * np.maximum(weights[members] - fitted, 0) / room
    return log_odds


def _core_odds(votes: Votes, core: np.ndarray, cast: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Per user, the log likelihood ratio of what it did and did not do with the core items."""
    size, own = weights.sum(), cast[core]
    others = np.maximum(votes.tally[core] - own, 0)
    if votes.n_levels > 1:
        # A group can swallow the genuine voters at its own level. The other levels tell how
        # many there should be.
        predicted = votes.derived(RatingShapes).compare(others)[1]
        others = (others + _SHAPE_PRIOR * predicted) / (1 + _SHAPE_PRIOR)
    others += 0.5 / votes.n_levels
    rates = others.sum(axis=1) / ((1 - weights) @ votes.user_counts)
    rated = (own.sum(axis=1) + 0.05) / (size + 0.1)
    own_levels = (own + 0.02) / (own + 0.02).sum(axis=1, keepdims=True)

    rows = votes.rows_of_items(core)
    users, levels = votes.user_codes[rows], votes.levels[rows]
    places = np.repeat(np.arange(len(core)), votes.item_counts[core])
    habits = votes.level_counts[users].astype(float)
    habits[np.arange(len(rows)), levels] -= 1
    leanings = others[places] * (habits / votes.usual + _HABIT_PRIOR)
    exposure = np.minimum(votes.user_counts[users] * rates[places], 2)
    as_outsider = chance_to_rate(exposure) * leanings[np.arange(len(rows)), levels]
    as_outsider /= leanings.sum(axis=1)
    as_member = rated[places] * own_levels[places, levels]

    # Start from a profile with no core item, then correct for each that it has.
    lengths, length_of = np.unique(votes.user_counts, return_inverse=True)
    without = np.log1p(-rated).sum() + np.minimum(np.outer(lengths, rates), 2).sum(axis=1)
    corrections = np.log(as_member / as_outsider) - np.log1p(-rated[places]) - exposure
    return without[length_of] + np.bincount(users, corrections, votes.n_users)
