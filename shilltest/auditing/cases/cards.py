"""Cases as the cards of an HTML report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shilltest.auditing.alerts.describing import about
from shilltest.auditing.cases.activity import Activity
from shilltest.auditing.cases.case import Case, some
from shilltest.auditing.dates import DAY, as_date
from shilltest.reports import Bars, Card, Section
from shilltest.reports.cells import section_of

_MOST_IN_FULL = 200  # cards with a chart and accounts
_MOST_ROWS = 200  # of one card's table
_MOST_LEVELS = 21
_HEADINGS = {
    "user": "Account",
    "status": "Status",
    "flagged": "Flagged",
    "item": "Item",
    "rating": "Rating",
    "time": "Time (UTC)",
    "age_days": "Age in days",
    "n_ratings": "Ratings",
    "n_cases": "Cases",
    "shares": "Shares",
}
_FORMATS = {"rating": "{:g}".format, "age_days": "{:,.1f}".format}


def cards_of(cases: list[Case], review: pd.DataFrame, activity: Activity) -> list[Card]:
    places, cards = review.groupby("case").indices, []
    for rank, case in enumerate(cases):
        aims = [
            f"{intent} {some(items)}"
            for intent in ("push", "nuke")
            if (items := [item for item, aim in case.targets if aim == intent])
        ]
        card = Card(
            case.id,
            f"{case.kind.capitalize()}: {'; '.join(aims)}",
            _facts(case),
            [case.evidence, *(value.sentence for value in case.shared)],
            _comparison(case, activity.data.scale.counts),
        )
        if rank < _MOST_IN_FULL:
            accounts = review.iloc[places[case.id]]
            card = replace(
                card,
                bars=_bars(case, activity),
                table=account_section(f"{len(accounts):,} accounts", accounts.head(_MOST_ROWS)),
                rest=accounts["user"].iloc[_MOST_ROWS:].map(str).tolist(),
            )
        cards.append(card)
    return cards


def account_section(title: str, accounts: pd.DataFrame) -> Section:
    """Rows of the review list, without the columns that are empty."""
    filled = [name for name in _HEADINGS if (accounts[name].notna() & accounts[name].ne("")).any()]
    return section_of(title, accounts, {name: _HEADINGS[name] for name in filled}, _FORMATS)


def _facts(case: Case) -> dict[str, str]:
    facts = {"Status": case.status} if case.status else {}
    facts |= {"Strength": f"{case.strength:,.1f}", "Accounts": f"{len(case.users):,}"}
    if not pd.isna(case.start):
        facts |= {"From": as_date(case.start), "To": as_date(case.end)}
    return facts


def _comparison(case: Case, counts: bool) -> dict[str, str]:
    if case.kind == "alert":
        return {"Observed": f"{case.observed:,.0f}", "Expected": about(case.expected)}
    if counts:
        return {"Audience": f"{case.observed:,.0f}", "Without them": f"{case.expected:,.0f}"}
    return {"Their mean": f"{case.observed:,.2f}", "Expected": f"{case.expected:,.2f}"}


def _bars(case: Case, activity: Activity) -> Bars:
    """The votes for the clearest target: in time or, without timestamps, by rating."""
    data, item = activity.data, case.targets[0][0]
    rows = activity.rows_of(data.items.get_loc(item))
    marked = np.intersect1d(rows, case.rows)
    times, own = activity.times[rows], activity.times[marked]
    if np.isfinite(own).any() and np.nanmin(times) < np.nanmax(times):
        start, end = np.nanmin(own), np.nanmax(own)
        margin = max(5 * (end - start), 250 * DAY)
        view = max(start - margin, np.nanmin(times)), min(end + margin, np.nanmax(times))
        table, step = activity.timeline(rows, marked, *view)
        labels = table["start"].map(as_date).tolist()
        totals, marks = table["n_ratings"], table["n_suspect"]
        return Bars(f"Votes for item {item} per {step}", labels, totals.tolist(), marks.tolist())
    levels = np.unique(data.scale.from_unit(np.linspace(0, 1, _MOST_LEVELS)))
    bins = np.abs(data.values[rows, None] - levels).argmin(axis=1)
    totals, marks = (
        np.bincount(b, minlength=len(levels)) for b in (bins, bins[np.isin(rows, marked)])
    )
    title = f"Votes for item {item} by {'count' if data.scale.counts else 'rating'}"
    return Bars(title, [f"{level:g}" for level in levels], totals.tolist(), marks.tolist())
