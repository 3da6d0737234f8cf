"""Cache what many pages compute from the same results."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast


class Remembers(Protocol):
    """An object with a `memory` dictionary for `remembered` to use as its cache."""

    memory: dict[Hashable, Any]


Owner = TypeVar("Owner", bound=Remembers)
Answer = TypeVar("Answer")
P = ParamSpec("P")


def remembered(function: Callable[Concatenate[Owner, P], Answer]) -> Callable[Concatenate[Owner, P], Answer]:
    """Decorate a function so that its result is cached in its first argument's `memory`.

    The other arguments must be hashable. Callers share the result, so they must not change it.
    """

    @wraps(function)
    def recall(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> Answer:
        key = function, args, tuple(kwargs.items())
        if key not in owner.memory:
            owner.memory[key] = function(owner, *args, **kwargs)
        return cast(Answer, owner.memory[key])

    return recall
