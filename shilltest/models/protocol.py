"""All that shilltest needs from a model."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

Ids: TypeAlias = Sequence[Any] | np.ndarray | pd.Index


@runtime_checkable
class Scorer(Protocol):
    """A fitted model.

    It may also have `neighbors(users)`, the ids of each user's nearest users (users by k), and
    the attributes `predicts_ratings` (default False) and `has_scores` (default True).
    `unlisted_score` is the number that minus infinity stands for in a mean of scores, if any.
    """

    def score(self, users: Ids, items: Ids) -> np.ndarray:
        """Users by items, for raw ids. Higher is better; minus infinity is never recommended."""


@runtime_checkable
class Recommender(Protocol):
    def fit(self, ratings: pd.DataFrame) -> Scorer:
        """Train from scratch on a frame with `user`, `item` and `rating`.

        The frame also has `timestamp` and the other kept columns, where the ratings have them.
        """
