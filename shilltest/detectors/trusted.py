"""The two proposals of Singh et al. 2022: learn what genuine users are like, flag all others."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.utils.validation import check_is_fitted, validate_data

from shilltest.compiling import kernel
from shilltest.detectors.classifiers import training_sample
from shilltest.ratings import load
from shilltest.ratings.ids import require_ids


def rated_item_correlation(ratings: Any, trusted: Any = None) -> pd.DataFrame:
    """For each user: `length`, and `ric`, the mean cosine between two items that they rated.

    An item is the set of its raters among the `trusted` users (default: all), less the user.
    """
    data = load(ratings)
    is_trusted = np.full(data.n_users, trusted is None)
    if trusted is not None:
        is_trusted[require_ids(data.users, trusted, "trusted user")] = True
    counted = is_trusted[data.user_codes].astype(float)
    others = np.bincount(data.item_codes, counted)[data.item_codes] - counted
    weights = np.where(others > 0, np.maximum(others, 1) ** -0.5, 0)
    matrix = data.sparse(weights)
    by_item = matrix.tocsc()
    pairs = _sum_over_pairs(
        (matrix.indptr, matrix.indices, matrix.data),
        (by_item.indptr, by_item.indices, by_item.data),
        is_trusted,
    )
    n = data.user_counts
    return pd.DataFrame({"ric": pairs / np.maximum(n * (n - 1), 1), "length": n}, index=data.users)


@kernel()
def _sum_over_pairs(
    by_user: tuple[np.ndarray, ...], by_item: tuple[np.ndarray, ...], trusted: np.ndarray
) -> np.ndarray:
    """Per user, over pairs of its items: their weights times their other trusted co-raters."""
    (starts, items, weights), (item_starts, raters, their_weights) = by_user, by_item
    sums, together = np.zeros(len(trusted)), np.zeros(len(item_starts) - 1)
    for item in range(len(together)):
        audience = raters[item_starts[item] : item_starts[item + 1]]
        for user in audience:
            for other in items[starts[user] : starts[user + 1]]:
                together[other] += trusted[user]
        for place, user in enumerate(audience):
            total = 0.0
            for row in range(starts[user], starts[user + 1]):
                if items[row] != item:
                    total += (together[items[row]] - trusted[user]) * weights[row]
            sums[user] += total * their_weights[item_starts[item] + place]
        for user in audience:
            for other in items[starts[user] : starts[user + 1]]:
                together[other] = 0
    return sums


class _OneClassDetector(BaseEstimator, ABC):
    """Learns from the rows labelled 0, or from all rows without labels. Predicts 1 for a fake.

    The boundary leaves out a share `nu` of the trusted rows, and somewhat more of new ones.
    """

    def __init__(self, nu: float = 0.05) -> None:
        self.nu = nu

    @abstractmethod
    def _learn(self, trusted: np.ndarray) -> None: ...

    @abstractmethod
    def _strangeness(self, rows: np.ndarray) -> np.ndarray: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = validate_data(self, X)
        trusted = rows if y is None else rows[np.asarray(y) == 0]
        self._learn(trusted)
        self.threshold_ = np.quantile(self._strangeness(trusted), 1 - self.nu)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Above 0 for a suspected fake."""
        check_is_fitted(self)
        return self._strangeness(validate_data(self, X, reset=False)) - self.threshold_

    def predict(self, X: Any) -> np.ndarray:
        return (self.decision_function(X) > 0).astype(int)


class TrustedUsersDetector(_OneClassDetector):
    """A one-class SVM on rows of `profile_features`."""

    def _learn(self, trusted: np.ndarray) -> None:
        sample = trusted[training_sample(np.zeros(len(trusted)))]
        self.pipeline_ = make_pipeline(StandardScaler(), OneClassSVM(nu=self.nu)).fit(sample)

    def _strangeness(self, rows: np.ndarray) -> np.ndarray:
        return -self.pipeline_.decision_function(rows)


class ItemCorrelationDetector(_OneClassDetector):
    """On rows of `rated_item_correlation`: items too alike, or unalike, for a profile's length."""

    def _learn(self, trusted: np.ndarray) -> None:
        self.trend_ = LinearRegression().fit(np.log(trusted[:, 1:]), trusted[:, 0])

    def _strangeness(self, rows: np.ndarray) -> np.ndarray:
        return np.abs(rows[:, 0] - self.trend_.predict(np.log(rows[:, 1:])))
