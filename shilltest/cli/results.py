"""The results that exist on the command line only."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks.planting import Planted
from shilltest.auditing import AuditResult
from shilltest.ratings import IndexedRatings
from shilltest.reports import Chart, Listing, Result, Section
from shilltest.text import counted

_IN_TERMINAL = ("Accounts needed, by an item's ratings", "Candidates")


class Injection(Result):
    kind = "inject"

    def __init__(self, clean: IndexedRatings, planted: Planted, settings: dict[str, Any]) -> None:
        self._clean, self._planted = clean, planted
        self.settings = {**settings, "n_fakes": len(planted.fakes), "targets": planted.targets}
        self.notes = clean.describe()
        is_fake = np.arange(planted.data.n_users) >= clean.n_users
        self.labels = pd.Series(is_fake.astype(int), planted.data.users, name="label")

    @property
    def verdict(self) -> str:
        added = counted(len(self._planted.data) - len(self._clean), "rating")
        return (
            f"Wrote {self.settings['out']}: the genuine ratings, then "
            f"{counted(len(self._planted.fakes), 'fake account')} with {added} that "
            f"{self.settings['intent']} {counted(len(self._planted.targets), 'item')}."
        )

    def facts(self) -> dict[str, Any]:
        return {"fakes": self._planted.fakes}

    def tables(self) -> dict[str, pd.DataFrame]:
        clean, poisoned = self._clean, self._planted.data
        columns = {
            "n_ratings_before": clean.item_counts,
            "n_ratings": poisoned.item_counts,
            "mean_before": clean.item_means,
            "mean": poisoned.item_means,
        }
        return {"targets": pd.DataFrame(columns, clean.items).loc[self._planted.targets]}

    def sections(self) -> list[Section]:
        table = self.tables()["targets"].round(2).reset_index().astype(str)
        table.columns = pd.Index(["item", "ratings before", "after", "mean before", "mean after"])
        return [Section("Targets", table, ("item",))]

    def charts(self) -> list[Chart]:
        return []


class Demo(Result):
    kind = "demo"

    def __init__(self, parts: Sequence[Result], audit: AuditResult, planted: Planted) -> None:
        self._parts, self._audit, self._fakes = (*parts, audit), audit, set(planted.fakes)
        self.settings = {part.kind: part.settings for part in self._parts}
        self.notes = ["The ratings are synthetic, and the searches shorter than by default."]
        self.notes += parts[0].notes

    @property
    def verdict(self) -> str:
        flagged = set(self._audit.flagged)
        answers = (re.split(r"(?<=\.) ", part.verdict)[0] for part in self._parts[:-1])
        return (
            f"{' '.join(answers)} With {len(self._fakes)} Obscure accounts hidden in a larger "
            f"file, the audit flags {len(flagged & self._fakes)} of them and "
            f"{counted(len(flagged - self._fakes), 'genuine user')}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {part.kind: next(iter(part.tables().values())) for part in self._parts}

    def sections(self) -> list[Section]:
        own = (section for part in self._parts for section in part.sections())
        return [s if s.title in _IN_TERMINAL else replace(s, terminal_rows=0) for s in own]

    def listings(self) -> list[Listing]:
        return [listing for part in self._parts for listing in part.listings()]

    def charts(self) -> list[Chart]:
        return [chart for part in self._parts for chart in part.charts()]
