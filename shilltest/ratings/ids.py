"""Matching ids whatever their type, and making new ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings.reading.id_cells import spelling
from shilltest.ratings.reading.table import listed


def find_ids(known: pd.Index, wanted: Iterable[Any]) -> np.ndarray:
    """Each wanted id's position in `known`, or -1. 50, 50.0 and "50" are one id; "050" is not."""
    is_array = isinstance(wanted, pd.Index | pd.Series | np.ndarray)
    asked = pd.Index(wanted if is_array else list(wanted))
    positions = known.get_indexer(asked)
    missing = positions < 0
    if missing.any():
        by_spelling = {spelling(id_): place for place, id_ in enumerate(known.tolist())}
        positions[missing] = [by_spelling.get(spelling(id_), -1) for id_ in asked[missing]]
    return positions


def require_ids(known: pd.Index, wanted: Any, what: str) -> np.ndarray:
    """The distinct positions of one id or several, all of which must be known."""
    asked = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    if not asked or any(map(pd.api.types.is_list_like, asked)):
        raise InputError(f"Give at least one {what}, as an id or a flat list of ids.")
    positions = find_ids(known, asked)
    if (positions < 0).any():
        absent = pd.Index(asked, dtype=object)[positions < 0].unique().tolist()
        raise InputError(
            f"Unknown {what} {listed(absent, 5)}: not in the ratings, "
            f"whose ids look like {listed(known[:3].tolist())}."
        )
    return pd.unique(positions)


def new_ids(known: pd.Index, count: int, rng: np.random.Generator) -> pd.Index:
    """Unused ids of the same type and look as the known ones."""
    if not pd.api.types.is_integer_dtype(known.dtype):
        return _new_text_ids(known, count, rng)
    first = int(known.max()) + 1
    if first + count <= np.iinfo(known.to_numpy().dtype).max:
        return pd.Index(range(count), dtype=known.dtype) + known.max() + 1
    return pd.Index(np.setdiff1d(np.arange(len(known) + count), known)[:count])


def _new_text_ids(known: pd.Index, count: int, rng: np.random.Generator) -> pd.Index:
    made: dict[str, None] = {}
    for template in known[rng.integers(len(known), size=count)]:
        digits = rng.integers(10, size=len(template))
        id_ = "".join(str(d) if c.isdigit() else c for c, d in zip(template, digits, strict=True))
        while id_ in made or id_ in known:
            id_ += str(rng.integers(10))
        made[id_] = None
    return pd.Index(list(made), dtype=known.dtype)
