"""From a fitted model to a snapshot. Masking, ranking and ties are the same for every library."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shilltest.compiling import kernel
from shilltest.errors import ModelError
from shilltest.evaluation.measuring.census import Census
from shilltest.evaluation.measuring.metrics import Snapshot
from shilltest.evaluation.measuring.view import Targets, View
from shilltest.models import Scorer, ranking
from shilltest.models.blocks import score_block
from shilltest.ratings import IndexedRatings
from shilltest.ratings.ids import find_ids

_BLOCK_CELLS, _MOST_BLOCK_CELLS = 500_000, 4_000_000
_ROW_MULTIPLE = 128  # vector kernels work on whole tiles of users


def observe(view: View, scorer: Scorer, fitted: IndexedRatings, targets: Targets) -> Snapshot:
    """Measure a model that learned from `fitted`, a block of users at a time.

    Without targets, it takes a census of all items.
    """
    data, held_out, n = view.data_for(targets), view.held_out, view.top_n
    has_scores = bool(getattr(scorer, "has_scores", True))
    predicts_ratings = has_scores and bool(getattr(scorer, "predicts_ratings", False))
    tested = held_out if predicts_ratings else None
    catalog = view.catalog(targets)
    others = np.arange(data.n_items) if not targets else tested.matrix.indices if tested else []
    items = np.concatenate([catalog, np.setdiff1d(others, catalog)]).astype(int)
    columns = np.full(data.n_items, len(items))
    columns[items] = np.arange(len(items))
    item_ids = data.items[items]
    known_items = fitted.items.get_indexer(item_ids) >= 0  # `isin` is slow on text

    n_users = len(view.users)
    present = fitted.users.get_indexer(data.users[view.users]) >= 0
    if not present.any():
        raise ModelError("The defense removed every measured user.")
    lists = np.full((n_users, n), -1, np.int32)
    chances, ranks, target_scores = np.full((3, n_users, len(targets)), np.nan)
    neighbor_shares, errors = np.full(n_users, np.nan), np.zeros((n_users, 2))
    totals, raters = np.zeros((2, len(items)))
    census = None if targets else Census(items, len(catalog))
    flat, unlisted = has_scores, getattr(scorer, "unlisted_score", None)

    for rows in _blocks(n_users, len(items)):
        users = view.users[rows]
        scores = score_block(scorer, data.users[users], item_ids, known_items)
        rated = data.matrix[users].tocoo()
        scored = columns[rated.col] < len(items)
        seen = rated.row[scored], columns[rated.col[scored]]
        scores[seen] = 0
        _require_number(_add_columns(scores, -np.inf if unlisted is None else unlisted, totals))
        if tested:
            errors[rows] = tested.errors(users, scores, columns)
        raters += np.bincount(seen[1], minlength=len(items))
        scores[seen] = -np.inf

        ranked = np.ascontiguousarray(scores[:, : len(catalog)])
        flat = flat and all(_is_flat(row, n) for row in ranked)
        best = ranking.top_columns(ranked, n, ranking.TIE_TOLERANCE)
        lists[rows] = np.where(best >= 0, catalog[best], -1)
        if census:
            is_rated = np.zeros(scores.shape, bool)
            is_rated[seen] = True
            census.add(scores, best, is_rated)
        for place, column in enumerate(columns[list(targets)]):
            own = ranked[:, column].copy()
            chances[rows, place], rank = ranking.chance_and_rank(ranked, own, n)
            chances[rows[seen[0][seen[1] == column]], place] = np.nan
            if (out := own == -np.inf).any():  # level with all else that is never recommended
                unrated = len(catalog) - np.bincount(seen[0], seen[1] < len(catalog), len(rows))
                rank[out] = (_count_running(ranked, np.flatnonzero(out)) + 1 + unrated[out]) / 2
            ranks[rows, place] = rank
            if has_scores:
                target_scores[rows, place] = np.where(
                    out, np.nan if unlisted is None else unlisted, own
                )
        if hasattr(scorer, "neighbors") and len(kept := rows[present[rows]]):
            nearest = scorer.neighbors(data.users[view.users[kept]])
            neighbor_shares[kept] = _fake_shares(nearest, data.users)

    if (lists[present] < 0).all():
        raise ModelError(
            "The model recommends nothing to anyone, so nothing was measured. Lists must hold "
            f"items that the user has not rated, with {view.floor} or more ratings."
        )
    judges = (n_users - raters)[: len(catalog)]
    means = totals[: len(catalog)] / np.maximum(judges, 1)
    means[(judges == 0) | (not has_scores)] = -np.inf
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
        census=census.table() if census else np.empty(0),
        has_scores=has_scores,
        predicts_ratings=predicts_ratings,
        flat=flat,
    )


def _blocks(n_users: int, n_items: int) -> Iterator[np.ndarray]:
    size = max(_BLOCK_CELLS // n_items // _ROW_MULTIPLE, 1) * _ROW_MULTIPLE
    size = min(size, max(_MOST_BLOCK_CELLS // n_items, 1))
    return (np.arange(start, min(start + size, n_users)) for start in range(0, n_users, size))


@kernel()
def _add_columns(scores: np.ndarray, unlisted: float, totals: np.ndarray) -> float:
    """Add each column to its total. Returns a score that is NaN or infinite, or else 0."""
    for row in scores:
        n_bad = 0
        for column in range(len(row)):
            totals[column] += row[column] if row[column] > -np.inf else unlisted
            n_bad += not row[column] < np.inf
        if n_bad:
            return row[np.argmin(row < np.inf)]
    return 0.0


@kernel()
def _count_running(scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(rows), np.int64)
    for at in range(len(rows)):
        row, count = scores[rows[at]], 0
        for column in range(len(row)):
            count += row[column] > -np.inf
        counts[at] = count
    return counts


def _require_number(score: float) -> None:
    if not score < np.inf:
        raise ModelError(
            f"The model gave the score {score}, which cannot be ranked. "
            "Return finite scores, or minus infinity for an item that is never recommended."
        )


def _is_flat(scores: np.ndarray, n: int) -> bool:
    """Whether a user's list is pure chance, or empty."""
    running = scores[scores > -np.inf]
    if len(running) <= n:
        return not len(running)
    return bool(np.ptp(running) <= ranking.TIE_TOLERANCE * abs(running[0]))


def _fake_shares(neighbors: np.ndarray, genuine: pd.Index) -> np.ndarray:
    ids = pd.Index(np.ravel(neighbors))
    # Matching other spellings is slow where many ids are unknown, as the fakes' are.
    fake = (genuine.get_indexer(ids) if ids.dtype == genuine.dtype else find_ids(genuine, ids)) < 0
    return fake.reshape(np.shape(neighbors)).mean(axis=1)
