"""The tables of an audit as people read them."""

from collections.abc import Iterable

import pandas as pd

from shilltest.auditing.cases.case import some
from shilltest.reports import Section
from shilltest.reports.cells import section_of

_UNFLAGGED_SHOWN = 10


def groups(table: pd.DataFrame) -> Section:
    names = [f"{number}, {name}" for number, name in table["id"].items()]
    table = table.assign(name=_with_status(names, table["status"]))
    headings = {"name": "Group", "n_accounts": "Accounts", "pushes": "Pushes", "nukes": "Nukes"}
    headings["evidence"] = "Evidence"
    formats = {"pushes": some, "nukes": some}
    return section_of("Suspected groups", table, headings, formats, terminal_rows=10, on_page=False)


def alerts(table: pd.DataFrame) -> Section:
    table = table.assign(name=_with_status(table["id"], table["status"]))
    headings = {"name": "Alert", "item": "Item", "intent": "Intent", "start": "From"}
    headings["evidence"] = "Evidence"
    caption = "An alert is about an item, and flags no account. explain shows its votes."
    formats = {"start": "{:%Y-%m-%d}".format}
    return section_of(
        "Alerts", table, headings, formats, caption=caption, terminal_rows=10, on_page=False
    )


def gone(changes: pd.DataFrame) -> Section:
    headings = {"id": "Id", "kind": "Kind", "items": "Items", "n_before": "Accounts"}
    table = changes[changes["status"] == "gone"]
    title = "In the previous report, but not in this one"
    return section_of(title, table, headings, {"items": some}, terminal_rows=5)


def targets(items: pd.DataFrame, counts: bool) -> Section:
    headings = {"item": "Item", "intent": "Intent", "group": "Group", "n_accounts": "Accounts"}
    headings |= {"group_mean": "Their mean", "mean_with": "Mean with"}
    headings |= {"mean_without": "Mean without"}
    caption = f"Each item's mean {'count' if counts else 'rating'}, with and without the group."
    return section_of("Suspected targets", items, headings, caption=caption, terminal_rows=10)


def accounts(users: pd.DataFrame, judged: bool) -> list[Section]:
    headings = {"user": "Account", "score": "Score", "group": "Group", "reason": "Reason"}
    flagged = users[users["flagged"]]
    others = users[~users["flagged"]].head(_UNFLAGGED_SHOWN if judged else 0)
    caution = "A flag is a reason to look at an account. It does not prove who made it or why."
    return [
        section_of("Flagged accounts", flagged, headings, caption=caution, terminal_rows=5),
        section_of("Highest scores without a flag", others, headings, terminal_rows=0),
    ]


def structures(table: pd.DataFrame) -> Section:
    headings = {"structure": "Structure", "n_accounts": "Accounts", "items": "Items"}
    headings["evidence"] = "Evidence"
    title = "Acting together, but not flagged"
    return section_of(title, table, headings, {"items": some}, terminal_rows=3)


def _with_status(names: Iterable[str], statuses: pd.Series) -> list[str]:
    pairs = zip(names, statuses, strict=True)
    return [name if pd.isna(status) else f"{name} {status}" for name, status in pairs]
