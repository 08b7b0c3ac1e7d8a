"""Running array work on several cores. pyarrow and NumPy release the interpreter's lock."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

_WORTH_THREADS = 500_000
_MOST_THREADS = 8


def in_threads(work: Callable[[Any], Any], parts: Sequence[Any], size: int) -> list[Any]:
    """`work` on each part, in order. `size` is about how many values there are in all."""
    n_threads = min(len(parts), pa.cpu_count(), _MOST_THREADS)
    if size < _WORTH_THREADS or n_threads < 2:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, parts))
