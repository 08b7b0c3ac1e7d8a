"""Compiled kernels that also run where nothing can be written."""

from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """numba's `njit`, cached on disk if there is a folder for that."""

    def compiled(function: Function) -> Any:
        dispatcher = njit(**options)(function)
        with suppress(RuntimeError):  # numba found no folder that it may write to
            dispatcher._cache = _OptionalCache(function)
        return dispatcher

    return compiled


class _OptionalCache(FunctionCache):
    """A full disk, or a file that is damaged or another user's, only costs the compile time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError, EOFError, UnpicklingError):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(signature, compiled)
