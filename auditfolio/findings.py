"""A finding: one figure, with its interval, its verdict and its details."""

import math
from collections.abc import Iterable
from operator import attrgetter
from typing import Annotated, Any, Generic, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer, PlainValidator, field_serializer
from typing_extensions import TypeVar

from auditfolio.verdicts import VerdictName

# The labels of groups that are not one named value: missing values, pooled rare values, and unknowns.
MISSING = "(missing)"
RARE = "(rare values)"
UNKNOWN = "unknown"
# Joins the parts of an intersectional group or feature, as in "sex × race".
CROSS = " × "
# The name by which a gate selects the findings that have no `output`.
OVERALL = "(overall)"

# NaN and infinity become None, since JSON cannot hold them.
Number = Annotated[float | None, AfterValidator(lambda x: x if x is not None and math.isfinite(x) else None)]
Cell = int | float | str
# The fields that identify a finding. Together they are called its address.
ADDRESS = ("domain", "model", "analysis", "metric", "output", "feature", "group", "at", "row")
_address_of = attrgetter(*ADDRESS)


class Stored(BaseModel):
    """The base of every record that is written to a file. Unknown keys are a validation error."""

    model_config = ConfigDict(extra="forbid")


def _check_field_names(record: Stored, fields: dict[str, Any]) -> None:
    """Raise TypeError if the record lacks any of these fields, which `model_copy` would silently accept."""
    # An instance's __dict__ holds every field, and is quicker to reach than `model_fields`.
    if not fields.keys() <= record.__dict__.keys():
        unknown = ", ".join(repr(name) for name in fields if name not in record.__dict__)
        raise TypeError(f"{type(record).__name__} has no field {unknown}")


class Detail(Stored):
    """The base of a metric's extra fields, which its sentence needs. Only those that were set are stored."""

    model_config = ConfigDict(frozen=True, populate_by_name=True)

    def stored(self) -> dict[str, Any]:
        """Return the fields that were set, as JSON values under their aliases."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def updated(self, **fields: Any) -> Self:
        """Return a copy with these fields replaced, unvalidated. Raises TypeError for an unknown field."""
        _check_field_names(self, fields)
        return self.model_copy(update=fields)


D = TypeVar("D", covariant=True, default=Any)


class Finding(Stored, Generic[D]):
    """One figure of an audit, with its interval and verdict. Its metric declares the type of `detail`."""

    metric: str
    domain: str | None = None
    model: str | None = None
    analysis: str | None = None
    # In a multiclass task, the class or set of classes that it is about.
    output: str | None = None
    feature: str | None = None
    group: str | None = None
    at: Cell | None = None
    row: str | None = None
    # The estimate, the ends of its confidence interval, and the number of rows behind it.
    value: Number = None
    low: Number = None
    high: Number = None
    n: int | None = None
    verdict: VerdictName | None = None
    text: str | None = None
    changes: dict[str, Cell] | None = None
    # The confidence level of the interval, if it is not 95%.
    confidence: float | None = None
    # Where a figure can only be bounded, `value` is its lower bound and this its upper.
    upper: Number = None
    # For privacy, the figures are either withheld, or computed without this many rows of the group and of
    # the reference group.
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
        """The value, for a finding that must have one. Raises ValueError if it is None."""
        if self.value is None:
            raise ValueError(f"{self.analysis} {self.metric} has no value")
        return self.value

    @property
    def interval(self) -> tuple[float, float]:
        """The interval (low, high). A missing end is infinite, so a finding without one proves nothing."""
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def updated(self, **fields: Any) -> "Finding[Any]":
        """Return a copy with these fields replaced, unvalidated. Raises TypeError for an unknown field."""
        _check_field_names(self, fields)
        return self.model_copy(update=fields)

    def flat(self) -> "FlatFinding":
        """Return the finding as findings.json holds it, with the detail's fields merged in.

        Its record leaves out the fields that are None, except `domain`, `model`, `analysis` and the detail's.
        """
        fields = self.model_dump(exclude_none=True)
        detail = fields.pop("detail")
        subject = {"domain": self.domain, "model": self.model, "analysis": self.analysis}
        return FlatFinding(subject | fields | detail)


class FlatFinding:
    """One record of findings.json, read by attribute so that a misspelt field is an error.

    Gates, `diff` and the history use it, since a record can come from another release or from a package that
    is not installed. A field that the record lacks is None. Keys that are not declared here are kept.
    """

    # The fields of Finding, which explains them.
    metric: str
    domain: str | None = None
    model: str | None = None
    analysis: str | None = None
    output: str | None = None
    feature: str | None = None
    group: str | None = None
    at: Cell | None = None
    row: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    verdict: VerdictName | None = None
    text: str | None = None
    changes: dict[str, Cell] | None = None
    confidence: float | None = None
    upper: float | None = None
    withheld: Literal[True] | None = None
    set_aside: int | None = None
    reference_set_aside: int | None = None
    direction: Literal["higher", "lower"] | None = None
    rules_out_gross_fault: bool | None = None
    is_secondary: Literal[True] | None = None
    # Fields of some details: the reference group, and the groups whose size leaves a verdict open.
    reference: str | None = None
    groups_short_of_rows: list[str] | None = None
    # In an earlier audit: the model's name then, if it has been replaced since.
    was: str | None = None
    # In a gate's result: the finding is private, so most of its address is left out.
    unpublished: Literal[True] | None = None

    def __init__(self, record: dict[str, Any]) -> None:
        # The record's keys become the attributes, without a copy. The class supplies the defaults.
        self.__dict__ = record

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FlatFinding) and self.record == other.record

    def __repr__(self) -> str:
        return f"FlatFinding({self.record!r})"

    @property
    def record(self) -> dict[str, Any]:
        """The JSON object, with its keys in their stored order."""
        return self.__dict__

    @property
    def address(self) -> tuple[Cell | None, ...]:
        """The values of the fields in ADDRESS."""
        return _address_of(self)

    @property
    def address_text(self) -> str:
        """The parts of the address that are not None, joined by slashes."""
        return " / ".join(str(part) for part in self.address if part is not None)

    @property
    def figure(self) -> float:
        """The value, for a finding that must have one. Raises ValueError if it is None."""
        if self.value is None:
            raise ValueError(f"{self.analysis} {self.metric} has no value")
        return self.value

    def updated(self, **fields: Any) -> "FlatFinding":
        """Return a copy with these fields replaced, unvalidated. Raises TypeError for an unknown field."""
        if unknown := fields.keys() - FlatFinding.__annotations__.keys():
            raise TypeError(f"FlatFinding has no field {', '.join(map(repr, sorted(unknown)))}")
        return FlatFinding(self.record | fields)


def _as_flat_finding(given: object) -> FlatFinding:
    """Return a FlatFinding as it is, or wrap a JSON object in one. Raises ValueError for anything else."""
    if isinstance(given, FlatFinding):
        return given
    if isinstance(given, dict):
        return FlatFinding(given)
    raise ValueError("a finding must be a JSON object")


# The type of a FlatFinding within a Stored record.
StoredFlatFinding = Annotated[
    FlatFinding, PlainValidator(_as_flat_finding), PlainSerializer(lambda finding: finding.record)
]


def known_fields(finding: FlatFinding, names: Iterable[str]) -> dict[str, Any]:
    """Return the named fields that are not None, in that order. Raises AttributeError for an unknown name."""
    return {name: value for name in names if (value := getattr(finding, name)) is not None}


def is_named_group(label: str) -> bool:
    """Whether the label names a definite group: not unknown, pooled rare values, or a crossing of one.

    Case is ignored. The group of missing values counts as named.
    """
    return not {RARE, UNKNOWN} & set(label.casefold().split(CROSS))
