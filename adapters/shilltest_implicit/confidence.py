"""The rule that turns ratings into implicit's confidence values."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from implicit.nearest_neighbours import bm25_weight
from scipy.sparse import csr_matrix, issparse

from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings
from shilltest.ratings.scale import LIKED_FROM

Rule = str | Callable[[Any], Any]
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {"log1p": np.log1p, "bm25": bm25_weight}
RULES = ("likes", "ratings", "signed", "ones", *_FUNCTIONS)


def confidences(data: IndexedRatings, rule: Rule) -> np.ndarray:
    """One value for each rating. Zero leaves the rating out."""
    if rule in ("ratings", *_FUNCTIONS) and (data.values < 0).any():
        raise InputError(
            'Negative ratings cannot serve as confidence. Use the rule "likes", or "signed" '
            "if they are implicit's confidences in a dislike."
        )
    if function := rule if callable(rule) else _FUNCTIONS.get(rule):
        values = _apply(function, data)
    elif rule == "ones":
        values = np.ones(len(data))
    elif rule != "likes" or data.scale.counts:
        values = data.values
    else:
        values = data.scale.liked(data.values).astype(float)
    if values.shape != (len(data),) or not np.isfinite(values).all():
        raise InputError("The confidence function must return one finite number for each rating.")
    if not (values > 0).any():
        raise InputError("No rating counts as interest. Choose another confidence rule.")
    return values


def _apply(function: Callable[[Any], Any], data: IndexedRatings) -> np.ndarray:
    """A function of the array of ratings or, like `bm25_weight`, of the users-by-items matrix."""
    failure = None
    try:
        if not issparse(values := function(data.values.copy())):
            return np.asarray(values, dtype=float)
    except Exception as error:
        failure = error
    with suppress(Exception):
        weighted = function(csr_matrix(data.matrix, copy=True))
        if issparse(weighted) and weighted.shape == data.matrix.shape:
            return np.asarray(csr_matrix(weighted)[data.user_codes, data.item_codes], float).ravel()
    raise InputError(
        f"The confidence function failed{f' ({failure})' if failure else ''}. It must map an array "
        "of ratings to an array, or a users-by-items sparse matrix to one of the same shape."
    ) from failure


def describe(data: IndexedRatings, rule: Rule) -> str:
    scale = data.scale
    if callable(rule) or rule in _FUNCTIONS:
        source = "counts" if scale.counts else "ratings, low ones included"
        return f"confidence is the function {name_of(rule)} of the {source}"
    if rule == "ones":
        return "every row counts as interest, with confidence 1"
    if rule == "signed":
        return "the values are the confidence, and a negative one is confidence in a dislike"
    if scale.counts:
        return "counts are the confidence, as they are"
    if rule == "ratings":
        return "ratings are the confidence, so even a low rating counts as interest"
    if scale.signed:
        return "positive values are likes with confidence 1, and the rest are dropped"
    least = scale.low + LIKED_FROM * (scale.high - scale.low)
    return (
        f"ratings of {least:g} or more are likes with confidence 1, and the rest are dropped, "
        "so a nuke's low ratings have no effect"
    )


def name_of(rule: Rule) -> str:
    function = getattr(rule, "func", rule)  # of a partial
    return rule if isinstance(rule, str) else getattr(function, "__name__", type(rule).__name__)
