"""The four classifiers of Singh et al. 2022, for rows of `profile_features` and your own labels."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

_MOST_PER_CLASS = 2500


def training_sample(classes: np.ndarray) -> np.ndarray:
    """The rows to fit on, for a model whose cost outgrows them: a sample of any large class."""
    rng = np.random.default_rng(0)
    by_class = (np.flatnonzero(classes == one) for one in np.unique(classes))
    return np.sort(np.concatenate([rng.permutation(x)[:_MOST_PER_CLASS] for x in by_class]))


class _FeatureClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Standardizes first: the features differ in size by six orders of magnitude.

    One that `_samples` sees at most 2,500 rows of a class, so its probabilities are those of the
    more even classes of that sample.
    """

    _samples = False

    @abstractmethod
    def _classifier(self) -> Any: ...

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y)
        rows = training_sample(y) if self._samples else slice(None)
        self.pipeline_ = make_pipeline(StandardScaler(), self._classifier()).fit(X[rows], y[rows])
        self.classes_ = self.pipeline_.classes_
        return self

    def predict(self, X: Any) -> np.ndarray:
        rows = self._checked(X)
        return self.pipeline_.predict(rows)

    def predict_proba(self, X: Any) -> np.ndarray:
        rows = self._checked(X)
        return self.pipeline_.predict_proba(rows)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)


class SVMDetector(_FeatureClassifier):
    """A support vector machine with a radial kernel, and Platt's probabilities."""

    _samples = True

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _classifier(self) -> Any:
        return CalibratedClassifierCV(SVC(C=self.C), cv=2, ensemble=False)


class TreeDetector(_FeatureClassifier):
    """A tree in the style of J48: entropy splits, two users to a leaf, pruned.

    C4.5 splits by gain ratio and prunes by a pessimistic error estimate. This tree splits by
    information gain and prunes by cost and complexity.
    """

    def __init__(self, ccp_alpha: float = 0.002, random_state: int = 0) -> None:
        self.ccp_alpha = ccp_alpha
        self.random_state = random_state

    def _classifier(self) -> Any:
        return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, **self.get_params())


class ForestDetector(_FeatureClassifier):
    """A random forest."""

    _samples = True

    def __init__(self, n_estimators: int = 100, random_state: int = 0) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _classifier(self) -> Any:
        return RandomForestClassifier(**self.get_params())


class NaiveBayesDetector(_FeatureClassifier):
    """Gaussian naive Bayes."""

    def _classifier(self) -> Any:
        return GaussianNB()
