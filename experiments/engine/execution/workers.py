"""The executors that run jobs: in this process, on this machine's cores, or on a dask cluster."""

import pickle
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Protocol

from joblib import parallel_config

from auditfolio.errors import log_is_public
from auditfolio.experiments.engine.execution.jobs import Done, Job, attempt
from auditfolio.experiments.engine.execution.mapped_store import MappedStore
from auditfolio.experiments.engine.execution.pool import Pool
from auditfolio.experiments.engine.execution.processes import (
    SIGNAL_POLL_SECONDS,
    ProcessDied,
    end_own_process,
    in_own_process,
)
from auditfolio.experiments.models.supplied.environment import stop_hosts


class Workers(Protocol):
    """The interface of an executor. `are_several` says whether jobs run in parallel."""

    are_several: bool

    @property
    def count(self) -> int:
        """The number of jobs that can run at once."""

    def hold_contexts(self) -> None:
        """Note that workers now keep rows in memory between jobs, which `close` must release."""

    def submit(self, job: Job) -> None:
        """Queue a job, and return at once."""

    def finished(self) -> Iterator[Done]:
        """Yield each job's result as it ends, including those of jobs submitted meanwhile.

        A job that ends its process counts as failed.
        """

    def close(self) -> None:
        """Drop the unfinished jobs, and release what the executor holds."""


def workers_for(pool: Pool, scheduler: str | None) -> Workers:
    """Return the executor for a dask `scheduler` if one is given, or else for the pool's size.

    A pool of one gives a SerialExecutor, and a larger one a ProcessExecutor. A scheduler is connected to at
    once, which raises UserError if dask is missing or the cluster is unusable.
    """
    if scheduler:
        from auditfolio.experiments.engine.execution.cluster import Cluster

        return Cluster(scheduler)
    return ProcessExecutor(pool) if pool.count > 1 else SerialExecutor()


def end_environments(pool: Pool) -> None:
    """End every process that may hold a model's environment. Workers are otherwise kept for the next run."""
    stop_hosts()
    end_own_process()
    if pool.count > 1:
        pool.abandon()


class SerialExecutor:
    """Runs jobs one at a time in this process. Those that call a user's model run in a child process."""

    are_several = False
    count = 1

    def __init__(self) -> None:
        self._waiting: deque[Job] = deque()

    def hold_contexts(self) -> None:
        """Do nothing, since no step is handed over to a single worker."""

    def submit(self, job: Job) -> None:
        self._waiting.append(job)

    def finished(self) -> Iterator[Done]:
        """Run the queued jobs in order, including any submitted meanwhile, and yield each result.

        A job that calls a user's model runs in a child process, so that a crash fails only that job. The
        others run in this process.
        """
        while self._waiting:
            job = self._waiting.popleft()
            yield _attempt_isolated(job) if job.calls_users_model else attempt(job, log_is_public())

    def close(self) -> None:
        self._waiting.clear()


class ProcessExecutor:
    """Runs jobs in parallel on the pool's worker processes."""

    are_several = True

    def __init__(self, pool: Pool) -> None:
        """Create a temporary folder for the data that jobs share. `close` deletes it."""
        self._pool = pool
        self._store = MappedStore()
        self._running: dict[Future[Done], Job] = {}
        self._ended: SimpleQueue[Future[Done]] = SimpleQueue()
        self._holds_contexts = False
        self.count = pool.count

    def hold_contexts(self) -> None:
        self._holds_contexts = True

    def submit(self, job: Job) -> None:
        """Pickle a job and hand it to the pool at once.

        Its large arrays, datasets and models are written to shared files only once, so they must not change
        afterwards.
        """
        future = self._pool.submit(_attempt_pickled, self._store.pickled(job), log_is_public())
        self._running[future] = job
        future.add_done_callback(self._ended.put)

    def finished(self) -> Iterator[Done]:
        """Yield each job's result as it ends.

        A job that the pool loses, as when any worker dies, is run again alone, so that only the culprit
        fails.
        """
        while self._running:
            try:
                future = self._ended.get(timeout=SIGNAL_POLL_SECONDS)
            except Empty:
                continue
            job = self._running.pop(future)
            # A worker that dies outright takes the others' jobs with it. Run alone, only its own fails.
            yield _attempt_isolated(job) if future.exception() else future.result()

    def close(self) -> None:
        """Delete the shared files, and kill the pool's workers if any job is unfinished or they hold rows."""
        if self._running or self._holds_contexts:
            self._pool.abandon()
        self._store.clear()


def _attempt_pickled(pickled: bytes, is_public: bool) -> Done:
    """Run a pickled job in a worker."""
    # A user's model with n_jobs would otherwise start processes of its own in every worker.
    with parallel_config("threading"):
        return attempt(pickle.loads(pickled), is_public)


def _attempt_isolated(job: Job) -> Done:
    """Run a job in the reusable child process, so that a crash fails only that job.

    A crash gives a `Done` with the error "its process died".
    """
    try:
        return in_own_process(attempt, job, log_is_public())
    except ProcessDied as error:
        return Done(job.label, None, 0, "its process died", str(error))
