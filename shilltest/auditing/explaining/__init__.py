"""The case file of one item or account."""

from typing import Any

from shilltest.auditing.explaining.account_file import account_file
from shilltest.auditing.explaining.case_file import CaseFile
from shilltest.auditing.explaining.item_file import item_file
from shilltest.auditing.run import audit, period_start
from shilltest.errors import InputError
from shilltest.ratings import load
from shilltest.ratings.ids import require_ids

__all__ = ["CaseFile", "explain"]


def explain(
    ratings: Any, *, item: Any = None, user: Any = None, since: Any = None, **audit_options: Any
) -> CaseFile:
    """What the audit sees in one item or one account, flagged or not, with the rows.

    `since` is a date, or a span such as "7d" back from the last rating. Other options, such as
    `sensitivity` and `cleared`, go to `audit`.
    """
    if (item is None) == (user is None):
        raise InputError("Give either an item or a user to explain.")
    data = load(ratings)
    what, known, asked = ("user", data.users, user) if item is None else ("item", data.items, item)
    code, *more = require_ids(known, asked, what)
    if more:
        raise InputError(f"A case file is about one {what}. Explain them one at a time.")
    result = audit(data, since=since, **audit_options)
    start = None if since is None else period_start(data, since)
    return (account_file if item is None else item_file)(result, int(code), start)
