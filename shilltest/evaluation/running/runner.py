"""Running an experiment's jobs: from the cache, in this process, or on workers."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from numbers import Integral
from statistics import median_low
from typing import Any, Self
from warnings import catch_warnings, filterwarnings

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from shilltest.errors import InputError, ModelError, ResourceError
from shilltest.evaluation.running import shipping
from shilltest.evaluation.running.cache import OutcomeCache
from shilltest.evaluation.running.experiment import Experiment, Job, Outcome
from shilltest.files import PathLike
from shilltest.memory import available_memory
from shilltest.progress import progress_bar

_WORKER_BYTES, _BYTES_PER_RATING = 300_000_000, 200
_WORTH_WORKERS_SECONDS = 5.0
_WORTH_WORKERS_RATINGS = 500_000
_THREADS_SUFFICE_RATINGS = 2_000_000
_LONG_RUN_SECONDS = 180
_LOCAL_BACKENDS = ("LokyBackend", "MultiprocessingBackend", "ThreadingBackend")


@dataclass(frozen=True)
class Workers:
    """Where fits run, and what is shown and kept of them. No result depends on these."""

    n_jobs: int | None = None
    progress: bool | None = None
    cache: PathLike | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        n_jobs = self.n_jobs
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")


class Runner:
    """A context that keeps its workers and progress bar across batches of jobs.

    With `n_jobs=None`, jobs start in this process and move to workers once that pays.
    `memory` is what the hungriest fit needs, and `n_fits` about how many there will be.
    """

    def __init__(
        self, experiment: Experiment, workers: Workers, memory: int, n_fits: int, to_shorten: str
    ) -> None:
        self.notes: dict[str, None] = {}
        self._experiment = replace(experiment, cached=workers.cache is not None)
        self._progress, self._scheduler = workers.progress, workers.scheduler
        self._memory, self._fits_left, self._to_shorten = memory, n_fits, to_shorten
        self._cache = None
        if workers.cache is not None:
            self._cache = OutcomeCache(workers.cache, self._experiment, self._compute)
        self._backend, configured = joblib.parallel.get_active_backend()
        self._remote = bool(self._scheduler) or (
            type(self._backend).__name__ == "DaskDistributedBackend"
        )
        self._n_jobs = workers.n_jobs or configured
        self._is_large = len(experiment.view.data) >= _WORTH_WORKERS_RATINGS
        self._seconds: list[float] = []
        self._forecast_due = workers.progress is not False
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
        for job, outcome in self._cache.find(jobs) if self._cache else ():
            del left[job]
            self._fits_left -= 1
            yield job, outcome
        with closing(self._compute(list(left))) as source:
            for job, outcome in source:
                if self._cache:
                    self._cache.put(job, outcome)
                yield job, outcome

    def _compute(self, jobs: list[Job]) -> Generator[tuple[Job, Outcome]]:
        left = dict.fromkeys(jobs)
        while left:
            if self._wants_workers(len(left)):
                source = self._on_workers(list(left))
            else:
                source = self._here(next(iter(left)))
            with closing(source):
                for job, outcome in source:
                    del left[job]
                    self._fits_left -= 1
                    self._seconds.append(outcome.seconds)
                    self._forecast()
                    yield job, outcome

    @property
    def _typical_seconds(self) -> float:
        """Early jobs also compile, which outweighs the fit unless the data is large."""
        if not self._seconds or (len(self._seconds) < 3 and not self._is_large):
            return 0
        return median_low(self._seconds[-7:])

    def _forecast(self) -> None:
        workers = max(self._pool[0].n_jobs, 1) if self._pool else 1
        seconds = self._typical_seconds * self._fits_left / workers
        settled = self._pool or not self._wants_workers(self._fits_left)
        settled = settled and (len(self._seconds) >= 7 or self._is_large)
        if self._forecast_due and settled and seconds > _LONG_RUN_SECONDS and not self._remote:
            self._forecast_due = False
            span = (
                f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
            )
            self._bar.say(
                f"This will take about {span} ({self._fits_left:,} more fits). To shorten it, "
                f"{self._to_shorten}. With a cache (--cache), a stopped run resumes."
            )

    def _wants_workers(self, n_left: int) -> bool:
        if self._remote:
            return True
        if self._n_jobs == 1 or self._n_workers() == 1:
            return False
        n_ratings = len(self._experiment.view.data)
        if self._n_jobs or self._pool:
            return True
        # ALS fills the cores by itself, so workers would only multiply the memory.
        threaded = all(model.family == "als" for model in self._experiment.models.values())
        if threaded and n_ratings >= _THREADS_SUFFICE_RATINGS:
            return False
        ahead = self._typical_seconds * max(n_left, self._fits_left)
        worth_it = max(ahead, sum(self._seconds[1:])) > _WORTH_WORKERS_SECONDS
        return self._is_large or (n_left > 1 and worth_it)

    def _n_workers(self) -> int:
        if self._pool:
            return self._pool[0].n_jobs
        each = _WORKER_BYTES + _BYTES_PER_RATING * len(self._experiment.view.data) + self._memory
        return max(min(joblib.effective_n_jobs(self._n_jobs or -1), available_memory() // each), 1)

    def _here(self, job: Job) -> Generator[tuple[Job, Outcome]]:
        yield job, self._experiment.run(job)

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
        experiment = self._experiment
        # multiprocessing's backend cannot hand over results as they finish.
        backend = None if self._backend.supports_return_generator else "loky"
        if self._remote:
            try:
                from shilltest.evaluation.running import cluster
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
    """With no clean fit there is nothing to report but the error."""
    if all(outcome.snapshot is None for outcome in outcomes):
        error = str(outcomes[0].error)
        if error.startswith("The defense"):
            raise ModelError(f"{error.removesuffix('.')} (on clean ratings).")
        raise ModelError(f"The fit on clean ratings failed. {error}")
