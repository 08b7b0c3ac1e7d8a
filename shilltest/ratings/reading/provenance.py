"""What a frame remembers, in `attrs`, of how it was read.

pandas copies `attrs` to filtered and edited frames, so each part says when it still holds.
Only plain values are stored, since `to_parquet` writes them as JSON.
"""

import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.reading.options import ScaleRequest
from shilltest.ratings.scale import Scale

_KEY = "shilltest"


@dataclass(frozen=True)
class Provenance:
    scale: dict[str, Any]
    scale_was_given: bool
    extremes: list[float]
    checksum: int
    notes: list[str]
    paths: list[str]
    has_times: bool = True
    matrix_shape: list[int] | None = None

    @classmethod
    def of(cls, source: Any) -> Self | None:
        try:
            return cls(**source.attrs[_KEY]) if isinstance(source, pd.DataFrame) else None
        except (KeyError, TypeError):
            return None

    def scale_request(self, values: np.ndarray) -> ScaleRequest:
        """A given scale always holds. An inferred one holds while the extremes are the same."""
        scale, same_extremes = Scale(**self.scale), _extremes(values) == self.extremes
        if self.scale_was_given and (same_extremes or not scale.counts):
            return ScaleRequest.parse(scale, "the scale given when the frame was read")
        if scale.counts:
            # Some of the clicks are clicks still, unlike counts that were turned into stars.
            mostly_ones = values.min() == 1 and np.median(values) == 1
            still_counts = self.scale_was_given or same_extremes or mostly_ones
            return ScaleRequest("counts" if still_counts else None)
        return ScaleRequest("ratings", (scale.low, scale.high)) if same_extremes else ScaleRequest()


def remember(data: IndexedRatings, scale_was_given: bool, old: Provenance | None) -> IndexedRatings:
    """Record a reading in its frame. Earlier notes come back only if the ratings are the same."""
    checksum, scale = zlib.crc32(np.ascontiguousarray(data.values).data), asdict(data.scale)
    notes, paths, shape = [*data.notes], [*map(str, data.paths)], data.matrix_shape
    if old:
        paths = [*old.paths, *paths]
        if (old.checksum, old.scale) == (checksum, scale):
            notes = list(dict.fromkeys([*old.notes, *notes]))
            shape = (old.matrix_shape and _fitting(data, *old.matrix_shape)) or None
    extremes, has_times = _extremes(data.values), "timestamp" in data.frame
    record = Provenance(
        scale, scale_was_given, extremes, checksum, notes, paths, has_times, shape and [*shape]
    )
    data.frame.attrs = {_KEY: asdict(record)}
    return replace(data, notes=tuple(notes), paths=tuple(map(Path, paths)), matrix_shape=shape)


def _fitting(data: IndexedRatings, n_rows: int, n_columns: int) -> tuple[int, int] | None:
    """The shape, if the ids are still a matrix's row and column numbers."""
    sides = ((data.users, n_rows), (data.items, n_columns))
    fits = all(ids.dtype.kind == "i" and ids.min() >= 0 and ids.max() < n for ids, n in sides)
    return (n_rows, n_columns) if fits else None


def _extremes(values: np.ndarray) -> list[float]:
    return [float(values.min()), float(values.max())]
