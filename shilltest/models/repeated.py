"""Every block of users is scored on the same items: work on those need not be repeated."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


class LastAnswer:
    """Calls a function of an array, unless it was last asked about the same values."""

    def __init__(self, function: Callable[[Any], np.ndarray]) -> None:
        self._function = function
        self._last: tuple[Any, np.ndarray] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LastAnswer, (self._function,)

    def __call__(self, asked: Any) -> np.ndarray:
        """The answer is shared, so it must not be changed."""
        last = self._last
        if last is None or not _same(last[0], asked):
            kept = asked.copy() if isinstance(asked, np.ndarray) else asked
            self._last = last = kept, self._function(asked)
        return last[1]


def _same(kept: Any, asked: Any) -> bool:
    if isinstance(kept, np.ndarray) and isinstance(asked, np.ndarray):
        # The bytes of text ids are their addresses, which our copy keeps from being reused.
        return kept.dtype == asked.dtype and kept.tobytes() == asked.tobytes()
    return isinstance(kept, pd.Index) and (kept is asked or kept.equals(asked))
