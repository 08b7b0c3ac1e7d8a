"""The assertions of the `robustness` fixture."""

from ast import literal_eval
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from shilltest import attacks
from shilltest.errors import InputError
from shilltest.evaluation.harm import Breach, breaches, check_limits, failed_cells
from shilltest.evaluation.planning import named_attacks
from shilltest.evaluation.stress_result import StressResult
from shilltest.evaluation.sweep import stress
from shilltest.pytest_plugin import baseline
from shilltest.pytest_plugin.ledger import Ledger
from shilltest.ratings import load
from shilltest.reports.document import plain
from shilltest.text import printable

if TYPE_CHECKING:
    from shilltest.auditing import AuditResult

_SHOWN_IN_FULL = 3
_RECORD = "Run pytest --shilltest-update, and commit the file."


class Robustness:
    def __init__(self, ledger: Ledger, test: str, findings: list[dict[str, Any]]) -> None:
        self.seed = ledger.seed
        self._ledger, self._test, self._findings = ledger, test, findings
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
        """Fail if any attack's mean harm is over a limit, or over this test's baseline.

        For a nuke, the limits are on the drop in hit ratio and in predictions.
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
        """Fail if the audit flags an account, or finds the ratings too few to judge."""
        __tracebackhide__ = True
        from shilltest.auditing import audit

        options = {"seed": self.seed, **audit_options}
        result = audit(ratings, **options)
        passed = result.judged and not len(result.flagged)
        details = f"{result}\n\nReproduce with:\n  shilltest.audit(ratings, {_keywords(options)})"
        self._conclude(self._test, result.verdict, None if passed else details)
        return result

    def _check(
        self, model: Any, ratings: Any, limits: Mapping[str, float], given: dict[str, Any]
    ) -> StressResult:
        __tracebackhide__ = True
        ledger, data = self._ledger, load(ratings)
        self._calls += 1
        check = self._test if self._calls == 1 else f"{self._test} #{self._calls}"
        entry = ledger.baselines.get(check)
        options = {"seed": self.seed, **given}
        options |= {name: list(each) for name, each in given.items() if isinstance(each, Iterator)}
        # xdist's workers already fill the cores.
        quietly: dict[str, Any] = {"progress": False, "n_jobs": 1 if ledger.in_worker else None}

        result = stress(model, data, **quietly | options)
        found = breaches(result.trials, limits) or failed_cells(result.trials)
        problem = _explain(found, result, options)
        if not (problem or ledger.updating):
            if entry is None:
                problem = None if limits else f"{ledger.path.name} has no entry for it. {_RECORD}"
            elif reason := baseline.mismatch(result, entry):
                problem = f"The baseline does not fit this test: {reason}. {_RECORD}"
            else:
                # Other targets would drown a real change in noise.
                paired = options | {"seed": entry["settings"]["seed"]}
                same = paired["seed"] == options["seed"]
                again = result if same else stress(model, data, **quietly | paired)
                span = data.scale.high - data.scale.low
                worse = failed_cells(again.trials) or baseline.regressions(again, entry, span)
                if problem := _explain(worse, again, paired):
                    problem += f"\nIf the change is meant: {_RECORD}"
        record = baseline.as_entry(result) if ledger.updating and not problem else None
        self._conclude(check, result.verdict, problem, record)
        return result

    def _conclude(self, check: str, headline: str, problem: str | None, entry: Any = None) -> None:
        __tracebackhide__ = True
        finding = {"check": check, "passed": not problem, "headline": headline, "entry": entry}
        self._findings.append(finding)
        if problem:
            raise AssertionError(problem)


def _explain(found: Iterable[Breach], result: StressResult, options: dict[str, Any]) -> str | None:
    lines = []
    for at, breach in enumerate(found):
        lines.append(str(breach))
        if at < _SHOWN_IN_FULL:
            targets = dict.fromkeys(str(list(each)) for each in breach.trials["targets"])
            call = _keywords({**_narrowed(options, breach, result), "seed": options["seed"]})
            lines.append(f"  targets {', '.join(targets)}; seed {options['seed']}")
            lines.append(f"  reproduce: shilltest.stress(model, ratings, {call})")
    return "\n".join(map(printable, lines)) or None


def _narrowed(options: dict[str, Any], breach: Breach, result: StressResult) -> dict[str, Any]:
    """The options that run only the breach's attack and size."""
    first = breach.trials.iloc[0]
    attack = named_attacks(options.get("attacks", attacks.PAPER_ATTACKS))[first["attack"]]
    shares = [size for size in result.settings["sizes"] if isinstance(size, float)]
    size = float(first["size"]) if first["size"] in shares else int(first["n_fakes"])
    narrowed = {"attacks": None, "sizes": None} | options | {"attacks": attack, "sizes": [size]}
    if isinstance(attack, attacks.Attack) and type(attack) in attacks.BY_NAME.values():
        spelled = (
            _Code(f"shilltest.attacks.{attack!r}") if attack.changed_options() else attack.name
        )
        if not isinstance(getattr(attack, "base", ""), attacks.Attack):
            narrowed["attacks"] = [spelled]
    return narrowed


class _Code(str):
    def __repr__(self) -> str:
        return str(self)


def _keywords(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={_literal(name, value)}" for name, value in options.items())


def _literal(name: str, value: Any) -> str:
    """A value as Python source, or a variable's name where it has no short spelling."""
    if isinstance(value, list) and value and isinstance(value[0], _Code):
        return repr(value)
    if name in ("targets", "users"):
        return repr(plain(value))
    try:
        literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return name
    return repr(value)
