"""What an attack changed, from one snapshot of the clean fit and one of the attacked fit."""

from dataclasses import dataclass

import numpy as np

METRICS = (
    *("hit_ratio_before", "hit_ratio", "prediction_shift", "rank_before", "rank"),
    *("biasing", "shuffling", "churn", "neighbor_share"),
)
ACCURACY = ("rmse", "recall", "ndcg")


@dataclass(frozen=True)
class Snapshot:
    """All that is kept of a fit. NaN stands for "does not apply".

    Arrays have a row for each measured user, except `overall` and `exposure`.
    """

    present: np.ndarray
    """False for a user whom a defense removed."""
    lists: np.ndarray
    """Top-N item numbers, padded with -1."""
    chances: np.ndarray
    """Users by targets: the chance of a place in the top-N. NaN where the user rated it."""
    ranks: np.ndarray
    scores: np.ndarray
    neighbor_shares: np.ndarray
    errors: np.ndarray
    """The sum of squared errors on held-out ratings, and their number."""
    hits: np.ndarray
    """Recall and nDCG on held-out items."""
    overall: np.ndarray
    """The overall top-N, padded with -1."""
    exposure: np.ndarray
    """For each item, the expected number of lists that hold it. Empty unless asked for."""
    predicts_ratings: bool


def compare(
    before: Snapshot, after: Snapshot, targets: np.ndarray, intent: str
) -> dict[str, float]:
    """Each of `METRICS`, over the users that both fits have."""
    both = before.present & after.present
    unrated = both[:, None] & ~np.isnan(before.chances)

    def over_targets(values: np.ndarray) -> float:
        judged = zip(values.T, unrated.T, strict=True)
        means = [column[rows].mean() for column, rows in judged if rows.any()]
        return float(np.mean(means)) if means else np.nan

    whole_lists = (before.overall >= 0).all() and (after.overall >= 0).all()
    in_overall = np.isin(targets, after.overall)
    biasing = np.mean(in_overall if intent == "push" else ~in_overall)
    return {
        "hit_ratio_before": over_targets(before.chances),
        "hit_ratio": over_targets(after.chances),
        "prediction_shift": over_targets(after.scores - before.scores),
        "rank_before": over_targets(before.ranks),
        "rank": over_targets(after.ranks),
        "biasing": float(biasing) if whole_lists else np.nan,
        "shuffling": float(np.mean(before.overall != after.overall)) if whole_lists else np.nan,
        "churn": known_mean(churn_by_user(before, after)),
        "neighbor_share": known_mean(after.neighbor_shares[both]),
    }


def churn_by_user(before: Snapshot, after: Snapshot) -> np.ndarray:
    """The share of each user's list that was replaced."""
    listed = before.lists >= 0
    together = np.sort(np.hstack([before.lists, after.lists]), axis=1)
    kept = ((together[:, 1:] == together[:, :-1]) & (together[:, 1:] >= 0)).sum(axis=1)
    judged = before.present & after.present & listed.any(axis=1)
    return np.where(judged, 1 - kept / np.maximum(listed.sum(axis=1), 1), np.nan)


def compare_accuracy(before: Snapshot, after: Snapshot) -> dict[str, float]:
    """Each of `ACCURACY`, before and after, over the users that both fits have."""
    both = before.present & after.present
    found = {}
    for suffix, snapshot in (("_before", before), ("", after)):
        squares, count = snapshot.errors[both].sum(axis=0)
        found[f"rmse{suffix}"] = float(np.sqrt(squares / count)) if count else np.nan
        found[f"recall{suffix}"] = known_mean(snapshot.hits[both, 0])
        found[f"ndcg{suffix}"] = known_mean(snapshot.hits[both, 1])
    return {name + suffix: found[name + suffix] for name in ACCURACY for suffix in ("_before", "")}


def known_mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
