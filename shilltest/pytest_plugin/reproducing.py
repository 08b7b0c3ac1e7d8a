"""A failure in words, with the call that repeats it."""

from ast import literal_eval
from collections.abc import Iterable, Mapping
from typing import Any

from shilltest import attacks
from shilltest.evaluation.naming import named_attacks
from shilltest.evaluation.results.gates import Breach
from shilltest.evaluation.results.stress_result import StressResult
from shilltest.evaluation.sweep import DEFAULT_ATTACKS
from shilltest.reports.document import plain
from shilltest.text import printable

_SHOWN_IN_FULL = 3


def explain_breaches(
    found: Iterable[Breach], result: StressResult, options: dict[str, Any]
) -> str | None:
    lines = []
    for at, breach in enumerate(found):
        lines.append(str(breach))
        if at < _SHOWN_IN_FULL:
            targets = dict.fromkeys(str(list(each)) for each in breach.trials["targets"])
            call = as_keywords({**_narrowed(options, breach, result), "seed": options["seed"]})
            lines.append(f"  targets {', '.join(targets)}; seed {options['seed']}")
            lines.append(f"  reproduce: shilltest.stress(model, ratings, {call})")
    return "\n".join(map(printable, lines)) or None


def _narrowed(options: dict[str, Any], breach: Breach, result: StressResult) -> dict[str, Any]:
    """The options that run only the breach's attack and size."""
    first = breach.trials.iloc[0]
    attack = named_attacks(options.get("attacks", DEFAULT_ATTACKS))[first["attack"]]
    shares = [size for size in result.settings["sizes"] if isinstance(size, float)]
    size = float(first["size"]) if first["size"] in shares else int(first["n_fakes"])
    narrowed = {"attacks": None, "sizes": None} | options | {"attacks": attack, "sizes": [size]}
    if isinstance(attack, attacks.Attack) and type(attack).__module__.startswith("shilltest."):
        spelled = (
            _Code(f"shilltest.attacks.{attack!r}") if attack.changed_options() else attack.name
        )
        if not isinstance(getattr(attack, "base", ""), attacks.Attack):
            narrowed["attacks"] = [spelled]
    return narrowed


class _Code(str):
    def __repr__(self) -> str:
        return str(self)


def as_keywords(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={_literal(name, value)}" for name, value in options.items())


def _literal(name: str, value: Any) -> str:
    """A value as Python source, or a variable's name where it has no short spelling."""
    if isinstance(value, list) and value and isinstance(value[0], _Code):
        return repr(value)
    if name in ("targets", "targets_by_repeat", "users"):
        return repr(plain(value))
    try:
        literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return name
    return repr(value)
