"""What a frame remembers, in `attrs`, of how it was read.

pandas copies `attrs` to filtered and edited frames, so each part says when it still holds.
Only plain values are stored, since `to_parquet` writes them as JSON.
"""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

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
        scale, same_extremes = Scale(**self.scale), _extremes(values) == self.extremes
        if self.scale_was_given and (same_extremes or not scale.counts):
            return ScaleRequest.parse(scale, "the scale given when the frame was read")
        if scale.counts:
            # Some of the clicks are clicks still, unlike counts that were turned into stars.
            mostly_ones = values.min() == 1 and np.median(values) == 1
            still_counts = self.scale_was_given or same_extremes or mostly_ones
            return ScaleRequest(counts=True if still_counts else None)
        return (
            ScaleRequest((scale.low, scale.high), counts=False) if same_extremes else ScaleRequest()
        )


def remember(
    frame: pd.DataFrame,
    scale: Scale,
    scale_was_given: bool,
    notes: Sequence[str],
    paths: Sequence[str],
    earlier: Provenance | None,
) -> Provenance:
    """Record a reading in its frame. Earlier notes come back only if the ratings are the same."""
    values = np.ascontiguousarray(frame["rating"].to_numpy())
    checksum = zlib.crc32(values.data)
    if earlier and earlier.checksum == checksum and earlier.scale == asdict(scale):
        notes = list(dict.fromkeys([*earlier.notes, *notes]))
    paths = [*(earlier.paths if earlier else []), *paths]
    record = Provenance(
        asdict(scale), scale_was_given, _extremes(values), checksum, list(notes), paths
    )
    frame.attrs = {_KEY: asdict(record)}
    return record


def _extremes(values: np.ndarray) -> list[float]:
    return [float(values.min()), float(values.max())]
