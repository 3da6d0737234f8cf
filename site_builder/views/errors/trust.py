"""How far to trust a clear effect, given its second estimate and the refuters."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from auditfolio.findings import Finding

# A placebo fails if its effect is at least this share of the estimate that it checks.
LARGE_PLACEBO = 0.5


class Level(IntEnum):
    """The verdicts on the evidence, from the weakest up."""

    CONFLICTING = 0
    TENTATIVE = 1
    CONSISTENT = 2


class Trust(NamedTuple):
    """A verdict on the evidence, and a clause to follow "because"."""

    level: Level
    reason: str


def trust_in(effect: Finding, second: Finding | None, refuters: Sequence[Finding], error: str) -> Trust:
    """Return the verdict on one model's effect, which `raises` or `lowers` an error.

    It is consistent if the `second` estimate is significant in the same direction and no refuter fails. It is
    conflicting if that estimate is significant in the other direction, and otherwise tentative. The refuters
    repeat the second estimate, or the effect itself where there is no second. `error` names the kind of
    error in the reason, such as "false negatives".
    """
    sign = 1 if effect.verdict == "raises" else -1
    if second is None or second.value is None:
        if effect.value is not None and _is_refuted(effect.figure, refuters):
            return Trust(
                Level.TENTATIVE, "no second method could check it, and it fails a stress test (refuter)"
            )
        return Trust(Level.TENTATIVE, "no second method could check it")
    same, opposite = ("rise", "fall") if sign > 0 else ("fall", "rise")
    low, high = sorted(sign * end for end in second.interval)
    if high < 0:
        return Trust(Level.CONFLICTING, f"a second method finds a {opposite} in {error} instead")
    if low <= 0:
        return Trust(Level.TENTATIVE, f"a second method finds no clear change in {error}")
    if _is_refuted(second.figure, refuters):
        return Trust(Level.TENTATIVE, "it fails a stress test (refuter)")
    return Trust(Level.CONSISTENT, f"a second method also finds a {same} in {error}")


def _is_refuted(estimate: float, refuters: Sequence[Finding]) -> bool:
    """Whether the placebo finds a large effect, or another refuter reverses the estimate or makes it zero.

    Large means at least LARGE_PLACEBO of the estimate's size. Refuters with no value are ignored.
    """

    def fails(refuter: Finding) -> bool:
        if refuter.at == "placebo_treatment":
            return abs(refuter.figure) >= LARGE_PLACEBO * abs(estimate)
        return refuter.figure * estimate <= 0

    return any(fails(refuter) for refuter in refuters if refuter.value is not None)
