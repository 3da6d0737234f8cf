"""Work out once what many pages ask of the same results."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast


class Remembers(Protocol):
    memory: dict[Hashable, Any]


Owner = TypeVar("Owner", bound=Remembers)
Answer = TypeVar("Answer")
P = ParamSpec("P")


def remembered(work: Callable[Concatenate[Owner, P], Answer]) -> Callable[Concatenate[Owner, P], Answer]:
    """The answer is kept in the first argument's `memory`. Callers share it, so they must not change it."""

    @wraps(work)
    def recall(owner: Owner, /, *arguments: P.args, **named: P.kwargs) -> Answer:
        key = work, arguments, tuple(named.items())
        if key not in owner.memory:
            owner.memory[key] = work(owner, *arguments, **named)
        return cast(Answer, owner.memory[key])

    return recall
