"""Compiled kernels that also run where nothing can be written."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """numba's `njit`, cached on disk if there is a folder for that."""

    def compiled(function: Function) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # numba found no folder that it may write to
            return njit(**options)(function)

    return compiled
