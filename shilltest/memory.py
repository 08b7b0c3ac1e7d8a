"""How much memory a job may take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from shilltest.errors import ResourceError

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# By controller (version 2 names none): the limit, the usage, and the prefix in memory.stat.
_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def available_memory() -> int:
    """Free bytes on this machine, or what is left under a container's limit if that is less."""
    return max(0, min([psutil.virtual_memory().available, *_headrooms()]))


def require_memory(needed: int, job: str, way_out: str) -> None:
    if needed and needed > (free := available_memory()):
        raise ResourceError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB are free. {way_out}"
        )


def _headrooms() -> Iterator[int]:
    """What is left in this process's control group and in each one above it."""
    groups = dict.fromkeys(_FILES, "/")
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            groups |= {name: path for name in controllers.split(",") if name in _FILES}
    for controller, (limit, usage, prefix) in _FILES.items():
        group = PurePosixPath(groups[controller].lstrip("/"))
        for folder in (_CGROUPS / controller / level for level in (group, *group.parents)):
            with suppress(OSError, ValueError):  # no such group in here, or the limit is "max"
                left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                yield left + _file_cache(folder, prefix)


def _file_cache(folder: Path, prefix: str) -> int:
    """Cached files count as usage, but give way to a job."""
    with suppress(OSError):
        sizes = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        return sum(int(sizes.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return 0
