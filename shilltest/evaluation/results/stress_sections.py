"""A sweep's tables, as people read them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from shilltest.evaluation.measuring.harm import NOTICEABLE
from shilltest.evaluation.measuring.metrics import ACCURACY
from shilltest.evaluation.results.summary import CELL
from shilltest.reports import Section
from shilltest.text import counted, number, percent, size_text

_WORDS = ("model", "attack", "item", "error", "winner", "in words")


def effects(summary: pd.DataFrame, targets: pd.DataFrame) -> Iterator[Section]:
    """For each model: the worst target of each attack and size, beside the means."""
    worst = targets.astype({"item": object}).drop_duplicates(CELL).set_index(CELL)
    joined = summary.join(worst[["item", "hit_ratio"]].add_prefix("worst_"), on=CELL)
    for (model, intent), rows in joined.groupby(["model", "intent"], sort=False):
        cells = _cells(
            rows,
            *("attack", "size", "n_fakes", "n_fake_ratings", "worst_hit_ratio", "worst_item"),
            *("hit_ratio", "prediction_shift", "rank"),
        )
        before = rows[["hit_ratio_before", "rank_before"]].mean()
        caption = (
            "The hit ratio of the worst target, then means of "
            f"{counted(rows['repeats'].max(), 'repeat')}. Before any attack: hit ratio "
            f"{percent(before.iloc[0])}, rank {number(before.iloc[1], ',.0f')}."
        )
        yield Section(f"{model}: {intent}", cells, _WORDS, caption)


def winners(table: pd.DataFrame) -> Section:
    names = ["model"] * (table["model"].nunique() > 1)
    return Section("What the search found", _cells(table, *names, "size", "words"), _WORDS)


def accuracy(summary: pd.DataFrame) -> Section:
    """For each model, clean and under the attack that costs the most nDCG."""
    worst = summary.sort_values("ndcg", kind="stable").drop_duplicates("model").sort_index()
    clean = worst.assign(attack="none", size=0.0, **{m: worst[f"{m}_before"] for m in ACCURACY})
    rows = pd.concat([clean, worst]).sort_index(kind="stable")
    cells = _cells(rows, "model", "attack", "size", *ACCURACY)
    caption = "Clean, and under the attack that lowers nDCG most."
    return Section("Accuracy on held-out ratings", cells, _WORDS, caption)


def defense(summary: pd.DataFrame, cost: pd.DataFrame) -> list[Section]:
    rows = summary[summary["model"].isin(cost["model"])]
    rows = rows[rows[list(_REMOVED)].gt(0).any(axis=1)]
    caught = _cells(rows, *["model"] * (len(cost) > 1), "attack", "size", *_REMOVED)
    changes = {f"{m} change": cost[m] - cost[f"{m}_before"] for m in ACCURACY if m in cost}
    lost = "genuine_lost", "genuine_rows_lost"
    costs = _cells(cost.assign(**changes), "model", *lost, "churn", *changes)
    return [
        Section("What the defense removes under attack", caught, _WORDS),
        Section("What the defense costs on clean ratings", costs, _WORDS),
    ]


def details(summary: pd.DataFrame, trials: pd.DataFrame, targets: pd.DataFrame) -> list[Section]:
    cell = "model", "attack", "size"
    failed = _cells(trials.dropna(subset="error"), *cell, "repeat", "error")
    more = _cells(
        summary.assign(interval=[_interval(row) for _, row in summary.iterrows()]),
        *(*cell, "interval", "churn", "shuffling", "biasing", "neighbor_share"),
    )
    own = _cells(targets, *cell, "item", "hit_ratio_before", "hit_ratio", "prediction_shift")
    return [
        Section("Failed trials", failed, _WORDS, terminal_rows=5),
        Section("The worst-hit targets", own.head(30), _WORDS, terminal_rows=0),
        Section("Intervals, lists and neighbors", more, _WORDS, terminal_rows=0),
    ]


def _interval(row: pd.Series) -> str:
    low, high = row["hit_ratio_low"], row["hit_ratio_high"]
    if 0 < high < NOTICEABLE:
        return percent(high)
    digits = 1 if high < 0.1 else 0
    return "n/a" if pd.isna(low) else f"{low * 100:.{digits}f}-{high:.{digits}%}"


_REMOVED = {
    "fakes_caught": "fakes",
    "target_votes_caught": "target votes",
    "fake_rows_caught": "fake rows",
    "genuine_lost": "genuine users",
    "genuine_rows_lost": "genuine rows",
}
_SHARES = (
    *("hit_ratio", "hit_ratio_before", "worst_hit_ratio", "churn", "biasing", "shuffling"),
    *("neighbor_share", *_REMOVED),
)
_FORMS: dict[str, Any] = {
    "size": size_text,
    "worst_item": lambda item: "n/a" if pd.isna(item) else str(item),
    "prediction_shift": lambda shift: number(shift, "+.3f" if abs(shift) < 100 else "+.1e"),
    **dict.fromkeys(("rank", "n_fakes", "n_fake_ratings"), partial(number, form=",.0f")),
    **dict.fromkeys(_SHARES, percent),
    **dict.fromkeys(ACCURACY, partial(number, form=".3f")),
    **{f"{name} change": partial(number, form="+.4f") for name in ACCURACY},
}
_HEADINGS = {
    "n_fakes": "fakes",
    "n_fake_ratings": "ratings",
    "worst_hit_ratio": "worst",
    "worst_item": "item",
    "hit_ratio_before": "before",
    "prediction_shift": "shift",
    "interval": "hit ratio, 95% interval",
    "words": "in words",
    **_REMOVED,
}


def _cells(rows: pd.DataFrame, *names: str) -> pd.DataFrame:
    headings = _HEADINGS | ({"hit_ratio": "mean"} if "worst_hit_ratio" in names else {})
    return pd.DataFrame(
        {
            headings.get(name, name.replace("_", " ")): [*map(_FORMS.get(name, str), rows[name])]
            for name in names
            if name in rows
        }
    )
