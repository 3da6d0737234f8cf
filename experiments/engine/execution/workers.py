"""Who does the jobs: this process, this machine's cores, or a dask cluster."""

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
    WorkerEnvironment,
    end_own_process,
    in_own_process,
)
from auditfolio.experiments.models.supplied.environment import stop_hosts


class Workers(Protocol):
    are_several: bool

    def submit(self, job: Job) -> None: ...

    def finished(self) -> Iterator[Done]:
        """Each job's outcome as it comes, also of those submitted meanwhile. One that ends its process has
        failed."""

    def close(self) -> None: ...


def workers_for(pool: Pool, scheduler: str | None) -> Workers:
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
    are_several = False

    def __init__(self) -> None:
        self._waiting: deque[Job] = deque()

    def submit(self, job: Job) -> None:
        self._waiting.append(job)

    def finished(self) -> Iterator[Done]:
        while self._waiting:
            job = self._waiting.popleft()
            yield _alone(job) if job.calls_users_model else attempt(job, log_is_public())

    def close(self) -> None:
        self._waiting.clear()


class ProcessExecutor:
    are_several = True

    def __init__(self, pool: Pool) -> None:
        self._pool, self._shelf = pool, MappedStore()
        self._running: dict[Future[Done], Job] = {}
        self._ended: SimpleQueue[Future[Done]] = SimpleQueue()

    def submit(self, job: Job) -> None:
        future = self._pool.submit(
            _attempt_sent, WorkerEnvironment(), self._shelf.pickled(job), log_is_public()
        )
        self._running[future] = job
        future.add_done_callback(self._ended.put)

    def finished(self) -> Iterator[Done]:
        while self._running:
            try:
                future = self._ended.get(timeout=SIGNAL_POLL_SECONDS)
            except Empty:
                continue
            job = self._running.pop(future)
            # A worker that dies outright takes the others' jobs with it. Run alone, only its own fails.
            yield _alone(job) if future.exception() else future.result()

    def close(self) -> None:
        if self._running:
            self._pool.abandon()
        self._shelf.clear()


def _attempt_sent(surroundings: WorkerEnvironment, pickled: bytes, is_public: bool) -> Done:
    surroundings.enter()
    # A user's model with n_jobs would else start processes of its own in every worker.
    with parallel_config("threading"):
        return attempt(pickle.loads(pickled), is_public)


def _alone(job: Job) -> Done:
    try:
        return in_own_process(attempt, job, log_is_public())
    except ProcessDied as error:
        return Done(job.label, None, 0, "its process died", str(error))
