"""Small models and attacks whose right answers are known."""

import contextlib
import itertools
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import surprise


class ItemMeans:
    """Scores an item by its mean rating."""

    predicts_ratings = True

    def fit(self, ratings):
        self.means = ratings.groupby("item")["rating"].mean()
        return self

    def score(self, users, items):
        return np.tile(self.means[items].to_numpy(), (len(users), 1))


class Popularity(ItemMeans):
    predicts_ratings = False

    def fit(self, ratings):
        self.means = ratings.groupby("item").size().astype(float)
        return self


class Damped(ItemMeans):
    """Means with `prior` extra ratings of 3, as scores that are no ratings."""

    predicts_ratings = False

    def __init__(self, prior):
        self.prior = prior

    def fit(self, ratings):
        by_item = ratings.groupby("item")["rating"]
        self.means = (by_item.sum() + 3 * self.prior) / (by_item.size() + self.prior)
        return self


class Logged(ItemMeans):
    """Adds a line with its process id to a file at each fit."""

    def __init__(self, log, seconds=0):
        self.log, self.seconds = str(log), seconds

    def fit(self, ratings):
        with open(self.log, "a") as file:
            print(os.getpid(), file=file)
        time.sleep(self.seconds)
        return super().fit(ratings)


class FailsAt(ItemMeans):
    def __init__(self, n_users):
        self.n_users = n_users

    def fit(self, ratings):
        if ratings["user"].nunique() == self.n_users:
            raise RuntimeError("singular matrix")
        return super().fit(ratings)


class Dies(Logged):
    """Ends its process in the fits with these numbers, counted from 1."""

    def __init__(self, log, fatal):
        super().__init__(log)
        self.fatal = fatal

    def fit(self, ratings):
        for number in itertools.count(1):
            with contextlib.suppress(FileExistsError):  # claims a number, also against others
                os.mkdir(f"{self.log}.{number}")
                break
        super().fit(ratings)
        if number in self.fatal:
            os._exit(1)
        return self


class CountsArrivals(ItemMeans):
    """Logs each time that it is unpickled, which copying does not do."""

    def __init__(self, log):
        self.log = str(log)

    def __deepcopy__(self, memo):
        return CountsArrivals(self.log)

    def __setstate__(self, state):
        vars(self).update(state)
        with open(self.log, "a") as file:
            print(os.getpid(), file=file)


class Given:
    """An attack that returns the same profiles whatever is asked."""

    def __init__(self, profiles):
        self.profiles = profiles

    def generate(self, ratings, targets, size, **options):
        return self.profiles


def fits_in(log):
    return Path(log).read_text().split() if Path(log).exists() else []


def frame(rows):
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def stock_fit(model, ratings, scale=(1, 5)):
    """Surprise's documented way, with no code of ours."""
    reader = surprise.Reader(rating_scale=scale)
    dataset = surprise.Dataset.load_from_df(ratings[["user", "item", "rating"]], reader)
    return model.fit(dataset.build_full_trainset())


def ids(ratings):
    return ratings["user"].unique().tolist(), ratings["item"].unique().tolist()
