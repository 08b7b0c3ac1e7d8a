"""The result of `explain`, and its wording for people."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shilltest.reports import Chart, Result, Section
from shilltest.reports.cells import section_of
from shilltest.text import percent

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

_OTHERS, _SUSPECT, _LINE = "#9db4c6", "#d55e00", "#0072b2"
_MOST_LEVELS = 20
_COMPARISON = {
    "part": "",
    "n_ratings": "Ratings",
    "mean": "Mean",
    "low": "Low",
    "high": "High",
    "gap": "Gap",
    "new": "New",
    "age_days": "Age in days",
}
_ROWS = {
    "user": "Account",
    "item": "Item",
    "rating": "Rating",
    "time": "Time (UTC)",
    "item_mean": "Others' mean",
    "age_days": "Age in days",
    "n_ratings": "Its ratings",
    "flagged": "Flagged",
    "case": "Case",
}
_FORMATS = dict.fromkeys(["low", "high", "new", "others"], percent)
_FORMATS |= {"rating": "{:g}".format, "gap": "{:+.2f}".format, "age_days": "{:,.1f}".format}


@dataclass(eq=False, repr=False, kw_only=True)
class CaseFile(Result):
    """The evidence on one item or account.

    `rows` are its ratings (from `since` on), each with the `case` that it is part of, if any.
    `cases` are the groups and alerts that involve it. `comparison` sets the ratings in question
    against others, `timeline` counts them in time, and `shared` is what their accounts have in
    common. `suspicious` says whether there is a flag, a group or an alert.
    """

    kind = "explain"

    subject: str
    suspicious: bool
    rows: pd.DataFrame
    cases: pd.DataFrame
    comparison: pd.DataFrame
    timeline: pd.DataFrame
    shared: pd.DataFrame
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...]
    _verdict: str
    _step: str
    _values: dict[str, np.ndarray]
    """The ratings behind each row of `comparison`. Empty on counts."""

    @property
    def verdict(self) -> str:
        return self._verdict

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("rows", "cases", "comparison", "timeline", "shared")
        return {name: getattr(self, name) for name in names}

    def facts(self) -> dict[str, Any]:
        return {"subject": self.subject, "suspicious": self.suspicious}

    def sections(self) -> list[Section]:
        cases = {"id": "Case", "start": "From", "end": "To", "evidence": "Evidence"}
        days = dict.fromkeys(["start", "end"], "{:%Y-%m-%d}".format)
        shared = {"what": "What", "value": "Value", "n_accounts": "Accounts", "others": "Of others"}
        columns = {
            k: v for k, v in _COMPARISON.items() if k == "part" or self.comparison[k].notna().any()
        }
        meanings = {
            "low": "Low and High: the shares near the ends of the scale.",
            "gap": "Gap: to the item's other ratings.",
            "new": "New: by accounts under a week old. Age: the median, from their first rating.",
        }
        caption = " ".join(words for name, words in meanings.items() if name in columns)
        return [
            section_of("Groups and alerts", self.cases, cases, days),
            section_of("In comparison", self.comparison, columns, _FORMATS, caption=caption),
            section_of("What the accounts share", self.shared, shared, _FORMATS, terminal_rows=8),
            self._row_section(),
        ]

    def _row_section(self) -> Section:
        """The votes of a case first, then the latest."""
        rows = self.rows.iloc[::-1].sort_values("case", key=pd.isna, kind="stable")
        hidden = (
            ("item", "item_mean") if self.subject == "item" else ("user", "n_ratings", "flagged")
        )
        columns = {k: v for k, v in _ROWS.items() if k not in hidden and rows[k].notna().any()}
        return section_of("The ratings", rows, columns, _FORMATS, terminal_rows=10)

    def charts(self) -> list[Chart]:
        charts = []
        if len(self.timeline):
            title = f"Ratings per {self._step}"
            charts.append(Chart(title, self._draw_timeline, 3.6 if self._values else 2.4))
        if self._values:
            charts.append(Chart("How the ratings are spread", self._draw_spread, 2.4))
        return charts

    def _draw_timeline(self, figure: "FigureBase") -> None:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
        from matplotlib.ticker import MaxNLocator

        table = self.timeline
        starts = table["start"].to_numpy()
        step = starts[1] - starts[0] if len(starts) > 1 else np.timedelta64(60, "s")
        panels = figure.subplots(2 if self._values else 1, sharex=True, squeeze=False)[:, 0]
        others = table["n_ratings"] - table["n_suspect"]
        bars = {"width": step * 0.9, "align": "edge"}
        panels[0].bar(starts, others, color=_OTHERS, label="Other ratings", **bars)
        if table["n_suspect"].any():
            panels[0].bar(
                starts, table["n_suspect"], bottom=others, color=_SUSPECT, label="In a case", **bars
            )
            figure.legend(loc="outside lower center", ncols=2)
        panels[0].set(ylabel="Ratings", ylim=(0, 1.05 * table["n_ratings"].max()))
        panels[0].yaxis.set_major_locator(MaxNLocator(4, integer=True))
        if self._values:
            sizes = 6 + 60 * table["n_ratings"] / table["n_ratings"].max()
            colors = np.where(2 * table["n_suspect"] > table["n_ratings"], _SUSPECT, _LINE)
            panels[1].scatter(starts + step / 2, table["mean"], sizes, colors)
            panels[1].set(ylabel="Their mean", ymargin=0.12)
        locator = AutoDateLocator(minticks=3, maxticks=7)
        panels[-1].xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))

    def _draw_spread(self, figure: "FigureBase") -> None:
        axes = figure.subplots()
        parts = {name: values for name, values in self._values.items() if len(values)}
        levels = np.unique(np.concatenate(list(parts.values())))
        step = np.diff(levels).min() if len(levels) > 1 else 1
        step = step if np.ptp(levels) <= _MOST_LEVELS * step else np.ptp(levels) / 10
        edges = np.arange(levels[0] - step / 2, levels[-1] + step, step).tolist()
        weights = [np.full(len(values), 1 / len(values)) for values in parts.values()]
        labels = [f"{name} ({len(values):,})" for name, values in parts.items()]
        axes.hist(list(parts.values()), edges, weights=weights, label=labels)
        axes.set(xlabel="Rating", ylabel="Share")
        if len(levels) <= 11:
            axes.set_xticks(levels)
        axes.yaxis.set_major_formatter("{x:.0%}")
        figure.legend(loc="outside lower center", ncols=2)
