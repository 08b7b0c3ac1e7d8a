"""Charts as matplotlib figures, drawn without pyplot and its global state."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.rcsetup import cycler

from shilltest.reports.content import Chart

WIDE, NARROW = 7.0, 4.2  # inches
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#8C6D31")
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.h_pad": 0.08,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "shilltest",
    "text.parse_math": False,  # an id with dollar signs stays text
    "text.usetex": False,
}


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain Figure only once pyplot has been imported."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def stacked(charts: Sequence[Chart]) -> Figure:
    """One figure with the charts one under another."""
    heights = [chart.height + 0.3 for chart in charts]
    with _styled():
        figure = _NotebookFigure(figsize=(WIDE, sum(heights) or 1), layout="constrained")
        if charts:
            panels = figure.subfigures(len(charts), squeeze=False, height_ratios=heights)
            for chart, panel in zip(charts, panels.flat, strict=True):
                panel.suptitle(fill(chart.title, 80), fontweight="bold")
                chart.draw(panel)
    return figure


def as_svg(chart: Chart, width: float) -> bytes:
    picture = io.BytesIO()
    with _styled():
        figure = Figure(figsize=(width, chart.height), layout="constrained")
        chart.draw(figure)
        figure.savefig(picture, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return picture.getvalue()


def panels(figure: FigureBase, count: int, same_y: bool = True) -> list[Axes]:
    """Axes in rows of two."""
    n_columns = min(count, 2)
    grid = figure.subplots(-(-count // n_columns), n_columns, squeeze=False, sharey=same_y)
    for unused in grid.flat[count:]:
        unused.remove()
    return list(grid.flat[:count])


def legend_below(figure: FigureBase) -> None:
    """One legend for all panels, which draw the same series."""
    panel: Any = figure  # matplotlib's stubs lack these two members
    handles, labels = panel.axes[0].get_legend_handles_labels()
    inches = panel.figure.get_figwidth()
    n_columns = max(int(inches / (0.5 + 0.06 * max(map(len, labels)))), 1)
    figure.legend(handles, labels, loc="outside lower center", ncols=min(n_columns, 4))
