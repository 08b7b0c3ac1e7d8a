"""The search for groups: follow the leads that have a motive, set those aside, and look again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from shilltest.auditing.calibration import calibrated
from shilltest.auditing.groups import Group, Lead
from shilltest.auditing.membership import grow
from shilltest.auditing.motive import Opinions, is_in_community, motive_odds, moved_items
from shilltest.auditing.settings import AuditSettings
from shilltest.auditing.shared_votes import shared_vote_leads
from shilltest.auditing.signals import Evidence, Signal
from shilltest.auditing.votes import Votes
from shilltest.errors import InputError

FEWEST_USERS, FEWEST_ITEMS = 30, 10
_PASSES = 4
_OTHER_TRAITS = 0.2  # their weight, beside those of the signal that gave the lead
_DISTORTING = 0.02  # this share of the accounts, in groups, skews what counts as normal
_SAME_CAMPAIGN = 0.1  # of the smaller of two groups, and at least two accounts


class Candidate(NamedTuple):
    """A calibrated lead. `motive` is the evidence for one, less its bar."""

    signal: str
    strength: float
    lead: Lead
    motive: float


@dataclass
class Search:
    """What a search has found.

    `groups` have coordination and a motive, and `structures` only the first. `log_odds` are each
    user's of being in a group, and `evidence` is each signal's view of all the ratings.
    """

    log_odds: np.ndarray
    groups: list[Group] = field(default_factory=list)
    structures: list[Group] = field(default_factory=list)
    evidence: dict[str, Evidence] = field(default_factory=dict)


def can_judge(votes: Votes) -> bool:
    enough_users = (votes.user_counts >= 2).sum() >= FEWEST_USERS
    return bool(enough_users and (votes.item_counts >= 3).sum() >= FEWEST_ITEMS)


def find_groups(votes: Votes, settings: AuditSettings, signals: Sequence[Signal]) -> Search:
    """Largest group first. No account is in two, and the log odds are positive for members only."""
    search = Search(np.full(votes.n_users, -np.inf))
    rest, users, items = votes, np.arange(votes.n_users), np.arange(votes.n_items)
    for remaining in reversed(range(_PASSES)):
        evidence = {signal.name: _measure(signal, rest, settings) for signal in signals}
        search.evidence = search.evidence or evidence
        motivated, honest = _by_motive(candidates(rest, settings, evidence), settings)
        groups, log_odds, waiting = _follow(rest, settings, motivated, evidence, not remaining)
        for group in groups:
            found = replace(group, members=users[group.members], shared=items[group.shared])
            search.groups = _merged(search.groups, found)
        search.log_odds[users] = np.maximum(search.log_odds[users], log_odds)
        search.structures = [
            Group(signal, strength, users[lead.users], items[lead.items])
            for signal, strength, lead, _ in honest
        ]
        free = log_odds <= 0
        if not remaining or not free.any() or (free.mean() > 1 - _DISTORTING and not waiting):
            break
        rest, kept_items = rest.only(free[rest.user_codes])
        users, items = users[free], items[kept_items]
        if not can_judge(rest):
            break
    search.groups.sort(key=lambda group: -len(group.members))
    search.structures = _apart(search.structures, search.log_odds > 0)
    return search


def _measure(signal: Signal, votes: Votes, settings: AuditSettings) -> Evidence:
    evidence = signal.measure(votes, settings)
    scores = np.asarray(getattr(evidence, "scores", None), dtype=float)
    if scores.shape != (votes.n_users,) or not np.isfinite(scores).all():
        raise InputError(
            f"The signal {signal.name!r} must return Evidence with a finite score for each of "
            f"the {votes.n_users:,} accounts in votes.users."
        )
    leads = shared_vote_leads(votes, settings, scores) if evidence.leads is None else evidence.leads
    return Evidence(scores, leads, [scores] if evidence.traits is None else evidence.traits)


def traits(votes: Votes, evidence: dict[str, Evidence], leading: str = "") -> np.ndarray:
    """Users by standardized traits. Those of other signals than the `leading` one count less."""
    columns = [np.zeros((votes.n_users, 0))]
    for name, one in evidence.items():
        if one.traits:
            own = np.column_stack(one.traits)
            weight = (1 if name == leading else _OTHER_TRAITS) / own.shape[1] ** 0.25
            columns.append(weight * (own - own.mean(axis=0)) / np.maximum(own.std(axis=0), 1e-6))
    return np.hstack(columns)


def candidates(
    votes: Votes, settings: AuditSettings, evidence: dict[str, Evidence]
) -> list[Candidate]:
    """The leads that beat chance, strongest first, with their odds of a motive."""
    found = []
    for name, one in evidence.items():
        for strength, lead in calibrated(votes, one.leads or ()):
            if lead.odd or strength >= settings.least_strength:
                motive = _motive(votes, settings, lead, one.scores)
                found.append(Candidate(name, strength, lead, motive))
    # A ring comes last: the low ratings of an attack make everyone else look uncritical.
    return sorted(found, key=lambda one: (one.lead.log_odds is not None, -one.strength))


def _motive(votes: Votes, settings: AuditSettings, lead: Lead, scores: np.ndarray) -> float:
    """Honest people do act together, so for them the motive must meet the false-alarm rate.

    For odd profiles the coordination has met it, and a motive need only be the likelier reading.
    """
    if lead.log_odds is not None:
        return np.inf
    opinions = Opinions(votes, lead.users if lead.peers is None else lead.peers, lead.items, True)
    odd = lead.odd and not is_in_community(opinions, scores)
    return motive_odds(opinions, settings, odd) + (0 if odd else np.log(settings.false_alarms))


def _by_motive(
    found: list[Candidate], settings: AuditSettings
) -> tuple[list[Candidate], list[Candidate]]:
    """Those with a motive, and the strong ones without.

    The more honest structures a file has, the more of them disagree with the crowd by chance,
    and the higher the bar, as in the e-BH procedure of Wang and Ramdas.
    """
    strong = [one for one in found if one.strength >= settings.least_strength]
    in_order = -np.sort([-one.motive for one in strong])
    passing = in_order >= np.log(len(strong) / np.arange(1, len(strong) + 1))
    bar = np.log(len(strong) / (np.flatnonzero(passing)[-1] + 1)) if passing.any() else np.inf
    motivated = [one for one in found if one.motive >= bar and one.motive > -np.inf]
    return motivated, [one for one in strong if one.motive < bar]


def _follow(
    votes: Votes,
    settings: AuditSettings,
    leads: list[Candidate],
    evidence: dict[str, Evidence],
    last: bool,
) -> tuple[list[Group], np.ndarray, bool]:
    """The groups, each user's log odds, and whether a lead was left for the next pass.

    A group skews the other signals, and the ratings of its items, so such leads wait until it
    is gone.
    """
    groups: list[Group] = []
    log_odds, waiting = np.full(votes.n_users, -np.inf), False
    # A weak lead can only add to a campaign that is known, so it gets a second turn.
    weak = [one for one in leads if one.strength < settings.least_strength]
    for signal, strength, lead, _ in leads + weak:
        taken = (log_odds[lead.users] > 0).sum()
        # With more of its accounts already in groups, a weak lead is only their filler.
        adds = max(_SAME_CAMPAIGN * len(lead.users), 2) <= taken <= len(lead.users) / 3
        if 4 * taken > 3 * len(lead.users) or (strength < settings.least_strength and not adds):
            continue
        opposed = not taken and any(lead.items[0] in group.shared for group in groups)
        if groups and (signal != groups[0].signal or opposed) and not last:
            waiting = True
        elif found := _members(votes, settings, lead, evidence, signal):
            odds, shared = found
            joined = _merged(groups, Group(signal, strength, np.flatnonzero(odds > 0), shared))
            if strength >= settings.least_strength or len(joined) == len(groups):
                groups, log_odds = joined, np.maximum(log_odds, odds)
    return groups, log_odds, waiting


def _members(
    votes: Votes, settings: AuditSettings, lead: Lead, evidence: dict[str, Evidence], signal: str
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each user's log odds and the shared items, if the lead grows into a group with a motive."""
    if lead.log_odds is not None:
        moves = moved_items(Opinions(votes, lead.users, lead.items), settings).any()
        return (lead.log_odds, lead.items) if moves else None
    grown = grow(votes, settings, lead, traits(votes, evidence, signal), evidence[signal].scores)
    if grown is None:
        return None
    odds, shared = grown
    opinions = Opinions(votes, np.flatnonzero(odds > 0), shared)
    if motive_odds(opinions, settings, lead.odd) <= 0:
        return None  # it has drifted into a community of taste
    # An account that has only the group's cover has no motive of its own, and an ordinary
    # profile is suspect only for what the lead found.
    moved = shared[moved_items(opinions, settings)]
    for needed in [moved] if lead.odd else [moved, lead.items]:
        odds[~votes.mask(votes.user_codes[votes.rows_of_items(needed)])] = -np.inf
    size, kept = (odds > 0).sum(), (odds[lead.users] > 0).sum()
    anchored = 2 * kept >= (min(len(lead.users), size) if lead.odd else size)
    return (odds, shared) if anchored and size >= settings.fewest_members else None


def _merged(groups: list[Group], new: Group) -> list[Group]:
    """The groups with one more, which joins all those that have its accounts or its items."""
    related: list[Group] = []
    others: list[Group] = []
    for old in groups:
        common = len(np.intersect1d(old.members, new.members))
        same_accounts = common >= max(_SAME_CAMPAIGN * min(len(old.members), len(new.members)), 2)
        same_items = 2 * len(np.intersect1d(old.shared, new.shared)) > len(old.shared)
        (related if same_accounts or same_items else others).append(old)
    members = np.unique(np.concatenate([one.members for one in (*related, new)]))
    members = np.setdiff1d(members, np.concatenate([members[:0], *(x.members for x in others)]))
    shared = np.unique(np.concatenate([one.shared for one in (*related, new)]))
    joined = replace(max([*related, new], key=lambda x: x.strength), members=members, shared=shared)
    return sorted([*others, joined], key=lambda group: -group.strength)


def _apart(structures: list[Group], flagged: np.ndarray) -> list[Group]:
    """Each structure once, and none that is the echo of a flagged group."""
    kept, seen = [], flagged.copy()
    for structure in sorted(structures, key=lambda one: -len(one.members)):
        if 2 * seen[structure.members].sum() < len(structure.members):
            kept.append(replace(structure, members=structure.members[~seen[structure.members]]))
            seen[structure.members] = True
    return kept
