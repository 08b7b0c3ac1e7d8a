"""The results that exist on the command line only."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks.planting import Planted
from shilltest.auditing import AuditResult
from shilltest.evaluation.results.stress_result import StressResult
from shilltest.ratings import IndexedRatings
from shilltest.reports import Chart, Result, Section
from shilltest.text import counted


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

    def __init__(self, stress: StressResult, audit: AuditResult, planted: Planted) -> None:
        self._parts, self._audit, self._fakes = (stress, audit), audit, set(planted.fakes)
        self.settings = {"stress": stress.settings, "audit": audit.settings}
        self.notes = ["The ratings are synthetic.", *stress.notes]

    @property
    def verdict(self) -> str:
        flagged = set(self._audit.flagged)
        return (
            f"{self._parts[0].verdict} With {len(self._fakes)} Obscure accounts hidden in the "
            f"same ratings, the audit flags {len(flagged & self._fakes)} of them and "
            f"{counted(len(flagged - self._fakes), 'genuine user')}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for part in self._parts for name, table in part.tables().items()}

    def sections(self) -> list[Section]:
        return [section for part in self._parts for section in part.sections()]

    def charts(self) -> list[Chart]:
        return [chart for part in self._parts for chart in part.charts()]
