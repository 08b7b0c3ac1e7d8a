"""A progress bar on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

_TITLE = ContextVar("title", default="Fitting")


class Bar:
    def __init__(self, progress: Progress, title: str) -> None:
        self._progress, self._total = progress, 0
        self._task = progress.add_task(title, total=None)

    def expect(self, steps: int) -> None:
        self._total += steps
        self._progress.update(self._task, total=self._total)

    def say(self, message: str) -> None:
        self._progress.console.print(message, markup=False, highlight=False)

    def advance(self) -> None:
        self._progress.advance(self._task)


@contextmanager
def stage(title: str) -> Iterator[None]:
    """Gives the bars that are opened inside this title."""
    token = _TITLE.set(title)
    try:
        yield
    finally:
        _TITLE.reset(token)


@contextmanager
def progress_bar(show: bool | None) -> Iterator[Bar]:
    """By default the bar shows only where someone is watching: a terminal or a notebook."""
    console = Console(stderr=True)
    watched = sys.stderr.isatty() or console.is_jupyter
    shown = watched if show is None else show
    progress = Progress(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=watched,
        refresh_per_second=4,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not shown,
    )
    with progress if shown else nullcontext():  # some versions print a line even when disabled
        yield Bar(progress, _TITLE.get())
