"""Attacking `harden`'s candidates: choosing one on some targets, and reporting on others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks import Auto
from shilltest.errors import ModelError
from shilltest.evaluation.candidates import NONE
from shilltest.evaluation.curves import Curve, Goal, narrow
from shilltest.evaluation.escalating import Escalation, briefly, escalate, first_size
from shilltest.evaluation.trials import Trials

_CHOOSING_REPEATS, _CHOOSING_PRECISION, _REPORTING_PRECISION = 3, 0.2, 0.1
_LEAST_GAIN = 1.25  # less is within the precision of the searches


class Choice:
    """Every candidate faces a brief search, and whichever leads faces the whole one."""

    def __init__(self, trials: Trials, label: str, goal: Goal) -> None:
        self._trials, self._label, self._goal = trials, label, goal
        repeats = trials.plan.repeats
        self._reporting = range(repeats)
        self._choosing = range(repeats, repeats + _CHOOSING_REPEATS)
        self._first: dict[str, Escalation] = {}
        self._final: dict[str, Escalation] = {}
        self.leader = NONE
        self.notes: list[str] = []

    def choose(self, costs: pd.DataFrame) -> str:
        """The leader on the choosing targets, if its gain holds on the others."""
        for name in costs.index:
            with self._or_left_out(name):
                start = self._start(self._first) if self._first else None
                self._first[name] = self._escalate(name, self._choosing, start, brief=True)
                self._final[name] = self._report(name)
        eligible = costs[costs["eligible"]].sort_values("ndcg", ascending=False, kind="stable")
        searched = {NONE}
        # A lead may only mean that the brief search missed an attack.
        while (leader := self._strongest(eligible.index)) not in searched:
            searched.add(leader)
            with self._or_left_out(leader):
                before = self._first[leader].best
                self._search_fully(leader, self._first, self._choosing)
                if self._first[leader].best is not before:
                    self._final[leader].curves += self._report(leader).curves
        gains = _gains(_count(self._first[NONE]), _count(self._first[leader]))
        self.leader = leader if gains else NONE
        for name in dict.fromkeys([NONE, self.leader]):
            self._search_fully(name, self._final, self._reporting)
        holds = _gains(self._reported(NONE), self._reported(self.leader))
        return self.leader if holds else NONE

    def _reported(self, name: str) -> float:
        """A candidate that broke on the choosing targets is never shown as unbroken."""
        count = _count(self._final[name])
        return count if count < np.inf else _count(self._first[name])

    @contextmanager
    def _or_left_out(self, name: str) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            if name == NONE:
                raise
            self._first.pop(name, None)
            self._final.pop(name, None)
            self.notes.append(f"{name} was left out: {error}")

    def _report(self, name: str) -> Escalation:
        """The attack that won on the choosing targets, measured on the others."""
        first = self._first[name]
        curve = Curve(self._trials, self._goal, name, self._label, self._reporting)
        if not first.winners:
            return self._escalate(name, self._reporting, None, brief=True)
        curve.variant, curve.start = first.best.variant, first.n_fakes or self._goal.most
        narrow([(curve, self._reporting)], _REPORTING_PRECISION)
        return Escalation([curve])

    def table(self) -> pd.DataFrame:
        rows = {
            name: {
                "n_fakes": self._reported(name),
                "n_fakes_weakest": _weakest(self._first[name], found),
                "n_fakes_choosing": _count(self._first[name]),
                "attack": found.best.variant.in_words() if found.best.variant else self._label,
            }
            for name, found in self._final.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index")

    def target_ids(self, model: str) -> dict[str, list[Any]]:
        view, of_repeat = self._trials.plan.view, self._trials.targeting.of_repeat
        return {
            name: list(dict.fromkeys(id_ for r in repeats for id_ in view.ids(of_repeat(model, r))))
            for name, repeats in (("choosing", self._choosing), ("reporting", self._reporting))
        }

    def _strongest(self, names: Sequence[str]) -> str:
        """Among those that no attack broke, the one that came least close."""

        def strength(name: str) -> tuple[float, float]:
            found = self._first[name]
            return _count(found), -max(found.best.points().values()) * (found.n_fakes is None)

        return max((name for name in names if name in self._first), key=strength, default=NONE)

    def _start(self, found: dict[str, Escalation]) -> int:
        """Where the bare model breaks: a defense is most easily evaded by the fewest accounts."""
        usual = first_size(self._trials.plan.view.data.n_users)
        return max(found[NONE].n_fakes or self._goal.most, usual)

    def _search_fully(
        self, name: str, found: dict[str, Escalation], repeats: Sequence[int]
    ) -> None:
        """Up to the count that is known to be enough."""
        known = found[name]
        if self._first[name].winners and known.n_fakes not in (0, 1):
            goal = replace(self._goal, most=known.n_fakes or self._goal.most)
            start = min(self._start(found), round(0.75 * goal.most))
            known.curves += self._escalate(name, repeats, start, goal=goal).curves

    def _escalate(
        self,
        name: str,
        repeats: Sequence[int],
        start: int | None,
        brief: bool = False,
        goal: Goal | None = None,
    ) -> Escalation:
        trials = self._trials
        auto = trials.plan.experiment.attacks[name, self._label]
        precision = _REPORTING_PRECISION if repeats == self._reporting else _CHOOSING_PRECISION
        return escalate(
            *(trials, name, self._label, goal or self._goal, repeats, precision, start),
            auto=briefly(auto) if brief and isinstance(auto, Auto) else None,
        )


def _count(found: Escalation) -> float:
    return np.inf if found.n_fakes is None else found.n_fakes


def _weakest(*searches: Escalation) -> float:
    """The fewest accounts with which any single trial got its target to the threshold."""
    curves = (curve for found in searches for curve in found.curves)
    crossings = (curve.crossing([repeat]) for curve in curves for repeat in curve.repeats)
    return min((count for count in crossings if count), default=np.inf)


def _gains(before: float, after: float) -> bool:
    return 0 < before < np.inf and after >= max(_LEAST_GAIN * before, before + 1)
