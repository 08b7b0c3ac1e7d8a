"""The command that looks for fake accounts."""

from pathlib import Path
from typing import Annotated

from shilltest.cli import options as o
from shilltest.cli.options import option
from shilltest.cli.output import check_outputs, gate, report, say
from shilltest.text import counted


def audit(
    ratings: o.Ratings,
    labels: Annotated[
        Path | None,
        option(
            "--labels", "FILE", "Users known to be fake (1) or genuine (0); others are unknown."
        ),
    ] = None,
    sensitivity: Annotated[
        float, option("--sensitivity", "0..1", "Higher flags more accounts, on less evidence.")
    ] = 0.5,
    write_clean: Annotated[
        Path | None, option("--write-clean", "FILE", "Save the file without the flagged accounts.")
    ] = None,
    fail_on_flags: Annotated[
        bool,
        option("--fail-on-flags", None, "Exit with 1 on any flag, or a file too small to judge."),
    ] = False,
    seed: o.Seed = 0,
    columns: o.Columns = None,
    scale: o.Scale = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
    out: o.Reports = None,
) -> None:
    """Look for fake accounts in ratings, and for what they are after."""
    from shilltest import auditing
    from shilltest.ratings import load
    from shilltest.ratings.labels import read_labels
    from shilltest.ratings.writing import write_without_users

    check_outputs([ratings, labels], out, write_clean)
    data = load(ratings, columns=columns, scale=scale, encoding=encoding)
    known = None if labels is None else read_labels(labels)
    result = auditing.audit(data, labels=known, sensitivity=sensitivity, seed=seed)
    flagged = counted(len(result.flagged), "flagged account")
    if write_clean:
        write_without_users(data, result.flagged, write_clean)
    report(result, as_json, out)
    if write_clean:
        say(f"Wrote {write_clean}, without the {flagged}.")
    if fail_on_flags:
        gate([f"{flagged}."] if len(result.flagged) else [])
        gate([] if result.judged else ["the file is too small to judge."])
