"""Sizes given as a share (float) or a count (int)."""

from numbers import Integral, Real

import numpy as np

from shilltest.errors import InputError, ResourceError
from shilltest.ratings import IndexedRatings

Size = int | float
MAX_FAKE_RATINGS = 100_000_000


def parse_size(size: Size | str, name: str = "size") -> Size:
    """A positive share or count, from a number or from text such as "5%", "0.05" or "50"."""
    value: object = size
    if isinstance(size, str):
        text = size.strip()
        try:
            if text.endswith("%"):
                value = round(float(text[:-1]) / 100, 12)
            else:
                value = int(text) if text.isdigit() else float(text)
        except ValueError:
            value = None
    if isinstance(value, Integral) and not isinstance(value, bool):
        if int(value) > 0:
            return int(value)
    elif isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1:
        return float(value)
    raise InputError(
        f"The {name} {size!r} is neither a share above 0 and up to 100% (0.05 or 5%) "
        "nor a count of at least 1 (50)."
    )


def count_of(size: Size | str, total: int, name: str, of: str, unit: str) -> int:
    """A size as a count of at least one, out of `total` users or items."""
    size = parse_size(size, name)
    count = size if isinstance(size, int) else round(size * total)
    if count == 0:
        raise InputError(
            f"A {name} of {size * 100:g}% of {total:,} {of} rounds to no {unit}. "
            "Give a larger share, or a count such as 1."
        )
    return count


def count_accounts(size: Size | str, n_users: int) -> int:
    return count_of(size, n_users, "size", "users", "accounts")


def longest_usual(data: IndexedRatings) -> int:
    """The 95th percentile of the genuine profiles' lengths."""
    return max(int(np.quantile(data.user_counts, 0.95)), 1)


def require_room(n_accounts: int, length: int) -> None:
    if n_accounts * length > MAX_FAKE_RATINGS:
        raise ResourceError(
            f"{n_accounts:,} accounts of about {length:,} ratings are past the limit "
            f"of {MAX_FAKE_RATINGS:,} fake ratings. Lower the size or the filler size."
        )
