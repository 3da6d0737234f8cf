"""Answer the audit's requests about one model, in the model's own environment."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple

from ...errors import SettingNeeded, UserError, logging_to
from ..user_code import USER_FAULTS
from . import transport
from .opening import open_model
from .source import ModelSource


class Request(NamedTuple):
    """Call `function(adapter, *arguments)`. The first request opens the model."""

    source: ModelSource
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    log_is_public: bool


class Failure(NamedTuple):
    """An exception, whose class the audit's process may not have."""

    class_name: str
    message: str
    # Its class, if that is UserError or SettingNeeded.
    own_class: type[UserError] | None


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """Reply to each request with its value or a Failure, until there are no more.

    It first writes the greeting. The model is opened once, from the first request's source. A request with
    `log_is_public` turns off all warnings for the rest of the process.
    """
    # A process that the model forks must not hold the pipe open, or a crash of this one would go unseen.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=replies.close)
    replies.write(b"\n" + transport.GREETING)
    replies.flush()
    adapter = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            message = transport.receive(requests)
            try:
                request = transport.decode(message)
                if request.log_is_public:
                    # A warning can quote the table.
                    warnings.simplefilter("ignore")
                with logging_to(request.log_is_public):
                    adapter = adapter or open_model(request.source)
                    reply = transport.encode(request.function(adapter, *request.arguments))
            except USER_FAULTS as error:
                own_class = next(
                    (kind for kind in (SettingNeeded, UserError) if isinstance(error, kind)), None
                )
                reply = transport.encode(Failure(type(error).__name__, str(error), own_class))
            transport.send(replies, reply)
