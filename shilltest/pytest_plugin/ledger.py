"""One run's findings: the terminal summary and the baseline file."""

import json
from functools import cached_property
from typing import Any

import pytest

from shilltest.errors import InputError, ShilltestError
from shilltest.files import atomic_path
from shilltest.text import printable

FORMAT_VERSION = 1


class Ledger:
    def __init__(self, config: pytest.Config) -> None:
        self.seed: int = config.getoption("shilltest_seed")
        self.updating: bool = config.getoption("shilltest_update")
        self.path = config.rootpath / config.getini("shilltest_baseline")
        self.in_worker = hasattr(config, "workerinput")
        self._findings: list[dict[str, Any]] = []
        self._closing = ""

    @cached_property
    def baselines(self) -> dict[str, Any]:
        """The committed entries, by check. A file that cannot be read is never replaced."""
        if not self.path.exists():
            return {}
        try:
            document = json.loads(self.path.read_bytes())
            version = document["format_version"]
            if version == FORMAT_VERSION:
                return dict(document["checks"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path.name} is not a shilltest baseline ({error}). Restore it, or delete "
                "it and run pytest --shilltest-update."
            ) from error
        raise InputError(
            f"{self.path.name} has format version {version!r}, and this shilltest reads "
            f"version {FORMAT_VERSION}. Upgrade shilltest."
        )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._findings += getattr(report, "shilltest", [])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        entries = {each["check"]: each["entry"] for each in self._findings if each["entry"]}
        if self.in_worker or not entries:
            return
        try:
            # Checks that did not run keep their entries.
            document = {"format_version": FORMAT_VERSION, "checks": self.baselines | entries}
            with atomic_path(self.path) as temporary:
                temporary.write_text(json.dumps(document, indent=1, sort_keys=True) + "\n")
            self._closing = f"Recorded {len(entries)} in {self.path.name}. Commit that file."
        except ShilltestError as error:
            self._closing, session.exitstatus = str(error), pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._findings:
            return
        terminalreporter.section(f"shilltest (seed {self.seed})")
        for finding in sorted(self._findings, key=lambda finding: finding["check"]):
            passed = finding["passed"]
            terminalreporter.write("ok     " if passed else "FAILED ", green=passed, red=not passed)
            terminalreporter.line(f"{finding['check']}\n       {printable(finding['headline'])}")
        if self._closing:
            terminalreporter.line(self._closing)
