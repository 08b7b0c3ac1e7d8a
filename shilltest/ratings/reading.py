"""Reading ratings from any supported source."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.ratings.indexed import IndexedRatings
from shilltest.ratings.scale import Scale


def load(
    source: Any, *, columns: Any = None, scale: Any = None, encoding: str | None = None
) -> IndexedRatings:
    if isinstance(source, IndexedRatings):
        return source
    if not isinstance(source, pd.DataFrame):
        with open(source) as file:
            header = 0 if file.readline()[0].isalpha() else None
        source = pd.read_csv(
            source, sep="," if str(source).endswith("csv") else r"\s+", header=header
        )
        source.columns = ["user", "item", "rating", "timestamp"][: source.shape[1]]
    frame = source[[c for c in ("user", "item", "rating", "timestamp") if c in source]]
    frame = frame.drop_duplicates(["user", "item"], keep="last").astype({"rating": float})
    levels = np.unique(frame["rating"])
    if not isinstance(scale, Scale):
        if levels[-1] > 100 or len(levels) == 1:
            scale = Scale(levels[0], frame["rating"].quantile(0.95, "higher"), 1.0, counts=True)
        else:
            scale = Scale(
                levels[0], levels[-1], np.diff(levels).min() if len(levels) < 30 else None
            )
    return IndexedRatings.of(frame.reset_index(drop=True), scale)


def read_ratings(
    source: Any, *, columns: Any = None, scale: Any = None, encoding: str | None = None
) -> pd.DataFrame:
    return load(source, columns=columns, scale=scale, encoding=encoding).frame
