"""Running a command in a child process, so that a model that kills it cannot pass for a gate."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from shilltest.cli.output import BAD_INPUT, say

_STOPS = (signal.SIGINT, signal.SIGTERM)


def supervised(command: Callable[[], None]) -> None:
    """`command` ends by raising SystemExit. Any other end gets a message and status 2."""
    if not hasattr(os, "fork"):
        _stop_once()
        return command()
    (ended, report_end), (parent_gone, while_alive) = os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        os.close(while_alive)
        _stop_once()
        threading.Thread(target=_stop_with_parent, args=[parent_gone], daemon=True).start()
        try:
            return command()
        finally:
            os.write(report_end, b".")

    def pass_on(number: int, _: FrameType | None) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for stop in _STOPS:
        signal.signal(stop, pass_on)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.set_blocking(ended, False)
    with suppress(BlockingIOError):
        if os.read(ended, 1) and status >= 0:
            sys.exit(status)
    if -status in _STOPS:
        sys.exit(130)
    how = f"exit status {status}" if status >= 0 else signal.Signals(-status).name
    say(
        f"Error: the process ended abruptly ({how}) before any result. The model, attack or "
        "defense ended or crashed it, or memory ran out."
    )
    sys.exit(BAD_INPUT)


def _stop_once() -> None:
    """Ctrl-C arrives twice, from the terminal and from the parent; only the first interrupts."""

    def interrupt(*_: object) -> None:
        for stop in _STOPS:
            signal.signal(stop, lambda *_: None)
        raise KeyboardInterrupt

    for stop in _STOPS:
        signal.signal(stop, interrupt)


def _stop_with_parent(pipe: int) -> None:
    os.read(pipe, 1)  # returns only when the parent has been killed
    os.kill(os.getpid(), signal.SIGTERM)
