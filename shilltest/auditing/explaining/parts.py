"""The tables that the case files of items and of accounts have in common."""

from typing import Any

import numpy as np
import pandas as pd

from shilltest.auditing.alerts.timeline import HIGH, LOW, NEW_FOR, has_times
from shilltest.auditing.cases.case import Case
from shilltest.auditing.cases.shared_values import SharedValue, SharedValues
from shilltest.auditing.dates import DAY, as_datetimes
from shilltest.auditing.explaining.case_file import CaseFile
from shilltest.auditing.result import AuditResult
from shilltest.ratings import IndexedRatings

_MOST_SHARED_ITEMS = 5
_SHARED = ["what", "value", "n_accounts", "others"]


def case_file(
    result: AuditResult,
    subject: tuple[str, Any],
    verdict: str,
    *,
    suspicious: bool,
    rows: np.ndarray,
    since: float | None,
    cases: list[Case],
    parts: dict[str, np.ndarray],
    shared: list[tuple[Any, ...]],
) -> CaseFile:
    """`rows` are all of the subject's, and `parts` the named sets of rows to compare."""
    data, activity = result.data, result.activity
    times = activity.times[rows]
    timeline, step = pd.DataFrame(columns=["start", "n_ratings", "n_suspect", "mean"]), ""
    if has_times(data) and np.isfinite(times).any():
        marked = np.concatenate([rows[:0], *(case.rows for case in cases)])
        timeline, step = activity.timeline(rows, marked, np.nanmin(times), np.nanmax(times))
    listed = [
        (c.id, c.kind, c.start, c.end, len(c.users), c.strength, c.full_evidence) for c in cases
    ]
    columns = ["id", "kind", "start", "end", "n_accounts", "strength", "evidence"]
    comparison = pd.DataFrame([_summary(result, part) for part in parts.values()], list(parts))
    if subject[0] == "item":
        comparison["gap"] = np.nan
    return CaseFile(
        subject=subject[0],
        suspicious=suspicious,
        rows=_row_table(result, rows if since is None else rows[times >= since], cases),
        cases=pd.DataFrame(listed, columns=columns),
        comparison=comparison.rename_axis("part"),
        timeline=timeline,
        shared=pd.DataFrame(shared, columns=_SHARED, dtype=object).astype(
            {"n_accounts": int, "others": float}
        ),
        settings={subject[0]: subject[1], **result.settings},
        notes=result.notes,
        inputs=result.inputs,
        _verdict=verdict,
        _step=step,
        _values={} if data.scale.counts else {k: data.values[part] for k, part in parts.items()},
    )


def others_means(data: IndexedRatings, rows: np.ndarray) -> np.ndarray:
    """For each row, the mean of its item's other ratings."""
    items = data.item_codes[rows]
    counts = data.item_counts[items]
    rest = data.item_means[items] * counts - data.values[rows]
    return rest / np.where(counts > 1, counts - 1, np.nan)


def shared_by(data: IndexedRatings, users: np.ndarray, item: int) -> list[tuple[Any, ...]]:
    """Rare values of kept columns, and other items that these accounts have unusually in common."""
    shared = [shared_row(value) for value in SharedValues(data).among(users)] if len(users) else []
    raters = np.bincount(data.item_codes[np.isin(data.user_codes, users)], minlength=data.n_items)
    others = data.item_counts - raters
    # Busy accounts have much in common, so the others are scaled to as many ratings.
    expected = (others + 1) * raters.sum() / max(others.sum(), 1)
    common = (raters >= max(3, len(users) / 2)) & (raters >= 4 * expected)
    common[item] = False
    codes = np.flatnonzero(common)
    n_rest = max(data.n_users - len(users), 1)
    for code in codes[np.lexsort([others[codes], -raters[codes]])][:_MOST_SHARED_ITEMS]:
        shared.append(("item", data.items[code], raters[code], others[code] / n_rest))
    return shared


def shared_row(value: SharedValue) -> tuple[Any, ...]:
    return value.column, value.value, len(value.users), value.share_of_others


def _summary(result: AuditResult, rows: np.ndarray) -> dict[str, float]:
    data = result.data
    ages, values = pd.Series(result.activity.ages(rows)).dropna(), pd.Series(data.values[rows])
    stars = {
        "low": pd.Series(LOW.holds(data.positions[rows].clip(0, 1))).mean(),
        "high": pd.Series(HIGH.holds(data.positions[rows].clip(0, 1))).mean(),
        "gap": (values - others_means(data, rows)).mean(),
    }
    return {
        "n_ratings": len(rows),
        "mean": values.mean(),
        **(dict.fromkeys(stars, np.nan) if data.scale.counts else stars),
        "new": (ages <= NEW_FOR / DAY).mean(),
        "age_days": ages.median(),
    }


def _row_table(result: AuditResult, rows: np.ndarray, cases: list[Case]) -> pd.DataFrame:
    """The data's own columns, in order of time, and what is known of each vote."""
    data, activity = result.data, result.activity
    rows = rows[np.argsort(activity.times[rows], kind="stable")]
    named = np.full(len(rows), None)
    for case in reversed(cases):
        named[np.isin(rows, case.rows)] = case.id
    added = {
        "time": as_datetimes(activity.times[rows]),
        "item_mean": others_means(data, rows),
        "age_days": activity.ages(rows),
        "n_ratings": data.user_counts[data.user_codes[rows]],
        "flagged": data.users.isin(result.flagged)[data.user_codes[rows]],
        "case": named,
    }
    own = data.frame.iloc[rows].reset_index(drop=True)
    return own.rename(columns={name: f"kept_{name}" for name in added}).assign(**added)
