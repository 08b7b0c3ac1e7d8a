"""Two models of your own: one that gives scores, and one that gives only lists."""

import numpy as np

import shilltest


class DampedMeans:
    """An item's mean rating, pulled towards the global mean."""

    predicts_ratings = True

    def fit(self, ratings):
        by_item = ratings.groupby("item")["rating"]
        self.means = (by_item.sum() + 20 * ratings["rating"].mean()) / (by_item.size() + 20)
        return self

    def score(self, users, items):
        return np.tile(self.means[items], (len(users), 1))


def best_sellers(ratings):
    ranked = ratings["item"].value_counts().index.tolist()
    return lambda user, n: ranked[:n]


if __name__ == "__main__":
    models = {"damped means": DampedMeans(), "best sellers": shilltest.TopN(best_sellers)}
    ratings = shilltest.synthetic_ratings(300, 250, 10_000)
    print(shilltest.stress(models, ratings, attacks="average", sizes=[0.05, 0.25]))
