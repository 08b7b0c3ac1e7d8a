"""Running on a Dask cluster, through joblib's backend."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

from distributed import Client, WorkerPlugin, get_worker
from joblib._dask import DaskDistributedBackend

from shilltest.errors import InputError, ResourceError, ShilltestError
from shilltest.evaluation.running.experiment import Experiment
from shilltest.evaluation.running.shipping import Shipment, pack, unpack

_CONNECT_SECONDS = 10


class ClusterBackend(DaskDistributedBackend):
    """joblib's own would wait forever for a task that the scheduler gave up on."""

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
        def report_loss(done: Future[Any]) -> None:
            if error := done.exception():
                callback(error)

        future = super().submit(func, callback)
        future.add_done_callback(report_loss)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, ShilltestError):
            raise out
        if isinstance(out, BaseException):
            raise ResourceError(
                f"The cluster gave up on a trial ({type(out).__name__}). Check that the workers "
                "have enough memory and the same packages; --cache keeps finished trials."
            ) from out
        return super().retrieve_result_callback(out)

    def effective_n_jobs(self, n_jobs: int) -> int:
        try:
            return max(super().effective_n_jobs(n_jobs), 2)  # at 1, joblib would run jobs here
        except TimeoutError as error:
            raise ResourceError("The Dask cluster has no workers. Start some first.") from error


class _ExperimentPlugin(WorkerPlugin):
    """The scheduler hands a plugin to every worker once, also to those that join later."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload

    @cached_property
    def experiment(self) -> Experiment:
        return unpack(self._payload)


def connect(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}. "
            "Give its address as tcp://HOST:PORT."
        ) from error


@contextmanager
def through_cluster(client: Client, experiment: Experiment) -> Iterator[Shipment]:
    name = f"shilltest-{uuid4().hex}"
    client.register_plugin(_ExperimentPlugin(pack(experiment)), name=name)
    try:
        yield partial(_from_plugin, name)
    finally:
        client.unregister_worker_plugin(name)


def _from_plugin(name: str) -> Experiment:
    plugin: Any = get_worker().plugins[name]
    return plugin.experiment
