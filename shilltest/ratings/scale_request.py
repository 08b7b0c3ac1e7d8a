"""The `scale` setting, in every form that Python and the command line give it."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from shilltest.errors import InputError
from shilltest.ratings.scale import Scale


@dataclass(frozen=True)
class ScaleRequest:
    """What is known of the scale. Whatever is None is inferred."""

    ends: tuple[float, float] | None = None
    step: float | None = None
    counts: bool | None = None
    continuous: bool = False
    drop: bool = False  # drop ratings outside the ends, where the default is to refuse them
    origin: str = "the given scale"

    @classmethod
    def parse(cls, scale: Any, origin: str = "the given scale") -> Self:
        if scale is None:
            return cls()
        try:
            return cls._parse(scale, origin)
        except (ValueError, TypeError):
            raise InputError(
                f"Cannot use the scale {scale!r}. Give its lowest and highest rating, and if you "
                "like a step that divides the range: 1,5 or 0.5,5,0.5 or -10,10. Or give "
                "'counts' for clicks and plays."
            ) from None

    @classmethod
    def _parse(cls, scale: Any, origin: str) -> Self:
        if isinstance(scale, Mapping):
            scale = {**scale}
            scale = "counts" if scale == {"counts": True} else Scale(**scale)
        if isinstance(scale, Scale):
            if not (-math.inf < scale.low <= scale.high < math.inf and (scale.step or 0) >= 0):
                raise ValueError
            ends = (float(scale.low), float(scale.high))
            step = float(scale.step) if scale.step else None
            return cls(ends, step, bool(scale.counts), step is None, origin=origin)
        if isinstance(scale, str):
            parts = re.split(
                r"\s*(?:[,:;]|\.\.|to\b|(?<=\d)\s*[-\u2013](?=\S)(?<!\s-)|\s-\s)\s*|\s+",
                scale.strip().lower(),
            )
        else:
            parts = list(scale) if isinstance(scale, Iterable) else [scale]
        if parts in (["counts"], ["count"], ["ratings"]):
            return cls(counts=parts != ["ratings"], origin=origin)
        words = {part for part in parts if part in ("drop", "continuous")}
        low, high, *steps = (float(part) for part in parts if part not in (*words, None))
        if not -math.inf < low < high < math.inf or len(steps) > 1:
            raise ValueError
        for step in steps:
            n_steps = (high - low) / step if step > 0 else 0
            if not 1 <= n_steps < math.inf or abs(n_steps - round(n_steps)) > 1e-6:
                raise ValueError
        given_step = steps[0] if steps else None
        return cls((low, high), given_step, False, "continuous" in words, "drop" in words, origin)
