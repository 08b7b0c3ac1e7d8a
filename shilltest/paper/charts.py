"""Pictures like the paper's figures 2 and 3."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import FigureBase
from matplotlib.ticker import PercentFormatter

from shilltest.evaluation.results.stress_charts import draw_curves
from shilltest.paper.effects import PAPER_METRICS
from shilltest.paper.measurements import Measurements, filler_text
from shilltest.reports import Chart
from shilltest.reports.figures import legend_below, panels


def study_charts(study: Measurements) -> list[Chart]:
    effects = study.effects.assign(filler="filler " + study.effects["filler_size"].map(filler_text))
    height = 1 + 2.1 * -(-effects["filler"].nunique() // 2)
    curves = [
        Chart(
            f"{metric.replace('_', ' ').capitalize()} against attack size",
            partial(draw_curves, summary=effects, metric=metric, by="filler"),
            height,
        )
        for metric in PAPER_METRICS
    ]
    return [
        *curves,
        Chart("Detection accuracy, by filler size", partial(_draw_accuracy, study.detection), 6.5),
        Chart("Target users whom a push reaches", partial(_draw_neighbors, study.neighbors), 3.4),
    ]


def _draw_accuracy(detection: pd.DataFrame, figure: FigureBase) -> None:
    groups = detection.groupby("classifier", sort=False)
    for axes, (name, rows) in zip(panels(figure, len(groups)), groups, strict=True):
        grid = rows.pivot_table("accuracy", "filler_size", "attack", sort=False)
        places, width = np.arange(len(grid)), 0.85 / grid.shape[1]
        for at, attack in enumerate(grid):
            axes.bar(places - 0.425 + (at + 0.5) * width, grid[attack], width, label=attack)
        axes.set_xticks(places, list(map(filler_text, grid.index)))
        axes.set(title=str(name).replace("_", " "), ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure)


def _draw_neighbors(neighbors: pd.DataFrame, figure: FigureBase) -> None:
    pushes = neighbors[neighbors["intent"] == "push"]
    for axes, column in zip(panels(figure, 2), ("neighbors_changed", "list_changed"), strict=True):
        for attack, line in pushes.groupby("attack", sort=False):
            axes.plot(line["k"], line[column], marker="o", markersize=4, label=attack)
        axes.set(title=column.replace("_", " "), xlabel="k", ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure)
