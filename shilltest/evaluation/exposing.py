"""`exposure`: the fake accounts that it takes to move each item of the catalog."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shilltest.attacks import Auto
from shilltest.attacks.sizes import Size, count_accounts
from shilltest.defenses import Defended
from shilltest.errors import InputError, require_count
from shilltest.evaluation.curves import Curve, Goal, last_under, narrow, require_learning
from shilltest.evaluation.escalating import Escalation, first_size
from shilltest.evaluation.estimating import Estimates, estimate, item_features, spread_sample
from shilltest.evaluation.measuring.harm import ROUNDING, check_threshold
from shilltest.evaluation.naming import attack_for_any_target, defended_models
from shilltest.evaluation.planning import plan
from shilltest.evaluation.probing import Winner, describe_searches
from shilltest.evaluation.results.exposure_result import Exposure
from shilltest.evaluation.running.experiment import Job
from shilltest.evaluation.running.runner import Workers, require_a_fit
from shilltest.evaluation.trials import Trials, open_trials
from shilltest.files import PathLike
from shilltest.ratings import load
from shilltest.ratings.ids import require_ids

_NAMED_PRECISION, _SAMPLE_PRECISION, _SEARCH_PRECISION = 0.05, 0.15, 0.5
_FIRST_ITEMS, _FEWEST_MEASURED = 8, 10
_USUAL_FITS_AN_ITEM = 6
_TO_SHORTEN = "measure fewer items (--n-measured 12), or name an attack (--attack imitator)"


def exposure(
    model: Any,
    ratings: Any,
    *,
    items: Any = None,
    intent: str = "push",
    threshold: float = 0.1,
    attack: Any = "auto",
    defense: Any = None,
    n_measured: int = 32,
    max_size: Size | str = 0.5,
    users: Any = None,
    top_n: int = 10,
    min_item_ratings: int = 5,
    repeats: int = 3,
    max_users: int | None = 10_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    cache: PathLike | None = None,
    scheduler: str | None = None,
) -> Exposure:
    """For every item, the fake accounts that push it into `threshold` of the lists.

    With `intent="nuke"`, those that take it out of that share. `n_measured` items are measured
    with real fits, once each, and the rest are estimated from them. The named `items`, and a
    brand-new listing, are measured `repeats` times. The other keywords are those of `stress`.
    """
    threshold = check_threshold("hit_ratio", threshold)
    require_count("n_measured", n_measured, _FEWEST_MEASURED)
    workers, data = Workers(n_jobs, progress, cache, scheduler), load(ratings)
    goal = Goal("hit_ratio", threshold, count_accounts(max_size, data.n_users))
    (label, chosen), models = attack_for_any_target(attack), defended_models(model, defense)
    if len(models) > 1:
        raise InputError("Exposure is for one model and defense. To compare several, use harden.")
    planned = plan(
        models,
        data,
        {label: chosen},
        goal.most,
        intent=intent,
        users=users,
        top_n=top_n,
        min_item_ratings=min_item_ratings,
        repeats=repeats,
        max_users=max_users,
        seed=seed,
    )
    named = [] if items is None else require_ids(data.items, items, "item").tolist()
    n_fits = _USUAL_FITS_AN_ITEM * (n_measured + repeats * (len(named) + 1))
    n_fits += 2 * getattr(chosen, "budget", 0)
    with open_trials(planned, workers, n_fits, _TO_SHORTEN) as trials:
        survey = _Survey(trials, next(iter(models)), label, goal)
        survey.measure(named, n_measured)
    table = survey.table()
    is_new = np.arange(len(table)) == planned.view.new_item
    return Exposure(
        items=_most_exposed_first(table[~is_new].set_axis(data.items)),
        new_item=table[is_new].iloc[0] if is_new.any() else None,
        named=data.items[named].tolist(),
        model=survey.model,
        defended=isinstance(models[survey.model], Defended),
        attack=survey.variant or chosen,
        attack_words=survey.variant.in_words() if survey.variant else label,
        settings=planned.settings | goal.settings | {"n_measured": n_measured},
        notes=[*planned.notes, *trials.runner.notes, *describe_searches(survey.winners)],
        inputs=planned.inputs,
    )


class _Survey:
    """Arrays have an entry for each item, and for a push one more for a new listing."""

    def __init__(self, trials: Trials, model: str, label: str, goal: Goal) -> None:
        self.model, self.winners = model, list[Winner]()
        self._trials, self._label, self._goal = trials, label, goal
        self.variant: Any = None
        self._curves: dict[int, Curve] = {}
        view, self._push = trials.plan.view, trials.plan.experiment.intent == "push"
        data = view.data
        fits = list(trials.runner.run([Job(model, r, ()) for r in range(trials.plan.repeats)]))
        for fit in fits:
            require_a_fit([fit])
        census = np.mean([fit.snapshot.census for fit in fits if fit.snapshot], axis=0)
        self._before = census[0] / np.maximum(view.judges, 1)
        reached = self._before >= goal.threshold - ROUNDING
        self._there = reached if self._push else np.zeros(data.n_items, bool)
        self._open = (~reached if self._push else reached) & (view.judges > 0)
        share = np.full(data.n_items, goal.threshold)
        aim = share if self._push else self._before - share
        self._features = item_features(data.item_counts, data.item_positions, census, aim)
        self._counts = np.append(data.item_counts, np.zeros(int(self._push), int))

    def measure(self, named: Sequence[int], n_measured: int) -> None:
        plan, pool = self._trials.plan, np.flatnonzero(self._open)
        rng = np.random.default_rng([plan.experiment.seed, 6])
        sample = pool[spread_sample(self._features[pool], n_measured, rng)].tolist()
        exact = [item for item in named if self._open[item]] + [plan.view.new_item] * self._push
        start = first_size(plan.view.data.n_users)
        if isinstance(plan.experiment.attacks[self.model, self._label], Auto) and sample + exact:
            arguments = self._trials, self._goal, self.model, self._label
            found = Escalation(*arguments, range(plan.repeats), _SEARCH_PRECISION).run()
            self.winners, self.variant = found.winners, found.best.variant
            start = found.n_fakes or start
        # Each item has a seed of its own, so that the ranges include the luck of a fit.
        self._run({item: [at] for at, item in enumerate(sample[:_FIRST_ITEMS])}, start)
        self._run({item: [at] for at, item in enumerate(sample)}, start)
        self._run(dict.fromkeys(exact, range(plan.repeats)), start, again=True)
        if self._curves:
            require_learning(self._trials, self.model)

    def _run(self, repeats: dict[int, Any], start: int, again: bool = False) -> None:
        guesses = self._estimates().middle if len(self._curves) >= _FIRST_ITEMS else np.empty(0)
        new = {
            item: Curve(
                *(self._trials, self._goal, self.model, self._label, own, self.variant, (item,)),
                guess=round(guesses[item]) if item < len(guesses) else start,
            )
            for item, own in repeats.items()
            if again or item not in self._curves
        }
        precision = _NAMED_PRECISION if again else _SAMPLE_PRECISION
        narrow([(curve, curve.repeats) for curve in new.values()], precision)
        if again:
            narrow([(c, [r]) for c in new.values() for r in c.repeats], _SAMPLE_PRECISION)
        else:
            self._try_again([curve for curve in new.values() if curve.was_caught])
        self._curves |= new

    def _try_again(self, caught: Sequence[Curve]) -> None:
        """One try would make an item look safe whenever the defense was lucky."""
        n_tries, step = self._trials.plan.repeats, len(self._open)
        for curve in caught:
            curve.repeats = [curve.repeats[0] + step * at for at in range(n_tries)]
        narrow([(curve, curve.repeats) for curve in caught], _SAMPLE_PRECISION)

    def _needed(self, curve: Curve) -> float:
        """For the estimates, a finite number above 0: out of reach counts as twice the most."""
        over = curve.crossing()
        if over is None:
            return 2 * self._goal.most
        return max((last_under(curve.points(), over) + 1 + over) / 2 if over else 0, 0.5)

    def _estimates(self) -> Estimates:
        """An item that only the floor holds back shows no more than an upper bound."""
        known = {i: self._needed(c) for i, c in self._curves.items() if i < len(self._features)}
        measured, needed = np.array([*known]), np.array([*known.values()])
        lacking = (self._trials.plan.view.floor - self._counts[measured]) * self._push
        if (used := needed > lacking).sum() >= _FIRST_ITEMS:
            free = estimate(self._features, measured[used], needed[used], _SAMPLE_PRECISION)
            used |= free.middle[measured] > needed
            measured, needed = measured[used], needed[used]
        return estimate(self._features, measured, needed, _SAMPLE_PRECISION)

    def table(self) -> pd.DataFrame:
        view, most, n_items = self._trials.plan.view, self._goal.most, len(self._open)
        counts = np.full((3, len(self._counts)), np.inf)
        estimated = np.zeros(len(self._counts), bool)
        estimated[:n_items] = self._open
        estimated[list(self._curves)] = False
        if estimated.any():
            middle, low, high = (each[estimated[:n_items]] for each in self._estimates())
            least = np.maximum((view.floor - self._counts[estimated]) * self._push, 1)
            counts[:, estimated] = np.maximum(np.round([middle, low, high]), least)
            counts[1, estimated] = np.minimum(counts[1, estimated], most)
            counts[counts > most] = np.inf
        counts[:, :n_items][:, self._there] = 0
        for item, curve in self._curves.items():
            counts[:, item] = _measured_range(curve)
        before = np.append(self._before, np.zeros(int(self._push)))
        status = np.select([counts[0] == 0, np.isinf(counts[0])], _STATUSES, "exposed")
        if not self._push:
            status = np.where(self._open, status, "nothing to lose")
        status = np.where(np.append(view.judges, [1] * self._push) > 0, status, "rated by all")
        columns = dict(zip(("n_fakes", "n_fakes_low", "n_fakes_high"), counts, strict=True))
        facts = {"status": status, "n_ratings": self._counts, "hit_ratio_before": before}
        return pd.DataFrame(columns | {"measured": ~estimated} | facts)


_STATUSES = ["already there", "out of reach"]


def _measured_range(curve: Curve) -> tuple[float, float, float]:
    """The count that was enough, and a range over the repeats and the counts left untried."""
    lows, highs = [], []
    for repeats in (curve.repeats, *([repeat] for repeat in curve.repeats)):
        over = curve.crossing(repeats)
        highs.append(np.inf if over is None else over)
        under = curve.goal.most if over is None else last_under(curve.points(repeats), over)
        lows.append(min(under + 1, highs[-1]))
    return highs[0], min(lows), max(highs)


def _most_exposed_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["n_fakes", "n_fakes_low", "n_ratings"], kind="stable")
