"""Getting an experiment to each worker once, and running jobs on it there."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Protocol

import cloudpickle

from shilltest.errors import ModelError
from shilltest.evaluation.running.experiment import Experiment, Job, Outcome


class Shipment(Protocol):
    def __call__(self) -> Experiment:
        """On a worker: the experiment."""


class Unportable(ModelError):
    """The model, attack or defense exists in this process only."""

    @classmethod
    def because(cls, error: Exception) -> "Unportable":
        return cls(
            f"The model, attack or defense cannot be sent to other processes ({error}). "
            "Define it in a module that the workers can import."
        )


def pack(experiment: Experiment) -> bytes:
    try:
        return cloudpickle.dumps(experiment)
    except Exception as error:
        raise Unportable.because(error) from error


def unpack(payload: bytes) -> Experiment:
    try:
        return pickle.loads(payload)
    except Exception as error:
        raise Unportable.because(error) from error


def run_shipped(shipment: Shipment, job: Job) -> tuple[Job, Outcome]:
    return job, shipment().run(job)


@contextmanager
def through_file(experiment: Experiment) -> Iterator[Shipment]:
    """For workers on this machine. Only this user can read the folder."""
    with tempfile.TemporaryDirectory(prefix="shilltest-") as folder:
        path = Path(folder, "experiment")
        path.write_bytes(pack(experiment))
        yield partial(_from_file, path)


@contextmanager
def with_each_job(experiment: Experiment) -> Iterator[Shipment]:
    """For any other joblib backend, whose workers may be anywhere."""
    yield partial(unpack, pack(experiment))


@lru_cache(maxsize=1)
def _from_file(path: Path) -> Experiment:
    return unpack(path.read_bytes())
