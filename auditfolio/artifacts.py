"""The artifact schema: all that the experiments and the site builder share.

Everything here may be published, so nothing here may hold what a study has not agreed to publish.
"""

import hashlib
import json
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from auditfolio.errors import UserError
from auditfolio.gates import Gate

FORMAT = 1
MISSING = "(missing)"
RARE = "(rare values)"
UNKNOWN = "unknown"
CROSS = " × "

Number = Annotated[float | None, AfterValidator(lambda x: x if x is not None and math.isfinite(x) else None)]
Cell = int | float | str


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Finding(Record):
    """One figure. `detail` holds what else its sentence needs."""

    metric: str
    domain: str | None = None
    model: str | None = None
    analysis: str | None = None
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
    detail: dict[str, Any] = {}


# The fields that say what a figure is.
PLACE = ("domain", "model", "analysis", "metric", "feature", "group", "at", "row")


class Artifact(Record):
    """One analysis of one model, or without a model of the table, in one domain."""

    format: int = FORMAT
    domain: str
    model: str | None = None
    analysis: str
    key: str
    status: Literal["ok", "not_applicable", "failed"] = "ok"
    reason: str | None = None
    findings: list[Finding] = []
    plot: dict[str, Any] = {}


class Bar(Record):
    """A category, or a range of numbers, and the rows in it."""

    label: Cell
    end: Cell | None = None
    count: int


class ColumnCard(Record):
    name: str
    label: str
    unit: str | None = None
    kind: Literal["number", "date", "category"]
    is_feature: bool
    is_private: bool = False
    missing: int
    names: dict[str, str] = {}
    bars: list[Bar] = []
    unseen: int = 0


class ModelCard(Record):
    name: str
    label: str
    description: str
    supplied: bool
    # None where the model's own decisions are no cut of its scores.
    threshold: Number = None
    # A score equal to the threshold is not enough.
    is_strict: bool = False
    is_probability: bool = True
    is_reversed: bool = False
    inputs: list[str] = []
    # Of a supplied model: how it was read and checked, in sentences, and the SHA-256 of each of its parts.
    checks: list[str] = []
    digests: dict[str, str] = {}


class Person(Record):
    """Someone to explain: a real row, or the medians and modes of `composite_of` similar rows."""

    row: str
    role: Literal[
        "true_positive", "false_positive", "true_negative", "false_negative", "borderline", "chosen"
    ]
    composite_of: int | None = None
    positive: bool | None = None
    values: dict[str, Cell]


class Outcome(Record):
    column: str
    positive: str
    negative: str
    definition: str
    positive_is: Literal["good", "bad"] | None = None


class RowCounts(Record):
    read: int
    left_out: dict[str, int] = {}
    train: int
    validation: int
    test: int
    positive: int
    people: int | None = None
    # Where the study has no id: the columns by which repeated people were found.
    people_by: list[str] = []


class DomainCard(Record):
    name: str
    key: str
    title: str
    description: str | None = None
    intended_use: str | None = None
    date: str
    credit: str | None = None
    rows_are: str
    tables: dict[str, str]
    outcome: Outcome
    counts: RowCounts
    split: str
    columns: list[ColumnCard]
    columns_left_out: dict[str, str] = {}
    edges: list[tuple[str, str]] = []
    unobserved: list[str] = []
    models: list[ModelCard] = []
    people: list[Person] = []
    baselines: list[ModelCard] = []
    # What each analysis is due to run on: models, and None for the table.
    analyses: dict[str, list[str | None]]
    publishes_rows: bool
    # The path and key of each artifact that belongs to this card.
    artifacts: dict[str, str] = {}
    # A digest of all that the results rest on, and the user's modules among that.
    stamp: str | None = None
    code: list[str] = []
    # False where the user's code ran, since it can read what no stamp covers.
    stamp_suffices: bool = False
    # The SHA-256 of each artifact.
    digests: dict[str, str] = {}


class File(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str = Field(pattern=r"^[^/\\.][^/\\]*(/[^/\\.][^/\\]*)*$")
    content: bytes


class SiteText(Record):
    """What the author added, carried along so that rendering needs no study file."""

    introduction: str | None = None
    pages: dict[str, list[File]] = {}
    references: list[str] = []
    templates: list[File] = []
    mkdocs: dict[str, Any] = {}


class Manifest(Record):
    format: int = FORMAT
    title: str
    seed: int
    versions: dict[str, str]
    domains: list[DomainCard]
    site: SiteText = SiteText()
    gates: list[Gate] = []

    @property
    def run(self) -> str:
        """Equal for two manifests that list the same results."""
        listed = json.dumps([domain.digests or domain.artifacts for domain in self.domains], sort_keys=True)
        return hashlib.sha256(listed.encode()).hexdigest()[:16]


def is_named_group(label: str) -> bool:
    """False for a group of unknown or pooled membership, and for its crossings."""
    return not {RARE, UNKNOWN} & set(label.casefold().split(CROSS))


def slug(name: str) -> str:
    """A name that is safe in a path and in an address."""
    return re.sub(r"\W+", "-", name.casefold()).strip("-")[:60] or "unnamed"


def artifact_path(domain: str, model: str | None, analysis: str) -> str:
    return f"{slug(domain)}/{slug(model) if model else 'all.models'}/{analysis}.json"


R = TypeVar("R", bound=Record)


def check_format(number: int, path: Path) -> None:
    if number > FORMAT:
        raise UserError(
            f"{path} has format {number}, and this auditfolio reads up to format {FORMAT}. Upgrade "
            "auditfolio."
        )


def read_record(path: Path, kind: type[R]) -> R:
    content = path.read_bytes()
    try:
        check_format(json.loads(content)["format"], path)
        return kind.model_validate_json(content)
    except (ValueError, KeyError, TypeError):
        raise DamagedError(f"{path} is damaged. `auditfolio run` writes it again.") from None


class DamagedError(UserError):
    """A stored file cannot be read, and running the study again repairs it."""
