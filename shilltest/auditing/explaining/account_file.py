"""The case file of an account."""

import numpy as np

from shilltest.auditing.cases.case import Case
from shilltest.auditing.cases.shared_values import SharedValues
from shilltest.auditing.dates import as_date
from shilltest.auditing.explaining.case_file import CaseFile
from shilltest.auditing.explaining.parts import case_file, others_means, shared_by, shared_row
from shilltest.auditing.result import AuditResult
from shilltest.text import counted


def account_file(result: AuditResult, code: int, since: float | None) -> CaseFile:
    data, user = result.data, result.data.users[code]
    own = data.user_codes == code
    rows = np.flatnonzero(own)
    cases = [case for case in result.cases if code in case.users]
    parts = {"other accounts": np.flatnonzero(~own), "this account": rows}
    if since is not None:
        recent = result.activity.times[rows] >= since
        del parts["this account"]
        parts |= {"before": rows[~recent], "during": rows[recent]}

    shared = [shared_row(value) for value in SharedValues(data).of(code)]
    if cases:
        target = data.items.get_loc(cases[0].targets[0][0])
        shared += [row for row in shared_by(data, cases[0].users, target) if row[0] == "item"]
    return case_file(
        result,
        ("user", user),
        f"{_standing(result, code, cases)} {_habits(result, rows)}",
        suspicious=bool(cases or result.users.loc[user, "flagged"]),
        rows=rows,
        since=since,
        cases=cases,
        parts=parts,
        shared=shared,
    )


def _standing(result: AuditResult, code: int, cases: list[Case]) -> str:
    user = result.data.users[code]
    found, scores = result.users.loc[user], result.users["score"]
    if found["flagged"]:
        groups = [
            f", in group {c.id}, which appears to {c.aims}" for c in cases if c.kind == "group"
        ]
        return f"Account {user} is flagged{''.join(groups)}. {found['reason']}"
    if cases:
        return (
            f"Account {user} is not flagged, but voted under {counted(len(cases), 'alert')}, "
            f"the strongest of which appears to {cases[0].aims}."
        )
    if not result.judged:
        return f"The file is too small to judge account {user}."
    return (
        f"Nothing found on account {user}: it is not flagged, and voted under no alert. "
        f"{(scores > found['score']).sum():,} of the {len(scores):,} accounts score higher."
    )


def _habits(result: AuditResult, rows: np.ndarray) -> str:
    data, times = result.data, result.activity.times[rows]
    words = f"It has {counted(len(rows), 'item' if data.scale.counts else 'rating')}"
    words += f" (the median account has {np.median(data.user_counts):,.0f})"
    if np.isfinite(times).any():
        words += f" from {as_date(np.nanmin(times))[:10]} to {as_date(np.nanmax(times))[:10]}"
    means = others_means(data, rows)
    if not data.scale.counts and np.isfinite(means).any():
        words += (
            f", with a mean of {data.values[rows].mean():,.2f}; "
            f"others give the same items {np.nanmean(means):,.2f}"
        )
    return f"{words}."
