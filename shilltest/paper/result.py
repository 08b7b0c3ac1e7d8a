"""The result of the study."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from shilltest.paper.claims import judge
from shilltest.paper.measurements import Measurements, filler_text
from shilltest.reports import Chart, Result, Section
from shilltest.text import number, size_text

_TABLES = (
    *("detection", "effects", "thresholds", "nukes", "features"),
    *("neighbors", "neighbors_by_user", "claims"),
)


@dataclass(repr=False, eq=False)
class StudyResult(Measurements, Result):
    kind = "study"
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...] = ()

    @cached_property
    def claims(self) -> pd.DataFrame:
        """`claim`, what was `measured`, and whether it `holds`."""
        return judge(self).astype({"holds": bool})

    @property
    def verdict(self) -> str:
        holds = self.claims.set_index("claim")["holds"]
        evades = "evades" if holds["Obscure evades them"] else "does not evade"
        pushes = "pushes" if holds["Obscure pushes targets into the top-N"] else "does not push"
        return (
            f"{holds.sum()} of the paper's {len(holds)} claims hold on these ratings. Obscure "
            f"{evades} its classifiers, and {pushes} targets into the top-{self.settings['top_n']}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in _TABLES}

    def sections(self) -> list[Section]:
        claims = self.claims.assign(holds=self.claims["holds"].map({True: "yes", False: "no"}))
        recall = self.detection.pivot_table("recall", "attack", "classifier", sort=False)
        sizes = self.thresholds.set_index(["attack", "filler_size"])
        reached = sizes.map(
            lambda size: size_text(size) if size > 0 else "not reached"
        ).reset_index()
        words = ("claim", "measured", "holds", "attack", "classifier", "intent", "users")
        nukes = self.nukes[["attack", "size", "hit_ratio_before", "hit_ratio", "biasing"]]
        return [
            Section("The paper's claims", claims, words),
            Section("Recall, mean over filler sizes", _cells(recall.reset_index()), words),
            Section("The attack size at which a metric reaches 1", _cells(reached), words),
            Section("Detection", _cells(self.detection), words, terminal_rows=0),
            Section("Nukes", _cells(nukes), words, terminal_rows=0),
            Section("Target users' neighbors", _cells(self.neighbors), words, terminal_rows=0),
            Section("Median features", _cells(self.features, ".3g"), words, terminal_rows=0),
        ]

    def charts(self) -> list[Chart]:
        from shilltest.paper.charts import study_charts

        return study_charts(self)


def _cells(table: pd.DataFrame, form: str = ".2f") -> pd.DataFrame:
    forms: dict[str, Any] = dict.fromkeys(table.select_dtypes(float), lambda v: number(v, form))
    forms |= {"size": size_text, "filler_size": filler_text}
    return pd.DataFrame({c.replace("_", " "): table[c].map(forms.get(c, str)) for c in table})
