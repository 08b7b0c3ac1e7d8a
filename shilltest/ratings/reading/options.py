"""The reader's settings, in every form that Python and the command line give them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from shilltest.errors import InputError, unknown
from shilltest.ratings.reading.names import role_of
from shilltest.ratings.reading.table import listed, option
from shilltest.ratings.scale import Scale

ROLES = ("user", "item", "rating", "timestamp", "event")
SKIPPED = ("", "-", "_", "skip", "ignore", "none")
_LAYOUTS = ("long", "wide", "lists", "blocks")
_SCALE_SEPARATOR = r"\s*(?:[,:;]|\.\.|to\b|(?<=\d)\s*[-\u2013](?=\S)(?<!\s-)|\s-\s)\s*|\s+"


@dataclass(frozen=True)
class ScaleRequest:
    """What is known of the scale. Whatever is None is inferred."""

    kind: str | None = None  # "ratings", "counts" or "signed"
    ends: tuple[float, float] | None = None
    step: float | None = None
    continuous: bool = False
    drop: bool = False  # drop ratings outside the ends, where the default is to refuse them
    origin: str = "the given scale"

    @classmethod
    def parse(cls, scale: Any, origin: str = "the given scale") -> Self:
        try:
            return cls() if scale is None else cls._parse(scale, origin)
        except (ValueError, TypeError):
            raise InputError(
                f"Cannot use the scale {scale!r}. Give its lowest and highest rating, and if you "
                "like a step that divides the range: 1,5 or 0.5,5,0.5 or -10,10. Or give "
                "'counts' for clicks and plays, or 'signed' for implicit's confidences."
            ) from None

    @classmethod
    def _parse(cls, scale: Any, origin: str) -> Self:
        if isinstance(scale, Mapping):
            scale = "counts" if {**scale} == {"counts": True} else Scale(**scale)
        if isinstance(scale, Scale):
            if not (-math.inf < scale.low <= scale.high < math.inf and (scale.step or 0) >= 0):
                raise ValueError
            kind = "counts" if scale.counts else "signed" if scale.signed else "ratings"
            ends, step = (float(scale.low), float(scale.high)), float(scale.step or 0) or None
            return cls(kind, ends, step, step is None, origin=origin)
        is_text = isinstance(scale, str)
        parts = re.split(_SCALE_SEPARATOR, scale.strip().lower()) if is_text else list(scale)
        if parts in (["counts"], ["count"], ["ratings"], ["signed"]):
            return cls("counts" if parts == ["count"] else parts[0], origin=origin)
        words = {part for part in parts if part in ("drop", "continuous")}
        low, high, *steps = (float(part) for part in parts if part not in (*words, None))
        if not -math.inf < low < high < math.inf or len(steps) > 1:
            raise ValueError
        if (step := steps[0] if steps else None) is not None:
            n_steps = (high - low) / step if step > 0 else 0
            if not 1 <= n_steps < math.inf or abs(n_steps - round(n_steps)) > 1e-6:
                raise ValueError
        return cls("ratings", (low, high), step, "continuous" in words, "drop" in words, origin)


@dataclass(frozen=True)
class Options:
    order: tuple[str | None, ...] = ()  # roles in file order
    headers: dict[str, Any] = field(default_factory=dict)  # or the columns of some roles
    day_first: bool | None = None
    layout: str = "long"
    weights: dict[str, float] | None = None
    keep: list[str] | None = None
    scale: ScaleRequest = field(default_factory=ScaleRequest)

    @classmethod
    def parse(
        cls,
        columns: Any,
        layout: Any = None,
        weights: Any = None,
        keep: Any = None,
        scale: Any = None,
    ) -> Self:
        words, pairs = _settings("columns", () if columns is None else columns)
        if (dates := pairs.pop("dates", None)) not in (None, "dmy", "mdy"):
            raise unknown("order of dates", dates, ["dmy", "mdy"])
        if all(value in ROLES for value in pairs.values()) and not {*pairs} <= {*ROLES}:
            pairs = {role: header for header, role in pairs.items()}  # as DataFrame.rename takes
        order = tuple(None if word.lower() in SKIPPED else _role(word) for word in words)
        roles = [role for role in order if role]
        if order and (len({*roles}) < len(roles) or not {"user", "item"} <= {*roles}):
            raise InputError(
                f"The columns {listed(words)} must name user and item, and no role twice, as in "
                f"{option('columns', 'item,user,-,rating')}, where - skips a column."
            )
        if (layout := str(layout or "long").lower()) not in _LAYOUTS:
            raise unknown("layout", layout, _LAYOUTS)
        if keep is not None:
            keep = [str(name) for name in keep] if _is_list(keep) else [str(keep)]
        return cls(
            order,
            {_role(key): value for key, value in pairs.items()},
            None if dates is None else dates == "dmy",
            layout,
            None if weights is None else _weights(weights),
            keep,
            ScaleRequest.parse(scale),
        )

    @property
    def given_names(self) -> list[str]:
        """Headers that the user named, which help to find the row of headers."""
        names = [str(header) for header in self.headers.values()]
        return [name for name in names if name.lower() not in SKIPPED and not name.isdecimal()]


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _settings(keyword: str, given: Any) -> tuple[list[str], dict[str, Any]]:
    """The words and the KEY=VALUE pairs of a mapping, a list or text with commas."""
    if isinstance(given, Mapping) or hasattr(given, "to_dict"):
        return [], {str(key): value for key, value in given.items()}
    if not isinstance(given, Iterable):
        raise InputError(f"{keyword} must be text, a list or a dict, not {given!r}.")
    parts = [
        str(part).partition("=") for part in (given.split(",") if isinstance(given, str) else given)
    ]
    words = [word.strip() for word, sign, _ in parts if not sign]
    return words, {key.strip(): value.strip() for key, sign, value in parts if sign}


def _role(word: str) -> str:
    if (role := role_of(word)) is None or role not in ROLES:
        raise InputError(
            f"Unknown role {word!r} in the columns. List {', '.join(ROLES)} in file order "
            f"(- skips a column), or pass {option('columns', 'user=NAME,item=NAME')}."
        )
    return role


def _weights(given: Any) -> dict[str, float]:
    words, pairs = _settings("weights", given)
    try:
        weights = {kind: float(weight) for kind, weight in pairs.items()}
        if not any(words) and max(weights.values()) > 0 and math.isfinite(sum(weights.values())):
            return weights
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"Cannot use the weights {given!r}. Give each type of event a number, at least one of "
        f"them above 0, as in {option('weights', 'view=1,purchase=5')}."
    )
