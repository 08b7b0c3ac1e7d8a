"""How an item's ratings spread over the levels, as learned from the file."""

import numpy as np

from shilltest.auditing.votes import Votes

_FEWEST_RATINGS = 5
_INFLATED = 5
_FITTED_ITEMS = 100
_ANY_TOTAL = 100.0  # the variance that all of an item's log counts share
# Candidate standard deviations, between items, of the slope, bend and roughness of log counts.
_SPREADS = np.geomspace(0.12, 2.2, 8)


class RatingShapes:
    """What the ratings of an item look like in this data set.

    An item's log counts over the levels are the usual shape, tilted by its quality, bent by how
    much it divides people, and a little rough. All three vary normally between items.
    """

    def __init__(self, votes: Votes) -> None:
        tally = votes.tally
        self._used = tally.sum(axis=0) > 0
        usual = (tally / votes.item_counts[:, None] * np.log(votes.item_counts)[:, None]).sum(0)
        self._usual = np.log(usual[self._used] + 0.5)
        self._usual -= np.log(np.exp(self._usual).sum())
        sample = tally[np.argsort(-votes.item_counts, kind="stable")[:_FITTED_ITEMS]]
        places = np.linspace(-1, 1, votes.n_levels)[self._used]
        tilt, bend = np.outer(places, places), np.outer(places**2, places**2)
        parts = np.array([tilt, bend, np.eye(len(places))])
        spreads = np.full(len(parts), np.median(_SPREADS))
        for part in 0, 1, 2, 0:
            candidates = np.tile(spreads, (len(_SPREADS), 1))
            candidates[:, part] = _SPREADS
            covariances = _ANY_TOTAL + np.tensordot(candidates**2, parts, 1)
            best = np.argmin([self._misfit(sample, covariance) for covariance in covariances])
            spreads, self._covariance = candidates[best], covariances[best]

    def compare(self, tally: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rows of counts: each level's excess as a z-score, and its expected count."""
        scores, expected = np.zeros(tally.shape), np.full(tally.shape, 0.5)
        gaps, precision = self._gaps(tally, self._covariance)
        pull = np.einsum("ijk,ik->ij", precision, gaps)
        own = np.einsum("ijj->ij", precision)
        scores[:, self._used] = pull / np.sqrt(own)
        expected[:, self._used] = (tally[:, self._used] + 0.5) * np.exp(-pull / own)
        return scores, expected

    def _gaps(self, tally: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts = tally[:, self._used] + 0.5
        gaps = np.log(counts / counts.sum(axis=1, keepdims=True)) - self._usual
        return gaps, np.linalg.inv(covariance + np.eye(counts.shape[1]) / counts[:, None])

    def _misfit(self, tally: np.ndarray, covariance: np.ndarray) -> float:
        gaps, precision = self._gaps(tally, covariance)
        distances = np.einsum("ij,ijk,ik->i", gaps, precision, gaps)
        # Capped, so that a few attacked items cannot make spikes look ordinary.
        capped = np.minimum(distances, 3 * len(covariance))
        return float((capped - np.linalg.slogdet(precision)[1]).sum())


def spikes(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Items by levels: the surprise of each count, and what the other levels predict for it."""
    tally = votes.tally
    scores, expected = np.zeros(tally.shape), tally.astype(float)
    rated = tally.max(axis=1) >= _FEWEST_RATINGS
    scores[rated], expected[rated] = votes.derived(RatingShapes).compare(tally[rated])
    return np.where(tally >= _FEWEST_RATINGS, np.maximum(scores, 0) ** 2 / 2, 0), expected


def inflated(votes: Votes) -> np.ndarray:
    """Items by levels: whether a vote is much of its item's, and nearly all in excess."""
    tally, places = votes.tally, np.linspace(0, 1, votes.n_levels)
    others = votes.item_counts[:, None] - tally
    surprises, expected = votes.derived(spikes)
    excess = (tally >= _INFLATED * np.maximum(expected, 1)) & (others >= 3)
    # One spike distorts what the item's other levels seem to predict.
    excess &= surprises == surprises.max(axis=1, keepdims=True)
    # A few haters are normal for any item that many know.
    excess &= _INFLATED * tally >= votes.item_counts[:, None]
    # An item that the others love, or hate, may well pile up at that end of the scale.
    for end, near in (0, places <= 0.25), (-1, places >= 0.75):
        excess[:, end] &= 2 * (tally @ near - tally[:, end]) <= others[:, end]
    return excess
