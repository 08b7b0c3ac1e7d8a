"""What `harden` tries: built-in defenses that suit the data, or the user's own list."""

import inspect
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shilltest import defenses as d
from shilltest.defenses.lookup import is_built_in
from shilltest.errors import InputError
from shilltest.evaluation.naming import as_list
from shilltest.models import Adapter
from shilltest.models.discovery import as_adapter, distinct
from shilltest.ratings import IndexedRatings

NONE = "none"
_SHRINKS, _TRIM = (0.07, 0.15, 0.3, 0.5, 1, 2), 0.1
_ROUND_NUMBERS = (1, 1.5, 2, 3, 4, 5, 7)
_MOST_ACCOUNTS_A_VALUE = 2


class Candidate(NamedTuple):
    model: Adapter
    defense: d.Defense
    source: str
    """Python that builds it, from `model` or from the `candidates` that the user gave."""

    @property
    def adapter(self) -> Adapter:
        return self.defense.wrap(self.model) if self.defense.parts else self.model


def candidates(
    model: Adapter, data: IndexedRatings, intent: str, given: Any
) -> dict[str, Candidate]:
    """By name, starting with the model as it is."""
    if given is None:
        given = list(_built_in(model, data, intent))
    if isinstance(given, Mapping):
        keys = as_list(given, "candidate")
    else:
        given = as_list(given, "candidate")
        keys = list(range(len(given)))
    found = [(NONE, Candidate(model, d.as_defense(None), "defenses.Defense()"))]
    for key in keys:
        each, place = given[key], f"candidates[{key!r}]"
        if _is_model(each):
            other = as_adapter(each)
            name, candidate = (
                _model_name(other, model),
                Candidate(other, found[0][1].defense, place),
            )
        elif (defense := d.as_defense(each)).parts:
            spelled = " + ".join(f"defenses.{part!r}" for part in defense.parts)
            source = spelled if is_built_in(defense) else f"defenses.as_defense({place})"
            name, candidate = defense.name, Candidate(model, defense, source)
        else:
            continue
        found.append((str(key) if isinstance(given, Mapping) else name, candidate))
    if len(found) == 1:
        raise InputError("Give at least one candidate besides none.")
    names, chosen = zip(*found, strict=True)
    return dict(zip(distinct(names), chosen, strict=True))


def _is_model(candidate: Any) -> bool:
    """A function that needs no argument makes a model; one that takes ratings is a filter."""
    kind = candidate if isinstance(candidate, type) else type(candidate)
    if candidate is None or issubclass(kind, d.Defense | str):
        return False
    if hasattr(candidate, "fit") or not callable(candidate):
        return True
    try:
        inspect.signature(candidate).bind()
    except (TypeError, ValueError):
        return False
    return True


def _model_name(other: Adapter, model: Adapter) -> str:
    """With the settings in which it differs from the user's model."""
    if isinstance(other, d.Defended):
        return f"{_model_name(other.model, model)} + {other.defense.name}"
    own = model.parameters() if other.name == model.name else other.parameters()
    changed = [
        f"{key}={value}" for key, value in other.parameters().items() if own.get(key) != value
    ]
    return f"{other.name}({', '.join(changed)})" if changed else other.name


def worth_attacking(built_in: Mapping[str, Candidate], eligible: pd.Series) -> list[str]:
    """Of candidates that differ in their shrinking alone, the strongest that is within the limits.

    For shrinking by itself, the next one too, which shows what looser limits would buy.
    """
    ladders: dict[tuple[d.Defense, ...], list[str]] = {}
    for name in eligible.index[1:]:
        parts = built_in[name].defense.parts
        ladders.setdefault(tuple(p for p in parts if not isinstance(p, d.Shrink)), []).append(name)
    chosen = {NONE}
    for others, names in ladders.items():
        last = max((at for at, name in enumerate(names) if eligible[name]), default=-1)
        if not others:
            chosen.update(names[max(last, 0) : last + 2])
        elif last >= 0:
            chosen.add(names[last])
        if len(names) == 1 or built_in[names[0]].defense.parts == others[:1]:
            chosen.add(names[0])  # each defense shows what it does alone
    return [name for name in eligible.index if name in chosen]


def _built_in(model: Adapter, data: IndexedRatings, intent: str) -> Iterator[d.Defense]:
    """Strengths follow the data: the unit is the number of ratings of a typical rated item."""
    typical = float(np.median(data.item_counts[data.item_codes]))
    shrinks = [d.Shrink(n) for n in sorted({_rounded(typical * times) for times in _SHRINKS})]
    side = "high" if intent == "push" else "low"
    trim, audit = d.Trim(_rounded(typical * _TRIM), side), d.Audit()
    # Capping only blurs the line between a like and the rest, and does nothing to clicks.
    caps = [d.Cap()] if data.scale.counts or model.confidences(data) is None else []
    caps = caps if np.ptp(data.values) else []
    yield from (*shrinks, trim, *caps, audit)
    for filters in (audit, *(audit + cap for cap in caps), reduce(add, [audit, trim, *caps])):
        if filters != audit:
            yield filters
        yield from (filters + shrink for shrink in shrinks)
    if data.timestamps is not None:
        yield d.Probation() + d.HoldAlerts()
    for column in data.kept_columns:
        # A value that many accounts share, such as a country, names no single person.
        owners = data.frame.groupby(column, observed=True)["user"].nunique()
        if len(owners) and owners.mean() <= _MOST_ACCOUNTS_A_VALUE:
            yield d.OneVote(column)


def _rounded(count: float) -> int:
    """The nearest round number, in steps small enough to leave no gap among the strengths."""
    numbers = np.outer(10 ** np.arange(9), _ROUND_NUMBERS).ravel().astype(int)
    return int(numbers[np.abs(np.log(numbers / count)).argmin()])
