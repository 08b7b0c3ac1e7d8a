"""Running an experiment's jobs: from the cache, in this process, or on workers."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from numbers import Integral
from typing import Any, Self
from warnings import catch_warnings, filterwarnings

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from shilltest.errors import InputError, ModelError, ResourceError
from shilltest.evaluation import shipping
from shilltest.evaluation.cache import OutcomeCache
from shilltest.evaluation.experiment import Job, Outcome
from shilltest.evaluation.planning import Plan
from shilltest.files import PathLike
from shilltest.memory import available_memory
from shilltest.progress import progress_bar

_WORKER_BYTES, _BYTES_PER_RATING = 300_000_000, 200
_WORTH_WORKERS_SECONDS = 5.0
_WORTH_WORKERS_RATINGS = 500_000
_LOCAL_BACKENDS = ("LokyBackend", "MultiprocessingBackend", "ThreadingBackend")


class Runner:
    """A context that keeps its workers and progress bar across batches of jobs.

    With `n_jobs=None`, jobs start in this process and move to workers once that pays.
    """

    def __init__(
        self,
        plan: Plan,
        n_jobs: int | None,
        progress: bool | None,
        cache: PathLike | None,
        scheduler: str | None,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
        self.notes: dict[str, None] = {}
        self._plan, self._progress, self._scheduler = plan, progress, scheduler
        self._cache = None if cache is None else OutcomeCache(cache, plan.experiment)
        self._backend, configured = joblib.parallel.get_active_backend()
        self._remote = bool(scheduler) or type(self._backend).__name__ == "DaskDistributedBackend"
        self._n_jobs = n_jobs or configured
        self._seconds: list[float] = []
        self._pool: tuple[joblib.Parallel, shipping.Shipment] | None = None
        self._open = ExitStack()

    def __enter__(self) -> Self:
        self._bar = self._open.enter_context(progress_bar(self._progress))
        return self

    def __exit__(self, *error: Any) -> None:
        self._open.__exit__(*error)

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """The jobs' outcomes, in order. Each is cached as soon as it is done."""
        self._bar.expect(len(jobs))
        finishing = self._open.enter_context(closing(self._finish(list(dict.fromkeys(jobs)))))
        last_use = {job: at for at, job in enumerate(jobs)}
        done: dict[Job, Outcome] = {}
        for at, job in enumerate(jobs):
            while job not in done:
                done.update([next(finishing)])
            outcome = done.pop(job) if last_use[job] == at else done[job]
            self.notes.update(dict.fromkeys(outcome.notes))
            self._bar.advance()
            yield outcome
        for _ in finishing:  # lets joblib end its call
            pass

    def _finish(self, jobs: list[Job]) -> Generator[tuple[Job, Outcome]]:
        left = dict.fromkeys(jobs)
        for job in jobs:
            if self._cache and (outcome := self._cache.get(job)):
                del left[job]
                yield job, outcome
        while left:
            if self._wants_workers(len(left)):
                source = self._on_workers(list(left))
            else:
                source = self._here(next(iter(left)))
            with closing(source):
                for job, outcome in source:
                    if self._cache:
                        self._cache.put(job, outcome)
                    del left[job]
                    yield job, outcome

    def _wants_workers(self, n_left: int) -> bool:
        if self._remote:
            return True
        if self._n_jobs == 1 or self._n_workers() == 1:
            return False
        if self._n_jobs or len(self._plan.experiment.view.data) >= _WORTH_WORKERS_RATINGS:
            return True
        # The first job also compiles, so it says little about the rest.
        typical = min(self._seconds[-2:]) if len(self._seconds) > 1 else 0
        spent = sum(self._seconds[1:])
        worth_it = max(typical * n_left, spent) > _WORTH_WORKERS_SECONDS
        return n_left > 1 and (worth_it or self._pool is not None)

    def _n_workers(self) -> int:
        if self._pool:
            return self._pool[0].n_jobs
        ratings = len(self._plan.experiment.view.data)
        each = _WORKER_BYTES + _BYTES_PER_RATING * ratings + self._plan.memory
        return max(min(joblib.effective_n_jobs(self._n_jobs or -1), available_memory() // each), 1)

    def _here(self, job: Job) -> Generator[tuple[Job, Outcome]]:
        start = time.perf_counter()
        outcome = self._plan.experiment.run(job)
        self._seconds.append(time.perf_counter() - start)
        yield job, outcome

    def _on_workers(self, jobs: list[Job]) -> Generator[tuple[Job, Outcome]]:
        try:
            self._pool = parallel, shipment = self._pool or self._start_pool()
            results = parallel(joblib.delayed(shipping.run_shipped)(shipment, job) for job in jobs)
            try:
                for result in results:  # noqa: UP028 - `yield from` would close it unfiltered
                    yield result
            finally:
                with catch_warnings():
                    filterwarnings("ignore", module="joblib")  # that unfinished jobs are dropped
                    results.close()
        except shipping.Unportable as error:
            if self._remote:
                raise
            self._n_jobs = 1
            self.notes[f"Trials ran in one process. {error}"] = None
        except TerminatedWorkerError as error:
            raise ResourceError(
                "A worker process died, from lack of memory or a crash in the model. "
                "Lower n_jobs (--jobs); a cache (--cache) keeps the finished trials."
            ) from error

    def _start_pool(self) -> tuple[joblib.Parallel, shipping.Shipment]:
        experiment = self._plan.experiment
        # multiprocessing's backend cannot hand over results as they finish.
        backend = None if self._backend.supports_return_generator else "loky"
        if self._remote:
            try:
                from shilltest.evaluation import cluster
            except ImportError as error:
                raise InputError(
                    "A scheduler needs Dask: install shilltest's [dask] extra."
                ) from error
            if self._scheduler:
                client = self._open.enter_context(closing(cluster.connect(self._scheduler)))
            else:
                client = self._backend.client
            backend, ship = (
                cluster.ClusterBackend(client=client),
                cluster.through_cluster(client, experiment),
            )
        elif type(self._backend).__name__ in _LOCAL_BACKENDS:
            ship = shipping.through_file(experiment)
        else:
            ship = shipping.with_each_job(experiment)
        shipment = self._open.enter_context(ship)
        n_workers = -1 if self._remote else self._n_workers()
        options = {"return_as": "generator_unordered", "batch_size": 1}
        return joblib.Parallel(n_workers, backend, **options), shipment


def require_a_fit(outcomes: Sequence[Outcome]) -> None:
    """With no clean fit there is nothing to report but the model's error."""
    if all(outcome.snapshot is None for outcome in outcomes):
        raise ModelError(f"The fit on clean ratings failed. {outcomes[0].error}")
