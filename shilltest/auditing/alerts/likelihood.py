"""How unlikely a period's counts are, when an item's odds may also drift by themselves.

A plain likelihood ratio calls any small change certain once there are enough votes. Here the
odds may grow by a factor x at a price of `tail * log(x)`, as under a Pareto prior. The best x
explains all but `tail` of the extra votes, which gives a closed form. Results are in nats.
"""

import numpy as np


def surprise_of_share(
    hits: np.ndarray,
    votes: np.ndarray,
    usual: np.ndarray,
    weight: np.ndarray,
    tail: np.ndarray | float,
) -> np.ndarray:
    """Of so many `hits` among `votes`, when `weight` other votes had the share `usual`."""
    table = np.array([hits, votes - hits, weight * usual, weight * (1 - usual)])
    extra = (hits - votes * usual) * weight / (votes + weight)
    moved = extra.clip(0, tail)
    fitted = table + np.array([[-1], [1], [1], [-1]]) * moved
    drift = np.log(fitted[0] * fitted[3] / (fitted[1] * fitted[2] + 1e-300) + 1e-300)
    return _deviance(table, fitted) + moved * drift.clip(0)


def surprise_of_number(
    votes: np.ndarray, expected: np.ndarray, weight: np.ndarray, tail: np.ndarray | float
) -> np.ndarray:
    """Of so many `votes`, when the pace of `weight` other votes gives `expected`."""
    moved = ((votes - expected) * weight / (expected + weight)).clip(0, tail)
    table, fitted = np.array([votes, weight]), np.array([votes - moved, weight + moved])
    drift = np.log(fitted[0] / fitted[1] * weight / expected)
    return _deviance(table, fitted) + moved * drift.clip(0)


def _deviance(table: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    return (table * np.log((table + 1e-12) / (fitted + 1e-12))).sum(axis=0)
