"""The two proposals of Singh et al. 2022: learn what genuine users are like, flag all others."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler
from sklearn.svm import OneClassSVM
from sklearn.utils.validation import check_is_fitted, validate_data

from shilltest.ratings import load

_BLOCK_CELLS = 1_000_000


def rated_item_correlation(ratings: Any) -> pd.DataFrame:
    """For each user: `length`, and `ric`, the mean cosine between two items that they rated.

    An item is the set of its raters. The user's own rating is left out of each overlap.
    """
    data = load(ratings)
    rated = data.sparse(np.ones(len(data)))
    weights = data.item_counts[data.item_codes] ** -0.5
    weighted, by_item = data.sparse(weights), rated.T.tocsr()
    # Summed over pairs of a user's items, cosines are squared overlaps with other users.
    step = max(_BLOCK_CELLS // data.n_users, 1)
    blocks = (weighted[start : start + step] @ by_item for start in range(0, data.n_users, step))
    squares = np.concatenate([block.power(2).sum(axis=1) for block in blocks])
    n = data.user_counts
    own_share = np.bincount(data.user_codes, weights) ** 2 - np.bincount(
        data.user_codes, weights**2
    )
    ric = np.maximum(squares - n - own_share, 0) / np.maximum(n * (n - 1), 1)
    return pd.DataFrame({"ric": ric, "length": n}, index=data.users)


class _OneClassDetector(BaseEstimator, ABC):
    """Learns from the rows labelled 0, or from all rows without labels. Predicts 1 for a fake."""

    def __init__(self, false_alarms: float = 0.02) -> None:
        self.false_alarms = false_alarms

    @abstractmethod
    def _learn(self, trusted: np.ndarray) -> None: ...

    @abstractmethod
    def _strangeness(self, rows: np.ndarray) -> np.ndarray: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = validate_data(self, X)
        trusted = rows if y is None else rows[np.asarray(y) == 0]
        self._learn(trusted)
        self.threshold_ = np.quantile(self._strangeness(trusted), 1 - self.false_alarms)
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
        steps = StandardScaler(), PowerTransformer(), OneClassSVM(nu=max(self.false_alarms, 1e-3))
        self.pipeline_ = make_pipeline(*steps).fit(trusted)

    def _strangeness(self, rows: np.ndarray) -> np.ndarray:
        return -self.pipeline_.decision_function(rows)


class ItemCorrelationDetector(_OneClassDetector):
    """On rows of `rated_item_correlation`: items too alike, or unalike, for a profile's length."""

    def _learn(self, trusted: np.ndarray) -> None:
        self.trend_ = LinearRegression().fit(np.log(trusted[:, 1:]), trusted[:, 0])

    def _strangeness(self, rows: np.ndarray) -> np.ndarray:
        return np.abs(rows[:, 0] - self.trend_.predict(np.log(rows[:, 1:])))
