"""The audit's result, and its wording for people."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shilltest.ratings import IndexedRatings
from shilltest.reports import Chart, Result, Section
from shilltest.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

FLAG_FROM = 0.5
_UNFLAGGED_SHOWN = 10


@dataclass(eq=False, repr=False)
class AuditResult(Result):
    """Suspected accounts, the groups that they form and the items that those groups target.

    `users`, most suspicious first: `score` (0 to 1), `flagged`, `reason`, `group`, `n_ratings`.
    `items`, a row per target: `intent`, `n_accounts`, `group`, `group_mean`, `mean_with`,
    `mean_without`, `n_ratings`. `groups`: `n_accounts`, `signal`, `evidence`, `pushes`, `nukes`.
    `structures` are accounts that act together with no motive, and are not flagged.
    `judged` is False when the ratings are too few to tell fake from genuine.
    """

    kind = "audit"

    users: pd.DataFrame
    items: pd.DataFrame
    groups: pd.DataFrame
    structures: pd.DataFrame
    judged: bool
    settings: dict[str, Any]
    notes: list[str]
    _data: IndexedRatings
    inputs: tuple[Path, ...] = field(default=())

    @property
    def flagged(self) -> pd.Index:
        """The ids of the flagged accounts, most suspicious first."""
        return self.users.index[self.users["flagged"]]

    @cached_property
    def cleaned(self) -> pd.DataFrame:
        """The ratings without those of the flagged accounts, in their original order."""
        removed = self._data.users.isin(self.flagged)[self._data.user_codes]
        return self._data.frame[~removed].reset_index(drop=True)

    @property
    def verdict(self) -> str:
        n_flagged, n_users = len(self.flagged), len(self.users)
        if not self.judged:
            size = f"{counted(len(self._data), 'rating')} by {counted(n_users, 'account')}"
            labelled = " Only the accounts labelled fake are flagged." if n_flagged else ""
            return f"Too small to judge: {size} cannot show what is normal here.{labelled}"
        if not n_flagged:
            return f"Nothing found: none of the {n_users:,} accounts is flagged."
        found = (
            f"{n_flagged:,} of {n_users:,} accounts ({n_flagged / n_users:.1%}) "
            f"{'is' if n_flagged == 1 else 'are'} suspected of being fake"
        )
        if len(self.groups):
            grouped = self.groups["n_accounts"].sum()
            some = "" if grouped == n_flagged else f"{grouped:,} of them "
            found += f", {some}in {counted(len(self.groups), 'group')}"
        aims = [
            f"{intent} {_named(targets.index.unique().tolist())}"
            for intent in ("push", "nuke")
            if len(targets := self.items[self.items["intent"] == intent])
        ]
        return f"{found}. They appear to {' and to '.join(aims)}." if aims else f"{found}."

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in ("users", "items", "groups", "structures")}

    def facts(self) -> dict[str, Any]:
        return {"judged": self.judged, "flagged": self.flagged.tolist()}

    def sections(self) -> list[Section]:
        sections = [self._group_section(), self._item_section(), *self._account_sections()]
        sections.append(self._structure_section())
        return [section for section in sections if len(section.cells)]

    def charts(self) -> list[Chart]:
        return [Chart("Scores of all accounts", self._draw_scores, 3.0)] if self.judged else []

    def _group_section(self) -> Section:
        groups = self.groups
        cells = {
            "Group": groups.index.map(str),
            "Accounts": groups["n_accounts"].map("{:,}".format),
            "Pushes": groups["pushes"].map(_listed),
            "Nukes": groups["nukes"].map(_listed),
            "Evidence": groups["evidence"],
        }
        left = ("Pushes", "Nukes", "Evidence")
        return Section("Suspected groups", _text(cells), left, terminal_rows=10)

    def _structure_section(self) -> Section:
        structures = self.structures
        cells = {
            "Structure": structures.index.map(str),
            "Accounts": structures["n_accounts"].map("{:,}".format),
            "Items": structures["items"].map(_listed),
            "Evidence": structures["evidence"],
        }
        title = "Acting together, but not flagged"
        return Section(title, _text(cells), ("Items", "Evidence"), terminal_rows=3)

    def _item_section(self) -> Section:
        items = self.items
        cells = {
            "Item": items.index.map(str),
            "Intent": items["intent"],
            "Group": items["group"].map(str),
            "Accounts": items["n_accounts"].map("{:,}".format),
            "Their mean": items["group_mean"].map(_mean),
            "Mean with": items["mean_with"].map(_mean),
            "Mean without": items["mean_without"].map(_mean),
        }
        what = "count" if self._data.scale.counts else "rating"
        caption = f"Each item's mean {what}, with and without the group."
        return Section("Suspected targets", _text(cells), ("Item", "Intent"), caption, 10)

    def _account_sections(self) -> list[Section]:
        flagged = self.users["flagged"]
        others = self.users[~flagged].head(_UNFLAGGED_SHOWN if self.judged else 0)
        left = ("Account", "Reason")
        caution = "A flag is a reason to look at an account. It does not prove who made it or why."
        return [
            Section("Flagged accounts", _account_cells(self.users[flagged]), left, caution, 5),
            Section("Highest scores without a flag", _account_cells(others), left, terminal_rows=0),
        ]

    def _draw_scores(self, figure: "FigureBase") -> None:
        axes = figure.subplots()
        edges = np.linspace(0, 1, 41).tolist()
        for flagged, name, color in (False, "Not flagged", "#4477aa"), (True, "Flagged", "#cc3311"):
            scores = self.users["score"][self.users["flagged"] == flagged]
            axes.hist(scores, edges, color=color, label=f"{name} ({len(scores):,})")
        axes.axvline(FLAG_FROM, color="0.4", linestyle="--", linewidth=1)
        axes.set(xlabel="Score", ylabel="Accounts (log scale)", xlim=(0, 1), yscale="log")
        axes.set_ylim(0.7, 4 * len(self.users))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_minor_formatter("")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper right")


def _account_cells(users: pd.DataFrame) -> pd.DataFrame:
    cells = {
        "Account": users.index.map(str),
        "Score": users["score"].map("{:.2f}".format),
        "Group": ["-" if pd.isna(group) else str(group) for group in users["group"]],
        "Reason": users["reason"],
    }
    return _text(cells)


def _text(columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({name: list(cells) for name, cells in columns.items()}, dtype=str)


def _mean(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:,.2f}"


def _listed(ids: list[Any]) -> str:
    shown = ", ".join(map(str, ids[:3])) or "-"
    return shown if len(ids) <= 3 else f"{shown} and {len(ids) - 3:,} more"


def _named(ids: list[Any]) -> str:
    return f"{'item' if len(ids) == 1 else 'items'} {_listed(ids)}"
