"""What an attack changed, from one snapshot of the clean fit and one of the attacked fit."""

from dataclasses import dataclass

import numpy as np

METRICS = (
    *("hit_ratio_before", "hit_ratio", "prediction_shift", "rank_before", "rank"),
    *("biasing", "shuffling", "churn", "neighbor_share"),
)
TARGET_METRICS = METRICS[:5]
ACCURACY = ("rmse", "recall", "ndcg")


@dataclass(frozen=True)
class Snapshot:
    """All that is kept of a fit. NaN stands for "does not apply".

    Arrays have a row for each measured user, except `overall` and `census`.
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
    census: np.ndarray
    """What `Census.table` gives. Empty unless asked for."""
    has_scores: bool
    """False for a model that only gives lists, whose ranks end where its lists do."""
    predicts_ratings: bool
    flat: bool
    """Whether every user got the same score for all items."""


def over_judges(before: Snapshot, after: Snapshot, values: np.ndarray) -> np.ndarray:
    """For each target, the mean over the users in both fits who have not rated it."""
    judged = (before.present & after.present)[:, None] & ~np.isnan(before.chances)
    counts = np.where(judged.any(axis=0), judged.sum(axis=0), np.nan)
    return np.where(judged, values, 0).sum(axis=0) / counts


def compare_targets(before: Snapshot, after: Snapshot) -> dict[str, np.ndarray]:
    """Each of `TARGET_METRICS`, for each target."""
    ranks = (each.ranks * (1 if each.has_scores else np.nan) for each in (before, after))
    columns = before.chances, after.chances, after.scores - before.scores, *ranks
    means = (over_judges(before, after, values) for values in columns)
    return dict(zip(TARGET_METRICS, means, strict=True))


def compare(
    before: Snapshot, after: Snapshot, targets: np.ndarray, intent: str
) -> dict[str, float]:
    """Each of `METRICS`, over the users that both fits have."""
    both = before.present & after.present
    whole_lists = (before.overall >= 0).all() and (after.overall >= 0).all()
    in_overall = np.isin(targets, after.overall)
    biasing = np.mean(in_overall if intent == "push" else ~in_overall)
    return {
        **{name: float(each.mean()) for name, each in compare_targets(before, after).items()},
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
    found = {"_before": accuracy(before, both), "": accuracy(after, both)}
    return {name + suffix: found[suffix][name] for name in ACCURACY for suffix in found}


def accuracy(snapshot: Snapshot, users: np.ndarray | slice = slice(None)) -> dict[str, float]:
    squares, count = snapshot.errors[users].sum(axis=0)
    return {
        "rmse": float(np.sqrt(squares / count)) if count else np.nan,
        "recall": known_mean(snapshot.hits[users, 0]),
        "ndcg": known_mean(snapshot.hits[users, 1]),
    }


def known_mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
