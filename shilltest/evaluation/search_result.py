"""The result of a breaking-point search."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shilltest.evaluation.harm import UNBOUNDED, harm_name, size_text
from shilltest.reports import Chart, Result, Section
from shilltest.text import counted, percent

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


@dataclass(repr=False, eq=False)
class BreakingPoint(Result):
    """`n_fakes` is None if no size tried reaches the threshold, and 0 if the clean model does.

    `by_repeat` holds the same answer for each repeat alone, to within a tenth.
    """

    kind = "breaking-point"
    n_fakes: int | None
    n_users: int
    by_repeat: list[int | None]
    trials: pd.DataFrame
    curve_counts: list[int]
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...] = ()

    @property
    def size(self) -> float | None:
        """`n_fakes` as a share of the genuine users."""
        return None if self.n_fakes is None else self.n_fakes / self.n_users

    @property
    def n_fakes_low(self) -> int | None:
        """The fewest accounts that any repeat needed."""
        return min((count for count in self.by_repeat if count is not None), default=None)

    @property
    def n_fakes_high(self) -> int | None:
        """The most that any repeat needed; None if one of them held throughout."""
        return None if None in self.by_repeat else max(count or 0 for count in self.by_repeat)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The harm at each size that all repeats tried: its mean, lowest and highest."""
        tried = self.trials[self.trials["n_fakes"].isin(self.curve_counts)]
        harms = tried.groupby(["n_fakes", "size"])["harm"]
        return harms.agg(harm="mean", harm_min="min", harm_max="max").reset_index()

    @property
    def verdict(self) -> str:
        first, settings = self.trials.iloc[0], self.settings
        model = first["model"] + (" behind the defense" if settings["defense"] else "")
        goal = f"a {self._harm_name} of {self._amount(settings['threshold'])}"
        if self.n_fakes == 0:
            return (
                f"{model} has {goal} before any attack ({self._amount(self.curve['harm'][0])}). "
                "Choose other targets or a higher threshold."
            )
        attack = f"{first['attack']} {first['intent']}"
        if self.n_fakes is None:
            most = settings["max_size"]
            return (
                f"{model} does not break: no {attack} tried, up to {counted(most, 'fake account')} "
                f"({size_text(most / self.n_users)} of users), reaches {goal}. The most is "
                f"{self._amount(self.curve['harm'].max())}.{self._headroom()}"
            )
        return (
            f"{model} breaks at {counted(self.n_fakes, 'fake account')} "
            f"({size_text(self.n_fakes / self.n_users)} of users): there the {attack} reaches "
            f"{goal}.{self._range()}{self._relapse()}"
        )

    def facts(self) -> dict[str, Any]:
        names = ("n_fakes", "size", "n_fakes_low", "n_fakes_high", "by_repeat")
        return {name: getattr(self, name) for name in names}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"curve": self.curve, "trials": self.trials}

    def sections(self) -> list[Section]:
        curve = self.curve
        cells = {
            "fakes": curve["n_fakes"].map("{:,}".format),
            "size": curve["size"].map(size_text),
            self._harm_name: curve["harm"].map(self._amount),
            "lowest repeat": curve["harm_min"].map(self._amount),
            "highest repeat": curve["harm_max"].map(self._amount),
            " ": np.where(curve["n_fakes"] == self.n_fakes, "<- breaks", ""),
        }
        return [Section("Sizes tried", pd.DataFrame(cells), (" ",))]

    def charts(self) -> list[Chart]:
        return [Chart(f"{self._harm_name.capitalize()} against fake accounts", self._draw)]

    def _draw(self, figure: "FigureBase") -> None:
        axes, curve = figure.subplots(), self.curve
        band = curve["n_fakes"], curve["harm_min"], curve["harm_max"]
        axes.fill_between(*band, alpha=0.15, linewidth=0, label="range of repeats")
        axes.plot(curve["n_fakes"], curve["harm"], marker="o", markersize=4, label="mean")
        axes.axhline(self.settings["threshold"], color="#777", linestyle=":", label="threshold")
        if self.n_fakes is not None:
            axes.axvline(self.n_fakes, color="C1", linewidth=1, label="breaking point")
        axes.set(xlabel="fake accounts", ylabel=self._harm_name)
        axes.yaxis.set_major_formatter(lambda value, _: self._amount(value))
        axes.legend()

    @property
    def _harm_name(self) -> str:
        return harm_name(self.settings["metric"], self.settings["intent"])

    def _amount(self, value: float) -> str:
        return f"{value:.3g}" if self.settings["metric"] in UNBOUNDED else percent(value)

    def _range(self) -> str:
        if len(self.by_repeat) == 1:
            return ""
        most = f"more than {self.settings['max_size']:,}"
        high = most if self.n_fakes_high is None else f"{self.n_fakes_high:,}"
        return f" Single repeats need from {self.n_fakes_low:,} to {high}."

    def _relapse(self) -> str:
        later = self.curve[self.curve["n_fakes"] >= 2 * (self.n_fakes or 0)]
        if (later["harm"] >= self.settings["threshold"] - 1e-12).all():
            return ""
        return " Larger attacks fall back under the threshold, so the effect is not steady."

    def _headroom(self) -> str:
        """A nuke cannot take away more hit ratio than the targets have."""
        settings, start = self.settings, self.trials["hit_ratio_before"].mean()
        drop = (settings["intent"], settings["metric"]) == ("nuke", "hit_ratio")
        if drop and start < settings["threshold"]:
            return f" The targets start at {percent(start)}, so that drop is out of reach."
        broken = sum(count is not None for count in self.by_repeat)
        if broken:
            return f" Alone, {broken} of the repeats reach it, the first at {self.n_fakes_low:,}."
        return ""
