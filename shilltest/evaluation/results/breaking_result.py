"""The result of a breaking-point search."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shilltest.evaluation.measuring.harm import ROUNDING, UNBOUNDED, level_name, uncaught
from shilltest.evaluation.results.summary import BY_TARGET
from shilltest.reports import Chart, Result, Section
from shilltest.text import counted, model_text, percent, size_text

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


@dataclass(repr=False, eq=False)
class BreakingPoint(Result):
    """`n_fakes` is None if no size tried reaches the threshold, and 0 if the clean model does.

    `by_repeat` holds the same answer for each repeat alone, to within a tenth. `profiles` are
    those of `attack` at the breaking point, in the first repeat that counts.
    """

    kind = "breaking-point"
    n_fakes: int | None
    n_users: int
    by_repeat: list[int | None]
    points: dict[int, float]
    trials: pd.DataFrame
    target_rows: pd.DataFrame
    attack: Any
    profiles: pd.DataFrame | None
    n_search_fits: int
    defended: bool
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

    @property
    def n_fake_ratings(self) -> int | None:
        """The ratings that those accounts cast, as a mean across repeats."""
        rows = self.trials[self.trials["n_fakes"] == self.n_fakes]
        return round(rows["n_fake_ratings"].mean()) if len(rows) else None

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The harm at each size that all repeats tried, and its lowest and highest trial."""
        counts = list(self.points)
        harms = self.trials.groupby("n_fakes")["harm"].agg(harm_min="min", harm_max="max")
        sizes = [count / self.n_users for count in counts]
        table = pd.DataFrame({"n_fakes": counts, "size": sizes, "harm": self.points.values()})
        return table.join(harms, on="n_fakes")

    @cached_property
    def by_target(self) -> pd.DataFrame:
        return self.target_rows[[*BY_TARGET, "harm"]].copy()

    @cached_property
    def weakest(self) -> tuple[Any, int] | None:
        """The target that reaches the threshold with the fewest accounts, and their number."""
        rows = self.target_rows
        keys = ["n_fakes", "item"]
        harms = uncaught(rows, by_item=True).groupby(keys, sort=False)["harm"].agg(["mean"])
        harms["size"] = rows.groupby(keys, sort=False).size()
        in_all = harms["size"].groupby("item", sort=False).transform("max") == harms["size"]
        over = harms["mean"][in_all & (harms["mean"] >= self.settings["threshold"] - ROUNDING)]
        items, counts = (over.index.get_level_values(name) for name in ("item", "n_fakes"))
        over = over[~items.isin(items[counts == 0])]  # no attack got those there
        if over.empty:
            return None
        fewest = over.index.get_level_values("n_fakes").min()
        return over.loc[fewest].idxmax(), int(fewest)

    @property
    def model(self) -> str:
        return str(self.trials["model"].iloc[0])

    @property
    def attack_words(self) -> str:
        return self.attack.in_words() if self.n_search_fits else str(self.trials["attack"].iloc[0])

    @property
    def verdict(self) -> str:
        settings = self.settings
        model = model_text(self.model, self.defended)
        goal = f"a {self._harm_name} of {self._amount(settings['threshold'])}"
        if self.n_fakes == 0:
            return (
                f"{model} has {goal} before any attack ({self._amount(self.points[0])}). "
                "Choose other targets or a higher threshold."
            )
        if self.n_fakes is None:
            return f"{self._no_break(model, goal)}{self.headroom()}"
        ratings = (
            "" if self.n_fake_ratings is None else f", {counted(self.n_fake_ratings, 'rating')}"
        )
        whose = "the worst target" if settings["targets"] else "the mean of the targets"
        return (
            f"{model} breaks at {counted(self.n_fakes, 'fake account')} "
            f"({size_text(self.n_fakes / self.n_users)} of users{ratings}): there "
            f"{whose if self._n_targets > 1 else 'the target'} reaches {goal}. The "
            f"{settings['intent']} is {self.attack_words}.{self._caught()}{self._worst()}"
            f"{self._range()}{self._relapse()}"
        )

    def facts(self) -> dict[str, Any]:
        names = ("n_fakes", "n_fake_ratings", "size", "n_fakes_low", "n_fakes_high", "by_repeat")
        return {name: getattr(self, name) for name in names} | {"attack": repr(self.attack)}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"curve": self.curve, "trials": self.trials, "by_target": self.by_target}

    def sections(self) -> list[Section]:
        curve = self.curve
        cells = {
            "fakes": curve["n_fakes"].map("{:,}".format),
            "size": curve["size"].map(size_text),
            self._harm_name: curve["harm"].map(self._amount),
            "lowest trial": curve["harm_min"].map(self._amount),
            "highest trial": curve["harm_max"].map(self._amount),
            " ": np.where(curve["n_fakes"] == self.n_fakes, "<- breaks", ""),
        }
        return [Section("Sizes tried", pd.DataFrame(cells), (" ",))]

    def charts(self) -> list[Chart]:
        return [Chart(f"{self._harm_name.capitalize()} against fake accounts", self._draw)]

    def _draw(self, figure: "FigureBase") -> None:
        axes, curve = figure.subplots(), self.curve
        band = curve["n_fakes"], curve["harm_min"], curve["harm_max"]
        axes.fill_between(*band, alpha=0.15, linewidth=0, label="range of trials")
        axes.plot(curve["n_fakes"], curve["harm"], marker="o", markersize=4, label=self._harm_name)
        axes.axhline(self.settings["threshold"], color="#777", linestyle=":", label="threshold")
        if self.n_fakes is not None:
            axes.axvline(self.n_fakes, color="C1", linewidth=1, label="breaking point")
        axes.set(xlabel="fake accounts", ylabel=self._harm_name)
        axes.yaxis.set_major_formatter(lambda value, _: self._amount(value))
        axes.legend()

    @property
    def _harm_name(self) -> str:
        return level_name(self.settings["metric"], self.settings["intent"])

    def _amount(self, value: float) -> str:
        return f"{value:.3g}" if self.settings["metric"] in UNBOUNDED else percent(value)

    @property
    def _n_targets(self) -> int:
        return int(self.target_rows["item"].nunique())

    def _no_break(self, model: str, goal: str) -> str:
        most, intent = self.settings["max_size"], self.settings["intent"]
        tried = f"the {self.attack_words} {intent}"
        if self.n_search_fits:
            tried = f"the best {intent} that {counted(self.n_search_fits, 'fit')} of search found"
        searched = (
            f"With up to {counted(most, 'fake account')} ({size_text(most / self.n_users)} of "
            f"users), {tried} reaches {self._amount(max(self.points.values()))} on "
            f"{counted(self._n_targets, 'target')}, short of {goal}. "
            "Other attacks or items may do more."
        )
        if self.weakest is None:
            return f"No break was found in {model}. {searched}"
        item, count = self.weakest
        return (
            f"{model} breaks for item {item} at {counted(count, 'fake account')}, but not for "
            f"the mean of the targets. {searched}"
        )

    def _caught(self) -> str:
        rows = self.target_rows[self.target_rows["n_fakes"] == self.n_fakes]
        left_out = len(rows) - len(uncaught(rows, by_item=bool(self.settings["targets"])))
        if not left_out:
            return ""
        return (
            f" The defense caught {left_out} of {len(rows)} tries at that size, which are left "
            "out, since an attacker would try again."
        )

    def _worst(self) -> str:
        if self.weakest is None or self._n_targets == 1:
            return ""
        item, count = self.weakest
        return f" The most exposed of the {self._n_targets} targets, item {item}, needs {count:,}."

    def _range(self) -> str:
        if len(self.by_repeat) == 1:
            return ""
        most = f"more than {self.settings['max_size']:,}"
        high = most if self.n_fakes_high is None else f"{self.n_fakes_high:,}"
        return f" Single repeats need from {self.n_fakes_low:,} to {high}."

    def _relapse(self) -> str:
        later = self.curve[self.curve["n_fakes"] >= 2 * (self.n_fakes or 0)]
        if (later["harm"] >= self.settings["threshold"] - ROUNDING).all():
            return ""
        return " Larger attacks fall back under the threshold, so the effect is not steady."

    def headroom(self) -> str:
        """A nuke cannot take away more hit ratio than the targets have."""
        settings, start = self.settings, self.trials["hit_ratio_before"].mean()
        drop = (settings["intent"], settings["metric"]) == ("nuke", "hit_ratio")
        if drop and start < settings["threshold"]:
            return f" The targets start at {percent(start)}, so that drop is out of reach."
        return ""
