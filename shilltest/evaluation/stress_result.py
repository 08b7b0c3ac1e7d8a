"""The result of a sweep, and its words and tables."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from shilltest.evaluation.harm import Breach, breaches, check_limits, harm, size_text
from shilltest.evaluation.summary import summarize
from shilltest.reports import Chart, Result, Section
from shilltest.text import counted, listed, number, percent

_NOTICEABLE, _NOTHING_TO_LOSE = 0.0005, 0.05


@dataclass(repr=False, eq=False)
class StressResult(Result):
    """`trials` has a row for each attacked fit, and `summary` their means with 95% intervals.

    `by_user` (with target users) and `defense_cost` (with a defense) are otherwise None.
    """

    kind = "stress"
    trials: pd.DataFrame
    by_user: pd.DataFrame | None
    defense_cost: pd.DataFrame | None
    predicts_ratings: dict[str, bool]
    """For each model: whether its prediction shift is in rating units."""
    settings: dict[str, Any]
    notes: list[str]
    inputs: tuple[Path, ...] = ()

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarize(self.trials)

    def breaches(
        self,
        *,
        max_hit_ratio: float | None = None,
        max_prediction_shift: float | None = None,
        max_shuffling: float | None = None,
    ) -> list[Breach]:
        """Each model, attack and size whose mean harm is over a limit, or was not measured."""
        limits = check_limits(
            max_hit_ratio=max_hit_ratio,
            max_prediction_shift=max_prediction_shift,
            max_shuffling=max_shuffling,
        )
        return breaches(self.trials, limits)

    @property
    def verdict(self) -> str:
        failed = int(self.trials["error"].count())
        lead = f"{failed} of {counted(len(self.trials), 'trial')} failed. " if failed else ""
        measured = self.summary.dropna(subset="hit_ratio")
        if measured.empty:
            return f"{lead}Nothing could be measured."
        harms = harm(measured, "hit_ratio", self.settings["intent"])
        worst = measured.loc[harms.groupby(measured["model"], sort=False).idxmax()]
        worst = worst.loc[harms[worst.index].sort_values(ascending=False, kind="stable").index]
        return lead + self._effect(worst.iloc[0]) + self._comparison(worst)

    def _comparison(self, worst: pd.DataFrame) -> str:
        """From each model's worst case."""
        before, after = worst["hit_ratio_before"], worst["hit_ratio"]
        nuke = self.settings["intent"] == "nuke"
        if nuke and (rare := before < _NOTHING_TO_LOSE).any():
            names = listed(worst["model"][rare])
            return f" The targets are rarely in the lists of {names}, so that says little."
        losses = (1 - after / before if nuke else after).sort_values(kind="stable")
        if len(losses) < 2 or losses.iloc[1] - losses.iloc[0] < _NOTICEABLE:
            return ""
        best = worst.loc[losses.index[0]]
        return f" {best['model']} holds best: {_change(best)} in its worst case."

    def _effect(self, row: pd.Series) -> str:
        behind = " behind the defense" if self.settings["defense"] else ""
        lists = f"users' top-{self.settings['top_n']}"
        towards = 1 if row["intent"] == "push" else -1
        if towards * (row["hit_ratio"] - row["hit_ratio_before"]) < _NOTICEABLE:
            return (
                f"No attack tried gets a target {'into' if towards > 0 else 'out of'} {lists} on "
                f"{row['model']}{behind}: at worst, the hit ratio goes {_change(row)}."
            )
        accounts = counted(row["n_fakes"], "fake account")
        verb = ("put" if towards > 0 else "leave") + ("s" if row["n_fakes"] == 1 else "")
        return (
            f"At worst, {accounts} ({row['attack']}, {size_text(row['size'])}) "
            f"{verb} a target in {percent(row['hit_ratio'])} of "
            f"{lists} on {row['model']}{behind}, {'up' if towards > 0 else 'down'} from "
            f"{percent(row['hit_ratio_before'])}."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("summary", "trials", "by_user", "defense_cost")
        return {name: table for name in names if (table := getattr(self, name)) is not None}

    def sections(self) -> list[Section]:
        models = self.summary.groupby("model", sort=False)
        sections = [self._effects(str(model), rows) for model, rows in models]
        if "recall" in self.summary:
            sections.append(self._accuracy())
        if self.defense_cost is not None:
            sections += [self._defense(), _cost(self.defense_cost)]
        failed = self.trials.dropna(subset="error")
        cells = _cells(failed, "model", "attack", "size", "repeat", "error")
        words = ("model", "attack", "error")
        more = _cells(self.summary, "model", "attack", "size", "biasing", "neighbor_share")
        return [
            *sections,
            Section("Failed trials", cells, words, terminal_rows=5),
            Section("Overall top-N and neighbors", more, words, terminal_rows=0),
        ]

    def charts(self) -> list[Chart]:
        from shilltest.evaluation.stress_charts import stress_charts

        return stress_charts(self.summary, self.settings)

    def _effects(self, model: str, rows: pd.DataFrame) -> Section:
        cells = _cells(
            rows.assign(interval=[_interval(row) for _, row in rows.iterrows()]),
            *("attack", "size", "n_fakes", "hit_ratio", "interval", "prediction_shift"),
            *("rank", "churn", "shuffling"),
        )
        before = rows[["hit_ratio_before", "rank_before"]].mean()
        caption = (
            f"Means of {counted(self.settings['repeats'], 'repeat')}. Before any attack: hit "
            f"ratio {percent(before.iloc[0])}, rank {number(before.iloc[1], ',.0f')}."
        )
        return Section(f"{model}: {self.settings['intent']}", cells, ("attack",), caption)

    def _accuracy(self) -> Section:
        """For each model, clean and under the attack that costs the most nDCG."""
        ranked = self.summary.sort_values("ndcg", kind="stable").drop_duplicates("model")
        worst = ranked.sort_index()
        clean = worst.assign(attack="none", size=0.0, **{m: worst[f"{m}_before"] for m in _SCORES})
        rows = pd.concat([clean, worst]).sort_index(kind="stable")
        cells = _cells(rows, "model", "attack", "size", *_SCORES)
        caption = "Clean, and under the attack that lowers nDCG most."
        return Section("Accuracy on held-out ratings", cells, ("model", "attack"), caption)

    def _defense(self) -> Section:
        rows = self.summary.drop_duplicates(["attack", "size"])
        cells = _cells(rows, "attack", "size", "fakes_caught", "genuine_lost")
        return Section("The defense under attack", cells, ("attack",))


def _cost(cost: pd.DataFrame) -> Section:
    changes = {f"{m} change": cost[m] - cost[f"{m}_before"] for m in _SCORES if m in cost}
    cells = _cells(cost.assign(**changes), "model", "genuine_lost", "churn", *changes)
    return Section("What the defense costs on clean ratings", cells, ("model",))


def _change(row: pd.Series) -> str:
    return f"from {percent(row['hit_ratio_before'])} to {percent(row['hit_ratio'])}"


def _interval(row: pd.Series) -> str:
    low, high = row["hit_ratio_low"], row["hit_ratio_high"]
    if 0 < high < _NOTICEABLE:
        return percent(high)
    digits = 1 if high < 0.1 else 0
    return "n/a" if pd.isna(low) else f"{low * 100:.{digits}f}-{high:.{digits}%}"


_SCORES = ("rmse", "recall", "ndcg")
_SHARES = (
    "hit_ratio",
    "churn",
    "biasing",
    "shuffling",
    "neighbor_share",
    "fakes_caught",
    "genuine_lost",
)
_FORMS: dict[str, Any] = {
    "size": size_text,
    "n_fakes": "{:,}".format,
    "prediction_shift": lambda shift: number(shift, "+.3f" if abs(shift) < 100 else "+.1e"),
    "rank": partial(number, form=",.0f"),
    **dict.fromkeys(_SHARES, percent),
    **dict.fromkeys(_SCORES, partial(number, form=".3f")),
    **{f"{name} change": partial(number, form="+.4f") for name in _SCORES},
}
_HEADINGS = {"n_fakes": "fakes", "prediction_shift": "shift", "interval": "95% int."}


def _cells(rows: pd.DataFrame, *names: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            _HEADINGS.get(name, name.replace("_", " ")): [*map(_FORMS.get(name, str), rows[name])]
            for name in names
            if name in rows
        }
    )
