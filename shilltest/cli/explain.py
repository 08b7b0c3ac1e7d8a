"""The command that shows the case file of one item or account."""

from typing import Annotated

from shilltest.cli import options as o
from shilltest.cli.audit import Judging
from shilltest.cli.grouping import with_groups
from shilltest.cli.options import option
from shilltest.cli.output import check_outputs, report
from shilltest.cli.reading import RatingsFile
from shilltest.errors import InputError


@with_groups
def explain(
    ratings: RatingsFile,
    judging: Judging,
    item: Annotated[str | None, option("--item", "ID", "The item to look at.")] = None,
    user: Annotated[str | None, option("--user", "ID", "The account to look at.")] = None,
    as_json: o.Json = False,
    out: o.Reports = None,
) -> None:
    """Show the case file of one item or account, flagged or not."""
    from shilltest import auditing

    if (item is None) == (user is None):
        raise InputError("Give either --item or --user.")
    check_outputs([ratings.path, *judging.files], out)
    case = auditing.explain(ratings.load(), item=item, user=user, **judging.keywords())
    report(case, as_json, out)
