"""Block estimates for the four KNN classes."""

from typing import Any

import numpy as np
from surprise import KNNBaseline, KNNBasic, KNNWithMeans, KNNWithZScore

from shilltest_surprise.knn_kernel import Tile, make_tile, weighted_means
from shilltest_surprise.trainset import as_rows
from shilltest_surprise.vectors import LANES


class KnnEstimates:
    """Each class predicts `center + spread * (weighted mean of standardized ratings)`."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._sim = np.ascontiguousarray(model.sim, dtype=float)
        self._rows = rows = as_rows(model.yr, model.n_y)
        self._x_center, self._y_center = np.zeros(model.n_x), np.zeros(model.n_y)
        self._spread = model.sigmas if isinstance(model, KNNWithZScore) else np.ones(model.n_x)
        self._fallback = 0.0
        if isinstance(model, KNNWithMeans | KNNWithZScore):
            self._x_center = model.means
        elif isinstance(model, KNNBaseline):
            self._x_center, self._y_center = model.trainset.global_mean + model.bx, model.by
        else:
            self._fallback = float(model.trainset.global_mean)
        centers = self._x_center[rows.others] + np.repeat(self._y_center, np.diff(rows.starts))
        self._values = (rows.ratings - centers) / self._spread[rows.others]
        self._tiles: dict[bytes, Tile] = {}

    def __call__(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        model, rows = self._model, self._rows
        xs, ys = model.switch(users, items)
        estimates = np.empty((len(users), len(items)))
        ys_by_xs = estimates.T if model.sim_options["user_based"] else estimates
        # An item-based model sees the same xs for every block of users: keep their tiles.
        known, self._tiles = self._tiles, {}
        for start in range(0, len(xs), LANES):
            own = xs[start : start + LANES]
            tile = known.get(own.tobytes()) or make_tile(self._sim, own)
            if not model.sim_options["user_based"]:
                self._tiles[own.tobytes()] = tile
            means = weighted_means(
                *tile, ys, rows.starts, rows.others, self._values,
                int(model.k), int(np.ceil(model.min_k)), self._fallback,
            )  # fmt: skip
            ys_by_xs[:, start : start + LANES] = means[:, : len(own)]
        shape = (-1, 1) if model.sim_options["user_based"] else (1, -1)
        if isinstance(model, KNNWithZScore):
            estimates *= self._spread[xs].reshape(shape)
        if not isinstance(model, KNNBasic):
            estimates += self._x_center[xs].reshape(shape)
        if isinstance(model, KNNBaseline):
            estimates += self._y_center[ys].reshape(shape[::-1])
        return estimates
