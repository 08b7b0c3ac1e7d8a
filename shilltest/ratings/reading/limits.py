"""The stated limits on input."""

from shilltest.errors import ResourceError
from shilltest.memory import require_memory

MAX_RATINGS = 500_000_000
MAX_BYTES = 32 * 2**30
MAX_LINE_BYTES = 4 * 2**20
MAX_COLUMNS = 2_000
MAX_EXPANSION = 200  # real ratings shrink 3 to 40 times
FREELY_UNPACKED_BYTES = 64 * 2**20

_SAMPLE = "Use a sample of the users."


def past_limit(name: str, limit: str, way_out: str = _SAMPLE) -> ResourceError:
    return ResourceError(f"{name} is past the limit of {limit}. {way_out}")


def check_bytes(name: str, size: int, packed_size: int) -> None:
    if size > max(FREELY_UNPACKED_BYTES, MAX_EXPANSION * packed_size):
        way_out = "If you trust it, unpack it yourself or save it as CSV."
        raise past_limit(name, f"{MAX_EXPANSION} times its packed size", way_out)
    if size > MAX_BYTES:
        raise past_limit(name, f"{MAX_BYTES // 2**30} GiB")
    _check_memory(name, 2 * size)


def check_shape(name: str, n_rows: int, n_columns: int, likely_rows: int = 0) -> None:
    if n_rows > MAX_RATINGS:
        raise past_limit(name, f"{MAX_RATINGS:,} rows")
    if n_columns > MAX_COLUMNS:
        way_out = 'If it has a row for each user, pass --layout wide or lists (layout="wide").'
        raise past_limit(name, f"{MAX_COLUMNS:,} columns", way_out)
    _check_memory(name, 8 * max(n_rows, likely_rows) * n_columns)


def _check_memory(name: str, least_needed: int) -> None:
    if least_needed > FREELY_UNPACKED_BYTES:
        require_memory(least_needed, f"Reading {name}", _SAMPLE)
