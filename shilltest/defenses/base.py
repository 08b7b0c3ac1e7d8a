"""What a defense is, and how defenses combine."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from shilltest.defenses.defended import Defended
from shilltest.defenses.user_filter import run_filter
from shilltest.models import Scorer
from shilltest.ratings import IndexedRatings


class Defense:
    """Stands around a model. A subclass overrides `keep`, `rescore` or both."""

    def keep(self, ratings: pd.DataFrame) -> Any:
        """The ratings that the model may learn from. Their values may be changed."""
        return ratings

    def rescore(self, scorer: Scorer, ratings: IndexedRatings) -> Scorer:
        """A scorer to use in place of the one that was fitted on `ratings`."""
        return scorer

    def check(self, data: IndexedRatings) -> None:
        """Refuse ratings that the defense cannot work on, before any fit."""

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        """`keep`, for indexed ratings."""
        if type(self).keep is Defense.keep:
            return data
        return run_filter(self.keep, data, seed)

    def wrap(self, model: Any, *, min_item_ratings: int = 5) -> Defended:
        """The model behind this defense: a `Recommender` that pickles and makes top-N lists."""
        return Defended(model, self, min_item_ratings)

    @property
    def parts(self) -> tuple["Defense", ...]:
        return (self,)

    @property
    def name(self) -> str:
        return type(self).__name__ if type(self).__repr__ is object.__repr__ else repr(self)

    def __add__(self, other: Any) -> "Defense":
        if not callable(other) and not isinstance(other, Defense):
            return NotImplemented
        added = other if isinstance(other, Defense) else Filter(other)
        return Chain((*self.parts, *added.parts))

    def __radd__(self, other: Any) -> "Defense":
        return Filter(other) + self if callable(other) else NotImplemented


class Configured(Defense):
    """A dataclass that shows only the options that differ from their defaults."""

    def __repr__(self) -> str:
        own: Any = self
        changed = (f.name for f in fields(own) if getattr(own, f.name) != f.default)
        options = ", ".join(f"{name}={getattr(own, name)!r}" for name in changed)
        return f"{type(self).__name__}({options})"


@dataclass(frozen=True)
class Filter(Defense):
    """The simplest defense: a function from ratings to the ratings to keep."""

    function: Callable[[pd.DataFrame], Any]

    def keep(self, ratings: pd.DataFrame) -> Any:
        return self.function(ratings)

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))


@dataclass(frozen=True)
class Chain(Defense):
    """Defenses in turn. With none, the model stands alone."""

    defenses: tuple[Defense, ...] = ()

    def check(self, data: IndexedRatings) -> None:
        for part in self.parts:
            part.check(data)

    def filter(self, data: IndexedRatings, seed: int) -> IndexedRatings:
        for part in self.parts:
            data = part.filter(data, seed)
        return data

    def rescore(self, scorer: Scorer, ratings: IndexedRatings) -> Scorer:
        for part in self.parts:
            scorer = part.rescore(scorer, ratings)
        return scorer

    @property
    def parts(self) -> tuple[Defense, ...]:
        return self.defenses

    @property
    def name(self) -> str:
        return " + ".join(part.name for part in self.parts) or "none"

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts)) or "Defense()"
