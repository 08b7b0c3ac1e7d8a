"""Asking any scorer for a block of scores."""

import numpy as np
import pandas as pd

from shilltest.errors import ModelError
from shilltest.models.adapter import NumberedScorer
from shilltest.models.protocol import Scorer


def score_block(
    scorer: Scorer, users: pd.Index, items: pd.Index, known: np.ndarray | None = None
) -> np.ndarray:
    """A block that is the caller's to change. Items that are not `known` get minus infinity."""
    if known is not None and not known.all():
        scores = np.full((len(users), len(items)), -np.inf)
        if known.any():
            scores[:, known] = score_block(scorer, users, items[known])
        return scores
    if isinstance(scorer, NumberedScorer):  # an index of text is slow to turn into an array
        answer = scorer.score(users, items)
    else:
        answer = scorer.score(users.to_numpy(), items.to_numpy())
    if isinstance(answer, pd.DataFrame):  # its labels decide, where it has any
        for axis, asked in enumerate((users, items)):
            if not isinstance(answer.axes[axis], pd.RangeIndex):
                answer = answer.reindex(asked, axis=axis)
    # A user's scorer may hand out an array that it keeps.
    convert = np.asarray if isinstance(scorer, NumberedScorer) else np.array
    scores = convert(answer, float, order="C")
    if scores.shape != (len(users), len(items)):
        raise ModelError(
            f"score() returned the shape {scores.shape} for {len(users)} users and {len(items)} "
            "items. Return an array of users by items."
        )
    return scores
