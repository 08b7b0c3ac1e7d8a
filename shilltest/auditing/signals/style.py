"""Rating style: how an account's ratings relate to everyone else's."""

import numpy as np

from shilltest.auditing.statistics import robust_z
from shilltest.auditing.votes import Votes
from shilltest.features import linear_features

_PRIOR_RATINGS = 3
_LEAST_VARIANCE = 1e-3


def style_features(votes: Votes) -> np.ndarray:
    """Users by features, as robust z-scores.

    They are the bias and the scatter around the item means, how much more or less than others
    the user follows those means, and then FMTD, MEANVAR and RDMA.
    """
    lengths = votes.user_counts
    places = np.clip(votes.positions, 0, 1)
    overall = places.mean()
    totals = np.bincount(votes.item_codes, places) + _PRIOR_RATINGS * overall
    consensus = totals[votes.item_codes] - places
    consensus /= (votes.item_counts - 1 + _PRIOR_RATINGS)[votes.item_codes]
    gaps = np.subtract(places, consensus, out=places)
    variance = gaps.var() + _LEAST_VARIANCE
    bias = votes.sum_by_user(gaps) / (lengths + _PRIOR_RATINGS)
    scatter = votes.sum_by_user((gaps - bias[votes.user_codes]) ** 2)
    scatter = (scatter + _PRIOR_RATINGS * variance) / (lengths + _PRIOR_RATINGS)
    consensus -= votes.mean_by_user(consensus)[votes.user_codes]
    slope = votes.sum_by_user(gaps * consensus) / (votes.sum_by_user(consensus**2) + 5 * variance)
    classic = linear_features(votes)
    columns = (
        bias,
        np.log(scatter),
        slope,
        classic["fmtd"],
        np.sqrt(classic["meanvar"]),
        np.sqrt(classic["rdma"]),
    )
    return np.column_stack([robust_z(column) for column in columns])


def unusual_style(features: np.ndarray) -> np.ndarray:
    """Per user, how far the style is from the typical one."""
    # Without RDMA, which mostly says that the items are obscure.
    return np.sqrt((features[:, :-1] ** 2).mean(axis=1))
