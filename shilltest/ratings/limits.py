"""The stated limits on input."""

from shilltest.errors import ResourceError

MAX_RATINGS = 500_000_000
MAX_BYTES = 32 * 2**30
MAX_LINE_BYTES = 4 * 2**20
MAX_COLUMNS = 2_000
MAX_UNEVEN_ROWS = 1_000_000  # each is mended in Python
MAX_EXPANSION = 200  # real ratings shrink 3 to 40 times
FREELY_UNPACKED_BYTES = 64 * 2**20

# The least that reading needs, so that nothing that could fit is refused.
_MEMORY_PER_BYTE = 3
_MEMORY_PER_CELL = 8


def check_bytes(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise ResourceError(
            f"{name} is past the limit of {MAX_BYTES // 2**30} GiB. Use a sample of the users."
        )
    _check_memory(name, size * _MEMORY_PER_BYTE)


def check_unpacked(name: str, size: int, packed_size: int) -> None:
    if size > max(FREELY_UNPACKED_BYTES, MAX_EXPANSION * packed_size):
        raise ResourceError(
            f"{name} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it yourself or save it as CSV."
        )
    check_bytes(name, size)


def check_shape(name: str, n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_RATINGS:
        raise ResourceError(
            f"{name} has {n_rows:,} rows, past the limit of {MAX_RATINGS:,}. "
            "Use a sample of the users."
        )
    if n_columns > MAX_COLUMNS:
        raise ResourceError(
            f"{name} has {n_columns:,} columns, past the limit of {MAX_COLUMNS:,}. "
            "Give one rating a row: user, item, rating."
        )
    _check_memory(name, n_rows * n_columns * _MEMORY_PER_CELL)


def check_uneven(name: str, n_rows: int, width: int) -> None:
    if n_rows > MAX_UNEVEN_ROWS:
        raise ResourceError(
            f"{name} is past the limit of {MAX_UNEVEN_ROWS:,} rows that have more or fewer than "
            f"the table's {width} cells. Give every row the same number of separators."
        )


def _check_memory(name: str, needed: int) -> None:
    if needed < FREELY_UNPACKED_BYTES:
        return
    import psutil

    installed = psutil.virtual_memory().total
    if needed > installed:
        raise ResourceError(
            f"Reading {name} needs at least {needed / 2**30:.1f} GiB of memory, past this "
            f"machine's limit of {installed / 2**30:.1f} GiB. Use fewer columns or fewer users."
        )
