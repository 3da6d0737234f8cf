"""Send each object to the workers only once, however many jobs take it."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Handle = TypeVar("Handle")


class SendOnce(Generic[Handle]):
    """The objects that have been sent, by identity, each with the handle by which a worker gets it."""

    def __init__(self) -> None:
        # Each object is kept alive, so that its id is not reused.
        self._sent: dict[int, tuple[object, Handle]] = {}

    def handle(self, value: object, send: Callable[[Any], Handle]) -> Handle:
        """Return `send(value)`, which is called only the first time. `value` must not change afterwards.

        Objects are told apart by identity, not equality, and each is kept alive from then on.
        """
        if id(value) not in self._sent:
            self._sent[id(value)] = value, send(value)
        return self._sent[id(value)][1]
