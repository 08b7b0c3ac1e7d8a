"""Running a model without letting it touch, or depend on, the process around it."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

# Global seeds, thread limits and streams belong to the process, so its threads take turns.
_TURN = threading.RLock()


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Seed all unseeded generators, use one BLAS thread, and send prints to standard error.

    All is restored on exit.
    """
    with one_blas_thread():
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        # `randbits` is where a new numpy generator without a seed gets one.
        entropy = random.Random(f"entropy {seed}").getrandbits
        try:
            with (
                redirect_stdout(sys.stderr),
                replaced(np.random.bit_generator, "randbits", entropy),
            ):
                yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Sums then repeat exactly on any machine size, and numpy's and scipy's pools do not fight."""
    with _TURN, _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"):
        yield


@contextmanager
def replaced(module: Any, name: str, value: Any) -> Iterator[None]:
    """Give a library's module another value for a name, for the while."""
    with _TURN:
        original = getattr(module, name)
        setattr(module, name, value)
        try:
            yield
        finally:
            setattr(module, name, original)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """The search for libraries is slow, so it is repeated only after new imports."""
    return ThreadpoolController()
