"""From ratings to an audit result."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from shilltest.auditing.evidence import Witness
from shilltest.auditing.labels import align_labels
from shilltest.auditing.leads import DEFAULT_SENSITIVITY, FEWEST_MEMBERS, least_strength
from shilltest.auditing.result import AuditResult
from shilltest.auditing.search import FEWEST_ITEMS, FEWEST_USERS, Group, can_judge, find_groups
from shilltest.auditing.supervised import FEWEST_PER_CLASS, can_train, cleared, learned_odds
from shilltest.auditing.survey import Survey
from shilltest.auditing.votes import Votes
from shilltest.errors import require_count
from shilltest.ratings import IndexedRatings, load


def audit(
    ratings: Any, *, labels: Any = None, sensitivity: float = DEFAULT_SENSITIVITY, seed: int = 0
) -> AuditResult:
    """Look for groups of fake accounts, and for the items that they push or nuke.

    `labels` maps some users to 1 (fake) or 0 (genuine); the others are unknown. `sensitivity`
    runs from 0, which asks for twice the default evidence, to 1, which asks for two thirds of
    it and will flag some genuine accounts. `seed` picks the samples that the signals work on.
    """
    least = least_strength(sensitivity)
    seed = require_count("seed", seed, 0)
    data = load(ratings)
    known, label_notes = align_labels(labels, data.users)
    votes, user_order, item_order = Votes.anonymous(data, seed)
    known = known[user_order]
    survey = Survey(votes)
    witness = Witness(survey, data.users[user_order], data.items[item_order])

    judged = can_judge(votes)
    groups: list[Group] = []
    log_odds = np.full(votes.n_users, -np.inf)
    if judged:
        groups, log_odds = _judge(survey, known, least, seed)
    log_odds = np.select([known == 1, known == 0], [np.inf, -np.inf], log_odds)
    flagged = log_odds > 0
    groups = [replace(group, users=group.users[flagged[group.users]]) for group in groups]
    groups = [group for group in groups if len(group.users) >= FEWEST_MEMBERS]
    items, group_table, deeds = witness.describe(groups)

    n_labels = int((~np.isnan(known)).sum())
    return AuditResult(
        _user_table(witness, groups, log_odds, known, deeds, judged),
        items,
        group_table,
        judged,
        {"sensitivity": float(sensitivity), "n_labels": n_labels, "seed": seed},
        [*data.describe(), *label_notes, *_notes(votes, known, judged)],
        data,
        data.paths,
    )


def flagged_users(
    data: IndexedRatings, sensitivity: float = DEFAULT_SENSITIVITY, seed: int = 0
) -> np.ndarray | None:
    """A mask over `data.users` of the accounts that `audit` flags; None if too few to judge."""
    votes, user_order, _ = Votes.anonymous(data, seed)
    if not can_judge(votes):
        return None
    unlabelled = np.zeros(votes.n_users, dtype=bool)
    log_odds = find_groups(Survey(votes), least_strength(sensitivity), unlabelled)[1]
    return (log_odds > 0)[np.argsort(user_order)]


def _judge(
    survey: Survey, known: np.ndarray, least: float, seed: int
) -> tuple[list[Group], np.ndarray]:
    if not can_train(known):
        groups, log_odds = find_groups(survey, least, known == 1)
        for group in groups:
            if cleared(group, known):
                log_odds[group.users] = -1
        return groups, log_odds
    # These log odds become a feature, so the labels must not shape them.
    groups, log_odds = find_groups(survey, least, np.zeros(len(known), dtype=bool))
    learned = learned_odds(survey, log_odds, known, seed) - 2 * np.log(least)
    for group in groups:
        # The labels may all come from an older attack, and say nothing about this one.
        labels = known[group.users]
        if not (labels == 0).any() and (labels == 1).sum() < FEWEST_PER_CLASS:
            learned[group.users] = np.maximum(learned, log_odds)[group.users]
    return groups, learned


def _user_table(
    witness: Witness,
    groups: list[Group],
    log_odds: np.ndarray,
    known: np.ndarray,
    deeds: np.ndarray,
    judged: bool,
) -> pd.DataFrame:
    numbers = np.zeros(len(known), dtype=np.int64)
    for number, group in enumerate(groups, start=1):
        numbers[group.users] = number
    alone = "Resembles the labelled fakes." if can_train(known) else "Part of a small group."
    deeds[(log_odds > 0) & (numbers == 0)] = alone
    deeds[known == 1], deeds[known == 0] = "Labelled fake.", "Labelled genuine."
    reasons = deeds + " " + witness.oddities() if judged else deeds
    columns = {
        "score": expit(log_odds),
        "flagged": log_odds > 0,
        "reason": pd.Index(reasons, dtype=str).str.strip(),
        "group": pd.arrays.IntegerArray(numbers, numbers == 0),
        "n_ratings": witness.survey.votes.user_counts,
    }
    return pd.DataFrame(columns, witness.users).iloc[np.argsort(-log_odds, kind="stable")]


def _notes(votes: Votes, known: np.ndarray, judged: bool) -> list[str]:
    if not judged:
        return [
            f"An audit needs {FEWEST_USERS} accounts with two or more ratings, "
            f"and {FEWEST_ITEMS} items with three or more."
        ]
    notes = []
    if not np.isnan(known).all() and not can_train(known):
        notes.append(
            f"No classifier was trained: that takes {FEWEST_PER_CLASS} labels of each kind. "
            "The labels only guided the search for groups."
        )
    if votes.clock is None:
        notes.append("No usable timestamps, so bursts in time were not looked for.")
    return notes
