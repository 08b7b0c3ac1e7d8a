"""Blocks of unclipped estimates from a model's fitted state, for inner ids."""

from collections.abc import Callable
from typing import Any

import numpy as np
import surprise
from scipy.sparse import csr_array

from shilltest.models.repeated import LastAnswer
from shilltest_surprise.knn import KnnEstimates
from shilltest_surprise.trainset import as_rows

Estimates = Callable[[np.ndarray, np.ndarray], np.ndarray]
KNN_CLASSES = surprise.KNNBasic, surprise.KNNWithMeans, surprise.KNNWithZScore, surprise.KNNBaseline


def _baselines(model: Any) -> Estimates:
    return lambda users, items: model.trainset.global_mean + model.bu[users, None] + model.bi[items]


def _factors(model: Any, user_factors: np.ndarray | None = None) -> Estimates:
    tastes = model.pu if user_factors is None else user_factors
    item_factors = LastAnswer(model.qi.__getitem__)

    def estimates(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        products = tastes[users] @ item_factors(items).T
        if getattr(model, "biased", True):
            products += _baselines(model)(users, items)
        return products

    return estimates


def _rated(model: Any) -> csr_array:
    trainset = model.trainset
    rows = as_rows(trainset.ur, trainset.n_users)
    shape = (trainset.n_users, trainset.n_items)
    return csr_array((np.ones(len(rows.others)), rows.others, rows.starts), shape=shape)


def _factors_with_feedback(model: Any) -> Estimates:
    rated = _rated(model)
    return _factors(model, model.pu + rated @ model.yj / np.sqrt(np.diff(rated.indptr))[:, None])


def _slopes(model: Any) -> Estimates:
    rated, user_means = _rated(model), np.asarray(model.user_mean)
    compared = np.ascontiguousarray(model.freq.T > 0)
    slopes = np.where(compared, model.dev.T, 0).copy(order="C")
    counts = compared.astype(np.float32)

    def estimates(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        own = rated[users]
        used = np.maximum((own.astype(np.float32) @ counts)[:, items], 1)
        return user_means[users, None] + (own @ slopes)[:, items] / used

    return estimates


def _clusters(model: Any) -> Estimates:
    user_part = model.user_mean - model.avg_cltr_u[model.cltr_u]
    item_part = model.item_mean - model.avg_cltr_i[model.cltr_i]

    def estimates(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        by_user_cluster = model.avg_cocltr[:, model.cltr_i[items]] + item_part[items]
        return by_user_cluster[model.cltr_u[users]] + user_part[users, None]

    return estimates


_BY_CLASS: dict[type, Callable[[Any], Estimates]] = {
    **dict.fromkeys(KNN_CLASSES, KnnEstimates),
    surprise.BaselineOnly: _baselines,
    surprise.SVD: _factors,
    surprise.NMF: _factors,
    surprise.SVDpp: _factors_with_feedback,
    surprise.SlopeOne: _slopes,
    surprise.CoClustering: _clusters,
}


def block_estimates(model: Any) -> Estimates | None:
    """The fast path, or None where only the model's own `predict` can be trusted."""
    stock = next((parent for parent in type(model).__mro__ if parent in _BY_CLASS), None)
    if stock is None or any(_overrides(model, stock, name) for name in _PREDICTS_THROUGH):
        return None
    trainset = model.trainset
    if (len(trainset.ur), len(trainset.ir)) != (trainset.n_users, trainset.n_items):
        return None  # a subclass dropped some, which `predict` then takes as unknown
    # How Surprise orders NaN similarities is an accident of its heap.
    if stock in KNN_CLASSES and np.isnan(np.sum(model.sim)):
        return None
    return _BY_CLASS[stock](model)


_PREDICTS_THROUGH = ("predict", "estimate", "default_prediction", "switch")


def _overrides(model: Any, stock: type, name: str) -> bool:
    return name in vars(model) or getattr(type(model), name, None) is not getattr(stock, name, None)
