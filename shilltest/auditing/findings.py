"""From ratings to the audit's findings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from shilltest.auditing import evidence
from shilltest.auditing.group_search import (
    FEWEST_ITEMS,
    FEWEST_USERS,
    Search,
    can_judge,
    find_groups,
)
from shilltest.auditing.groups import Group
from shilltest.auditing.known_labels import align_labels
from shilltest.auditing.scoring import lone_odds
from shilltest.auditing.settings import DEFAULT_SENSITIVITY, AuditSettings
from shilltest.auditing.signals import SIGNALS, Signal
from shilltest.auditing.signals.labelled import Labelled
from shilltest.auditing.supervised import FEWEST_PER_CLASS, can_train, with_labels
from shilltest.auditing.votes import Votes
from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings

_USER_COLUMNS = ("user", "score", "flagged", "reason", "group", "n_ratings")


@dataclass(frozen=True)
class Findings:
    """The tables of an audit, in the ids of the ratings."""

    users: pd.DataFrame
    groups: pd.DataFrame
    items: pd.DataFrame
    structures: pd.DataFrame
    judged: bool
    n_labels: int
    notes: list[str]


def flagged_users(
    data: IndexedRatings, sensitivity: float = DEFAULT_SENSITIVITY, seed: int = 0
) -> np.ndarray | None:
    """A mask over `data.users` of the accounts that `audit` flags; None if too few to judge."""
    settings = AuditSettings(sensitivity=sensitivity, seed=seed)
    votes = Votes.from_ratings(data, settings.seed).without_copies()
    if not can_judge(votes):
        return None
    return (find_groups(votes, settings, SIGNALS).log_odds > 0)[np.argsort(votes.source_users)]


def examine(
    data: IndexedRatings,
    settings: AuditSettings,
    labels: Any = None,
    signals: Sequence[Signal] = SIGNALS,
) -> Findings:
    signals = _checked(signals)
    known_in_data, notes = align_labels(labels, data.users)
    whole = Votes.from_ratings(data, settings.seed)
    votes = whole.without_copies()
    known, judged = known_in_data[votes.source_users], can_judge(votes)
    columns = [signal.name for signal in signals]
    if (known == 1).any() and not can_train(known):
        signals.append(Labelled(known_in_data == 1))

    search = Search(np.full(votes.n_users, -np.inf))
    log_odds = search.log_odds
    if judged:
        search = find_groups(votes, settings, signals)
        log_odds = np.maximum(search.log_odds, lone_odds(votes))
        log_odds = with_labels(votes, settings, search, log_odds, known)
    log_odds = np.select([known == 1, known == 0], [np.inf, -np.inf], log_odds)

    descriptions = {signal.name: signal.description for signal in signals}
    found = _with_targets(votes, settings, search.groups, log_odds > 0)
    users = _user_table(whole, votes, found, search, log_odds, known)
    for name in columns:
        users[name] = search.evidence[name].scores if judged else np.nan
    groups = [evidence.group_row(votes, *one, descriptions[one[0].signal]) for one in found]
    apart = [evidence.structure_row(votes, x, descriptions[x.signal]) for x in search.structures]
    return Findings(
        users.iloc[np.argsort(-log_odds, kind="stable")],
        evidence.table(groups, evidence.GROUP_COLUMNS, _numbers(groups, "group")),
        _item_table(votes, [targets for _, targets in found]),
        evidence.table(apart, evidence.STRUCTURE_COLUMNS, _numbers(apart, "structure")),
        judged,
        int((~np.isnan(known)).sum()),
        [*notes, *_notes(whole, votes, known, judged)],
    )


def _checked(signals: Any) -> list[Signal]:
    signals = list(signals) if np.iterable(signals) and not isinstance(signals, str) else [signals]
    taken = {*_USER_COLUMNS, Labelled.name}
    for signal in signals:
        if isinstance(signal, type) or not isinstance(signal, Signal):
            raise InputError(
                f"{signal!r} is not a signal. Pass objects, not classes, that have a name, a "
                "description and measure(votes, settings), as in signals=[*SIGNALS, MySignal()]."
            )
        if signal.name in taken:
            raise InputError(f"The name {signal.name!r} is taken. Give the signal another.")
        taken.add(signal.name)
    return signals


def _with_targets(
    votes: Votes, settings: AuditSettings, groups: list[Group], flagged: np.ndarray
) -> list[tuple[Group, pd.DataFrame]]:
    """The groups that labels have left standing, largest first."""
    groups = [replace(group, members=group.members[flagged[group.members]]) for group in groups]
    groups = [group for group in groups if len(group.members)]
    groups.sort(key=lambda group: -len(group.members))
    found = [(group, evidence.targets_of(votes, settings, group)) for group in groups]
    return [(group, targets) for group, targets in found if len(targets)]


def _user_table(
    whole: Votes,
    votes: Votes,
    found: list[tuple[Group, pd.DataFrame]],
    search: Search,
    log_odds: np.ndarray,
    known: np.ndarray,
) -> pd.DataFrame:
    judged = can_judge(votes)
    numbers = np.zeros(votes.n_users, dtype=np.int64)
    reasons = np.full(votes.n_users, "Too few ratings to judge.", dtype=object)
    if judged:
        reasons = evidence.lone_reasons(votes)
    for number, structure in enumerate(search.structures, start=1):
        reasons[structure.members] = f"Acts with others in structure {number}, with no motive."
    alone = "Resembles the labelled fakes." if can_train(known) else "Part of a small group."
    reasons[log_odds > 0] = alone
    for number, (group, targets) in enumerate(found, start=1):
        numbers[group.members] = number
        reasons[group.members] = evidence.member_reasons(votes, group, targets.index.to_numpy())
    reasons[known == 1], reasons[known == 0] = "Labelled fake.", "Labelled genuine."
    if judged:
        reasons = reasons + " " + evidence.oddities(votes, whole)
    columns = {
        "score": expit(log_odds),
        "flagged": log_odds > 0,
        "reason": pd.Index(reasons, dtype=str).str.strip(),
        "group": pd.arrays.IntegerArray(numbers, numbers == 0),
        "n_ratings": whole.user_counts,
    }
    return pd.DataFrame(columns, votes.users)


def _item_table(votes: Votes, targets: list[pd.DataFrame]) -> pd.DataFrame:
    if not targets:
        return evidence.table([], evidence.ITEM_COLUMNS, votes.items[:0])
    rows = pd.concat([one.assign(group=number) for number, one in enumerate(targets, start=1)])
    items = rows[list(evidence.ITEM_COLUMNS)].astype(evidence.ITEM_COLUMNS)
    return items.set_axis(votes.items[rows.index.to_numpy()])


def _numbers(rows: list[Any], name: str) -> pd.Index:
    return pd.RangeIndex(1, len(rows) + 1, name=name)


def _notes(whole: Votes, votes: Votes, known: np.ndarray, judged: bool) -> list[str]:
    if not judged:
        return [
            f"An audit needs {FEWEST_USERS} accounts with two or more ratings, "
            f"and {FEWEST_ITEMS} items with three or more."
        ]
    notes = []
    if copies := whole.n_items - votes.n_items:
        notes.append(f"Items with the same raters and ratings as another count once: {copies:,}.")
    if not np.isnan(known).all() and not can_train(known):
        notes.append(
            f"No classifier was trained: that takes {FEWEST_PER_CLASS} labels of each kind. "
            "The labels only guided the search for groups."
        )
    if votes.timestamps is None:
        notes.append("No usable timestamps, so bursts in time were not looked for.")
    return notes
