"""Small statistical tools that the signals share. A surprise is minus the log of a chance."""

import math

import numpy as np
from scipy.special import expit, logit

from shilltest.compiling import kernel

# Honest subgroups of a public differ for reasons that no model knows: by about this standard
# deviation in log odds. Without it, a mild excess among many tries would count as strong evidence.
NATURAL_SPREAD = 0.25
_RIDGE = 0.03


@kernel()
def excess_surprise(hits: float, tries: float, chance: float) -> float:
    """The binomial tail: Chernoff's bound, sharpened. 0 if the hits are not above chance."""
    chance = min(max(chance, 1e-12), 1 - 1e-9)
    if hits <= tries * chance:
        return 0.0
    misses, bound = tries - hits, hits * math.log(hits / (tries * chance))
    if misses <= 0:
        return bound
    bound += misses * math.log(misses / (tries * (1 - chance)))
    # By Stirling's formula for the first term of the tail, and a geometric series for the rest.
    ratio = misses * chance / (hits * (1 - chance))
    return bound + math.log(max(math.sqrt(2 * math.pi * hits * misses / tries) * (1 - ratio), 1))


@kernel()
def excess_surprises(hits: np.ndarray, tries: float, chances: np.ndarray) -> np.ndarray:
    surprises = np.empty(len(hits))
    for place in range(len(hits)):
        surprises[place] = excess_surprise(float(hits[place]), float(tries), chances[place])
    return surprises


@kernel()
def log_odds(hits: float, tries: float) -> float:
    """The log odds of a hit, kept finite by half a hit and half a miss."""
    return math.log((hits + 0.5) / (max(tries - hits, 0) + 0.5))


@kernel()
def tempered(surprise: float, log_ratio: float, spread: float) -> float:
    """What is left of the surprise at an odds ratio, if log odds vary by `spread` anyway."""
    ceiling = log_ratio**2 / (2 * spread**2)
    return surprise * ceiling / (surprise + ceiling + 1e-12)


@kernel()
def tempered_surprise(hits: float, tries: float, chance: float, spread: float) -> float:
    chance = min(max(chance, 1e-12), 1 - 1e-9)
    log_ratio = log_odds(hits, tries) - math.log(chance / (1 - chance))
    return tempered(excess_surprise(hits, tries, chance), log_ratio, spread)


def robust_z(values: np.ndarray) -> np.ndarray:
    """Distance from the median, in standard deviations that outliers do not inflate."""
    gaps = values - np.median(values)
    spread = max(1.4826 * np.median(np.abs(gaps)), 0.25 * gaps.std())
    return gaps / spread if spread > 1e-12 else np.zeros(len(values))


def chance_to_rate(exposure: np.ndarray) -> np.ndarray:
    """The chance of at least one hit, given the expected number of hits."""
    return -np.expm1(-exposure)


def fit_logistic(
    design: np.ndarray, shares: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge logistic regression on labels between 0 and 1: the slopes, and the loss's curvature.

    The first column is the intercept.
    """
    ridge = np.diag([1e-6] + [_RIDGE] * (design.shape[1] - 1))
    slopes = np.zeros(design.shape[1])
    slopes[0] = logit(np.clip(np.average(shares, weights=weights), 1e-9, 1 - 1e-9))
    for _ in range(30):
        fitted = expit(design @ slopes)
        gradient = design.T @ (weights * (shares - fitted)) - ridge @ slopes
        curvature = (design.T * (weights * fitted * (1 - fitted))) @ design + ridge
        step = np.linalg.solve(curvature, gradient)
        reach = np.abs(step[1:]).max(initial=0)
        slopes += step / max(reach, 1)  # a full Newton step overshoots on rare classes
        if reach < 0.02:
            break
    return slopes, curvature
