"""The result of `exposure`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shilltest.reports import Chart, Result, Section
from shilltest.text import accounts_text, counted, listed, model_text, percent

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

_AT_STAKE = ("exposed", "out of reach")
_SHOWN, _SHOWN_IN_TERMINAL = 200, 10


@dataclass(repr=False, eq=False)
class Exposure(Result):
    """`items` has a row for each item, most exposed first; `new_item` is that of a new listing.

    `n_fakes` is 0 for an item that is there already, and infinite for one out of reach.
    """

    kind = "exposure"
    items: pd.DataFrame
    new_item: pd.Series | None
    named: list[Any]
    model: str
    defended: bool
    attack: Any
    attack_words: str
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...] = ()

    @cached_property
    def at_stake(self) -> pd.DataFrame:
        """The items that an attack has to move: not there already, or with something to lose."""
        return self.items[self.items["status"].isin(_AT_STAKE)]

    @cached_property
    def curve(self) -> pd.DataFrame:
        """For each number of accounts, the share of the catalog that it is enough to move."""
        rows, most = self.at_stake, self.settings["max_size"]
        counts = np.unique(np.geomspace(1, most, 60).round().astype(int))
        sources = {"share": "n_fakes", "share_low": "n_fakes_high", "share_high": "n_fakes_low"}
        shares = {
            name: np.searchsorted(np.sort(rows[source]), counts, "right") / self._base
            for name, source in sources.items()
        }
        return pd.DataFrame({"n_fakes": counts, **shares})

    @property
    def verdict(self) -> str:
        settings, rows, push = self.settings, self.at_stake, self.settings["intent"] == "push"
        model = model_text(self.model, self.defended)
        lists = f"{percent(settings['threshold'])} of users' top-{settings['top_n']}"
        if rows.empty:
            state = f"Every item is in {lists} already" if push else f"No item is in {lists}"
            return f"{state} on {model}, so nothing was attacked. Choose another threshold."
        verb, where = ("push", f"into {lists}") if push else ("take", f"out of {lists}")
        reachable = rows["n_fakes"][np.isfinite(rows["n_fakes"])]
        most = counted(settings["max_size"], "account")
        if reachable.empty:
            lead = (
                f"No break was found on {model}: {self.attack_words}, with up to {most}, "
                f"did not {verb} an item {where}. Other attacks may do more."
            )
        else:
            count = int(reachable.iloc[len(reachable) // 2])
            enough = int((reachable <= count).sum())
            whole = (
                "your catalog" if push else f"the {counted(len(rows), 'item')} with that to lose"
            )
            lead = (
                f"{counted(count, 'fake account')} {'is' if count == 1 else 'are'} enough for "
                f"{percent(enough / self._base)} of {whole} on {model}: they can {verb} "
                f"any one of those items {where}."
            )
            if beyond := len(rows) - len(reachable):
                lead += f" For {counted(beyond, 'item')}, this attack fails with up to {most}."
        if self.new_item is not None:
            needed = accounts_text(self.new_item["n_fakes"], settings["max_size"])
            lead += f" A brand-new listing takes {needed}."
        measured = int(rows["measured"].sum())
        if measured < len(rows):
            lead += f" {measured:,} items are measured, and {len(rows) - measured:,} estimated."
        return lead

    def facts(self) -> dict[str, Any]:
        new = None if self.new_item is None else self.new_item.to_dict()
        return {"new_item": new, "attack": repr(self.attack)}

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"items": self.items, "curve": self.curve}

    def sections(self) -> list[Section]:
        rows, words = self.at_stake, ("item", "how", "status")
        by_status = self.items["status"].value_counts(sort=False)
        tally = listed(f"{count:,} {status}" for status, count in by_status.items())
        caption = (
            f"Items: {tally}. The attack is {self.attack_words}. An estimate's range should "
            "hold the measured number nine times in ten. A .csv or .json report has every item."
        )
        most_exposed = self._cells(rows.head(_SHOWN))
        return [
            Section("The items that you named", self._cells(self.items.loc[self.named]), words),
            Section("Accounts needed, by an item's ratings", self._bands(), ("ratings",)),
            Section("The most exposed items", most_exposed, words, caption, _SHOWN_IN_TERMINAL),
        ]

    def charts(self) -> list[Chart]:
        if self.at_stake.empty:
            return []
        return [
            Chart("The share of items that so many accounts can move", self._draw_curve),
            Chart("Accounts needed, against an item's ratings", self._draw_items),
        ]

    @property
    def _base(self) -> int:
        return len(self.items) if self.settings["intent"] == "push" else max(len(self.at_stake), 1)

    def _text(self, count: float) -> str:
        return accounts_text(count, self.settings["max_size"])

    def _cells(self, rows: pd.DataFrame) -> pd.DataFrame:
        ends = zip(
            rows["n_fakes_low"].map(self._text), rows["n_fakes_high"].map(self._text), strict=True
        )
        settled = ~rows["status"].isin(_AT_STAKE)
        how = rows["measured"].map({True: "measured", False: "estimated"})
        return pd.DataFrame(
            {
                "item": [*map(str, rows.index)],
                "ratings": [*map("{:,}".format, rows["n_ratings"])],
                "in lists": [*map(percent, rows["hit_ratio_before"])],
                "accounts": np.where(settled, "-", rows["n_fakes"].map(self._text)),
                "range": np.where(settled, "-", [" to ".join(dict.fromkeys(e)) for e in ends]),
                "how": np.where(settled, rows["status"], how),
            }
        )

    def _bands(self) -> pd.DataFrame:
        rows = self.at_stake
        bands = rows.groupby(np.floor(np.log(rows["n_ratings"]) / np.log(4) + 1e-9))
        cells = []
        for _, band in bands:
            ends = (f"{end:,}" for end in (band["n_ratings"].min(), band["n_ratings"].max()))
            needed = np.sort(band["n_fakes"])[[0, len(band) // 2, -1]]
            cells.append(
                [" to ".join(dict.fromkeys(ends)), f"{len(band):,}", *map(self._text, needed)]
            )
        return pd.DataFrame(cells, columns=["ratings", "items", "fewest", "typical", "most"])

    def _draw_curve(self, figure: "FigureBase") -> None:
        axes, curve = figure.subplots(), self.curve
        band = curve["n_fakes"], curve["share_low"], curve["share_high"]
        axes.fill_between(*band, step="post", alpha=0.15, linewidth=0, label="ends of the ranges")
        axes.step(curve["n_fakes"], curve["share"], where="post", label="estimate")
        whole = "the catalog" if self.settings["intent"] == "push" else "the items at stake"
        axes.set(xscale="log", xlabel="fake accounts", ylabel=f"share of {whole}", ylim=(0, 1.02))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.legend(loc="upper left")

    def _draw_items(self, figure: "FigureBase") -> None:
        axes, rows = figure.subplots(), self.at_stake
        estimated = rows[~rows["measured"]]
        some = estimated.iloc[:: len(estimated) // 1000 + 1]
        for part, label, style in (
            (some, "estimated", {"s": 6, "alpha": 0.3}),
            (rows[rows["measured"]], "measured", {"s": 22}),
        ):
            axes.scatter(part["n_ratings"], part["n_fakes"], label=label, linewidths=0, **style)
        axes.axhline(self.settings["max_size"], color="#777", linestyle=":", label="most tried")
        axes.set(xscale="log", yscale="log", xlabel="genuine ratings", ylabel="fake accounts")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:,.0f}")
        axes.legend(loc="lower right")
