"""What the study measured."""

from dataclasses import dataclass

import pandas as pd

from shilltest.text import size_text


@dataclass(repr=False, eq=False)
class Measurements:
    """All values are means across repeats."""

    detection: pd.DataFrame
    effects: pd.DataFrame
    thresholds: pd.DataFrame
    nukes: pd.DataFrame
    features: pd.DataFrame
    neighbors: pd.DataFrame
    neighbors_by_user: pd.DataFrame


def filler_text(filler: float) -> str:
    return size_text(filler) if filler <= 1 else f"{filler:g} items"
