"""The rule that turns ratings into implicit's confidence values."""

from collections.abc import Callable

import numpy as np

from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings
from shilltest.ratings.scale import LIKED_FROM

Rule = str | Callable[[np.ndarray], np.ndarray]
RULES = ("likes", "ratings", "ones")


def confidences(data: IndexedRatings, rule: Rule) -> np.ndarray:
    """One value for each rating. Zero leaves the rating out."""
    if callable(rule):
        values = np.asarray(rule(data.values.copy()), dtype=float)
    elif rule == "ones":
        values = np.ones(len(data))
    elif rule == "ratings" or data.scale.counts:
        values = data.values
    else:
        values = data.scale.liked(data.values).astype(float)
    if values.shape != (len(data),) or not np.isfinite(values).all():
        raise InputError("The confidence function must return one finite number for each rating.")
    if rule == "ratings" and (values < 0).any():
        raise InputError('Negative ratings cannot serve as confidence. Use the rule "likes".')
    if not values.any():
        raise InputError("No rating counts as interest. Choose another confidence rule.")
    return values


def describe(data: IndexedRatings, rule: Rule) -> str:
    scale = data.scale
    if callable(rule):
        return f"confidence comes from the function {getattr(rule, '__name__', 'given')}"
    if rule == "ones":
        return "every row counts as interest, with confidence 1"
    if scale.counts:
        return "counts are the confidence, as they are"
    if rule == "ratings":
        return "ratings are the confidence, so even a low rating counts as interest"
    least = scale.low + LIKED_FROM * (scale.high - scale.low)
    return (
        f"ratings of {least:g} or more are likes with confidence 1, and the rest are dropped, "
        "so a nuke's low ratings have no effect"
    )
