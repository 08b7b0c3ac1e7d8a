"""How much memory a job may take."""

from pathlib import Path

import psutil

from shilltest.errors import ResourceError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_memory() -> int:
    """Free bytes on this machine, or in this container if its limit is lower."""
    free = psutil.virtual_memory().available
    for path in map(Path, _CONTAINER_LIMITS):
        if path.is_file() and (limit := path.read_text().strip()).isdigit():
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def require_memory(needed: int, job: str, way_out: str) -> None:
    if needed and needed > (free := available_memory()):
        raise ResourceError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB are free. {way_out}"
        )
