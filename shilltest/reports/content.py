"""The parts that a report is made of, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


@dataclass(frozen=True)
class Section:
    """A table for people: every cell is finished text, and the index is not shown.

    `left` names the columns that hold words; the others align right. A terminal shows at most
    `terminal_rows` rows (0: the section is for HTML only), and says how many it left out. Without
    `on_page`, an HTML page leaves the section out, as its cards say the same.
    """

    title: str
    cells: pd.DataFrame
    left: tuple[str, ...] = ()
    caption: str = ""
    terminal_rows: int | None = None
    on_page: bool = True


@dataclass(frozen=True)
class Chart:
    """A picture that `draw` puts on an empty figure, 7 inches wide and `height` inches high."""

    title: str
    draw: Callable[["FigureBase"], None]
    height: float = 3.6


@dataclass(frozen=True)
class Listing:
    """A few lines of code, shown as they are so that they can be copied."""

    title: str
    code: str


@dataclass(frozen=True)
class Bars:
    """A small bar chart, cheap enough to draw hundreds of. Of each total, a part is `marked`."""

    title: str
    labels: list[str]
    totals: list[int]
    marked: list[int]


@dataclass(frozen=True)
class Card:
    """One finding on an HTML page.

    `facts` are shown in the page's index too, and `figures` only on the card. `rest` are the
    first cells of the rows that `table` has no room for.
    """

    id: str
    title: str
    facts: dict[str, str]
    sentences: list[str]
    figures: dict[str, str]
    bars: Bars | None = None
    table: Section | None = None
    rest: list[str] = field(default_factory=list)


class Content(Protocol):
    """What the formats read from a result. `Result` says what each member holds."""

    kind: ClassVar[str]
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...]

    @property
    def verdict(self) -> str: ...

    def tables(self) -> dict[str, pd.DataFrame]: ...

    def facts(self) -> dict[str, Any]: ...

    def sections(self) -> list[Section]: ...

    def charts(self) -> list[Chart]: ...

    def cards(self) -> list[Card]: ...

    def listings(self) -> list[Listing]: ...
