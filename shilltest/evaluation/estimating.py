"""Estimating every item's breaking point from those of a few."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

COVERAGE = 0.9
_LENGTHS, _NOISES = (1, 2, 4, 8), (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)
_BLOCK = 20_000


class Estimates(NamedTuple):
    """Numbers of accounts, with a range that holds `COVERAGE` of the true ones."""

    middle: np.ndarray
    low: np.ndarray
    high: np.ndarray


def item_features(
    counts: np.ndarray, means: np.ndarray, census: np.ndarray, share: np.ndarray
) -> np.ndarray:
    """Items by features, standardized. `share` is the hit ratio that each item has to reach."""
    _, margins, spreads = census
    # How far the scores have to move for that share of users, if they spread normally.
    gaps = np.abs(margins + spreads * ndtri(np.clip(1 - share, 0.01, 0.99)))
    unit = max(float(np.median(gaps)), 1e-12)
    columns = np.log(counts + 1), np.log(gaps / unit + 0.1), margins, means
    features = np.column_stack(columns)
    return (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-12)


def spread_sample(features: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows that stand for all: the two ends of each main feature, and one of each band between.

    Any first part of the sample is spread out too.
    """
    if count >= len(features):
        return rng.permutation(len(features))
    ends = [*features[:, :2].argmin(axis=0), *features[:, :2].argmax(axis=0)][: count // 4]
    order = np.lexsort((rng.random(len(features)), features[:, 0]))
    order = order[~np.isin(order, ends)]
    bands = np.array_split(order, count - len(set(ends)))
    turns = np.argsort((0.5 + np.arange(len(bands)) * (5**0.5 - 1) / 2) % 1)
    return np.array([*(rng.choice(bands[at]) for at in np.argsort(turns)), *dict.fromkeys(ends)])


def estimate(features: np.ndarray, measured: np.ndarray, n_fakes: np.ndarray) -> Estimates:
    """A Gaussian process on the log of the accounts: a linear trend, and a smooth bend in it.

    Its settings are those that predict each measured item best from the others, and the range
    is scaled to those same errors.
    """
    known, n = features[measured], len(measured)
    center = np.log(n_fakes).mean()
    values = np.log(n_fakes) - center

    def left_out(length: float, noise: float) -> tuple[float, float, np.ndarray]:
        inverse = np.linalg.inv(_covariance(known, known, length) + noise * np.eye(n))
        precisions = np.diag(inverse)
        scale = max(float(np.mean((inverse @ values) ** 2 / precisions)), 1e-4)
        return float(np.mean(np.log(scale / precisions))), scale, inverse

    fits = {(length, noise): left_out(length, noise) for length in _LENGTHS for noise in _NOISES}
    (length, noise), (_, scale, inverse) = min(fits.items(), key=lambda fit: fit[1][0])
    middle, variance = np.empty((2, len(features)))
    for start in range(0, len(features), _BLOCK):
        rows = features[start : start + _BLOCK]
        across = _covariance(rows, known, length)
        middle[start : start + _BLOCK] = center + across @ (inverse @ values)
        own = 2 + (rows**2).sum(axis=1) + noise
        variance[start : start + _BLOCK] = own - ((across @ inverse) * across).sum(axis=1)
    margin = stdtrit(max(n - 5, 1), (1 + COVERAGE) / 2) * np.sqrt(scale * np.maximum(variance, 0))
    return Estimates(*np.exp(np.clip([middle, middle - margin, middle + margin], 0, 40)))


def _covariance(one: np.ndarray, other: np.ndarray, length: float) -> np.ndarray:
    products = one @ other.T
    distances = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * products
    return 1 + products + np.exp(-distances / (2 * length**2))
