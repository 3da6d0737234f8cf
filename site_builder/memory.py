"""Cache what many pages compute from the same results."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast


class Remembers(Protocol):
    """An object with a `memory` dictionary for `remembered` to use as its cache."""

    memory: dict[Hashable, Any]


Instance = TypeVar("Instance", bound=Remembers)
Value = TypeVar("Value")
P = ParamSpec("P")


def remembered(
    function: Callable[Concatenate[Instance, P], Value],
) -> Callable[Concatenate[Instance, P], Value]:
    """Decorate a function so that its result is cached in its first argument's `memory`.

    The other arguments must be hashable. Callers share the result, so they must not change it.
    """

    @wraps(function)
    def recall(instance: Instance, /, *args: P.args, **kwargs: P.kwargs) -> Value:
        key = function, args, tuple(kwargs.items())
        if key not in instance.memory:
            instance.memory[key] = function(instance, *args, **kwargs)
        return cast(Value, instance.memory[key])

    return recall
