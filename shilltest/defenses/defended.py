"""A model behind a defense, which is a model again."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from shilltest.errors import ModelError, ShilltestError, require_count
from shilltest.models import Adapter, NumberedScorer, Pairing, Scorer, ranking
from shilltest.models.adapter import numbers_of
from shilltest.models.blocks import score_block
from shilltest.models.discovery import as_adapter
from shilltest.ratings import IndexedRatings

_USERS_IN_AVERAGE = 128


class Steps(Protocol):
    """What a defense does before and after a fit."""

    @property
    def name(self) -> str: ...

    def check(self, data: IndexedRatings) -> None: ...

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings: ...

    def rescore(self, scorer: Scorer, ratings: IndexedRatings) -> Scorer: ...


class Defended(Adapter):
    """`fit(ratings)` filters them, fits a copy of the model, and returns a `DefendedScorer`."""

    def __init__(self, model: Any, defense: Steps, min_item_ratings: int = 5) -> None:
        self.model, self.defense = as_adapter(model), defense
        self.min_item_ratings = require_count("min_item_ratings", min_item_ratings, 0)
        self.template, self.way_to_save_memory = self.model.template, self.model.way_to_save_memory

    def __repr__(self) -> str:
        return f"<{self.name} behind {self.defense.name}>"

    def blank(self, model: Any) -> Any:
        return self.model.blank(model)

    def fresh(self) -> Any:
        return None  # the model's own adapter makes the copy

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def family(self) -> str:
        return self.model.family

    def confidences(self, data: IndexedRatings) -> np.ndarray | None:
        return self.model.confidences(data)

    def parameters(self) -> dict[str, Any]:
        return self.model.parameters()

    def memory(self, n_users: int, n_items: int) -> int:
        return self.model.memory(n_users, n_items)

    def check(self, data: IndexedRatings) -> list[str]:
        self.defense.check(data)
        return self.model.check(data)

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        with _as_the_defenses_fault():
            return self.defense.filter(data, seed)

    def train(self, model: Any, data: IndexedRatings, pairing: Pairing) -> "DefendedScorer":
        kept = self.filter(data, pairing.seed)
        scorer = self.model.fit(kept, pairing)
        with _as_the_defenses_fault():
            rescored = self.defense.rescore(scorer, kept)
        if not callable(getattr(rescored, "score", None)):
            raise ModelError(
                "The defense's rescore must return an object with score(users, items)."
            )
        return DefendedScorer(rescored, scorer, data, kept, self.min_item_ratings)


class DefendedScorer(NumberedScorer):
    """Scores for all users and items of the ratings, also those that the defense took out.

    An item that it took out is never recommended. A user gets the average user's scores.
    """

    def __init__(
        self, scorer: Scorer, plain: Scorer, data: IndexedRatings, kept: IndexedRatings, floor: int
    ) -> None:
        super().__init__(data)
        self.scorer = scorer
        self.kept: IndexedRatings = plain.kept if isinstance(plain, DefendedScorer) else kept
        self.predicts_ratings = getattr(plain, "predicts_ratings", False)
        self.has_scores = getattr(plain, "has_scores", True)
        self.unlisted_score = getattr(plain, "unlisted_score", None)
        if hasattr(plain, "neighbors"):
            self.neighbors = plain.neighbors
        self._data, self._floor = data, floor
        self._kept_users, self._kept_items = (
            kept.users.get_indexer(data.users) >= 0,
            kept.items.get_indexer(data.items) >= 0,
        )

    def score_numbers(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        known = self._kept_users[users]
        if known.all():
            return self._own_scores(users, items)
        scores = np.tile(self._average[items], (len(users), 1))
        if known.any():
            scores[known] = self._own_scores(users[known], items)
        return scores

    def recommend(self, user: Any, n: int = 10) -> list[Any]:
        """The user's n best unrated items, among those with `min_item_ratings` or more."""
        row = numbers_of(self.users, [user], "user")
        eligible = self._data.item_counts >= self._floor
        eligible[self._data.matrix[row].indices] = False
        order = ranking.tie_order(len(self.items))
        items = order[eligible[order]]
        if not len(items):
            return []
        scores = self.score_numbers(row, items)
        best = ranking.top_columns(scores, require_count("n", n), ranking.TIE_TOLERANCE)[0]
        return self.items[items[best[best >= 0]]].tolist()

    def _own_scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        asked = self.users[users], self.items[items]
        return score_block(self.scorer, *asked, self._kept_items[items])

    @cached_property
    def _average(self) -> np.ndarray:
        kept = np.flatnonzero(self._kept_users)
        some = kept[:: -(-len(kept) // _USERS_IN_AVERAGE)]
        scores = self._own_scores(some, np.arange(len(self.items)))
        listed = scores > -np.inf
        lowest = scores[listed].min(initial=0)
        return np.where(listed.any(axis=0), np.maximum(scores, lowest).mean(axis=0), -np.inf)


@contextmanager
def _as_the_defenses_fault() -> Iterator[None]:
    try:
        yield
    except (ShilltestError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(f"The defense failed: {type(error).__name__}: {error}") from error
