"""From a fitted model to a snapshot. Masking, ranking and ties are the same for every library."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shilltest.errors import InputError, ModelError, ShilltestWarning
from shilltest.evaluation.holdout import HeldOut
from shilltest.metrics import Snapshot
from shilltest.models import NumberedScorer, Scorer, ranking
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import find_ids

_BLOCK_CELLS, _MOST_BLOCK_CELLS = 500_000, 8_000_000
_ROW_MULTIPLE = 128  # vector kernels work on whole tiles of users


@dataclass(frozen=True)
class View:
    """Who is measured, and on which items. Users and items are numbers into `data`."""

    data: IndexedRatings
    users: np.ndarray
    tie_order: np.ndarray
    """All items, in the order that breaks ties in lists."""
    floor: int
    top_n: int
    held_out: HeldOut | None = None

    def catalog(self, targets: np.ndarray) -> np.ndarray:
        ranked = self.data.item_counts >= self.floor
        ranked[targets] = True
        return self.tie_order[ranked[self.tie_order]]

    def check(self, targets: np.ndarray) -> None:
        """Refuse a view in which the numbers would mean nothing."""
        catalog, n = self.catalog(targets), self.top_n
        rated = self.data.sparse(np.ones(len(self.data), np.int32))[self.users]
        unrated = len(catalog) - np.median(rated[:, catalog].sum(axis=1))
        if len(catalog) < 2 * n or unrated <= n:
            raise InputError(
                f"Too few items for a top-{n}: {len(catalog):,} have {self.floor} or more ratings "
                f"and a typical user has not rated {unrated:,.0f} of them, so nearly any item "
                "would be a hit. Lower top_n (--top-n) or min_item_ratings (--min-item-ratings)."
            )
        by_everyone = targets[rated[:, targets].sum(axis=0) == len(self.users)]
        if len(by_everyone):
            target = self.data.items[by_everyone].tolist()[0]
            raise InputError(
                f"Every measured user has rated the target {target!r}, "
                "so it is in nobody's list. Choose another target."
            )


def observe(
    view: View, scorer: Scorer, fitted: IndexedRatings, targets: np.ndarray, exposure: bool = False
) -> Snapshot:
    """Measure a model that was fitted on `fitted`, a block of users at a time."""
    data, held_out, n = view.data, view.held_out, view.top_n
    has_scores = bool(getattr(scorer, "has_scores", True))
    predicts_ratings = has_scores and bool(getattr(scorer, "predicts_ratings", False))
    catalog = items = view.catalog(targets)
    if held_out and predicts_ratings:
        items = np.concatenate([catalog, np.setdiff1d(held_out.matrix.indices, catalog)])
    columns = np.full(data.n_items, len(items))
    columns[items] = np.arange(len(items))

    n_users = len(view.users)
    present = data.users[view.users].isin(fitted.users)
    if not present.any():
        raise ModelError("The defense removed every measured user.")
    lists = np.full((n_users, n), -1, np.int32)
    chances, ranks, target_scores = np.full((3, n_users, len(targets)), np.nan)
    neighbor_shares, errors = np.full(n_users, np.nan), np.zeros((n_users, 2))
    totals, raters = np.zeros(len(catalog)), np.zeros(len(catalog))
    exposures = np.zeros(data.n_items if exposure else 0)
    known_items = data.items[items].isin(fitted.items)

    for rows in _blocks(np.flatnonzero(present), len(items)):
        users = view.users[rows]
        scores = _score(scorer, data.users[users], data.items[items], known_items)
        rated = data.matrix[users].tocoo()
        scored = columns[rated.col] < len(items)
        scores[rated.row[scored], columns[rated.col[scored]]] = 0
        _require_numbers(scores)
        if held_out and predicts_ratings:
            errors[rows] = held_out.errors(users, scores, columns)
            scores = np.ascontiguousarray(scores[:, : len(catalog)])
        ranked = columns[rated.col] < len(catalog)
        seen = rated.row[ranked], columns[rated.col[ranked]]
        totals += scores.sum(axis=0)
        raters += np.bincount(seen[1], minlength=len(catalog))
        scores[seen] = -np.inf

        best = ranking.top_columns(scores, n, ranking.TIE_TOLERANCE)
        lists[rows] = np.where(best >= 0, catalog[best], -1)
        if exposure:
            exposures[catalog] += ranking.exposure(scores, best)
        for place, column in enumerate(columns[targets]):
            own = scores[:, column].copy()
            chances[rows, place], rank = ranking.chance_and_rank(scores, own, n)
            chances[rows[seen[0][seen[1] == column]], place] = np.nan
            if has_scores:
                ranks[rows, place] = rank
                target_scores[rows, place] = np.where(own > -np.inf, own, np.nan)
        if hasattr(scorer, "neighbors"):
            neighbor_shares[rows] = _fake_shares(scorer.neighbors(data.users[users]), data.users)

    judges = present.sum() - raters
    means = np.where((judges > 0) & has_scores, totals / np.maximum(judges, 1), -np.inf)
    if has_scores and len(np.unique(means[judges > 0].round(12))) == 1:
        warnings.warn(
            "A model scores all items alike, so its lists are chance.",
            ShilltestWarning,
            stacklevel=1,
        )
    overall = ranking.top_columns(means[None], n, ranking.TIE_TOLERANCE)[0]
    return Snapshot(
        present=present,
        lists=lists,
        chances=chances,
        ranks=ranks,
        scores=target_scores,
        neighbor_shares=neighbor_shares,
        errors=errors,
        hits=held_out.hits(view.users, lists) if held_out else np.full((n_users, 2), np.nan),
        overall=np.where(overall >= 0, catalog[overall], -1),
        exposure=exposures,
        predicts_ratings=predicts_ratings,
    )


def _blocks(rows: np.ndarray, n_items: int) -> Iterator[np.ndarray]:
    size = max(_BLOCK_CELLS // n_items // _ROW_MULTIPLE, 1) * _ROW_MULTIPLE
    size = min(size, max(_MOST_BLOCK_CELLS // n_items, 1))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _score(scorer: Scorer, users: pd.Index, items: pd.Index, known: np.ndarray) -> np.ndarray:
    """A block that is ours to change. Items that a defense removed are out of the running."""
    answer = scorer.score(users.to_numpy(), items[known].to_numpy())
    if isinstance(answer, pd.DataFrame):  # its labels decide, where it has any
        for axis, asked in enumerate((users, items[known])):
            if not isinstance(answer.axes[axis], pd.RangeIndex):
                answer = answer.reindex(asked, axis=axis)
    # A user's scorer may hand out an array that it keeps.
    given = np.array(
        answer, float, order="C", copy=None if isinstance(scorer, NumberedScorer) else True
    )
    if given.shape != (len(users), known.sum()):
        raise ModelError(
            f"score() returned the shape {given.shape} for {len(users)} users and {known.sum()} "
            "items. Return an array of users by items."
        )
    if known.all():
        return given
    scores = np.full((len(users), len(items)), -np.inf)
    scores[:, known] = given
    return scores


def _require_numbers(scores: np.ndarray) -> None:
    if not (highest := scores.max()) < np.inf:
        raise ModelError(
            f"The model gave the score {highest}, which cannot be ranked. "
            "Return finite scores, or minus infinity for an item that is never recommended."
        )


def _fake_shares(neighbors: np.ndarray, genuine: pd.Index) -> np.ndarray:
    fake = find_ids(genuine, pd.Index(np.ravel(neighbors))) < 0
    return fake.reshape(np.shape(neighbors)).mean(axis=1)
