"""The program: its commands, and how it ends."""

import io
import sys
import traceback
import warnings
from typing import Annotated, Any

import typer

from shilltest import __version__
from shilltest.cli import audit, demo, explain, harden, inject, stress, study
from shilltest.cli.output import BAD_INPUT, CRASHED, say
from shilltest.cli.supervising import supervised
from shilltest.errors import ShilltestError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(demo.demo, audit.audit, explain.explain, stress.stress, stress.breaking_point),
    *(harden.exposure, harden.harden, inject.inject, study.study),
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"shilltest {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Stress-test a recommender with fake profiles, and audit ratings for them.

    Exit status: 0 done, 1 a requested gate failed, 2 bad input.
    """


def run(arguments: list[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="shilltest")
        except SystemExit as exit_:
            if not _raised_by_typer(exit_):  # the user's code must not choose the status
                say(f"Error: the model, attack or defense called sys.exit({exit_.code!r}).")
                sys.exit(BAD_INPUT)
            raise
        except ShilltestError as error:
            say(f"Error: {error}")
            sys.exit(BAD_INPUT)
        except MemoryError:
            say("Error: the machine ran out of memory. Use fewer ratings or a smaller model.")
            sys.exit(BAD_INPUT)
        except Exception:  # Python's own status would be 1, which means a failed gate
            traceback.print_exc()
            sys.exit(CRASHED)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    supervised(run)


def _raised_by_typer(exit_: SystemExit) -> bool:
    *_, (frame, _) = traceback.walk_tb(exit_.__traceback__)
    return frame.f_globals["__name__"].partition(".")[0] in ("typer", "click")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"Note: {message}")
