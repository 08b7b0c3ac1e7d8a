"""Cases in the tables of an audit."""

from dataclasses import replace

import pandas as pd

from shilltest.auditing.cases.case import Case
from shilltest.auditing.findings import Findings
from shilltest.ratings import IndexedRatings

_ALERTS = {
    **dict.fromkeys(["item", "intent"], object),
    **dict.fromkeys(["start", "end"], "datetime64[us]"),
    "observed": "int64",
    "expected": "float64",
    "n_accounts": "int64",
    "strength": "float64",
    **dict.fromkeys(["id", "status", "evidence", "accounts"], object),
}


def alert_table(cases: list[Case], data: IndexedRatings) -> pd.DataFrame:
    rows = [
        (
            *(*case.targets[0], case.start, case.end, case.observed, case.expected),
            *(len(case.users), case.strength, case.id, case.status, case.full_evidence),
            data.users[data.user_codes[case.rows]].tolist(),
        )
        for case in cases
        if case.kind == "alert"
    ]
    return pd.DataFrame(rows, columns=list(_ALERTS)).astype(_ALERTS | {"item": data.items.dtype})


def with_cases(found: Findings, cases: list[Case], data: IndexedRatings) -> Findings:
    """Groups get their ids and what they share, and accounts the alerts that they voted in."""
    own = [case for case in cases if case.kind == "group"]
    columns = {"evidence": "full_evidence", "id": "id", "status": "status"}
    groups = found.groups.assign(
        **{
            name: pd.Series([getattr(case, field) for case in own], found.groups.index, object)
            for name, field in columns.items()
        }
    )
    voters = [(user, case.id) for case in cases if case.kind == "alert" for user in case.users]
    if not voters:
        return replace(found, groups=groups)
    alerts = pd.DataFrame(voters).groupby(0)[1].agg(", ".join)
    added = (" Voted under alert " + alerts + ".").set_axis(data.users[alerts.index])
    reasons = found.users["reason"] + added.reindex(found.users.index, fill_value="")
    return replace(found, groups=groups, users=found.users.assign(reason=reasons))
