"""Run jobs on a dask.distributed cluster. Its workers need the same software, and no shared disk."""

import pickle
import uuid
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import cloudpickle

from auditfolio.errors import UserError, log_is_public
from auditfolio.experiments.context import Context
from auditfolio.experiments.engine import keys
from auditfolio.experiments.engine.jobs import Done, Job, attempt

WAIT_SECONDS = 30


def software() -> tuple[dict[str, str], str]:
    versions = {name: version for name, version in keys.versions().items() if name != "python"}
    return versions, keys.source(attempt.__module__)


def _attempt(is_public: bool, label: tuple[str, ...], work: Any, *arguments: Any) -> Done:
    return attempt(Job(label, work, arguments), is_public)


def on_cluster(address: str, jobs: list[Job]) -> Iterator[Done]:
    try:
        import distributed
    except ImportError:
        raise UserError("--scheduler needs dask. Install auditfolio with its dask extra.") from None
    try:
        client = distributed.Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"--scheduler: there is no dask scheduler at {address} ({error}).") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise UserError(f"--scheduler: the cluster at {address} has no worker. Start one.") from None
        answers = client.run(software, on_error="return").values()
        # One that cannot be reached has just been lost, and will get no work.
        if any(found != software() and not isinstance(found, OSError) for found in answers):
            raise UserError(
                "--scheduler: a worker lacks auditfolio, or has other versions. Install the same ones on all."
            )
        sent: dict[int, Any] = {}

        def send(value: Any) -> Any:
            """Each thing goes once, as a task: unlike scattered data, that outlives the worker holding it."""
            if isinstance(value, Context):
                return submit(Context, *(send(getattr(value, part.name)) for part in fields(value)))
            if id(value) not in sent:
                sent[id(value)] = submit(pickle.loads, cloudpickle.dumps(value))
            return sent[id(value)]

        def submit(function: Any, *arguments: Any) -> Any:
            return client.submit(function, *arguments, key=f"auditfolio-{uuid.uuid4().hex}")

        labels = {
            submit(_attempt, log_is_public(), send(job.label), job.work, *map(send, job.arguments)): job.label
            for job in jobs
        }
        for future, result in distributed.as_completed(
            labels, with_results=True, raise_errors=False, loop=client.loop
        ):
            yield (
                result
                if isinstance(result, Done)
                else Done(labels[future], None, 0, "its worker died", repr(result))
            )
