"""Pictures of a sweep."""

import re
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase
from matplotlib.ticker import PercentFormatter

from shilltest.evaluation.harm import harm, harm_name, size_text
from shilltest.reports import Chart
from shilltest.reports.figures import legend_below, panels
from shilltest.text import percent, printable

_MARKERS = "osD^vPX*"


def stress_charts(summary: pd.DataFrame, settings: dict[str, Any]) -> list[Chart]:
    n_models, n_attacks = summary["model"].nunique(), summary["attack"].nunique()
    height = 1 + 2.3 * -(-n_models // 2)
    curves = [
        Chart(
            f"{title} against attack size, with 95% intervals",
            partial(draw_curves, summary=summary, metric=metric),
            height,
        )
        for metric, title in (("hit_ratio", "Hit ratio"), ("prediction_shift", "Prediction shift"))
        if summary[metric].notna().any()
    ]
    worst = f"The worst {harm_name('hit_ratio', settings['intent'])}, by model and attack"
    draw = partial(_draw_heat_map, summary=summary, intent=settings["intent"])
    return [*curves, Chart(worst, draw, 0.9 + 0.33 * n_attacks)]


def draw_curves(figure: FigureBase, summary: pd.DataFrame, metric: str, by: str = "model") -> None:
    """A panel for each value of `by`, and in it a line for each attack."""
    groups = summary.groupby(by, sort=False)
    is_share = metric != "prediction_shift"
    for axes, (title, rows) in zip(panels(figure, len(groups), is_share), groups, strict=True):
        for at, (attack, line) in enumerate(rows.groupby("attack", sort=False)):
            sizes, band = line["size"], (line[f"{metric}_low"], line[f"{metric}_high"])
            style: dict[str, Any] = {
                "color": f"C{at}",
                "label": printable(str(attack)),
                "markersize": 4,
            }
            axes.plot(sizes, line[metric], marker=_MARKERS[at % len(_MARKERS)], **style)
            if len(line) > 1:
                axes.fill_between(sizes, *band, color=f"C{at}", alpha=0.11, linewidth=0)
            else:
                axes.vlines(sizes, *band, color=f"C{at}", alpha=0.35, linewidth=5)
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


def _draw_heat_map(figure: FigureBase, summary: pd.DataFrame, intent: str) -> None:
    harms = summary.assign(harm=harm(summary, "hit_ratio", intent))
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
