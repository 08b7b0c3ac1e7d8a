"""The case file of an item."""

import numpy as np

from shilltest.auditing.alerts import watch
from shilltest.auditing.alerts.timeline import has_times
from shilltest.auditing.cases.case import Case
from shilltest.auditing.dates import DAY, as_date
from shilltest.auditing.explaining.case_file import CaseFile
from shilltest.auditing.explaining.parts import case_file, shared_by
from shilltest.auditing.result import AuditResult
from shilltest.ratings import IndexedRatings
from shilltest.text import counted

_WEEK = 7 * DAY


def item_file(result: AuditResult, code: int, since: float | None) -> CaseFile:
    data, item = result.data, result.data.items[code]
    rows = np.flatnonzero(data.item_codes == code)
    times = result.activity.times[rows]
    cases = [case for case in result.cases if item in dict(case.targets)]
    suspect = {case: np.intersect1d(rows, case.rows) for case in cases}
    alert = next((case for case in cases if case.kind == "alert"), None)
    dated = has_times(data) and np.isfinite(times).any()

    if alert or (dated and (since is not None or not cases)):
        if alert:
            start, end = np.quantile(result.activity.times[alert.rows], [0, 1])
        else:
            start, end = _busiest_week(times) if since is None else (since, np.inf)
        during = rows[(start <= times) & (times <= end)]
        parts = {"before": rows[times < start], "during": during, "after": rows[times > end]}
        parts = {name: part for name, part in parts.items() if len(part) or name == "during"}
    elif cases:
        during = suspect[cases[0]]
        parts = {"others": np.setdiff1d(rows, during), "the group": during}
    else:
        during = rows
        parts = {"other items": np.flatnonzero(data.item_codes != code), "this item": rows}

    if cases:
        verdict = " ".join(_suspicion(data, code, case, suspect[case]) for case in cases[:2])
    elif dated:
        verdict = _all_clear(result, code, parts, start, since)
    else:
        verdict = (
            f"No group is found to target item {item}. It has {_ratings(data, rows)}; "
            f"the site's mean is {data.values.mean():,.2f}. Without timestamps, "
            "a rush of votes cannot be seen."
        )
    if not cases and not result.judged:
        verdict = f"The file is too small to judge. Item {item} has {_ratings(data, rows)}."
    voters = np.unique(data.user_codes[suspect[alert or cases[0]] if cases else during])
    return case_file(
        result,
        ("item", item),
        verdict,
        suspicious=bool(cases),
        rows=rows,
        since=since,
        cases=cases,
        parts=parts,
        shared=shared_by(data, voters, code),
    )


def _busiest_week(times: np.ndarray) -> tuple[float, float]:
    times = np.sort(times[np.isfinite(times)])
    counts = np.searchsorted(times, times + _WEEK, side="right") - np.arange(len(times))
    start = times[len(times) - 1 - counts[::-1].argmax()]
    return start, start + _WEEK


def _ratings(data: IndexedRatings, rows: np.ndarray) -> str:
    if data.scale.counts or not len(rows):
        return counted(len(rows), "account" if data.scale.counts else "rating")
    return f"{counted(len(rows), 'rating')} with a mean of {data.values[rows].mean():,.2f}"


def _suspicion(data: IndexedRatings, code: int, case: Case, suspect: np.ndarray) -> str:
    item = data.items[code]
    intent, rows = dict(case.targets)[item], np.flatnonzero(data.item_codes == code)
    moved = f"its audience from {len(rows) - len(suspect):,} to {len(rows):,}"
    if not data.scale.counts and len(rest := np.setdiff1d(rows, suspect)):
        moved = f"its mean from {data.values[rest].mean():,.2f} to {data.item_means[code]:,.2f}"
    if case.kind == "group":
        return (
            f"Group {case.id} appears to {intent} item {item}: "
            f"{len(suspect):,} of its flagged accounts move {moved}."
        )
    return (
        f"Item {item} has an alert: {len(suspect):,} votes from {as_date(case.start)} to "
        f"{as_date(case.end)} appear to {intent} it, and move {moved}."
    )


def _all_clear(
    result: AuditResult, code: int, parts: dict[str, np.ndarray], start: float, since: float | None
) -> str:
    data, item, times = result.data, result.data.items[code], result.activity.times
    # What falls just short of an alert must not be called ordinary.
    for sign in watch(data, 1.0, since).alerts:
        if sign.item == item:
            return (
                f"Item {item} has no alert, but its votes from {as_date(sign.start)} lean toward "
                f"a {sign.intent}. {sign.evidence}"
            )
    during = _ratings(data, parts["during"])
    others = np.concatenate([parts.get(name, parts["during"][:0]) for name in ("before", "after")])
    if since is None:
        period = f"Its busiest week, from {as_date(start)[:10]}, had {during}"
        rest = f"all other weeks had {_ratings(data, others)}"
        return f"Nothing odd about item {item}. {period}; {rest}."
    if not len(others):
        return (
            f"Item {item} has no alert, and no history to depart from: "
            f"all of its {during} came since {as_date(start)}."
        )
    earlier_traffic = ((times >= times[others].min()) & (times < start)).sum()
    expected = len(others) * (times >= start).sum() / earlier_traffic
    return (
        f"Nothing odd about item {item} since {as_date(start)}: {during}, where its share of the "
        f"site's traffic predicts {expected:,.1f}. Before, it had {_ratings(data, others)}."
    )
