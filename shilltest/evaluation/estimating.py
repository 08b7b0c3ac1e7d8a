"""Estimating every item's breaking point from those of a few."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

COVERAGE = 0.9
_LENGTHS, _NOISES = (1, 2, 4, 8), (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)
_OFFSETS = (0, 0.3, 1)
_BLOCK, _LARGEST_LOG = 20_000, 40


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


def estimate(
    features: np.ndarray, measured: np.ndarray, n_fakes: np.ndarray, resolution: float = 0
) -> Estimates:
    """A Gaussian process on the log of the accounts: a linear trend, and a smooth bend in it.

    Its settings are those that predict each measured item best from the others, and the range
    is scaled to those same errors. `resolution` is the share to which `n_fakes` are known.
    """
    known = features[measured]
    # An offset suits models whose errors are a few accounts, whatever the number.
    offsets = np.median(n_fakes) * np.array(_OFFSETS)
    fits = (_Fit(known, n_fakes, *each) for each in product(offsets, _LENGTHS, _NOISES))
    fit = min(fits, key=lambda fit: fit.loss)
    blocks = [fit.predict(features[at : at + _BLOCK]) for at in range(0, len(features), _BLOCK)]
    middle, variance = np.concatenate(blocks, axis=1)
    # Searches start at an earlier estimate, so their error is hidden from the items left out.
    variance += (resolution / 2 * (1 - fit.offset * np.exp(-middle)).clip(0)) ** 2
    margin = stdtrit(max(len(measured) - 5, 1), (1 + COVERAGE) / 2) * np.sqrt(variance)
    logs = np.minimum([middle, middle - margin, middle + margin], _LARGEST_LOG)
    return Estimates(*np.maximum(np.exp(logs) - fit.offset, 1))


class _Fit:
    def __init__(
        self, known: np.ndarray, n_fakes: np.ndarray, offset: float, length: float, noise: float
    ) -> None:
        self.offset, self._known, self._length, self._noise = offset, known, length, noise
        logs = np.log(n_fakes + offset)
        self._center = logs.mean()
        self._inverse = np.linalg.inv(_covariance(known, known, length) + noise * np.eye(len(logs)))
        self._weights = self._inverse @ (logs - self._center)
        precisions = np.diag(self._inverse)
        self._scale = max(float(np.mean(self._weights**2 / precisions)), 1e-6)
        self.loss = np.mean(np.log(self._scale / precisions) / 2 + logs)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The mean and the variance of each row's log."""
        across = _covariance(rows, self._known, self._length)
        own = 2 + (rows**2).sum(axis=1) + self._noise
        left = np.maximum(own - ((across @ self._inverse) * across).sum(axis=1), 0)
        return np.array([self._center + across @ self._weights, self._scale * left])


def _covariance(one: np.ndarray, other: np.ndarray, length: float) -> np.ndarray:
    products = one @ other.T
    distances = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * products
    return 1 + products + np.exp(-distances / (2 * length**2))
