"""Tables of values as tables of finished text."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from shilltest.reports.content import Section

Formats = Mapping[str, Callable[[Any], str]]


def section_of(
    title: str,
    table: pd.DataFrame,
    headings: Mapping[str, str],
    formats: Formats | None = None,
    **options: Any,
) -> Section:
    """The columns in `headings`, worded by their types unless `formats` says how."""
    cells, left = {}, []
    for name, heading in headings.items():
        column = table[name] if name in table else table.index.to_series()
        worded = (formats or {}).get(name) or _wording(name, column)
        missing = column.isna().to_numpy()
        values = zip(column.astype(object), missing, strict=True)
        cells[heading] = ["-" if absent else worded(value) for value, absent in values]
        if name in ("user", "item") or column.dtype.kind not in "iuf":
            left.append(heading)
    return Section(title, pd.DataFrame(cells, dtype=object), tuple(left), **options)


def _wording(name: str, column: pd.Series) -> Callable[[Any], str]:
    if name in ("user", "item"):
        return str
    by_kind: dict[str, Callable[[Any], str]] = {
        "b": lambda value: "yes" if value else "no",
        "i": "{:,}".format,
        "f": "{:,.2f}".format,
        "M": lambda moment: f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00"),
    }
    return by_kind.get(column.dtype.kind, str)
