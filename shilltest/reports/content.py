"""The parts that a report is made of, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


@dataclass(frozen=True)
class Section:
    """A table for people: every cell is finished text, and the index is not shown.

    `left` names the columns that hold words; the others align right. A terminal shows at most
    `terminal_rows` rows (0: the section is for HTML only), and says how many it left out.
    """

    title: str
    cells: pd.DataFrame
    left: tuple[str, ...] = ()
    caption: str = ""
    terminal_rows: int | None = None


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

    def listings(self) -> list[Listing]: ...
