"""The audit's result, and its wording for people."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shilltest.auditing import sections
from shilltest.auditing.cases.activity import Activity
from shilltest.auditing.cases.cards import cards_of
from shilltest.auditing.cases.case import Case, aims_of
from shilltest.auditing.dates import as_date
from shilltest.ratings import IndexedRatings
from shilltest.reports import Card, Chart, Result, Section
from shilltest.reports.exporting import export_table
from shilltest.text import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

FLAG_FROM = 0.5


@dataclass(eq=False, repr=False, kw_only=True)
class AuditResult(Result):
    """Suspected accounts, the groups that they form, and the items that are under attack.

    `users`, most suspicious first: `score` (0 to 1), `flagged`, `reason`, `group`, `n_ratings`.
    `items`, a row per target: `intent`, `n_accounts`, `group`, `group_mean`, `mean_with`,
    `mean_without`, `n_ratings`. `groups`: `n_accounts`, `signal`, `evidence`, `pushes`, `nukes`.
    `structures` are accounts that act together with no motive, and are not flagged.
    `alerts`, a row per item and period: `item`, `intent`, `start`, `end`, `observed`, `expected`,
    `n_accounts`. `changes` compares groups and alerts with the previous report, if one was given.
    `judged` is False when the ratings are too few to tell fake from genuine, and `alerts_judged`
    when they have no timestamps or the period holds too few.
    """

    kind = "audit"

    users: pd.DataFrame
    items: pd.DataFrame
    groups: pd.DataFrame
    structures: pd.DataFrame
    alerts: pd.DataFrame
    changes: pd.DataFrame | None
    judged: bool
    alerts_judged: bool
    settings: dict[str, Any]
    notes: list[str]
    data: IndexedRatings
    cases: list[Case]
    """The groups and alerts, strongest first, in terms of `data`."""
    inputs: tuple[Path, ...] = ()

    @property
    def flagged(self) -> pd.Index:
        """The ids of the flagged accounts, most suspicious first."""
        return self.users.index[self.users["flagged"]]

    @cached_property
    def cleaned(self) -> pd.DataFrame:
        """The ratings without those of the flagged accounts, in their original order."""
        removed = self.data.users.isin(self.flagged)[self.data.user_codes]
        return self.data.frame[~removed].reset_index(drop=True)

    @cached_property
    def review(self) -> pd.DataFrame:
        """The moderation list: a row for each account of each group and alert, strongest first."""
        return self.activity.review(self.cases, self.data.users.isin(self.flagged))

    def save_review(self, path: str | PathLike[str]) -> None:
        """Write `review` as a CSV file that is safe to open in a spreadsheet."""
        export_table(self.review, Path(path), self.inputs)

    def problems(self) -> list[str]:
        """Why a gate fails. Alerts count only with `since`, or an old one would fail it forever."""
        problems = []
        if len(self.flagged):
            problems.append(f"{counted(len(self.flagged), 'flagged account')}.")
        if not self.judged:
            problems.append("the file is too small to judge.")
        if self.settings["since"] is not None:
            if len(self.alerts):
                problems.append(self._alerts_in_words())
            elif not self.alerts_judged:
                problems.append(f"too few ratings{self._since} are for items with a history.")
        return problems

    @property
    def verdict(self) -> str:
        parts = [self._accounts_in_words()]
        if len(self.alerts):
            parts.append(self._alerts_in_words())
        elif self._since and self.alerts_judged:
            parts.append(f"No item has an alert{self._since}.")
        elif self._since:
            parts.append(f"Nothing to judge{self._since}: too few ratings of items with a history.")
        if self.changes is not None and len(self.changes):
            counts = self.changes["status"].value_counts(sort=False)
            changed = listed(f"{count:,} {status}" for status, count in counts.items())
            parts.append(f"Against the previous report: {changed}.")
        return " ".join(parts)

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("users", "items", "groups", "structures", "alerts", "changes", "review")
        return {name: table for name in names if (table := getattr(self, name)) is not None}

    def facts(self) -> dict[str, Any]:
        judged = {"judged": self.judged, "alerts_judged": self.alerts_judged}
        return {**judged, "flagged": self.flagged.tolist()}

    def sections(self) -> list[Section]:
        found = [
            sections.groups(self.groups),
            sections.alerts(self.alerts),
            sections.targets(self.items, self.data.scale.counts),
            *([] if self.changes is None else [sections.gone(self.changes)]),
            *sections.accounts(self.users, self.judged),
            sections.structures(self.structures),
        ]
        return [section for section in found if len(section.cells)]

    def cards(self) -> list[Card]:
        return cards_of(self.cases, self.review, self.activity)

    def charts(self) -> list[Chart]:
        return [Chart("Scores of all accounts", self._draw_scores, 3.0)] if self.judged else []

    @cached_property
    def activity(self) -> Activity:
        return Activity(self.data)

    @property
    def _since(self) -> str:
        return "" if (start := self.settings["since"]) is None else f" since {as_date(start)}"

    def _accounts_in_words(self) -> str:
        n_flagged, n_users = len(self.flagged), len(self.users)
        if not self.judged:
            size = f"{counted(len(self.data), 'rating')} by {counted(n_users, 'account')}"
            labelled = " Only the accounts labelled fake are flagged." if n_flagged else ""
            return f"Too small to judge: {size} cannot show what is normal here.{labelled}"
        if not n_flagged:
            quiet = not self.problems() and not len(self.alerts)
            none = "Nothing found: none" if quiet else "None"
            return f"{none} of the {n_users:,} accounts is flagged."
        found = (
            f"{n_flagged:,} of {n_users:,} accounts ({n_flagged / n_users:.1%}) "
            f"{'is' if n_flagged == 1 else 'are'} suspected of being fake"
        )
        if len(self.groups):
            grouped = self.groups["n_accounts"].sum()
            some = "" if grouped == n_flagged else f"{grouped:,} of them "
            found += f", {some}in {counted(len(self.groups), 'group')}"
        aims = aims_of(list(self.items["intent"].items()))
        return f"{found}. They appear to {aims}." if aims else f"{found}."

    def _alerts_in_words(self) -> str:
        aims = aims_of(list(zip(self.alerts["item"], self.alerts["intent"], strict=True)))
        return f"Votes{self._since} appear to {aims} ({counted(len(self.alerts), 'alert')})."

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
