"""A result as plain data, for JSON."""

import json
import math
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import pandas as pd

from shilltest import __version__
from shilltest.reports.content import Content

SCHEMA_VERSION = 1
_LIBRARIES = (
    *("numpy", "pandas", "scipy", "scikit-learn", "numba"),
    *("scikit-surprise", "implicit", "cornac"),
)


@cache
def versions() -> dict[str, str]:
    """The versions of all that a result can depend on."""
    found = {"shilltest": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


def as_json(result: Content) -> str:
    document = plain(
        {
            "schema_version": SCHEMA_VERSION,
            "kind": result.kind,
            "verdict": result.verdict,
            **result.facts(),
            **result.tables(),
            "notes": result.notes,
            "settings": result.settings,
            "versions": versions(),
        }
    )
    return json.dumps(document, allow_nan=False)


def with_index(table: pd.DataFrame) -> pd.DataFrame:
    """A named index holds data, such as user ids, so it becomes a column."""
    return table.reset_index(drop=table.index.names == [None])


def plain(value: Any) -> Any:
    """Only what strict JSON can hold. A number that is not available becomes null."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, pd.DataFrame):
        return plain(with_index(value).to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if pd.api.types.is_list_like(value):
        return [plain(entry) for entry in value]
    return None if value is pd.NA or value is pd.NaT else str(value)
