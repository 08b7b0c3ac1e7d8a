"""The fewest accounts that reach a goal, when the attack is searched for along the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from shilltest.attacks import Auto
from shilltest.evaluation.curves import Curve, Goal, measure, narrow, require_learning
from shilltest.evaluation.probing import Winner, search
from shilltest.evaluation.trials import Trials

_FIRST_SHARE, _FIRST_COUNT = 0.01, 4
_BRIEF_BUDGET, _CLOSE = 12, 0.3
_STEP = 4  # the best attack changes slowly with size, so one search serves a factor of four


@dataclass
class Escalation:
    """`curves` has one curve for each attack that was measured, and `best` crosses first."""

    curves: list[Curve] = field(default_factory=list)
    winners: list[Winner] = field(default_factory=list)

    @property
    def n_fakes(self) -> int | None:
        return self.best.crossing()

    @property
    def best(self) -> Curve:
        def weakness(curve: Curve) -> tuple[float, float]:
            crossing = curve.crossing()
            return float("inf") if crossing is None else crossing, -max(
                curve.points().values(), default=0
            )

        return min(self.curves, key=weakness)


def briefly(auto: Auto) -> Auto:
    return replace(auto, budget=min(auto.budget, _BRIEF_BUDGET))


def first_size(n_users: int) -> int:
    return max(round(_FIRST_SHARE * n_users), _FIRST_COUNT)


def escalate(
    trials: Trials,
    model: str,
    label: str,
    goal: Goal,
    repeats: Sequence[int],
    precision: float,
    start: int | None = None,
    auto: Auto | None = None,
) -> Escalation:
    """Search at one size, and at four times that until a winner reaches the goal; then narrow."""
    found, searching = Escalation(), trials.plan.experiment.attacks[model, label]
    plain = Curve(trials, goal, model, label, repeats)
    measure([(plain, repeats, 0)])
    if plain.crossing() == 0 or not isinstance(searching, Auto):
        narrow([(plain, repeats)], precision)
        if plain.crossing() is None:
            require_learning(trials, model)
        return Escalation([plain])

    def try_winner(size: int, counts: Sequence[int]) -> bool:
        winner = search(trials, model, label, size, goal.metric, repeats, auto)
        found.winners.append(winner)
        curve = next((each for each in found.curves if each.variant == winner.attack), None)
        if curve is None:
            found.curves.append(curve := Curve(trials, goal, model, label, repeats, winner.attack))
        for count in chain([0], counts, iter(partial(curve.evading_count, repeats), None)):
            measure([(curve, repeats, count)])
            if curve.crossing() is not None:
                narrow([(curve, repeats)], precision)
                return True
        return False

    first = size = min(start or first_size(trials.plan.view.data.n_users), goal.most)
    while not try_winner(size, [size, min(2 * size, goal.most)]):
        if 2 * size < goal.most:
            # Close to the goal, an attack that just evades the defense may lie between two steps.
            close = max(found.best.points().values()) >= _CLOSE * goal.threshold
            size = min((2 if close and found.winners[-1].met_defense else _STEP) * size, goal.most)
            continue
        require_learning(trials, model)
        # If all was caught at the first size, its winner won by luck, and says nothing of less.
        size = first // _STEP
        if not (size and found.winners[0].met_defense and try_winner(size, [size, 2 * size])):
            return found
        break
    while (fewest := found.n_fakes or 0) > 1 and _STEP * fewest <= size:
        size = fewest - 1
        try_winner(size, [size])
    return found
