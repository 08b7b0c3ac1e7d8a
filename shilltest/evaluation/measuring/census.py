"""Where every item stands in one fit, also those that lists do not rank."""

import numpy as np

from shilltest.models import ranking


class Census:
    """Sums over blocks of users. The first `n_ranked` of the `items` are the catalog."""

    def __init__(self, items: np.ndarray, n_ranked: int) -> None:
        self._items, self._n_ranked = items, n_ranked
        self._sums = np.zeros((4, len(items)))

    def add(self, scores: np.ndarray, best: np.ndarray, rated: np.ndarray) -> None:
        """`scores` has minus infinity where `rated`, and `best` is each row's list of columns."""
        ranked = np.ascontiguousarray(scores[:, : self._n_ranked])
        self._sums[0, : self._n_ranked] += ranking.exposure(ranked, best)
        rows = np.flatnonzero(best[:, 0] >= 0)
        last = best[rows, (best[rows] >= 0).sum(axis=1) - 1]
        scores, judged = scores[rows], ~rated[rows]
        lowest = np.min(scores, axis=1, keepdims=True, where=scores > -np.inf, initial=np.inf)
        margins = np.maximum(scores, lowest) - scores[np.arange(len(rows)), last][:, None]
        margins *= judged
        self._sums[1:] += judged.sum(axis=0), margins.sum(axis=0), (margins**2).sum(axis=0)

    def table(self) -> np.ndarray:
        """Three rows, by item number: the expected number of lists that hold the item, and the
        mean and the deviation of its score less the score of the user's last place."""
        lists, counts, totals, squares = self._sums[:, np.argsort(self._items)]
        means = totals / np.maximum(counts, 1)
        spreads = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - means**2, 0))
        return np.array([lists, means, spreads])
