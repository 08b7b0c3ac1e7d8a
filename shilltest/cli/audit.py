"""The command that looks for fake accounts, and for items under attack."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from shilltest.cli import options as o
from shilltest.cli.grouping import with_groups
from shilltest.cli.options import option
from shilltest.cli.output import check_outputs, gate, report, say
from shilltest.cli.reading import RatingsFile
from shilltest.text import counted


@dataclass(frozen=True)
class Judging:
    """The options that audit and explain share."""

    since: Annotated[
        str | None,
        option("--since", "WHEN", "Judge the votes since a date, or of the last 7d, 36h or 4w."),
    ] = None
    previous: Annotated[
        Path | None, option("--previous", "FILE", "An earlier .json report, to tell what is new.")
    ] = None
    cleared: Annotated[
        Path | None,
        option("--cleared", "FILE", "Accounts, and the date up to which each is known genuine."),
    ] = None
    labels: Annotated[
        Path | None,
        option(
            "--labels", "FILE", "Users known to be fake (1) or genuine (0); others are unknown."
        ),
    ] = None
    sensitivity: Annotated[
        float, option("--sensitivity", "0..1", "Higher gives more flags and alerts.")
    ] = 0.5
    seed: o.Seed = 0

    @property
    def files(self) -> list[Path | None]:
        return [self.previous, self.cleared, self.labels]

    def keywords(self) -> dict[str, Any]:
        from shilltest.ratings.labels import read_labels

        return asdict(self) | {"labels": None if self.labels is None else read_labels(self.labels)}


@with_groups
def audit(
    ratings: RatingsFile,
    judging: Judging,
    write_review: Annotated[
        Path | None, option("--write-review", "FILE", "Save the accounts to look at, as .csv.")
    ] = None,
    write_clean: Annotated[
        Path | None, option("--write-clean", "FILE", "Save the file without the flagged accounts.")
    ] = None,
    fail_on_flags: Annotated[
        bool,
        option(
            "--fail-on-flags",
            None,
            "Exit with 1 on any flag, on too little to judge and, with --since, on any alert.",
        ),
    ] = False,
    as_json: o.Json = False,
    out: o.Reports = None,
) -> None:
    """Look for fake accounts in ratings, and for items under attack."""
    from shilltest import auditing
    from shilltest.ratings.writing import write_without_users
    from shilltest.reports.exporting import check_table_path

    if write_review:
        check_table_path(write_review, [])
    check_outputs([ratings.path, *judging.files], out, write_clean, write_review)
    data = ratings.load()
    result = auditing.audit(data, **judging.keywords())
    if write_clean:
        write_without_users(data, result.flagged, write_clean)
    if write_review:
        result.save_review(write_review)
    report(result, as_json, out)
    if write_clean:
        say(f"Wrote {write_clean}, without the {counted(len(result.flagged), 'flagged account')}.")
    if write_review:
        say(f"Wrote {write_review}, with {counted(len(result.review), 'row')} to review.")
    if fail_on_flags:
        gate(result.problems())
