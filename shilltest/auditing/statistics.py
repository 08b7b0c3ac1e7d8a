"""Small statistical tools that the signals share."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, rel_entr

NATURAL_SPREAD = 0.25  # the standard deviation of log odds
_RIDGE = 0.2


def excess_surprise(hits: ArrayLike, tries: ArrayLike, chance: ArrayLike) -> np.ndarray:
    """Minus the log of Chernoff's bound on so many hits or more; 0 if they are not above chance."""
    chance = np.clip(chance, 1e-12, 1 - 1e-9)
    rate = np.clip(np.divide(hits, np.maximum(tries, 1e-12)), chance, 1)
    return np.multiply(tries, rel_entr(rate, chance) + rel_entr(1 - rate, 1 - chance))


def robust_z(values: np.ndarray) -> np.ndarray:
    """Distance from the median, in standard deviations that outliers do not inflate."""
    gaps = values - np.median(values)
    spread = max(1.4826 * np.median(np.abs(gaps)), 0.25 * gaps.std())
    return gaps / spread if spread > 1e-12 else np.zeros(len(values))


def chance_to_rate(exposure: np.ndarray) -> np.ndarray:
    """The chance of at least one hit, given the expected number of hits."""
    return -np.expm1(-exposure)


def log_odds(hits: ArrayLike, tries: ArrayLike) -> np.ndarray:
    """The log odds of a hit, kept finite by half a hit and half a miss."""
    return np.log(np.add(hits, 0.5) / (np.maximum(np.subtract(tries, hits), 0) + 0.5))


def tempered(
    surprise: np.ndarray, log_ratio: np.ndarray, spread: np.ndarray | float = NATURAL_SPREAD
) -> np.ndarray:
    """What is left of a surprise if log odds vary by `spread` for reasons that no model knows.

    Without this, a mild excess (`log_ratio`) among many tries would count as strong evidence.
    """
    ceiling = log_ratio**2 / (2 * spread**2)
    return surprise * ceiling / (surprise + ceiling + 1e-12)


def tempered_surprise(hits: ArrayLike, tries: ArrayLike, chance: np.ndarray) -> np.ndarray:
    log_ratio = log_odds(hits, tries) - logit(np.clip(chance, 1e-12, 1 - 1e-9))
    return tempered(excess_surprise(hits, tries, chance), log_ratio)


def best_of_each(keys: np.ndarray, values: np.ndarray, least: float) -> np.ndarray:
    """For each key, the position of its highest value, if that is at least `least`."""
    places = np.flatnonzero(values >= least)
    places = places[np.argsort(-values[places], kind="stable")]
    return places[np.unique(keys[places], return_index=True)[1]]


def fit_logistic(design: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Ridge logistic regression on labels between 0 and 1. The first column is the intercept."""
    ridge = np.diag([1e-6] + [_RIDGE] * (design.shape[1] - 1))
    slopes = np.zeros(design.shape[1])
    slopes[0] = logit(np.clip(np.average(shares, weights=weights), 1e-9, 1 - 1e-9))
    for _ in range(30):
        fitted = expit(design @ slopes)
        gradient = design.T @ (weights * (shares - fitted)) - ridge @ slopes
        curvature = (design.T * (weights * fitted * (1 - fitted))) @ design + ridge
        step = np.linalg.solve(curvature, gradient)
        reach = np.abs(step[1:]).max()
        slopes += step / max(reach, 1)  # a full Newton step overshoots on rare classes
        if reach < 0.02:
            break
    return slopes
