"""Pictures of a sweep."""

import re
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase
from matplotlib.ticker import PercentFormatter

from shilltest.evaluation.measuring.harm import harm_name
from shilltest.evaluation.results.summary import CELL
from shilltest.reports import Chart
from shilltest.reports.figures import legend_below, panels
from shilltest.text import percent, printable, size_text

_MARKERS = "osD^vPX*"


def stress_charts(summary: pd.DataFrame, targets: pd.DataFrame) -> list[Chart]:
    """`targets` has each target's means, worst first."""
    if targets.empty:
        return []
    n_models, n_attacks = summary["model"].nunique(), summary["attack"].nunique()
    height = 1.2 + 2.3 * -(-n_models // 2)
    worst = targets.drop_duplicates(CELL).sort_index()
    drawn = (
        (worst, "hit_ratio", "Hit ratio of the worst target"),
        (summary, "hit_ratio", "Mean hit ratio"),
        (summary, "prediction_shift", "Mean prediction shift"),
    )
    curves = [
        Chart(
            f"{title}, against attack size",
            partial(draw_curves, summary=rows, metric=metric),
            height,
        )
        for rows, metric, title in drawn
        if rows[metric].notna().any()
    ]
    title = f"The worst {harm_name('hit_ratio', worst['intent'].iloc[0])}, by model and attack"
    return [*curves, Chart(title, partial(_draw_heat_map, harms=worst), 0.9 + 0.33 * n_attacks)]


def draw_curves(figure: FigureBase, summary: pd.DataFrame, metric: str, by: str = "model") -> None:
    """A panel for each value of `by`, and in it a line for each attack.

    Only the attack that moves the metric most shows its 95% interval, so that it can be read.
    """
    groups, attacks = summary.groupby(by, sort=False), list(summary["attack"].unique())
    is_share = metric != "prediction_shift"
    for axes, (title, rows) in zip(panels(figure, len(groups), is_share), groups, strict=True):
        moved = (rows[metric] - rows.get(f"{metric}_before", 0)).abs().fillna(0)
        strongest = moved.groupby(rows["attack"], sort=False).sum().idxmax()
        for attack, line in rows.groupby("attack", sort=False):
            at, sizes = attacks.index(attack), line["size"]
            style: dict[str, Any] = {
                "color": f"C{at}",
                "label": printable(str(attack)),
                "markersize": 4,
                "linewidth": 2.2 if attack == strongest else 1,
            }
            axes.plot(sizes, line[metric], marker=_MARKERS[at % len(_MARKERS)], **style)
            if attack == strongest and f"{metric}_low" in line:
                band = line[f"{metric}_low"], line[f"{metric}_high"]
                axes.vlines(sizes, *band, f"C{at}", label="95% interval", alpha=0.25, linewidth=6)
        before = rows.get(f"{metric}_before", pd.Series([0.0])).mean()
        axes.axhline(before, color="#777", linestyle=":", linewidth=1, label="no attack")
        axes.set(
            title=_wrapped(str(title), 26), xlabel="fakes, as a share of users", xlim=(0, None)
        )
        axes.xaxis.set_major_formatter(lambda size, _: size_text(size))
        axes.locator_params(nbins=5)
        if is_share:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure)


def _wrapped(label: str, width: int) -> str:
    """Broken after commas and dots, and nowhere inside a word."""
    spaced = re.sub(r"([,(]|\.(?=\D))", r"\1 ", printable(label))
    return re.sub(r"([,(.]) ", r"\1", fill(spaced, width, break_long_words=False))


def _draw_heat_map(figure: FigureBase, harms: pd.DataFrame) -> None:
    grid = harms.pivot_table("harm", "attack", "model", "max", sort=False, dropna=False)
    axes = figure.subplots()
    darkest = max(np.nan_to_num(grid.to_numpy()).max(), 0.1)
    axes.imshow(grid, cmap="OrRd", vmin=0, vmax=darkest, aspect="auto")
    for (row, column), value in np.ndenumerate(grid.to_numpy()):
        colour = "white" if value > 0.65 * darkest else "black"
        axes.text(column, row, percent(value), ha="center", va="center", color=colour)
    axes.set_xticks(range(grid.shape[1]), [_wrapped(name, 14) for name in grid.columns])
    axes.set_yticks(range(grid.shape[0]), [_wrapped(name, 24) for name in grid.index])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
