"""The assertions of the `robustness` fixture."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from shilltest.errors import InputError
from shilltest.evaluation.naming import describe_attack, named_attacks
from shilltest.evaluation.results.gates import check_limits, find_breaches
from shilltest.evaluation.results.stress_result import StressResult
from shilltest.evaluation.sweep import DEFAULT_ATTACKS, stress
from shilltest.pytest_plugin import baseline
from shilltest.pytest_plugin.baseline_file import Entry
from shilltest.pytest_plugin.recording import Recorder
from shilltest.pytest_plugin.reproducing import as_keywords, explain_breaches
from shilltest.ratings import IndexedRatings, load

if TYPE_CHECKING:
    from shilltest.auditing import AuditResult

_RECORD = "Run pytest --shilltest-update, and commit the file."


class Robustness:
    def __init__(self, recorder: Recorder, test: str) -> None:
        self.seed = recorder.seed
        self._recorder, self._test = recorder, test
        self._calls = 0

    def assert_robust(
        self,
        model: Any,
        ratings: Any,
        *,
        max_hit_ratio: float | None = None,
        max_prediction_shift: float | None = None,
        max_shuffling: float | None = None,
        **stress_options: Any,
    ) -> StressResult:
        """Fail if an attack harms any target past a limit, or past this test's baseline.

        The limits are on what the attack adds; for a nuke, on what it takes away.
        """
        __tracebackhide__ = True
        limits = check_limits(
            max_hit_ratio=max_hit_ratio,
            max_prediction_shift=max_prediction_shift,
            max_shuffling=max_shuffling,
        )
        if not limits:
            raise InputError(
                "assert_robust needs a limit: max_hit_ratio, max_prediction_shift or "
                "max_shuffling. To compare with the baseline alone, use assert_no_regression."
            )
        return self._check(model, ratings, limits, stress_options)

    def assert_no_regression(self, model: Any, ratings: Any, **stress_options: Any) -> StressResult:
        """Fail if the model is less robust than this test's baseline, by more than noise."""
        __tracebackhide__ = True
        return self._check(model, ratings, {}, stress_options)

    def assert_clean(self, ratings: Any, **audit_options: Any) -> "AuditResult":
        """Fail on a flagged account, on too few ratings to judge and, with `since`, on an alert."""
        __tracebackhide__ = True
        from shilltest.auditing import audit

        options = {"seed": self.seed, **audit_options}
        result = audit(ratings, **options)
        passed = not result.problems()
        details = f"{result}\n\nReproduce with:\n  shilltest.audit(ratings, {as_keywords(options)})"
        self._conclude(self._test, result.verdict, None if passed else details)
        return result

    def _check(
        self, model: Any, ratings: Any, limits: Mapping[str, float], given: dict[str, Any]
    ) -> StressResult:
        __tracebackhide__ = True
        file, data = self._recorder.baseline, load(ratings)
        self._calls += 1
        check = self._test if self._calls == 1 else f"{self._test} #{self._calls}"
        entry = file.find(check)
        options = {"seed": self.seed, **given}
        options |= {name: list(each) for name, each in given.items() if isinstance(each, Iterator)}
        labelled = named_attacks(options.get("attacks", DEFAULT_ATTACKS))
        attacks = {label: describe_attack(attack) for label, attack in labelled.items()}

        result = self._stress(model, data, options)
        found = find_breaches(result.trials, result.target_rows, limits)
        problem, record, remarks = explain_breaches(found, result, options), None, []
        if self._recorder.updating:
            record = None if problem else baseline.as_entry(result, attacks)
        elif entry is None and not limits:
            problem = problem or f"{file.path.name} has no entry for it. {_RECORD}"
        elif entry is None and file.entries:
            remarks = [f"{file.path.name} has no entry for it, so only its limits were checked."]
        elif entry and not problem:
            reason = baseline.mismatch(result, entry, attacks, given)
            problem = (
                _misfit(reason) if reason else self._compare(model, data, options, result, entry)
            )
            remarks = list(baseline.uncompared(result, entry))
        self._conclude(check, result.verdict, problem, record, remarks)
        return result

    def _compare(
        self,
        model: Any,
        data: IndexedRatings,
        options: dict[str, Any],
        result: StressResult,
        entry: Entry,
    ) -> str | None:
        """On the recorded seed and targets, since others would drown a real change in noise."""
        changes: dict[str, Any] = {}
        if (seed := entry["settings"]["seed"]) != options["seed"]:
            changes["seed"] = seed
        if result.settings["targets"] is None:
            try:
                targets = baseline.recorded_targets(entry, data.items)
            except KeyError as error:
                return _misfit(f"its target {error} is no longer in the ratings")
            if changes or not baseline.has_targets(result, targets):
                shared = min(len(targets), result.settings["repeats"])
                changes |= {"targets_by_repeat": targets, "repeats": shared}
        if changes and "attacks" not in options:
            changes["attacks"] = [a for a in DEFAULT_ATTACKS if a in baseline.attacks_of(entry)]
        paired = self._stress(model, data, options | changes) if changes else result
        span = data.scale.high - data.scale.low
        worse = find_breaches(paired.trials, paired.target_rows, {})
        worse = worse or list(baseline.regressions(paired, entry, span))
        problem = explain_breaches(worse, paired, options | changes)
        if not problem and "targets_by_repeat" in changes and result.settings["intent"] == "nuke":
            # A changed model has other favourites, and a nuke of the old ones may show little.
            worse = list(baseline.regressions(result, entry, span, same_targets=False))
            problem = explain_breaches(worse, result, options)
        return problem and f"{problem}\nIf the change is meant: {_RECORD}"

    def _stress(self, model: Any, data: IndexedRatings, options: dict[str, Any]) -> StressResult:
        # xdist's workers already fill the cores.
        n_jobs = 1 if self._recorder.in_worker else None
        return stress(model, data, **{"progress": False, "n_jobs": n_jobs, **options})

    def _conclude(
        self, check: str, headline: str, problem: str | None, entry: Any = None, remarks: Any = ()
    ) -> None:
        __tracebackhide__ = True
        finding = {"check": check, "passed": not problem, "headline": headline}
        self._recorder.unreported.append(finding | {"entry": entry, "remarks": list(remarks)})
        if problem:
            raise AssertionError(problem)


def _misfit(reason: str) -> str:
    return f"The baseline does not fit this test: {reason}. {_RECORD}"
