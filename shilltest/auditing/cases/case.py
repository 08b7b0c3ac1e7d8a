"""One group or alert, with the accounts and votes behind it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shilltest.auditing.alerts import Alert
from shilltest.auditing.cases.shared_values import SharedValue, SharedValues
from shilltest.auditing.dates import as_datetimes
from shilltest.auditing.findings import Findings
from shilltest.ratings import IndexedRatings


@dataclass(frozen=True, eq=False)
class Case:
    """`users` are account numbers, and `rows` their votes for the `targets`, clearest first.

    `id`, `status` and `joined`, a mask over `users`, come from a comparison with an earlier audit.
    """

    kind: str
    targets: list[tuple[Any, str]]
    users: np.ndarray
    rows: np.ndarray
    start: pd.Timestamp
    end: pd.Timestamp
    observed: float
    expected: float
    strength: float
    evidence: str
    shared: list[SharedValue]
    id: str = ""
    status: str | None = None
    joined: np.ndarray | None = None

    @property
    def full_evidence(self) -> str:
        return " ".join([self.evidence, *(value.sentence for value in self.shared)])

    @property
    def aims(self) -> str:
        """Such as "push item 7 and to nuke items 3, 9"."""
        return aims_of(self.targets)


def aims_of(targets: list[tuple[Any, str]]) -> str:
    aims = []
    for intent in "push", "nuke":
        if items := list(dict.fromkeys(item for item, aim in targets if aim == intent)):
            aims.append(f"{intent} {'item' if len(items) == 1 else 'items'} {some(items)}")
    return " and to ".join(aims)


def some(ids: list[Any]) -> str:
    shown = ", ".join(map(str, ids[:3])) or "-"
    return shown if len(ids) <= 3 else f"{shown} and {len(ids) - 3:,} more"


def cases_of(data: IndexedRatings, found: Findings, alerts: list[Alert]) -> list[Case]:
    """The groups in their order, and then the alerts in theirs."""
    values, cases = SharedValues(data), []
    numbers = found.users["group"].reindex(data.users).fillna(0).to_numpy(dtype=int)
    grouped = np.flatnonzero((numbers > 0)[data.user_codes])
    rows_by_group = pd.Series(grouped).groupby(numbers[data.user_codes[grouped]]).indices
    for number, group in found.groups.iterrows():
        targets = found.items[found.items["group"] == number]
        rows = grouped[rows_by_group[number]]
        users = np.unique(data.user_codes[rows])
        cases.append(
            Case(
                "group",
                list(zip(targets.index, targets["intent"], strict=True)),
                users,
                rows[np.isin(data.item_codes[rows], data.items.get_indexer(targets.index))],
                **group[["start", "end", "observed", "expected", "strength", "evidence"]],
                shared=values.among(users),
            )
        )
    for alert in alerts:
        users = np.sort(data.user_codes[alert.rows])
        start, end = pd.DatetimeIndex(as_datetimes([alert.start, alert.end]))
        figures = len(alert.rows), alert.expected, alert.strength, alert.evidence
        target = [(alert.item, alert.intent)]
        cases.append(
            Case("alert", target, users, alert.rows, start, end, *figures, values.among(users))
        )
    return cases
