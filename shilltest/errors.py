"""Expected failures, and the small checks that raise them."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real


class ShilltestError(Exception):
    """An expected failure. The message names the cause and the way out."""


class InputError(ShilltestError, ValueError):
    """The ratings or a setting cannot be used as given."""


class ModelError(ShilltestError):
    """The model cannot be built, fitted or scored."""


class ResourceError(ShilltestError):
    """The job is past a stated limit, or past what the machine has."""


class ShilltestWarning(UserWarning):
    """The job was done, but not quite as asked."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the choices."""
    choices = list(known)
    by_folded = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(name).lower(), by_folded, n=1)
    hint = f" Did you mean {by_folded[close[0]]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def require_count(name: str, value: object, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def require_between(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)
