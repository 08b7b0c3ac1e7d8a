"""Keeping what depends on the ratings alone, since a search builds hundreds of attacks on them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from shilltest.ratings import IndexedRatings

Function = TypeVar("Function", bound=Callable[..., Any])
_MOST_KEPT = 4


def remembered(function: Function) -> Function:
    """Keep the last few results of `function(data, *hashable)` for as long as `data` lives.

    A result must not refer to `data`, and its users must not change it.
    """
    kept: WeakKeyDictionary[IndexedRatings, dict[Any, Any]] = WeakKeyDictionary()

    @wraps(function)
    def lookup(data: IndexedRatings, *key: Any) -> Any:
        results = kept.get(data, {})
        if key not in results:
            results = dict(list(results.items())[1 - _MOST_KEPT :]) | {key: function(data, *key)}
            kept[data] = results
        return results[key]

    return cast(Function, lookup)
