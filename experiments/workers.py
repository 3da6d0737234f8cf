"""Deal tasks out to this machine's cores, or to a dask cluster."""

import warnings
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, cpu_count, delayed

from auditfolio.experiments.progress import say
from auditfolio.experiments.tasks import Done, attempt

# joblib replaces a worker that has grown, which is no news to the user.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")

# A label, a function and its arguments.
Task = tuple[Any, ...]


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    scheduler: str | None = None

    def deal(self, verb: str, work: list[Task]) -> Iterator[Done]:
        if not work:
            return
        if self.scheduler:
            from auditfolio.experiments.cluster import on_cluster

            finished = on_cluster(self.scheduler, work)
        else:
            finished = _on_cores(self.jobs or cpu_count(), work)
        for number, done in enumerate(finished, 1):
            outcome = f"FAILED\n{done.trace}" if done.error else f"{done.seconds:.1f} s"
            say(f"{verb} [{number}/{len(work)}] {' / '.join(done.label)}: {outcome}")
            yield done


def _on_cores(jobs: int, work: list[Task]) -> Iterator[Done]:
    waiting = {task[0]: task for task in work}
    try:
        for done in Parallel(jobs, return_as="generator_unordered", batch_size=1)(
            delayed(attempt)(*task) for task in work
        ):
            del waiting[done.label]
            yield done
    except BrokenProcessPool:
        # A worker died outright and took the pool with it. Run alone, only the task at fault fails.
        for label, task in waiting.items():
            try:
                yield from Parallel(2)([delayed(attempt)(*task)])
            except BrokenProcessPool as error:
                yield Done(label, None, 0, "its process died", str(error))
