"""What the detectors that read a whole rating set have in common."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from shilltest.auditing.known_labels import align_labels
from shilltest.auditing.votes import Votes
from shilltest.errors import require_count
from shilltest.ratings import load


class RatingsDetector(BaseEstimator, ABC):
    """Judges the users of the ratings that it is fitted on, as a clustering estimator does.

    After `fit`, `scores_` (higher is more suspicious) and `labels_` (1 for flagged) are Series
    indexed by user, in order of first appearance.
    """

    seed: int

    def fit(self, ratings: Any, y: Any = None) -> Self:
        """`y` maps some users to 1 (fake) or 0; only a detector that learns from it needs it."""
        data = load(ratings)
        known = align_labels(y, data.users)[0]
        votes = Votes.from_ratings(data, require_count("seed", self.seed, 0))
        scores, flagged = self._judge(votes, known[votes.source_users])
        places = np.argsort(votes.source_users)
        self.scores_ = pd.Series(scores[places], data.users, float, "score")
        self.labels_ = pd.Series(flagged[places], data.users, int, "label")
        return self

    def fit_predict(self, ratings: Any, y: Any = None) -> pd.Series:
        return self.fit(ratings, y).labels_

    @abstractmethod
    def _judge(self, votes: Votes, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A score and a flag for each user."""
