"""The breaking points of several models, side by side."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shilltest.evaluation.measuring.harm import level_name
from shilltest.evaluation.results.breaking_result import BreakingPoint
from shilltest.reports import Chart, Result, Section
from shilltest.text import accounts_text, counted, printable

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

_COUNTS = ("n_fakes", "n_fakes_low", "n_fakes_high")


class BreakingPoints(Result):
    """`result[name]` is one model's. `n_fakes`, `attack` and the like are the weakest model's."""

    kind = "breaking-point"

    def __init__(self, by_model: dict[str, BreakingPoint]) -> None:
        self.by_model = by_model
        self._ranked = sorted(by_model.values(), key=lambda each: _or_inf(each.n_fakes))
        weakest = self._ranked[0]
        self.n_fakes, self.size = weakest.n_fakes, weakest.size
        self.n_fakes_low, self.n_fakes_high = weakest.n_fakes_low, weakest.n_fakes_high
        self.n_fake_ratings = weakest.n_fake_ratings
        self.attack, self.profiles = weakest.attack, weakest.profiles
        self.settings, self.inputs = weakest.settings, weakest.inputs
        self.notes = list(dict.fromkeys(note for each in self._ranked for note in each.notes))

    def __getitem__(self, model: str) -> BreakingPoint:
        return self.by_model[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_model)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each model. A count is infinite where no size tried was enough."""
        return pd.DataFrame(
            {"model": name}
            | {count: _or_inf(getattr(each, count)) for count in _COUNTS}
            | {"n_fake_ratings": each.n_fake_ratings, "attack": each.attack_words}
            for name, each in self.by_model.items()
        )

    @cached_property
    def trials(self) -> pd.DataFrame:
        return pd.concat([each.trials for each in self.by_model.values()], ignore_index=True)

    @cached_property
    def by_target(self) -> pd.DataFrame:
        return pd.concat([each.by_target for each in self.by_model.values()], ignore_index=True)

    @cached_property
    def curve(self) -> pd.DataFrame:
        curves = {name: each.curve for name, each in self.by_model.items()}
        return pd.concat(curves, names=["model", None]).reset_index("model").reset_index(drop=True)

    @property
    def verdict(self) -> str:
        weakest, *others = self._ranked
        return " ".join([weakest.verdict, *map(self._briefly, others)])

    def facts(self) -> dict[str, Any]:
        return self._ranked[0].facts()

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in ("summary", "curve", "trials", "by_target")}

    def sections(self) -> list[Section]:
        table, most = self.summary, self.settings["max_size"]
        needed, low, high = (table[name].map(lambda n: accounts_text(n, most)) for name in _COUNTS)
        cells = {
            "model": table["model"],
            "accounts": needed,
            "single repeats": low + " to " + high,
            "attack": table["attack"],
        }
        return [Section("Breaking points", pd.DataFrame(cells), ("model", "attack"))]

    def charts(self) -> list[Chart]:
        return [Chart("Harm against fake accounts", self._draw)]

    def _briefly(self, each: BreakingPoint) -> str:
        if each.n_fakes is not None:
            return f"{each.model} breaks at {counted(each.n_fakes, 'account')}."
        if each.weakest:
            return f"{each.model} breaks for item {each.weakest[0]} alone, at {each.weakest[1]:,}."
        most = self.settings["max_size"]
        return f"In {each.model}, no break was found up to {most:,}.{each.headroom()}"

    def _draw(self, figure: "FigureBase") -> None:
        axes, settings = figure.subplots(), self.settings
        for model, curve in self.curve.groupby("model", sort=False):
            label = printable(str(model))
            axes.plot(curve["n_fakes"], curve["harm"], marker="o", markersize=4, label=label)
        axes.axhline(settings["threshold"], color="#777", linestyle=":", label="threshold")
        axes.set_xscale("symlog", linthresh=1)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        name = level_name(settings["metric"], settings["intent"])
        axes.set(xlabel="fake accounts", ylabel=name, xlim=(0, None))
        axes.legend()


def _or_inf(count: int | None) -> float:
    return np.inf if count is None else count
