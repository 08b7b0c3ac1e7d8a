"""Finished fits on disk, so that an interrupted run resumes.

No key can see every file, package and variable that a model reads. So a model is also known by
what it does: two fixed trials run afresh in every run, and their outcome is part of the key.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from shilltest.attacks import Average
from shilltest.errors import InputError
from shilltest.evaluation.measuring.metrics import Snapshot
from shilltest.evaluation.running.experiment import Experiment, Job, Outcome, Tally
from shilltest.evaluation.running.fingerprint import fingerprint
from shilltest.files import PathLike, atomic_path
from shilltest.reports.document import versions

Compute = Callable[[list[Job]], Iterable[tuple[Job, Outcome]]]
_FIELDS = [field.name for field in fields(Snapshot)]
_FIXED_SHARE = 0.1


class OutcomeCache:
    """A file for each fit, named by a hash of all that the fit depends on. Holds no pickles."""

    def __init__(self, folder: PathLike, experiment: Experiment, compute: Compute) -> None:
        self._folder, self._experiment = Path(folder).expanduser(), experiment
        self._compute = compute
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {folder} as the cache: {error.strerror}.") from error
        view, data = experiment.view, experiment.view.data
        held_out = view.held_out.matrix if view.held_out else None
        shared = [
            (versions(), Experiment, data.frame, data.scale, str(data.frame.dtypes)),
            (view.users, view.floor, view.top_n),
            None if held_out is None else (held_out.data, held_out.indices, held_out.indptr),
            (experiment.intent, experiment.target_users is None, experiment.seed),
        ]
        setting = _identify("the ratings", shared)
        models = experiment.models.items()
        self._states = {name: (setting, _identify(name, each)) for name, each in models}
        self._attacks = {key: _identify(key[1], each) for key, each in experiment.attacks.items()}
        self._prefixes: dict[str, str] = {}
        self._spot_checked: set[tuple[str, int]] = set()

    def find(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Outcome]]:
        """The stored outcomes of these jobs that still hold."""
        self._prefixes = self._prefixes or self._identify_by_behavior()
        self._spot_check(jobs)
        for job in jobs:
            if (stored := self._get(job)) and stored.training == self._experiment.training(job):
                yield job, stored

    def put(self, job: Job, outcome: Outcome) -> None:
        facts = outcome._asdict()
        if (snapshot := facts.pop("snapshot")) is None:
            return  # a failure gets another try
        with atomic_path(self._path(job)) as temporary:
            np.savez(temporary, facts=json.dumps(facts), **vars(snapshot))

    def _identify_by_behavior(self) -> dict[str, str]:
        view = self._experiment.view
        catalog = view.catalog(())
        by_count = catalog[np.argsort(view.data.item_counts[catalog], kind="stable")]
        target, size = int(by_count[len(catalog) // 4]), round(_FIXED_SHARE * view.data.n_users)
        attacked = {
            name: Job(name, 0, (target,), "average", max(size, 1), variant=Average())
            for name in self._states
        }
        done = dict(self._compute([each for job in attacked.values() for each in (job.clean, job)]))
        return {
            name: _digest((self._states[name], _behavior(done[job.clean]), _behavior(done[job])))
            for name, job in attacked.items()
        }

    def _spot_check(self, jobs: Sequence[Job]) -> None:
        """Redo one stored attack of each model and size. If one has changed, all others may."""
        checks: dict[Job, Outcome] = {}
        for job in jobs:
            if job.attack and (stored := self._get(job)):
                if (key := (job.model, stored.given.fakes)) not in self._spot_checked:
                    checks[job] = stored
                self._spot_checked.add(key)
        for job, fresh in self._compute(list(checks)):
            if _behavior(fresh) != _behavior(checks[job]):
                for path in self._folder.glob(f"{self._prefixes[job.model]}-*.npz"):
                    path.unlink(missing_ok=True)

    def _get(self, job: Job) -> Outcome | None:
        try:
            with self._path(job).open("rb") as file, np.load(file) as stored:
                facts = json.loads(stored["facts"].item())
                arrays = {name: stored[name] for name in _FIELDS}
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None  # absent or damaged: the fit runs again
        snapshot = Snapshot(**{k: v if v.ndim else v.item() for k, v in arrays.items()})
        tallies = {name: Tally(*facts[name]) for name in ("given", "kept")}
        return Outcome(snapshot, **facts | tallies | {"notes": tuple(facts["notes"])})

    def _path(self, job: Job) -> Path:
        attack = job.attack and (
            self._attacks[job.model, job.attack]
            if job.variant is None
            else fingerprint(job.variant)
        )
        name = _digest((attack, job.defended, job.halved, job.repeat, job.targets, job.size))
        return self._folder / f"{self._prefixes[job.model]}-{name}.npz"


def _behavior(outcome: Outcome) -> object:
    if outcome.snapshot is None:
        return outcome.error
    arrays = (np.asarray(value) for value in vars(outcome.snapshot).values())
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest(), outcome.kept


def _digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _identify(name: str, part: object) -> str:
    try:
        return fingerprint(part)
    except Exception as error:
        raise InputError(
            f"The cache cannot tell when {name} changes, because a part of it cannot be hashed "
            f"({error.args[0] if error.args else error}). Run without the cache."
        ) from error
