"""One fit of one model on clean or poisoned ratings: the unit of work."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from shilltest.attacks.planting import generate
from shilltest.attacks.registry import ProfileSource
from shilltest.attacks.sizes import Size
from shilltest.errors import ShilltestError, ShilltestWarning
from shilltest.evaluation.defense import Defense, defend
from shilltest.evaluation.observing import View, observe
from shilltest.metrics import Snapshot
from shilltest.models import Adapter, Pairing
from shilltest.models.isolation import isolated
from shilltest.ratings import IndexedRatings
from shilltest.ratings.injection import add_profiles


class Job(NamedTuple):
    """Without an attack, the clean fit. Without targets too, it measures each item's exposure."""

    model: str
    repeat: int
    targets: tuple[int, ...]
    attack: str | None = None
    size: Size = 0
    is_share: bool = False  # 1 and 1.0 are equal, but one account is not 100%
    defended: bool = True


class Outcome(NamedTuple):
    """A snapshot, or else the error that the model or the defense raised."""

    snapshot: Snapshot | None
    error: str | None = None
    n_fakes: int = 0
    fakes_removed: int = 0
    genuine_removed: int = 0
    notes: tuple[str, ...] = ()


def repeat_seed(seed: int, repeat: int) -> int:
    """The seed of a repeat's targets, profiles and fits."""
    return int(np.random.SeedSequence([seed, repeat]).generate_state(1)[0] >> 1)


@dataclass(frozen=True)
class Experiment:
    """All that a worker needs to run any job. An outcome depends on nothing else."""

    view: View
    models: dict[str, Adapter]
    attacks: dict[str, ProfileSource]
    intent: str
    target_users: pd.Index | None
    defense: Defense | None
    seed: int

    def run(self, job: Job) -> Outcome:
        seed = repeat_seed(self.seed, job.repeat)
        with isolated(seed), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ShilltestWarning)
            poisoned = self._poison(job, seed)
            n_fakes = poisoned.n_users - self.view.data.n_users
            try:
                outcome = self._measure(job, poisoned, seed)
            except ShilltestError as error:
                outcome = Outcome(None, str(error))
            except (Exception, SystemExit) as error:
                outcome = Outcome(None, f"{type(error).__name__}: {error}")
        notes = [
            str(each.message) if each.category is ShilltestWarning else f"Warning: {each.message}"
            for each in caught
        ]
        return outcome._replace(n_fakes=n_fakes, notes=tuple(dict.fromkeys(notes)))

    def _poison(self, job: Job, seed: int) -> IndexedRatings:
        data = self.view.data
        if job.attack is None:
            return data
        profiles = generate(
            self.attacks[job.attack],
            data,
            data.items[list(job.targets)].tolist(),
            job.size,
            intent=self.intent,
            users=None if self.target_users is None else self.target_users.tolist(),
            seed=seed,
        )
        return add_profiles(data, profiles)

    def _measure(self, job: Job, poisoned: IndexedRatings, seed: int) -> Outcome:
        data, fitted = self.view.data, poisoned
        if self.defense and job.defended:
            fitted = defend(self.defense, poisoned, seed)
        pairing = Pairing(seed, data.users, data.items)
        scorer = self.models[job.model].fit(fitted, pairing)
        targets = np.array(job.targets, dtype=int)
        snapshot = observe(self.view, scorer, fitted, targets, exposure=not job.targets)
        genuine, fake = np.split(~poisoned.users.isin(fitted.users), [data.n_users])
        return Outcome(snapshot, fakes_removed=int(fake.sum()), genuine_removed=int(genuine.sum()))
