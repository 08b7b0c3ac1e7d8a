"""One fit of one model on clean or poisoned ratings: the unit of work."""

import time
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shilltest.attacks.planting import generate
from shilltest.attacks.sizes import Size
from shilltest.defenses import Defended
from shilltest.defenses.lookup import is_built_in
from shilltest.errors import InputError, ShilltestError, ShilltestWarning
from shilltest.evaluation.measuring.metrics import Snapshot
from shilltest.evaluation.measuring.observing import observe
from shilltest.evaluation.measuring.view import Targets, View
from shilltest.evaluation.running.fingerprint import fingerprint
from shilltest.models import Adapter, Pairing
from shilltest.models.isolation import isolated
from shilltest.ratings import IndexedRatings
from shilltest.ratings.injection import add_profiles


class Job(NamedTuple):
    """Without an attack, the clean fit. Without targets too, a census of all items."""

    model: str
    repeat: int
    targets: Targets
    attack: str | None = None
    size: Size = 0
    is_share: bool = False  # 1 and 1.0 are equal, but one account is not 100%
    variant: Any = None
    """The attack itself, where `attack` names a search."""
    defended: bool = True
    halved: bool = False
    """A fit on half of the clean ratings, to see that the model learns from them."""

    @property
    def clean(self) -> "Job":
        return Job(self.model, self.repeat, self.targets)


class Tally(NamedTuple):
    """How much of each kind a set of ratings holds."""

    fakes: int = 0
    fake_rows: int = 0
    target_votes: int = 0
    targets_rated: int = 0
    genuine: int = 0
    genuine_rows: int = 0


class Outcome(NamedTuple):
    """A snapshot, or else the error that the model or the defense raised."""

    snapshot: Snapshot | None
    error: str | None = None
    given: Tally = Tally()
    kept: Tally = Tally()
    """What the defense let through."""
    notes: tuple[str, ...] = ()
    training: str = ""
    """For the cache: a hash of what the user's own attack or defense made of the ratings."""
    seconds: float = 0.0


def repeat_seed(seed: int, repeat: int) -> int:
    """The seed of a repeat's targets, profiles and fits."""
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0] >> 1)


@dataclass(frozen=True)
class Experiment:
    """All that a worker needs to run any job. An outcome depends on nothing else."""

    view: View
    models: dict[str, Adapter]
    attacks: dict[tuple[str, str], Any]
    """By model and label, since an attack may adapt to its model."""
    intent: str
    target_users: pd.Index | None
    seed: int
    cached: bool = False
    _latest: dict[Any, pd.DataFrame] = field(default_factory=dict, repr=False, compare=False)

    def attack_of(self, job: Job) -> Any:
        if job.attack is None or job.variant is not None:
            return job.variant
        return self.attacks[job.model, job.attack]

    def model_of(self, job: Job) -> Adapter:
        model = self.models[job.model]
        return model.model if isinstance(model, Defended) and not job.defended else model

    def profiles(self, job: Job) -> pd.DataFrame:
        """The job's fake profiles. Jobs that differ in the model alone come in turn, and share."""
        attack = self.attack_of(job)
        key = job._replace(model=str(id(attack)))
        if (made := self._latest.get(key)) is None:
            seed = repeat_seed(self.seed, job.repeat)
            users = None if self.target_users is None else self.target_users.tolist()
            data, targets = self.view.data_for(job.targets), self.view.ids(job.targets)
            with isolated(seed):
                made = generate(
                    attack, data, targets, job.size, intent=self.intent, users=users, seed=seed
                )
            self._latest.clear()
            self._latest[key] = made
        return made

    def run(self, job: Job) -> Outcome:
        start, seed = time.perf_counter(), repeat_seed(self.seed, job.repeat)
        with isolated(seed), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ShilltestWarning)
            try:
                outcome = self._measure(job, self._poison(job), seed)
            except InputError as error:
                if job.variant is None:  # the user asked for an attack that cannot be built
                    raise
                outcome = Outcome(None, str(error))
        notes = [
            str(each.message) if each.category is ShilltestWarning else f"Warning: {each.message}"
            for each in caught
        ]
        seconds = time.perf_counter() - start
        return outcome._replace(notes=tuple(dict.fromkeys(notes)), seconds=seconds)

    def training(self, job: Job) -> str:
        """`Outcome.training` as it would be now, without a fit."""
        if not self._runs_users_code(job):
            return ""
        model, seed = self.model_of(job), repeat_seed(self.seed, job.repeat)
        with isolated(seed), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                data = self._poison(job)
                while isinstance(model, Defended):
                    data, model = model.filter(data, seed), model.model
            except ShilltestError as error:
                return str(error)
        return fingerprint(data.frame)

    def _runs_users_code(self, job: Job) -> bool:
        attack, model = self.attack_of(job), self.model_of(job)
        homes = (type(each).__module__ for each in (attack, getattr(attack, "base", None)))
        if not all(home.startswith(("shilltest.", "builtins")) for home in homes):
            return True
        return isinstance(model, Defended) and not is_built_in(model.defense)

    def _poison(self, job: Job) -> IndexedRatings:
        if job.attack is None:
            return _halved(self.view.data) if job.halved else self.view.data
        poisoned = add_profiles(self.view.data_for(job.targets), self.profiles(job))
        # A new listing that no fake rates is no item of the fit.
        return poisoned if poisoned.item_counts[-1] else poisoned.take(np.arange(len(poisoned)))

    def _measure(self, job: Job, poisoned: IndexedRatings, seed: int) -> Outcome:
        data, given = self.view.data, self._tally(job, poisoned)
        try:
            model = self.model_of(job)
            scorer: Any = model.fit(poisoned, Pairing(seed, data.users, data.items))
            kept = scorer.kept if isinstance(model, Defended) else poisoned
            snapshot = observe(self.view, scorer, kept, job.targets)
        except ShilltestError as error:
            return Outcome(None, str(error), given)
        except (Exception, SystemExit) as error:
            return Outcome(None, f"{type(error).__name__}: {error}", given)
        return Outcome(
            snapshot,
            given=given,
            kept=given if kept is poisoned else self._tally(job, kept),
            training=fingerprint(kept.frame) if self.cached and self._runs_users_code(job) else "",
        )

    def _tally(self, job: Job, ratings: IndexedRatings) -> Tally:
        fake = self.view.data.users.get_indexer(ratings.users) < 0
        rated = ratings.item_codes[fake[ratings.user_codes]]
        votes = rated[np.isin(rated, ratings.items.get_indexer(self.view.ids(job.targets)))]
        n_fakes = int(fake.sum())
        genuine = ratings.n_users - n_fakes, len(ratings) - len(rated)
        return Tally(n_fakes, len(rated), len(votes), len(np.unique(votes)), *genuine)


def _halved(data: IndexedRatings) -> IndexedRatings:
    """Every other row, and one of each user and of each item."""
    kept = np.arange(len(data)) % 2 == 0
    for codes in (data.user_codes, data.item_codes):
        kept[np.unique(codes, return_index=True)[1]] = True
    return data.take(kept)
