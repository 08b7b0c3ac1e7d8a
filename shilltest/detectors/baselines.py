"""Two detectors from the literature, to compare against."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.extmath import randomized_svd

from shilltest.auditing.votes import Votes
from shilltest.detectors.base import RatingsDetector
from shilltest.errors import InputError, require_between, require_count


class PCADetector(RatingsDetector):
    """Mehta and Nejdl's variable selection: fakes add the least to the principal components.

    It cannot answer "nothing found": it always flags the share `contamination` of the users.
    """

    def __init__(self, *, contamination: float = 0.1, n_components: int = 3, seed: int = 0) -> None:
        self.contamination = contamination
        self.n_components = n_components
        self.seed = seed

    def _judge(self, votes: Votes, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = require_between("contamination", self.contamination, 0, 1)
        n_components = require_count("n_components", self.n_components)
        gaps = votes.values - votes.mean_by_user(votes.values)[votes.user_codes]
        spreads = np.sqrt(votes.sum_by_user(gaps**2))[votes.user_codes]
        z_scores = votes.sparse(gaps / np.where(spreads > 1e-9, spreads, np.inf))
        loadings = randomized_svd(z_scores, n_components, n_iter=20, random_state=self.seed)[0]
        scores = -(loadings**2).sum(axis=1)
        ranks = np.argsort(np.argsort(-scores, kind="stable"))
        return scores, ranks < round(share * votes.n_users)


class DegreeSAD(RatingsDetector):
    """A decision tree on the mean, range and first quartile of a profile's item popularity.

    It needs labels of both kinds: `fit(ratings, y)`.
    """

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    def _judge(self, votes: Votes, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not ((known == 0).any() and (known == 1).any()):
            raise InputError(
                "DegreeSAD learns from labels. Give it fake (1) and genuine (0) users."
            )
        degrees = pd.Series(votes.item_counts[votes.item_codes]).groupby(votes.user_codes)
        features = np.column_stack(
            [degrees.mean(), degrees.max() - degrees.min(), degrees.quantile(0.25)]
        )
        labelled = ~np.isnan(known)
        tree = DecisionTreeClassifier(criterion="entropy", random_state=self.seed)
        scores = tree.fit(features[labelled], known[labelled]).predict_proba(features)[:, 1]
        return scores, scores > 0.5
