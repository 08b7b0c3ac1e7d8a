"""Where a command's results and messages go."""

import os
import sys
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import typer

from shilltest.errors import InputError
from shilltest.files import check_output, same_file
from shilltest.text import printable

if TYPE_CHECKING:
    from shilltest.reports import Result

GATE_FAILED, BAD_INPUT, CRASHED = 1, 2, 3


def say(message: str) -> None:
    """A line on standard error, which may quote a user's ids."""
    try:
        print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    except OSError:  # nobody can be told, and the status must still be the right one
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Python would flush it once more at exit, and change the status when that fails."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def check_outputs(
    inputs: Iterable[str | Path | None], reports: list[Path] | None, *others: Path | None
) -> None:
    """Before any work is done: each output can be written, and is a file of its own."""
    from shilltest.ratings.writing import output_format
    from shilltest.reports.exporting import check_report_path

    sources = [Path(path) for path in inputs if path]
    for path in reports or []:
        check_report_path(path, sources)
    for path in filter(None, others):
        output_format(path)
        check_output(path, sources)
    outputs = [path for path in (*(reports or []), *others) if path]
    if any(same_file(*pair) for pair in combinations(outputs, 2)):
        raise InputError("Two outputs have the same name. Give each its own.")


def report(result: "Result", as_json: bool, out: list[Path] | None = None) -> None:
    from shilltest.reports.terminal import show

    for path in out or []:
        result.save(path)
    try:
        if as_json:
            print(result.to_json())
        else:
            show(result)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough, and the gates still decide the status
        _discard(sys.stdout)
    except OSError as error:
        _discard(sys.stdout)
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error
    for path in out or []:
        say(f"Wrote the report to {path}.")


def gate(problems: Iterable[object]) -> None:
    """End with status 1 if there are any problems."""
    lines = [f"Gate failed: {problem}" for problem in problems]
    for line in lines:
        say(printable(line))
    if lines:
        raise typer.Exit(GATE_FAILED)
