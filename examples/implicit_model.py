"""Compare two implicit models on clicks, with their accuracy beside their robustness."""

from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender

import shilltest

clicks = shilltest.synthetic_ratings(300, 250, 10_000)[["user", "item"]]
models = {
    "als": lambda: AlternatingLeastSquares(factors=16, iterations=5),
    "bm25": BM25Recommender(K=50),
}
print(shilltest.stress(models, clicks, attacks="segment", holdout=0.2, repeats=3))
