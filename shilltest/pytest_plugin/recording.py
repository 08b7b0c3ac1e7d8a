"""One run's findings: from each test to the terminal summary and the baseline file."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from shilltest.errors import ShilltestError
from shilltest.pytest_plugin.baseline_file import BaselineFile
from shilltest.text import printable


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self.seed: int = config.getoption("shilltest_seed")
        self.updating: bool = config.getoption("shilltest_update")
        self.baseline = BaselineFile(config.rootpath / config.getini("shilltest_baseline"))
        self.in_worker = hasattr(config, "workerinput")
        self.unreported: list[dict[str, Any]] = []
        self._ids: dict[int, str] = {}
        self._reported: list[dict[str, Any]] = []
        self._closing = ""

    def id_of(self, item: pytest.Item) -> str:
        """The test's id as it was collected, before xdist could change it."""
        return self._ids.get(id(item), item.nodeid)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if "robustness" in getattr(item, "fixturenames", ()) or self.in_worker:
            self._ids[id(item)] = item.nodeid

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        outcome = yield
        if self.unreported and not outcome.excinfo:
            # On the report, they travel from an xdist worker to the process that writes.
            outcome.get_result().shilltest, self.unreported = self.unreported, []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reported += getattr(report, "shilltest", [])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        entries = {each["check"]: each["entry"] for each in self._reported if each["entry"]}
        if self.in_worker or not entries:
            return
        try:
            self.baseline.update(entries)
            name = self.baseline.path.name
            self._closing = f"Recorded {len(entries)} in {name}. Commit that file."
        except ShilltestError as error:
            self._closing, session.exitstatus = str(error), pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._reported:
            return
        terminalreporter.section(f"shilltest (seed {self.seed})")
        for finding in sorted(self._reported, key=lambda finding: finding["check"]):
            passed = finding["passed"]
            terminalreporter.write("ok     " if passed else "FAILED ", green=passed, red=not passed)
            terminalreporter.line(f"{finding['check']}\n       {printable(finding['headline'])}")
            for remark in finding["remarks"]:
                terminalreporter.line(f"       {printable(remark)}", yellow=True)
        if self._closing:
            terminalreporter.line(self._closing)
