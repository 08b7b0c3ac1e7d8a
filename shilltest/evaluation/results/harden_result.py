"""The result of `harden`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shilltest.defenses import Defended
from shilltest.reports import Chart, Listing, Result, Section
from shilltest.text import accounts_text, counted, listed, number, percent, printable

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

_COSTS = {"ndcg": "nDCG", "coverage": "coverage"}
_COLORS = {"best": "C1", "": "C0", "costly": "#999"}


@dataclass(repr=False, eq=False)
class Hardening(Result):
    """`table` has a row for each candidate. `best` names one, and `model` is that one.

    `n_fakes` is infinite where no attack tried was enough. `chosen` led on the choosing targets;
    it is `best` too, unless its gain vanished on the reported ones.
    """

    kind = "harden"
    table: pd.DataFrame
    best: str
    chosen: str
    model: Defended
    model_name: str
    code: str
    targets: dict[str, list[Any]]
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...] = ()

    @property
    def verdict(self) -> str:
        best = self.table.loc[self.best]
        if not best["n_fakes_weakest"] < best["n_fakes"]:
            return self._answer()
        return f"{self._answer()} The most exposed target needs {best['n_fakes_weakest']:,.0f}."

    def _answer(self) -> str:
        plain, best, settings = self.table.loc["none"], self.table.loc[self.best], self.settings
        goal = "into" if settings["intent"] == "push" else "out of"
        goal = f"{goal} {percent(settings['threshold'])} of users' top-{settings['top_n']}"
        most = counted(settings["max_size"], "fake account")
        if plain["n_fakes"] == 0:
            return "The targets reach the threshold before any attack. Choose a higher one."
        if np.isinf(plain["n_fakes"]):
            return (
                f"No attack tried, with up to {most}, gets the mean target {goal} on "
                f"{self.model_name}, so no defense could show a gain. Other attacks or items may "
                "do more: see exposure."
            )
        needs = f"{counted(int(plain['n_fakes']), 'fake account')}"
        if self.best == "none" and not 0 < plain["n_fakes_choosing"] < np.inf:
            return (
                f"It takes {needs} to get the mean target {goal} on {self.model_name}, but no "
                "candidate could be chosen: the targets set aside for that have no breaking point "
                "to improve on. Raise max_size, or change the threshold."
            )
        if self.best == "none":
            return (
                f"Nothing that was tried helps {self.model_name} within the limits on nDCG and "
                f"coverage: it still takes {needs} to get the mean target {goal}.{self._why()}"
            )
        if np.isinf(best["n_fakes"]):
            gain = f"no attack tried, with up to {most}, gets the mean target {goal}"
        else:
            gain = (
                f"it takes {counted(int(best['n_fakes']), 'fake account')} to get the mean target "
                f"{goal}"
            )
        kept = [f"{best[cost] / plain[cost]:.0%} of the {name}" for cost, name in _COSTS.items()]
        lost = ""
        if best["genuine_lost"] or best["genuine_rows_lost"]:
            lost = (
                f" It drops {percent(best['genuine_lost'])} of the genuine users and "
                f"{percent(best['genuine_rows_lost'])} of their ratings."
            )
        return (
            f"With {self.best}, {gain} on {self.model_name}, against {plain['n_fakes']:,.0f} "
            f"without. It has {listed(kept)}.{lost}"
        )

    def facts(self) -> dict[str, Any]:
        return {"best": self.best, "code": self.code, "targets": self.targets}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"table": self.table}

    def listings(self) -> list[Listing]:
        return [] if self.best == "none" else [Listing("To build it", self.code)]

    def sections(self) -> list[Section]:
        table, settings = self.table, self.settings
        cells = {
            "#": [*map(str, range(len(table)))],
            "candidate": table.index,
            "accounts": table["n_fakes"].map(partial(accounts_text, most=settings["max_size"])),
            "nDCG": table["ndcg"].map("{:.3f}".format),
            "RMSE": table["rmse"].map(partial(number, form=".3f")),
            "coverage": table["coverage"].map(percent),
            "users lost": table["genuine_lost"].map(percent),
            " ": self._marks,
        }
        caption = (
            f"Costly: keeps under {settings['min_ndcg']:.0%} of the nDCG or "
            f"{settings['min_coverage']:.0%} of the coverage. The best was chosen on items "
            f"{listed(self.targets['choosing'])}; the accounts are for "
            f"{listed(self.targets['reporting'])}.{self._rivals()} A row that does not contend "
            "with the best faced only a brief search, so a longer one may need fewer."
        )
        attacks = pd.DataFrame({"candidate": table.index, "attack": table["attack"]})
        return [
            Section("Candidates", pd.DataFrame(cells), ("candidate", " "), caption),
            Section("What broke each", attacks, ("candidate", "attack"), terminal_rows=0),
        ]

    def charts(self) -> list[Chart]:
        title = "Accounts needed, against the accuracy and coverage that are kept"
        return [Chart(title, self._draw, 3.2 + 0.15 * len(self.table))]

    @property
    def _marks(self) -> np.ndarray:
        kinds = [self.table.index == self.best, ~self.table["eligible"]]
        return np.select(kinds, ["best", "costly"], "")

    def _rivals(self) -> str:
        table, best = self.table, self.table.loc[self.best]
        ahead = np.flatnonzero(table["eligible"] & (table["n_fakes"] > best["n_fakes"]))
        if self.best == "none" or not len(ahead):
            return ""
        rows = f"row{'s' * (len(ahead) > 1)} {listed(map(str, ahead))}"
        return f" On the former items, {rows} took no more accounts than the best."

    def _why(self) -> str:
        if self.chosen != "none":
            return f" {self.chosen} led on other targets, but its gain did not hold on these."
        costly = self.table[~self.table["eligible"]]["n_fakes"]
        if len(costly) and costly.max() >= 2 * self.table.loc["none", "n_fakes"]:
            needed = accounts_text(costly.max(), self.settings["max_size"])
            return f" {costly.idxmax()} takes {needed}, but costs more than they allow."
        return ""

    def _draw(self, figure: "FigureBase") -> None:
        from shilltest.reports.figures import legend_below

        table, most = self.table, self.settings["max_size"]
        heights = table["n_fakes"].clip(1, most)
        panels: Any = figure.subplots(1, 2, sharey=True)
        for axes, (cost, name) in zip(panels, _COSTS.items(), strict=True):
            kept = table[cost] / table.loc["none", cost]
            for at, (candidate, mark) in enumerate(zip(table.index, self._marks, strict=True)):
                label = f"{at}: {printable(candidate)[:60]}" + f" ({mark})" * bool(mark)
                axes.scatter(kept.iloc[at], heights.iloc[at], 36, _COLORS[mark], label=label)
            # Points that nearly coincide share one label.
            places = pd.DataFrame({"x": kept.to_numpy(), "y": heights.to_numpy()})
            near = (places["x"] - 1) / max(np.ptp(kept), 0.01) * 12, np.log(places["y"]) * 8
            for _, group in places.groupby([each.round() for each in near]):
                label = ", ".join(map(str, group.index))
                axes.annotate(label, group.max(), (5, 3), textcoords="offset points", fontsize=8)
            axes.axvline(self.settings[f"min_{cost}"], color="#777", linestyle=":", label="limit")
            axes.set(xlabel=f"{name}, as a share of today's", yscale="log")
            axes.xaxis.set_major_formatter("{x:.0%}")
            axes.margins(0.16)
        panels[0].set_ylabel(f"fake accounts needed (at most {most:,} tried)")
        panels[0].yaxis.set_major_formatter("{x:,.0f}")
        panels[0].yaxis.set_minor_formatter(lambda n, _: f"{n:,.0f}" * (f"{n:e}"[0] in "25"))
        legend_below(figure)
