"""What every result can do: print itself, plot itself and save itself."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from shilltest.reports.content import Card, Chart, Listing, Section
from shilltest.reports.document import as_json
from shilltest.reports.exporting import export

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import RenderableType


class Result(ABC):
    """The outcome of a command. A subclass supplies the content; the formats are shared."""

    kind: ClassVar[str]
    settings: dict[str, Any]
    """What is needed to repeat the run, the seed included."""
    notes: list[str]
    """What was assumed, in sentences."""
    inputs: tuple[Path, ...] = ()
    """The files that were read, which `save` never overwrites."""

    @property
    @abstractmethod
    def verdict(self) -> str:
        """The answer, in one or two plain sentences."""

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """The data, by attribute name. The first table is the one that a CSV holds."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """The tables as people read them."""

    @abstractmethod
    def charts(self) -> list[Chart]: ...

    def cards(self) -> list[Card]:
        """Findings to work through, which an HTML page shows first."""
        return []

    def listings(self) -> list[Listing]:
        """Code to show after the tables."""
        return []

    def facts(self) -> dict[str, Any]:
        """Values other than tables that belong in the JSON document."""
        return {}

    def to_json(self) -> str:
        """One strict JSON document: the verdict, settings, versions and every table."""
        return as_json(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a report, in the format that the suffix names: .html, .json or .csv."""
        export(self, Path(path))

    def plot(self) -> "Figure":
        """All of the result's charts, as one matplotlib figure."""
        from shilltest.reports.figures import stacked

        return stacked(self.charts())

    def __rich__(self) -> "RenderableType":
        from shilltest.reports.terminal import renderable

        return renderable(self)

    def __repr__(self) -> str:
        from shilltest.reports.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from shilltest.reports.page import fragment

        return fragment(self)
