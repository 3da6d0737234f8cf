"""Run a supplied model in a process of its own Python environment."""

import atexit
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

import numpy as np

from auditfolio import errors
from auditfolio.errors import ModelCrashed, UserError, log_is_public
from auditfolio.experiments.adapters import host, transport
from auditfolio.experiments.adapters.serving import Failure, Request
from auditfolio.experiments.adapters.source import ModelSource
from auditfolio.experiments.models.supplied import guard
from auditfolio.experiments.threads import THREAD_VARIABLES
from auditfolio.schema import resolved

T = TypeVar("T")
# Where virtual environments and conda keep the interpreter, on each system.
INTERPRETERS = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
# These would lead the model's interpreter to the audit's own libraries.
INTERPRETER_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "__PYVENV_LAUNCHER__")
SECONDS_TO_EXIT = 2


def find_interpreter(environment: str, folder: Path) -> Path:
    """Return the interpreter that a model's `environment` names: by its folder, its path, or a command.

    Paths are relative to `folder`. Raises UserError if there is none.
    """
    # A link is not followed, since that would lead out of a virtual environment.
    path = resolved(folder, environment).absolute()
    candidates = [path / name for name in INTERPRETERS] if path.is_dir() else [path]
    if found := next((candidate for candidate in candidates if candidate.is_file()), None):
        return found
    if not path.exists() and (command := shutil.which(environment)):
        return Path(command).absolute()
    what = "holds no Python interpreter" if path.is_dir() else "does not exist"
    raise UserError(
        f"environment: {path} {what}. Name a virtual environment or its interpreter, relative to the study "
        "file."
    )


class Launch(NamedTuple):
    """How to start a model's host. All that have the same one share a host in each process."""

    interpreter: Path
    # That of the build, since the user's code may open files by relative paths.
    working_folder: Path
    # Differs for each model, and for each reading of the study.
    key: UUID


class Host:
    """A running process that holds one model. Creating it raises UserError if the process cannot start."""

    def __init__(self, launch: Launch) -> None:
        """Start the host process and its guard, and wait for the host's greeting. Call `stop` to end them.

        Raises UserError if the interpreter cannot be run, or is not a working Python of version 3.8 or later.
        """
        interpreter = launch.interpreter
        # A fork inherits this object, but must neither use nor stop the process.
        self.parent_pid = os.getpid()
        packages = Path(errors.__file__).parent, Path(host.__file__).parents[1]
        try:
            self._process = _start(
                [interpreter, host.__file__, *packages],
                env=_variables_for(interpreter),
                cwd=launch.working_folder,
            )
        except OSError as error:
            raise UserError(f"environment: {interpreter} cannot be run ({error.strerror}).") from None
        self._guard = _start([sys.executable, "-I", "-S", guard.__file__, str(self._process.pid)])
        assert self._process.stdout
        if transport.GREETING not in self._process.stdout:
            self.stop()
            raise UserError(f"environment: {interpreter} is not a working Python of version 3.8 or later.")

    def exchange(self, message: bytes) -> bytes:
        """The reply to a request. Raises ModelCrashed if the process ends without one."""
        assert self._process.stdin and self._process.stdout
        try:
            transport.send(self._process.stdin, message)
            return transport.receive(self._process.stdout)
        except (EOFError, OSError):
            raise ModelCrashed(f"it ended the process of its environment. {self._describe_exit()}") from None

    def stop(self) -> None:
        """End the process, and any that the model has started.

        They are killed at once, with the guard process, and waited for.
        """
        self._guard.kill()
        guard.kill_process_group(self._process.pid)
        for process in (self._process, self._guard):
            # Leaving the block closes the pipes, and waits for the process.
            with suppress(OSError), process:
                pass

    def _describe_exit(self) -> str:
        """Wait up to SECONDS_TO_EXIT, and return a sentence on how the process ended, or that it hangs."""
        try:
            status = self._process.wait(SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            return "It no longer answers."
        return f"{signal.strsignal(-status)}." if status < 0 else f"Its exit status was {status}."


def _start(command: list[Any], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a process in a session of its own, so that all its descendants can be ended together."""
    pipes = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipes, stdout=pipes, start_new_session=True, **options)


def _variables_for(interpreter: Path) -> dict[str, str]:
    """Return a host's environment variables: ours, less those that lead to our own libraries.

    The interpreter's folder comes first on PATH, output is unbuffered, and libraries default to one thread.
    """
    variables = {name: value for name, value in os.environ.items() if name not in INTERPRETER_VARIABLES}
    search_path = os.pathsep.join([str(interpreter.parent), variables.get("PATH", os.defpath)])
    return dict.fromkeys(THREAD_VARIABLES, "1") | variables | {"PATH": search_path, "PYTHONUNBUFFERED": "1"}


# A worker keeps each model's host from job to job, since its imports take seconds.
_hosts: dict[Launch, Host] = {}


def stop_hosts() -> None:
    """End the hosts that this process has started. A model that is called again gets a new one."""
    while _hosts:
        _, running = _hosts.popitem()
        if running.parent_pid == os.getpid():
            running.stop()


atexit.register(stop_hosts)


class RemoteAdapter:
    """Stands for the `Adapter` of a model in another environment. Its attributes are fetched from there."""

    native = None

    def __init__(self, source: ModelSource, launch: Launch) -> None:
        self._source = source
        self._launch = launch

    def __getattr__(self, name: str) -> Any:
        """Fetch a public attribute from the host, and keep it, so that it is fetched only once.

        A name that starts with an underscore raises AttributeError, without asking the host.
        """
        if name.startswith("_"):
            raise AttributeError(name)
        value = self.run(getattr, name)
        setattr(self, name, value)
        return value

    def scores(self, rows: Any) -> np.ndarray:
        return np.asarray(self.run(methodcaller("scores", rows)))

    def labels(self, rows: Any) -> np.ndarray:
        return np.asarray(self.run(methodcaller("labels", rows)))

    def column_names(self, rows: Any) -> list[Any]:
        return list(self.run(methodcaller("column_names", rows)))

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(adapter, *arguments)` from the model's host, which is started if necessary.

        Raises ModelCrashed if the host ends. An error there is raised here, under a class of the same name.
        After a crash or an interruption the host is stopped, and the next call starts a new one.
        """
        message = transport.encode(Request(self._source, function, arguments, log_is_public()))
        if self._launch not in _hosts or _hosts[self._launch].parent_pid != os.getpid():
            _hosts[self._launch] = Host(self._launch)
        try:
            reply = transport.decode(_hosts[self._launch].exchange(message))
        # After a crash or an interruption, a later reply could be taken for that of another request.
        except BaseException:
            _hosts.pop(self._launch).stop()
            raise
        if not isinstance(reply, Failure):
            return reply
        error_class = reply.own_class or type(reply.class_name, (Exception,), {})
        raise error_class(reply.message)
