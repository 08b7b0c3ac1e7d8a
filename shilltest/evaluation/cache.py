"""Finished fits on disk, so that an interrupted run resumes."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from shilltest.errors import InputError
from shilltest.evaluation.experiment import Experiment, Job, Outcome
from shilltest.evaluation.fingerprint import fingerprint
from shilltest.files import PathLike, atomic_path
from shilltest.metrics import Snapshot
from shilltest.reports.document import versions

_ARRAYS = [field.name for field in fields(Snapshot) if field.name != "predicts_ratings"]


class OutcomeCache:
    """A file for each fit, named by a hash of all that the fit depends on. Holds no pickles."""

    def __init__(self, folder: PathLike, experiment: Experiment) -> None:
        self._folder = Path(folder).expanduser()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {folder} as the cache: {error.strerror}.") from error
        view, data = experiment.view, experiment.view.data
        held_out = view.held_out.matrix if view.held_out else None
        self._shared = fingerprint(
            [
                (versions(), Experiment, data.frame, data.scale, str(data.frame.dtypes)),
                (view.users, view.floor, view.top_n),
                None if held_out is None else (held_out.data, held_out.indices, held_out.indptr),
                (experiment.intent, experiment.target_users is None),
                experiment.seed,
            ]
        )
        self._models = {name: _identify(name, each) for name, each in experiment.models.items()}
        self._attacks = {name: _identify(name, each) for name, each in experiment.attacks.items()}
        self._defense = _identify("the defense", experiment.defense)

    def get(self, job: Job) -> Outcome | None:
        try:
            with self._path(job).open("rb") as file, np.load(file) as stored:
                facts = json.loads(stored["facts"].item())
                arrays = {name: stored[name] for name in _ARRAYS}
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None  # absent or damaged: the fit runs again
        snapshot = Snapshot(**arrays, predicts_ratings=facts.pop("predicts_ratings"))
        return Outcome(snapshot, **{**facts, "notes": tuple(facts["notes"])})

    def put(self, job: Job, outcome: Outcome) -> None:
        facts = outcome._asdict()
        if (snapshot := facts.pop("snapshot")) is None:
            return  # a failure gets another try
        arrays = {name: getattr(snapshot, name) for name in _ARRAYS}
        facts["predicts_ratings"] = snapshot.predicts_ratings
        with atomic_path(self._path(job)) as temporary:
            np.savez(temporary, facts=json.dumps(facts), **arrays)

    def _path(self, job: Job) -> Path:
        parts = (
            *(self._shared, self._models[job.model], job.attack and self._attacks[job.attack]),
            *(job.defended and self._defense, job.repeat, job.targets, job.size),
        )
        return self._folder / f"{hashlib.sha256(repr(parts).encode()).hexdigest()[:40]}.npz"


def _identify(name: str, part: object) -> str:
    try:
        return fingerprint(part)
    except Exception as error:
        raise InputError(
            f"The cache cannot tell when {name} changes, because a part of it cannot be hashed "
            f"({error.args[0] if error.args else error}). Run without the cache."
        ) from error
