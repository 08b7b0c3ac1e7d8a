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
from shilltest.ratings.scale import Scale
from shilltest.ratings.scale_request import ScaleRequest

_KEY = "shilltest"


@dataclass(frozen=True)
class Provenance:
    scale: dict[str, Any]
    scale_was_given: bool
    extremes: list[float]
    checksum: int
    notes: list[str]
    paths: list[str]

    @classmethod
    def of(cls, source: Any) -> Self | None:
        try:
            return cls(**source.attrs[_KEY]) if isinstance(source, pd.DataFrame) else None
        except (KeyError, TypeError):
            return None

    def scale_request(self, values: np.ndarray) -> ScaleRequest:
        """A given scale always holds. An inferred one holds while the extremes are the same."""
        if not self.scale_was_given and _extremes(values) != self.extremes:
            return ScaleRequest()
        scale = Scale(**self.scale)
        if self.scale_was_given:
            origin = "the scale given when the frame was read"
            request = ScaleRequest.parse(scale, origin)
            return (
                request
                if _extremes(values) == self.extremes or not scale.counts
                else ScaleRequest(counts=True)
            )
        if scale.counts:
            return ScaleRequest(counts=True)
        return ScaleRequest((scale.low, scale.high), counts=False)


def remember(
    data: IndexedRatings, scale_was_given: bool, earlier: Provenance | None
) -> IndexedRatings:
    """Record the reading in the frame. Earlier notes come back only if no row has changed."""
    checksum = 0
    for array in (data.user_codes, data.item_codes, data.values):
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    if earlier:
        unchanged = earlier.checksum == checksum and earlier.scale == asdict(data.scale)
        notes = dict.fromkeys([*(earlier.notes if unchanged else []), *data.notes])
        data = replace(data, notes=tuple(notes), paths=tuple(map(Path, earlier.paths)))
    record = Provenance(
        asdict(data.scale),
        scale_was_given,
        _extremes(data.values),
        checksum,
        list(data.notes),
        [str(path) for path in data.paths],
    )
    data.frame.attrs = {_KEY: asdict(record)}
    return data


def _extremes(values: np.ndarray) -> list[float]:
    return [float(values.min()), float(values.max())]
