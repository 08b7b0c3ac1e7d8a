"""The search for groups: follow the strongest lead, set its group aside, and look again."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from shilltest.auditing.leads import FEWEST_MEMBERS, SIGNALS_OF_ACCOUNTS, Lead
from shilltest.auditing.membership import grow
from shilltest.auditing.signals.collusion import praise_odds, rings
from shilltest.auditing.survey import Survey
from shilltest.auditing.votes import Votes

FEWEST_USERS, FEWEST_ITEMS = 30, 10
_PASSES = 4
_STALE_SHARE = 0.15  # with more of its accounts already in groups, a lead is an echo of those
_FRESH_SHARE = 0.35
_FOLLOW_UP = 0.6  # of the strength, for a lead that adds to a group already found
_MOST_LEADS = 300
_EASILY_SKEWED = ("spike", "style")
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

    # Last, since the low ratings of an attack would make everyone else look uncritical.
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
    groups: dict[int, Group] = {}
    owners = np.full(survey.votes.n_users, -1)
    log_odds = np.full(survey.votes.n_users, -np.inf)
    for number, lead in enumerate(survey.leads(least * _FOLLOW_UP, fakes)[:_MOST_LEADS]):
        taken, item = owners[lead.users], lead.items[0]
        if kin := _kin(lead, taken, groups):
            lead = _joined(lead, [groups[owner] for owner in kin])
        elif (taken >= 0).mean() > _STALE_SHARE or lead.strength < _bar(lead, least, groups):
            continue
        found = grow(survey.votes, lead, survey.traits, survey.shapes)
        if found is None or item not in found.core:
            continue
        # An account is no more suspect than its group.
        odds = -np.logaddexp(-found.log_odds + np.log(least), -2 - 6 * (lead.strength - least))
        open_ = np.isin(owners, [-1, *kin])
        members = np.flatnonzero((odds > 0) & open_)
        if len(members) >= FEWEST_MEMBERS:
            log_odds[open_] = np.where(owners < 0, np.maximum(log_odds, odds), odds)[open_]
            owners[open_], owners[members] = -1, number
            groups = {owner: group for owner, group in groups.items() if owner not in kin}
            groups[number] = Group(lead.signal, lead.strength, members, found.core)
    return list(groups.values()), log_odds


def _kin(lead: Lead, owners: np.ndarray, groups: dict[int, Group]) -> list[int]:
    """The groups that a lead adds to: they hold some of its accounts, and it brings new ones."""
    adds = (owners < 0).sum() >= max(FEWEST_MEMBERS, _FRESH_SHARE * len(owners))
    if not adds or lead.signal not in SIGNALS_OF_ACCOUNTS:
        return []
    alike = (number for number, group in groups.items() if group.signal == lead.signal)
    return [number for number in alike if (owners == number).sum() >= 2]


def _bar(lead: Lead, least: float, groups: dict[int, Group]) -> float:
    """The strength needed. A group skews the signals, so lesser leads wait for a new pass."""
    if not groups:
        return least
    skewed = lead.signal in _EASILY_SKEWED and any(x.signal != lead.signal for x in groups.values())
    return np.inf if skewed else 1.5 * least


def _joined(lead: Lead, kin: list[Group]) -> Lead:
    """One lead for a campaign whose accounts each rate only some of its targets.

    The new lead's item is left out: it must earn its place in the core.
    """
    return replace(
        lead,
        strength=max(lead.strength, *(group.strength for group in kin)),
        users=reduce(np.union1d, [group.users for group in kin], lead.users),
        items=reduce(np.union1d, [group.core for group in kin]),
    )


def _renumbered(group: Group, users: np.ndarray, items: np.ndarray) -> Group:
    return Group(group.signal, group.strength, users[group.users], items[group.core])


def _merged(groups: list[Group]) -> list[Group]:
    """One group for those that share most of a core: stragglers turn up in a later pass."""
    merged: list[Group] = []
    for group in groups:
        for place, first in enumerate(merged):
            common = len(np.intersect1d(first.core, group.core))
            if common > _SAME_CORE * max(len(first.core), len(group.core)):
                users = np.union1d(first.users, group.users)
                merged[place] = replace(first, users=users, core=np.union1d(first.core, group.core))
                break
        else:
            merged.append(group)
    return merged
