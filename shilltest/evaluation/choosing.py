"""Attacking `harden`'s candidates: choosing one on some targets, and reporting on others."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd

from shilltest.errors import ModelError
from shilltest.evaluation.candidates import NONE
from shilltest.evaluation.curves import Goal, narrow
from shilltest.evaluation.escalating import Escalation, first_size
from shilltest.evaluation.trials import Trials

_CHOOSING_REPEATS = 3
_ROUGH_PRECISION, _CHOOSING_PRECISION, _REPORTING_PRECISION = 0.6, 0.2, 0.1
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
                found = self._escalation(name, self._choosing, _ROUGH_PRECISION)
                self._first[name] = found.run(self._start() if self._first else None, brief=True)
        self._narrow(self._first, _CHOOSING_PRECISION)
        eligible = costs[costs["eligible"]].sort_values("ndcg", ascending=False, kind="stable")
        searched = {NONE}
        # A lead may only mean that the brief search missed an attack.
        while (leader := self._strongest(eligible)) not in searched:
            searched.add(leader)
            with self._or_left_out(leader):
                if (found := self._first[leader]).winners and found.n_fakes != 1:
                    found.run(min(self._start(), self._under(found)))
        gains = _gains(_count(self._first[NONE]), _count(self._first[leader]))
        self._report()
        self.leader = leader if gains and leader in self._final else NONE
        for name in dict.fromkeys([NONE, self.leader]):
            self._search_again(name)
        # A row that looks clearly better than the leader's would be the one that a reader deploys.
        for name in eligible.index:
            if name in self._final and _gains(self._reported(self.leader), self._reported(name)):
                with self._or_left_out(name):
                    self._search_again(name)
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

    def _report(self) -> None:
        """Measure each attack that won on the choosing targets on the others."""
        for name, first in list(self._first.items()):
            found = self._escalation(name, self._reporting, _REPORTING_PRECISION)
            with self._or_left_out(name):
                if first.winners:
                    found.curve(first.best.variant).guess = first.n_fakes or self._goal.most
                self._final[name] = found if first.winners else found.run(brief=True)
        self._narrow(self._final, _REPORTING_PRECISION)

    def _search_again(self, name: str) -> None:
        """The reported targets may fall to another attack, so they get a search of their own."""
        found = self._final[name]
        if not self._first[name].winners or found.n_fakes in (0, 1):
            return
        if found.n_fakes is None:
            found.run(self._start())
        else:
            found.try_search(self._under(found), [found.n_fakes - 1])

    def _narrow(self, searches: Mapping[str, Escalation], precision: float) -> None:
        """All candidates in step, which keeps the workers busy; then singly, to see who failed."""
        curves = {name: (found.best, found.repeats) for name, found in searches.items()}
        with suppress(ModelError):
            narrow(list(curves.values()), precision)
        for name, curve in curves.items():
            searches[name].precision = precision
            with self._or_left_out(name):
                narrow([curve], precision)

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

    def _strongest(self, costs: pd.DataFrame) -> str:
        """Of those that take as many accounts: the one that drops least, then the least harmed.

        Of those that no attack broke, the one that came least close.
        """

        def strength(name: str) -> tuple[float, ...]:
            found = self._first[name]
            points = found.best.points()
            if found.n_fakes is None:
                return np.inf, -max(points.values())
            return found.n_fakes, -costs.loc[name, "genuine_rows_lost"], -points[found.n_fakes]

        names = (name for name in costs.index if name in self._first)
        return max(names, key=strength, default=NONE)

    def _start(self) -> int:
        """Where the bare model breaks: a defense is most easily evaded by the fewest accounts."""
        usual = first_size(self._trials.plan.view.data.n_users)
        return max(self._first[NONE].n_fakes or self._goal.most, usual)

    def _escalation(self, name: str, repeats: Sequence[int], precision: float) -> Escalation:
        return Escalation(self._trials, self._goal, name, self._label, repeats, precision)

    def _under(self, found: Escalation) -> int:
        """A size at which only a better attack reaches the goal."""
        return round(0.75 * (found.n_fakes or self._goal.most))


def _count(found: Escalation) -> float:
    return np.inf if found.n_fakes is None else found.n_fakes


def _weakest(*searches: Escalation) -> float:
    """The fewest accounts with which any single trial got its target to the threshold."""
    curves = (curve for found in searches for curve in found.curves)
    crossings = (curve.crossing([repeat]) for curve in curves for repeat in curve.repeats)
    return min((count for count in crossings if count), default=np.inf)


def _gains(before: float, after: float) -> bool:
    return 0 < before < np.inf and after >= max(_LEAST_GAIN * before, before + 1)
