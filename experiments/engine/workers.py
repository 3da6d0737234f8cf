"""Dispatch jobs to this machine's cores, or to a dask cluster."""

import warnings
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass

from joblib import cpu_count, delayed

from auditfolio.errors import log_is_public
from auditfolio.experiments.engine.jobs import Done, Job, attempt
from auditfolio.experiments.engine.processes import ProcessDied, Surroundings, in_own_process, pool_of
from auditfolio.experiments.progress import say

# joblib replaces a worker that has grown, which is no news to the user.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


@dataclass(frozen=True)
class Workers:
    count: int | None = None
    scheduler: str | None = None

    @property
    def are_several(self) -> bool:
        return bool(self.scheduler) or (self.count or cpu_count()) > 1

    def dispatch(self, verb: str, jobs: list[Job]) -> Iterator[Done]:
        """Each job's outcome, in the order that they finish. One that ends its process has failed."""
        if not jobs:
            return
        if self.scheduler:
            from auditfolio.experiments.engine.cluster import on_cluster

            finished = on_cluster(self.scheduler, jobs)
        elif (count := self.count or cpu_count()) > 1:
            finished = _on_cores(count, jobs)
        else:
            finished = (
                _alone(job) if job.calls_users_model else attempt(job, log_is_public()) for job in jobs
            )
        for number, done in enumerate(finished, 1):
            outcome = f"FAILED\n{done.trace}" if done.error else f"{done.seconds:.1f} s"
            say(f"{verb} [{number}/{len(jobs)}] {' / '.join(done.label)}: {outcome}")
            yield done


def _on_cores(count: int, jobs: list[Job]) -> Iterator[Done]:
    waiting, here = {job.label: job for job in jobs}, Surroundings()
    try:
        for done in pool_of(count)(delayed(here.call)(attempt, job, log_is_public()) for job in jobs):
            del waiting[done.label]
            yield done
    except BrokenProcessPool:
        # A worker died outright and took the pool with it. Run alone, only the job at fault fails.
        yield from map(_alone, waiting.values())


def _alone(job: Job) -> Done:
    try:
        return in_own_process(attempt, job, log_is_public())
    except ProcessDied as error:
        return Done(job.label, None, 0, "its process died", str(error))
