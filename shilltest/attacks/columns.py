"""The fakes' values in the other columns of the ratings, such as `verified` or `country`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from shilltest.errors import InputError
from shilltest.ratings import IndexedRatings
from shilltest.text import listed


def check_columns(columns: Any) -> dict[str, Any]:
    if not isinstance(columns, Mapping) or not all(map(pd.api.types.is_scalar, columns.values())):
        raise InputError(
            f'columns gives one value for each column, as in {{"verified": False}}, '
            f"not {columns!r}."
        )
    return dict(columns)


def with_columns(
    profiles: pd.DataFrame, columns: Mapping[str, Any] | None, data: IndexedRatings
) -> pd.DataFrame:
    for name, value in (columns or {}).items():
        if name not in data.kept_columns:
            others = listed(data.kept_columns) if data.kept_columns else "none"
            raise InputError(
                f"The attack sets the column {name!r}, which is not among the ratings' other "
                f"columns ({others}). Read the file with keep= (--keep), or correct the name."
            )
        profiles[name] = value
    return profiles
