"""The contract that every adapter and custom model must keep, as a suite for pytest."""

import random
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks import BY_NAME, Auto
from shilltest.evaluation.running.fingerprint import fingerprint
from shilltest.evaluation.sweep import stress
from shilltest.models.discovery import as_adapter
from shilltest.ratings import synthetic_ratings

_YEARS = 1_600_000_000, 1_660_000_000  # about two, in Unix seconds

__all__ = ["RecommenderContract", "checkerboard"]


def checkerboard(n: int = 40, seed: int = 0) -> pd.DataFrame:
    """Users love the items of their own parity and dislike the rest, which they rate less often."""
    rng = np.random.default_rng(seed)
    users, items = np.divmod(rng.permutation(n * n), n)
    loved = users % 2 == items % 2
    rating = np.where(loved, rng.choice([4.0, 5.0], n * n), rng.choice([1.0, 2.0], n * n))
    frame = pd.DataFrame({"user": users + 100, "item": items + 500, "rating": rating})
    rated = rng.random(n * n) < np.where(loved, 0.7, 0.15)
    frame["timestamp"] = np.sort(rng.integers(*_YEARS, n * n))
    return frame[rated].reset_index(drop=True)


class RecommenderContract:
    """Subclass this as `TestMyModel`, and return your model or its factory from `make_model`.

    Set `personalized = False` for a model that gives every user the same order, and
    `guesses = True` for one that draws each score at random.
    """

    personalized = True
    guesses = False

    def make_model(self) -> Any:
        raise NotImplementedError("Return your model from make_model().")

    def make_ratings(self) -> pd.DataFrame:
        return synthetic_ratings(50, 60, 700)

    def _scores(self, ratings: pd.DataFrame, model: Any = None) -> np.ndarray:
        scorer = as_adapter(self.make_model() if model is None else model).fit(ratings)
        return np.array(scorer.score(*_ids(ratings)))

    def test_scores_are_floats_for_users_by_items(self) -> None:
        ratings = self.make_ratings()
        scores = self._scores(ratings)
        assert scores.shape == tuple(map(len, _ids(ratings)))
        assert scores.dtype.kind == "f"
        assert (scores < np.inf).all(), "a score is NaN or infinite"

    def test_a_score_does_not_depend_on_what_else_is_asked(self) -> None:
        ratings = self.make_ratings()
        scorer, (users, items) = as_adapter(self.make_model()).fit(ratings), _ids(ratings)
        whole = np.array(scorer.score(users, items))
        part = scorer.score(users[::-3], items[::-2])
        assert part.shape == whole[::-3, ::-2].shape
        if not self.guesses:
            np.testing.assert_allclose(part, whole[::-3, ::-2], rtol=1e-5, atol=1e-7)

    def test_two_fits_agree(self) -> None:
        ratings = self.make_ratings()
        np.testing.assert_array_equal(self._scores(ratings), self._scores(ratings))

    def test_text_ids_work(self) -> None:
        ratings = self.make_ratings()
        # Padded, so that a model that sorts ids sees the same order.
        as_text = {role: ratings[role].map(f"{role}{{:05}}".format) for role in ("user", "item")}
        np.testing.assert_allclose(self._scores(ratings.assign(**as_text)), self._scores(ratings))

    def test_a_later_fit_leaves_an_earlier_scorer_alone(self) -> None:
        ratings, recommender = self.make_ratings(), as_adapter(self.make_model())
        scorer = recommender.fit(ratings)
        before = np.array(scorer.score(*_ids(ratings)))
        recommender.fit(ratings[::2])
        np.testing.assert_array_equal(scorer.score(*_ids(ratings)), before)

    def test_a_fit_changes_nothing_of_the_callers(self) -> None:
        ratings, model = self.make_ratings(), self.make_model()

        def state() -> list[str]:
            generators = np.random.get_state(), random.getstate()  # noqa: NPY002
            return list(map(fingerprint, [ratings, getattr(model, "__dict__", None), generators]))

        before = state()
        self._scores(ratings, model)
        assert state() == before, "the ratings, the model or a global random state changed"

    def test_it_learns_a_checkerboard(self) -> None:
        if self.personalized:
            ratings, own = checkerboard(), self.make_ratings()
            for name in own.columns.difference(ratings.columns):  # the model may need these too
                ratings[name] = np.resize(own[name].to_numpy(), len(ratings))
            (users, items), scores = _ids(ratings), self._scores(ratings)
            seen = pd.crosstab(ratings["user"], ratings["item"]).loc[users, items].to_numpy() > 0
            ranks = pd.DataFrame(scores).mask(seen).rank(axis=1)
            loved = users[:, None] % 2 == items % 2
            right = ranks.where(loved).mean(axis=1) > ranks.mask(loved).mean(axis=1)
            assert right.mean() >= 0.8, "users get items of the other taste"

    def test_every_attack_runs(self) -> None:
        options: dict[str, Any] = {"sizes": 0.1, "repeats": 1, "n_jobs": 1, "progress": False}
        attacks = {**BY_NAME, "auto": Auto(budget=4)}
        trials = stress(self.make_model(), self.make_ratings(), attacks=attacks, **options).trials
        assert trials["error"].dropna().tolist() == []
        assert trials["hit_ratio"].between(0, 1).all()


def _ids(ratings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(ratings["user"].unique()), np.asarray(ratings["item"].unique())
