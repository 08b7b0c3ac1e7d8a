"""Small pieces of wording that reports and messages share."""

import math
from collections.abc import Iterable


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that an id cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float) -> str:
    """A measured share, which is shown as 0% or 100% only if it is that."""
    if math.isnan(share):
        return "n/a"
    if 0 < abs(share) < 0.0005:
        return "<0.1%" if share > 0 else ">-0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def size_text(size: float) -> str:
    return f"{size * 100:.3g}%" if size < 10 else f"{size:,.0%}"


def number(value: float, form: str) -> str:
    return "n/a" if math.isnan(value) else format(value, form)


def listed(words: Iterable[object]) -> str:
    *first, last = map(str, words)
    return f"{', '.join(first)} and {last}" if first else last


def accounts_text(count: float, most: int) -> str:
    """A number of accounts, which is infinite if `most` were not enough."""
    return f"over {most:,}" if math.isinf(count) else number(count, ",.0f")


def model_text(label: str, defended: bool) -> str:
    """Where defenses are compared, the label already names the model's."""
    return f"{label} behind the defense" if defended and " + " not in label else label
