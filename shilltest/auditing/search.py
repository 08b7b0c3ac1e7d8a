"""The search for groups: follow the strongest lead, set its group aside, and look again."""

from dataclasses import dataclass

import numpy as np

from shilltest.auditing.leads import FEWEST_MEMBERS
from shilltest.auditing.membership import grow
from shilltest.auditing.signals.collusion import praise_odds, rings
from shilltest.auditing.survey import Survey
from shilltest.auditing.votes import Votes

FEWEST_USERS, FEWEST_ITEMS = 30, 10
_PASSES = 3
_STALE_SHARE = 0.15
_SAME_CORE = 0.5
_UNFLAGGED = -0.05  # the highest log odds of an account outside every group


@dataclass(frozen=True)
class Group:
    """Suspected accounts, the signal that led to them, and the `core` items that they share."""

    signal: str
    strength: float
    users: np.ndarray
    core: np.ndarray


def can_judge(votes: Votes) -> bool:
    enough_users = (votes.user_counts >= 2).sum() >= FEWEST_USERS
    return bool(enough_users and (votes.item_counts >= 3).sum() >= FEWEST_ITEMS)


def find_groups(survey: Survey, least: float, fakes: np.ndarray) -> tuple[list[Group], np.ndarray]:
    """The groups with leads of at least this strength, largest first, and each user's log odds.

    No account is in two groups, and the log odds are positive for members only. `fakes`
    masks the users who are known to be fake: a vote that they share is a lead too.
    """
    groups: list[Group] = []
    log_odds = np.full(survey.votes.n_users, -np.inf)
    users, items = np.arange(survey.votes.n_users), np.arange(survey.votes.n_items)
    hints, votes = survey.hints, survey.votes
    for remaining in reversed(range(_PASSES)):
        found, odds = _follow_leads(survey, least, fakes[users])
        groups += [_renumbered(group, users, items) for group in found]
        log_odds[users] = np.maximum(log_odds[users], odds)
        free = odds <= 0
        if not found or not free.any():
            break
        # A large group distorts what counts as normal, and can hide a small one.
        votes, kept_items = votes.only(free)
        users, items = users[free], items[kept_items]
        if not remaining or not can_judge(votes):
            break
        survey = Survey(votes, survey.signals)

    praise = praise_odds(votes)
    background = np.minimum(praise + hints[users], _UNFLAGGED - np.exp(-np.abs(praise)))
    log_odds[users] = np.maximum(log_odds[users], background)
    colluding = rings(votes, praise - np.log(least), least)
    for strength, members, core in colluding if "collusion" in survey.signals else ():
        groups.append(Group("collusion", strength, users[members], items[core]))
        log_odds[users[members]] = praise[members] - np.log(least)
    return sorted(_merged(groups), key=lambda group: -len(group.users)), log_odds


def _follow_leads(
    survey: Survey, least: float, fakes: np.ndarray
) -> tuple[list[Group], np.ndarray]:
    groups = []
    log_odds = np.full(survey.votes.n_users, -np.inf)
    for lead in survey.leads(least, fakes):
        free = log_odds <= 0
        if free[lead.users].mean() < 1 - _STALE_SHARE:
            continue
        found = grow(survey.votes, lead, survey.traits, survey.shapes)
        if found is None:
            continue
        # An account is no more suspect than its group.
        odds = -np.logaddexp(-found.log_odds + np.log(least), -2 - 6 * (lead.strength - least))
        members = np.flatnonzero((odds > 0) & free)
        if len(members) >= FEWEST_MEMBERS:
            groups.append(Group(lead.signal, lead.strength, members, found.core))
            log_odds = np.maximum(log_odds, odds)
    return groups, log_odds


def _renumbered(group: Group, users: np.ndarray, items: np.ndarray) -> Group:
    return Group(group.signal, group.strength, users[group.users], items[group.core])


def _merged(groups: list[Group]) -> list[Group]:
    """One group for those that share most of a core: stragglers turn up in a later pass."""
    merged: list[Group] = []
    for group in groups:
        for place, first in enumerate(merged):
            common = len(np.intersect1d(first.core, group.core))
            if common > _SAME_CORE * max(len(first.core), len(group.core)):
                users, core = (
                    np.union1d(first.users, group.users),
                    np.union1d(first.core, group.core),
                )
                merged[place] = Group(first.signal, first.strength, users, core)
                break
        else:
            merged.append(group)
    return merged
