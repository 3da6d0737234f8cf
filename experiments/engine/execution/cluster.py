"""Run jobs on a dask.distributed cluster. Its workers need the same software, and no shared disk."""

import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from typing import Any

import cloudpickle

from auditfolio.errors import UserError, log_is_public
from auditfolio.experiments.context import Context
from auditfolio.experiments.engine.cache import keys
from auditfolio.experiments.engine.cache.code import module_digest
from auditfolio.experiments.engine.execution.jobs import Done, Job, attempt
from auditfolio.experiments.engine.execution.resumable import forget_contexts
from auditfolio.experiments.engine.execution.send_once import SendOnce
from auditfolio.experiments.models.supplied.environment import stop_hosts

WAIT_SECONDS = 30


def software() -> tuple[dict[str, str], str]:
    """Return the library versions, without Python's, and a digest of the jobs' code.

    They serve to compare workers with the client.
    """
    versions = {name: version for name, version in keys.versions().items() if name != "python"}
    return versions, module_digest(attempt.__module__)


def _attempt(
    is_public: bool, import_path: list[str], label: tuple[str, ...], work: Any, *arguments: Any
) -> Done:
    """Run a job on a worker, which looks for modules in the client's `import_path` after its own."""
    sys.path += [entry for entry in import_path if entry not in sys.path]
    return attempt(Job(label, work, arguments), is_public)


class Cluster:
    """`Workers` on a dask cluster. Raises UserError if it is unreachable, empty or has other software."""

    are_several = True

    def __init__(self, address: str) -> None:
        """Connect to the dask scheduler at `address`, and wait for a worker.

        Raises UserError if dask is not installed, if no scheduler or worker answers within WAIT_SECONDS, or
        if a worker has other software than the client.
        """
        try:
            import distributed
        except ImportError:
            raise UserError("--scheduler needs dask. Install auditfolio with its dask extra.") from None
        try:
            self._client = distributed.Client(address, timeout=WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"--scheduler: there is no dask scheduler at {address} ({error}).") from None
        try:
            self._check_workers(address)
        except BaseException:
            self.close()
            raise
        self._sent = SendOnce[Any]()
        self._labels: dict[Any, tuple[str, ...]] = {}
        self._completed = distributed.as_completed(
            with_results=True, raise_errors=False, loop=self._client.loop
        )

    @property
    def count(self) -> int:
        """The number of the cluster's workers now, and at least 1. Each runs one job at a time."""
        return max(1, len(self._client.nthreads()))

    def hold_contexts(self) -> None:
        """Do nothing, since `close` always has the workers drop them."""

    def submit(self, job: Job) -> None:
        """Queue a job, sending each argument only once.

        A job that calls a user's model also gets this process's import path.
        """
        import_path = list(sys.path) if job.calls_users_model else []
        sent = self._send(import_path), self._send(job.label), job.work, *map(self._send, job.arguments)
        future = self._task(_attempt, log_is_public(), *sent)
        self._labels[future] = job.label
        self._completed.add(future)

    def finished(self) -> Iterator[Done]:
        """Yield each job's result as it ends. Any failure of dask's own is reported as a dead worker.

        Jobs that are submitted during the iteration are yielded too.
        """
        for future, result in self._completed:
            label = self._labels.pop(future)
            if isinstance(result, Done):
                yield result
            else:
                yield Done(label, None, 0, "its worker died", repr(result))

    def close(self) -> None:
        """End the models' environments, free the workers' memory, and disconnect. The cluster goes on."""
        # A worker that lacks auditfolio, or a scheduler that is gone, has nothing to end.
        with suppress(OSError):
            self._client.run(stop_hosts, on_error="ignore")
            self._client.run(forget_contexts, on_error="ignore")
        self._client.close()

    def _check_workers(self, address: str) -> None:
        """Wait for a worker. Raises UserError if none comes, or if any has other software than the client.

        It waits for WAIT_SECONDS. Python's version may differ, and workers that cannot be reached are
        ignored.
        """
        try:
            self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise UserError(f"--scheduler: the cluster at {address} has no worker. Start one.") from None
        replies = self._client.run(software, on_error="return").values()
        # One that cannot be reached has just been lost, and will get no work.
        if any(found != software() and not isinstance(found, OSError) for found in replies):
            raise UserError(
                "--scheduler: a worker lacks auditfolio, or has other versions. Install the same ones on all."
            )

    def _send(self, value: Any) -> Any:
        """Return a future for `value` on the cluster, sending each object only once.

        It is sent as a task, which survives the loss of a worker, unlike scattered data. A Context is sent
        field by field, so that jobs share its dataset and models.
        """
        if isinstance(value, Context):
            return self._task(Context, *(self._send(getattr(value, part.name)) for part in fields(value)))
        return self._sent.handle(value, lambda new: self._task(pickle.loads, cloudpickle.dumps(new)))

    def _task(self, function: Any, *arguments: Any) -> Any:
        """Submit a call under a unique key, and return its future."""
        return self._client.submit(function, *arguments, key=f"auditfolio-{uuid.uuid4().hex}")
