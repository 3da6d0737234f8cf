"""A finding: one figure, with its interval, its verdict and its details."""

import math
from typing import Annotated, Any, Generic, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, field_serializer
from typing_extensions import TypeVar

MISSING = "(missing)"
RARE = "(rare values)"
UNKNOWN = "unknown"
CROSS = " × "
# Stands for no `output`, where one must be named.
OVERALL = "(overall)"

Number = Annotated[float | None, AfterValidator(lambda x: x if x is not None and math.isfinite(x) else None)]
Cell = int | float | str
# A finding as findings.json holds it, with its details beside its other fields.
FlatFinding = dict[str, Any]
# The fields that say which figure a finding is.
ADDRESS = ("domain", "model", "analysis", "metric", "output", "feature", "group", "at", "row")


class Stored(BaseModel):
    """What is written to a file. A key that the schema lacks is an error."""

    model_config = ConfigDict(extra="forbid")


class Detail(Stored):
    """What a metric's sentence needs beside the figure. Only the fields that were set are stored."""

    model_config = ConfigDict(frozen=True, populate_by_name=True)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def updated(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


D = TypeVar("D", covariant=True, default=Any)


class Finding(Stored, Generic[D]):
    """Its `detail` has the type that its metric declares."""

    metric: str
    domain: str | None = None
    model: str | None = None
    analysis: str | None = None
    # The class, or the classes together, that it is about.
    output: str | None = None
    feature: str | None = None
    group: str | None = None
    at: Cell | None = None
    row: str | None = None
    value: Number = None
    low: Number = None
    high: Number = None
    n: int | None = None
    verdict: str | None = None
    text: str | None = None
    changes: dict[str, Cell] | None = None
    # The interval's level, where it is not 95%.
    confidence: float | None = None
    # Where a figure can only be bounded, `value` is its lower bound and this its upper.
    upper: Number = None
    # To protect a few people, the figures are left out, or rest on all but these rows of each side.
    withheld: Literal[True] | None = None
    set_aside: int | None = None
    reference_set_aside: int | None = None
    # Which way a withheld figure lies from what it is compared with, where its verdict says that it differs.
    direction: Literal["higher", "lower"] | None = None
    # An open verdict leaves a gate undecided, unless the analysis has shown that any fault is not gross.
    # False leaves a gate undecided whatever the verdict is.
    rules_out_gross_fault: bool | None = None
    # A test that few studies have the rows to decide, such as one of a crossed group. It can breach a gate
    # on a verdict, but the gate needs it to be decided only if it selects no other test.
    is_secondary: Literal[True] | None = None
    detail: D = Detail()  # type: ignore[assignment]

    @field_serializer("detail")
    def _store_detail(self, detail: Any) -> dict[str, Any]:
        return detail.stored() if isinstance(detail, Detail) else dict(detail)

    @property
    def figure(self) -> float:
        """The value of a finding that must have one."""
        if self.value is None:
            raise ValueError(f"{self.analysis} {self.metric} has no value")
        return self.value

    @property
    def interval(self) -> tuple[float, float]:
        """An end that is absent is unbounded, so that a finding without an interval proves nothing."""
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def updated(self, **fields: Any) -> "Finding[Any]":
        return self.model_copy(update=fields)

    def flat(self) -> FlatFinding:
        fields = self.model_dump(exclude_none=True)
        detail = fields.pop("detail")
        return {"domain": self.domain, "model": self.model, "analysis": self.analysis} | fields | detail


def is_named_group(label: str) -> bool:
    """False for a group of unknown or pooled membership, and for its crossings."""
    return not {RARE, UNKNOWN} & set(label.casefold().split(CROSS))
