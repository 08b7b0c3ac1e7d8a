"""New values that look like those of a column of identifiers, and are none of them."""

import re
from functools import cached_property
from uuid import UUID

import numpy as np
import pandas as pd

from shilltest.ratings.ids import new_ids

_TRIES = 12
_MOST_EXAMPLES = 2_000
# Words and short numbers stay whole, so that names and IP addresses remain valid.
_WHOLE = r"\b\d{1,3}\b(?=\.)|(?<=\.)\d{1,3}\b|\b(?!^\w+$|[a-fA-F]+\b)[^\W\d]+\b"
_PIECE = re.compile(f"{_WHOLE}|.", re.DOTALL)


class Lookalikes:
    """Makes text, numbers or times in the form and the range of the `known` distinct ones."""

    def __init__(self, known: pd.Index) -> None:
        self.are_uuids = known.dtype == object and len(known) > 0 and isinstance(known[0], UUID)
        self.known = known.map(str) if self.are_uuids else known
        self.can_make = self.known.inferred_type in ("string", "integer", "floating", "datetime64")

    def make(self, count: int, rng: np.random.Generator) -> pd.Index:
        made = self._new(count, rng)
        return made.map(UUID) if self.are_uuids else made

    def _new(self, count: int, rng: np.random.Generator) -> pd.Index:
        draw = self._texts if self.known.inferred_type == "string" else self._numbers
        made = self.known[:0]
        for _ in range(_TRIES):
            drawn = draw(count, rng)
            made = made.append(drawn[self.known.get_indexer(drawn) < 0]).unique()
            if len(made) >= count:
                return made[:count]
        if self.known.inferred_type in ("string", "integer"):  # a sequence without gaps goes on
            return made.append(new_ids(self.known.append(made), count - len(made), rng))
        return made.append(draw(count - len(made), rng))

    @cached_property
    def _examples(self) -> list[np.ndarray]:
        """Known texts cut into pieces: a matrix for each number of pieces."""
        places = np.linspace(0, len(self.known) - 1, min(len(self.known), _MOST_EXAMPLES))
        by_length: dict[int, list[list[str]]] = {}
        for text in self.known[places.astype(int)]:
            pieces = _PIECE.findall(text[:1000])
            by_length.setdefault(len(pieces), []).append(pieces)
        return [np.array(rows, dtype=object) for rows in by_length.values()]

    def _texts(self, count: int, rng: np.random.Generator) -> pd.Index:
        """Each piece comes from the same place in another known text."""
        sizes = np.array([len(examples) for examples in self._examples])
        shares = rng.multinomial(count, sizes / sizes.sum())
        texts: list[str] = []
        for examples, share in zip(self._examples, shares, strict=True):
            rows = rng.integers(len(examples), size=(share, examples.shape[1]))
            texts += map("".join, np.take_along_axis(examples, rows, 0).tolist())
        return pd.Index(texts, dtype=self.known.dtype)[rng.permutation(count)]

    @cached_property
    def _ordered(self) -> pd.Index:
        return self.known.sort_values()

    def _numbers(self, count: int, rng: np.random.Generator) -> pd.Index:
        """Each lies between two known neighbors, and is as round as they are."""
        places = rng.integers(max(len(self.known) - 1, 1), size=count)
        low, high = self._ordered[places], self._ordered[(places + 1) % len(self.known)]
        offsets, some = (high - low) * rng.random(count), self.known[:_MOST_EXAMPLES]
        if self.known.inferred_type == "integer":
            return low + np.floor(offsets.to_numpy(dtype=float)).astype(low.to_numpy().dtype)
        if isinstance(some, pd.DatetimeIndex):
            naive = some.tz_localize(None)
            unit = next((u for u in ("D", "min", "s") if (naive.floor(u) == naive).all()), "us")
            return (low + offsets.floor(unit)).astype(low.dtype)
        digits = next((d for d in range(7) if (np.round(some.to_numpy(), d) == some).all()), 15)
        return pd.Index(np.round((low + offsets).to_numpy(), digits), dtype=low.dtype)
