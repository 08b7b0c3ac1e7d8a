"""The fewest accounts that reach a goal, when the attack is searched for along the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, Self

from shilltest.attacks import Auto
from shilltest.evaluation.curves import Curve, Goal, measure, narrow, require_learning
from shilltest.evaluation.probing import Winner, search
from shilltest.evaluation.trials import Trials

_FIRST_SHARE, _FIRST_COUNT = 0.01, 4
_BRIEF_BUDGET, _CLOSE = 12, 0.3
_STEP = 4  # the best attack changes slowly with size, so one search serves a factor of four


def first_size(n_users: int) -> int:
    return max(round(_FIRST_SHARE * n_users), _FIRST_COUNT)


@dataclass(eq=False)
class Escalation:
    """`curves` has one curve for each attack that was measured, and `best` crosses first."""

    trials: Trials
    goal: Goal
    model: str
    label: str
    repeats: Sequence[int]
    precision: float
    curves: list[Curve] = field(default_factory=list)
    winners: list[Winner] = field(default_factory=list)

    @property
    def n_fakes(self) -> int | None:
        return self.best.crossing()

    @property
    def best(self) -> Curve:
        def weakness(curve: Curve) -> tuple[float, float]:
            crossing, peak = curve.crossing(), max(curve.points().values(), default=0)
            return float("inf") if crossing is None else crossing, -peak

        return min(self.curves, key=weakness)

    def curve(self, attack: Any) -> Curve:
        """That of a search's winner, or with None that of the attack under the label."""
        if not (known := [each for each in self.curves if each.variant == attack]):
            self.curves.append(self._new_curve(attack))
        return known[0] if known else self.curves[-1]

    def run(self, start: int | None = None, brief: bool = False) -> Self:
        """Search at one size, and at four times that until a winner reaches the goal; then narrow.

        A second run looks only below the count that is known to be enough.
        """
        trials, goal = self.trials, self.goal
        plain = self._new_curve(None)
        measure([(plain, self.repeats, 0)])
        if plain.crossing() == 0 or not isinstance(self._attack, Auto):
            self.curves = self.curves or [plain]
            narrow([(self.best, self.repeats)], self.precision)
            if self.n_fakes is None:
                require_learning(trials, self.model)
            return self

        most = (self.n_fakes if self.curves else None) or goal.most
        first = size = min(start or first_size(trials.plan.view.data.n_users), most)
        earlier = len(self.winners)
        while not self.try_search(size, [size, min(2 * size, most)], brief):
            if 2 * size < most:
                # Close to the goal, an attack that just evades the defense may lie between steps.
                close = self._peak(2 * size) >= _CLOSE * goal.threshold
                size = min((2 if close and self.winners[-1].met_defense else _STEP) * size, most)
                continue
            require_learning(trials, self.model)
            # If all was caught at the first size, its winner won by luck, and says nothing of less.
            size, met_defense = first // _STEP, self.winners[earlier].met_defense
            if not (size and met_defense and self.try_search(size, [size, 2 * size], brief)):
                return self
            break
        while (fewest := self.n_fakes or 0) > 1 and _STEP * fewest <= size:
            size = fewest - 1
            self.try_search(size, [size], brief)
        return self

    def try_search(self, size: int, counts: Sequence[int], brief: bool = False) -> bool:
        """Search at one size, and tell whether the winner reaches the goal within `counts`."""
        auto, repeats = self._attack, self.repeats
        if brief:
            auto = replace(auto, budget=min(auto.budget, _BRIEF_BUDGET))
        winner = search(self.trials, self.model, self.label, size, self.goal.metric, repeats, auto)
        self.winners.append(winner)
        curve = self.curve(winner.attack)
        for count in chain([0], counts, iter(partial(curve.evading_count, repeats), None)):
            measure([(curve, repeats, count)])
            if (crossing := curve.crossing()) is not None and crossing <= count:
                narrow([(curve, repeats)], self.precision)
                return True
        return False

    def _peak(self, most: int) -> float:
        points = (point for curve in self.curves for point in curve.points().items())
        return max(value for count, value in points if count <= most)

    @property
    def _attack(self) -> Any:
        return self.trials.plan.experiment.attacks[self.model, self.label]

    def _new_curve(self, attack: Any) -> Curve:
        return Curve(self.trials, self.goal, self.model, self.label, self.repeats, attack)
