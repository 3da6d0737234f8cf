"""The artifact schema: all that the experiments and the site builder share.

Everything here may be published, so nothing here may hold what a study has not agreed to publish.
"""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, model_validator

from auditfolio.errors import UserError
from auditfolio.findings import RARE, Cell, Finding, FlatFinding, Number, Stored, StoredFlatFinding
from auditfolio.gates import AcceptanceResult, Gate, GateResult
from auditfolio.results import migrations
from auditfolio.results.mapping import Mapping
from auditfolio.results.provenance import DomainProvenance, Provenance
from auditfolio.specs.registry import metric_of
from auditfolio.specs.spec import DATA, NOT_APPLICABLE, STATUS, Medium
from auditfolio.specs.tasks import TaskName, TaskTraits
from auditfolio.verdicts import VerdictName

FORMAT = 3


class OutputRun(Stored):
    """A one-vs-rest run of an analysis, for one class or a few. A `reason` says why it could not be done."""

    reason: str | None = None
    plot: dict[str, Any] = {}


class Artifact(Stored):
    """The stored result of one analysis of one model or, with no `model`, of a domain's table."""

    format: int = FORMAT
    domain: str
    model: str | None = None
    analysis: str
    key: str
    status: Literal["ok", "not_applicable", "failed"] = "ok"
    reason: str | None = None
    findings: list[Finding] = []
    plot: dict[str, Any] = {}
    # The one-vs-rest runs, keyed by the `output` of their findings.
    outputs: dict[str, OutputRun] = {}
    # The private files that the analysis saved, as paths relative to the output folder.
    saved: list[str] = []
    # The privacy rules were applied to it, so the exact figures in the private folder may differ.
    is_redacted: bool = False

    def flat_findings(self) -> list[FlatFinding]:
        """Return its findings, flattened, and then a not_applicable status for each output with a reason.

        If the whole analysis failed or does not apply, there is one status for it instead. No sentences are
        added.
        """
        reasons = {output: run.reason for output, run in self.outputs.items() if run.reason}
        verdict = NOT_APPLICABLE.name
        missing = [self.status_finding(verdict, reason, output) for output, reason in reasons.items()]
        if self.status != "ok":
            missing = [self.status_finding(self.status, self.reason)]
        return [finding.flat() for finding in (*self.findings, *missing)]

    def status_finding(self, verdict: VerdictName, reason: str | None, output: str | None = None) -> Finding:
        """The finding that says why there is no result, for the whole analysis or for one output.

        Its metric is `status`, its text is `reason`, and it has no value.
        """
        return Finding(
            domain=self.domain,
            model=self.model,
            analysis=self.analysis,
            metric=STATUS.name,
            output=output,
            verdict=verdict,
            text=reason,
        )

    def of_output(self, output: str | None) -> "Artifact":
        """Return one output's run as an artifact of its own, which is not_applicable if it has a reason.

        None, or any output that has no run, selects what was run on all classes. An artifact with no
        one-vs-rest runs is returned as it is.
        """
        if not self.outputs:
            return self
        if output not in self.outputs:
            findings = [finding for finding in self.findings if finding.output not in self.outputs]
            return self.model_copy(update={"findings": findings, "outputs": {}})
        run = self.outputs[output]
        return self.model_copy(
            update={
                "status": "not_applicable" if run.reason else "ok",
                "reason": run.reason,
                "findings": [finding for finding in self.findings if finding.output == output],
                "plot": run.plot,
                "outputs": {},
            }
        )

    @model_validator(mode="after")
    def _parse_details(self) -> Self:
        """Parse each finding's detail, in place, into its metric's type. Unknown metrics are left alone."""
        for finding in self.findings:
            if metric := metric_of(self.analysis, finding.metric):
                finding.detail = metric.details.validate_python(finding.detail)
        return self


class Bar(Stored):
    """One bar of a column's histogram: a category, or the range from `label` to `end`, and its row count."""

    label: Cell
    end: Cell | None = None
    count: int


class ColumnCard(Stored):
    """The published description of one column, with its histogram and its count of missing values."""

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


class ModelCard(Stored):
    """The published description of one model: its inputs, its threshold, and how to read its scores."""

    name: str
    label: str
    description: str
    supplied: bool
    # None if the model's decisions do not come from a threshold on its scores.
    threshold: Number = None
    # The threshold is the median. A score equal to it counts with the lower scores, as supplied.
    is_strict: bool = False
    is_probability: bool = True
    is_reversed: bool = False
    # The standard deviation of a model's scores, if there is no outcome to calibrate them on.
    spread: Number = None
    # False where only its decisions are known.
    has_scores: bool = True
    # For a column of decisions with a binary outcome: its own words for the positive decision and the
    # negative one; and which of them all the rows with an outcome got, if they got one.
    decisions: tuple[str, str] | None = None
    judged_decision: bool | None = None
    inputs: list[str] = []
    # Of columns of scores or decisions: whether the study lists the features that they were computed from.
    has_listed_features: bool = False
    # The column of images or texts that it reads, in place of any inputs.
    reads: str | None = None
    # Of a supplied model: how it was read and checked, in sentences, and the SHA-256 of each of its parts.
    checks: list[str] = []
    digests: dict[str, str] = {}

    @property
    def is_recorded(self) -> bool:
        """Whether it is only a record of decisions, with no scores or known inputs."""
        return not (self.has_scores or self.inputs)

    def as_supplied(self, score: float) -> float:
        """Return an internal score, for which higher is always more positive, on the user's own scale.

        For a reversed model, that is 1 minus a probability, or the negative of any other score.
        """
        if not self.is_reversed:
            return score
        # Subtracting from 0 avoids a negative zero.
        return (1 if self.is_probability else 0) - score


Role = Literal[
    "true_positive",
    "false_positive",
    "true_negative",
    "false_negative",
    "positive_decision",
    "negative_decision",
    "low",
    "middle",
    "high",
    "over_predicted",
    "under_predicted",
    "right",
    "wrong",
    "borderline",
    "chosen",
]


class Person(Stored):
    """A case to explain: a real row, or the medians and modes of `composite_of` similar rows."""

    row: str
    role: Role
    composite_of: int | None = None
    positive: bool | None = None
    # Their true class or target value, and the class that the first model predicts for them.
    actual: Cell | None = None
    picked: str | None = None
    values: dict[str, Cell]


# The most classes that are named as the opposite of the positive ones.
CLASSES_NAMED = 3


class Outcome(Stored, TaskTraits):
    """The published description of the target.

    `positive` and `negative` are the words for a binary decision. A multiclass target has none until
    `of_output` picks a class.
    """

    task: TaskName = "binary"
    column: str | None = None
    positive: str
    negative: str
    definition: str
    positive_is: Literal["good", "bad"] | None = None
    # What the regression or multiclass target is called.
    label: str | None = None
    unit: str | None = None
    # The prediction from which a decision is positive.
    aim: Number = None
    # For a time-to-event outcome: the horizon in words, such as "1,826 days".
    horizon: str | None = None
    classes: list[str] = []
    positive_classes: list[str] = []
    # The study's own words for classes.
    names: dict[str, str] = {}

    @property
    def positive_output(self) -> str | None:
        """The `output` that stands for the positive classes together, or None if there are none."""
        return " or ".join(self.positive_classes) or None

    def of_output(self, output: str, name: str) -> "Outcome":
        """Return the binary, one-vs-rest outcome for this output, which pages call `name`.

        Only the `positive_output` keeps `positive_is`. Its negative lists the other classes if there are at
        most CLASSES_NAMED and none is pooled. Any other negative is "another" and the label.
        """
        rest = [self.names.get(level, level) for level in self.classes if level not in self.positive_classes]
        names_rest = output == self.positive_output and 0 < len(rest) <= CLASSES_NAMED and RARE not in rest
        return Outcome(
            column=self.column,
            positive=f"{self.label}: {name}",
            negative=f"{self.label}: {' or '.join(rest)}" if names_rest else f"another {self.label}",
            definition=f"{self.column} is {output}",
            positive_is=self.positive_is if output == self.positive_output else None,
        )


class RowCounts(Stored):
    """How many rows were read, left out and put in each split, and summary statistics of the target."""

    read: int
    left_out: dict[str, int] = {}
    train: int
    validation: int
    test: int
    # The rows in use that are positive, or that are of each class.
    positive: int | None = None
    classes: list[int] = []
    # Under any weights: the positive rate or the target's mean; each class's share; and the robust
    # standard deviation of a regression target.
    mean: Number = None
    shares: list[float] = []
    spread: Number = None
    # The held-out rows that have no outcome.
    unlabelled: int = 0
    # Those of them whose follow-up ended before the horizon, with no event.
    censored: int = 0
    # The columns within whose groups the censoring was estimated for the overall figures.
    censoring_by: list[str] = []
    # The column of weights, and Kish's effective number of held-out rows.
    weights: str | None = None
    effective: int | None = None
    people: int | None = None
    # Where the study has no id: the columns by which repeated people were found.
    people_by: list[str] = []

    @property
    def used(self) -> int:
        """The number of rows in the three splits together."""
        return self.train + self.validation + self.test

    @model_validator(mode="after")
    def _fill_in_mean(self) -> Self:
        """Fill in a missing `mean` with the share of labelled rows that are positive.

        It stays None if `positive` is None.
        """
        if self.mean is None and self.positive is not None:
            self.mean = self.positive / (self.used - self.unlabelled)
        return self


class DomainCard(Stored):
    """The published description of one domain's table, target and models, with an index of its artifacts."""

    name: str
    key: str
    title: str
    description: str | None = None
    intended_use: str | None = None
    date: str
    credit: str | None = None
    link: str | None = Field(None, pattern=r"^https?://")
    rows_are: str
    medium: Medium = "table"
    tables: dict[str, str]
    # The SHA-256 of the pixels of all the images in use, which a table may only point to.
    images: str | None = None
    outcome: Outcome
    counts: RowCounts
    split: str
    columns: list[ColumnCard]
    columns_left_out: dict[str, str] = {}
    # The columns of sites, cohorts or departments.
    strata: list[str] = []
    edges: list[tuple[str, str]] = []
    unobserved: list[str] = []
    models: list[ModelCard] = []
    people: list[Person] = []
    baselines: list[ModelCard] = []
    # What each analysis is due to run on: models, and None for the table.
    analyses: dict[str, list[str | None]]
    publishes_rows: bool
    # Its figures are exact, so the site must not be published.
    is_confidential: bool = False
    # The settings that decide what counts as a disparity.
    tolerance: dict[str, float] = {}
    may_use: list[str] = []
    # The path and key of each artifact that belongs to this card.
    artifacts: dict[str, str] = {}
    # A fingerprint of everything that the results depend on.
    stamp: str | None = None
    # The SHA-256 of each table, saved model and piece of code, by what it is.
    sources: dict[str, str] = {}
    # A digest of the rows as they were read, and of the supplied models' predictions for them.
    answers: str | None = None
    # The user's modules that the fingerprint covers.
    code: list[str] = []
    # False where the user's code ran, since it can read what no fingerprint covers.
    stamp_suffices: bool = False
    # The SHA-256 of each artifact.
    digests: dict[str, str] = {}
    # The format that it was written in, which decides how its `key` is compared.
    stored_as: int = FORMAT

    def data_findings(self) -> list[Finding]:
        """Return the findings of the analysis `data`, without their sentences.

        They are the row counts and the target's mean or base rate, by class if there are classes. Rows with
        an outcome are counted only if some lack one, and effective rows only under weights. The count of rows
        with an outcome covers only the held-out rows.
        """
        counts = self.counts
        sizes = {"rows": counts.used, "held_out_rows": counts.test}
        if counts.unlabelled:
            sizes["rows_with_outcome"] = counts.test - counts.unlabelled
        if counts.effective:
            sizes["effective_rows"] = counts.effective
        data_finding = partial(Finding, domain=self.name, analysis=DATA.name)
        findings = [data_finding(metric=metric, value=size, n=counts.used) for metric, size in sizes.items()]
        outcome_finding = partial(data_finding, n=counts.used - counts.unlabelled)
        if self.outcome.is_amount:
            findings.append(outcome_finding(metric="mean", value=counts.mean))
        if self.outcome.has_binary_outcome:
            findings.append(outcome_finding(metric="base_rate", value=counts.mean))
        for output, share in zip(self.outcome.classes, counts.shares, strict=True):
            findings.append(outcome_finding(metric="base_rate", output=output, value=share))
        return findings

    def stored_path(self, model: str | None, analysis: str) -> str:
        """Return an artifact's path within the artifacts folder, whether it exists or not.

        If the card lists it under a Windows device's name, as formats 1 and 2 could, that path is returned.
        """
        earlier = artifact_path(self.name, model, analysis, _plain_slug)
        return earlier if earlier in self.artifacts else artifact_path(self.name, model, analysis)

    def provenance(self) -> DomainProvenance:
        """Return what the domain's results were made from, for findings.json.

        That is the digests of its settings, tables, images and models, with its sources, its code, its
        fairness tolerances and the sensitive columns that models may use.
        """
        return DomainProvenance(
            settings=self.key,
            tables=self.tables,
            images=self.images,
            models={card.name: card.digests for card in self.models},
            sources=self.sources,
            code=self.code,
            tolerance=self.tolerance,
            may_use=self.may_use,
        )


class File(Stored):
    """One of the author's files, stored in base64 under a relative path with no hidden parts."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str = Field(pattern=r"^[^/\\.][^/\\]*(/[^/\\.][^/\\]*)*$")
    content: bytes


class SiteText(Stored):
    """What the author added, carried along so that rendering needs no study file."""

    introduction: str | None = None
    pages: dict[str, list[File]] = {}
    references: list[str] = []
    repository: str | None = Field(None, pattern=r"^https?://")
    templates: list[File] = []
    mkdocs: dict[str, Any] = {}
    # For the report. None stands for the default.
    mapping: Mapping | None = None
    report_pages: list[str] | None = None
    signatures: list[str] | None = None


class EarlierAudit(Stored):
    """The part that the site shows of an earlier findings.json, which the study lists under `history`."""

    NOW: ClassVar[str] = "this audit"

    name: str
    findings: list[StoredFlatFinding]
    provenance: Provenance | None = None


class Manifest(Stored):
    """The index of a run's artifacts, with all else that the site builder needs."""

    format: int = FORMAT
    title: str
    seed: int
    versions: dict[str, str]
    domains: list[DomainCard]
    site: SiteText = SiteText()
    gates: list[Gate] = []
    # The gates as they were judged on the exact figures. Earlier formats have none.
    gate_results: list[GateResult] = []
    accepted: list[AcceptanceResult] = []
    history: list[EarlierAudit] = []
    # What each analysis is due to run on, in every domain of the study, whether it has been run or not.
    due: dict[str, dict[str, list[str | None]]] = {}

    @property
    def is_confidential(self) -> bool:
        """Whether any domain publishes exact figures."""
        return any(domain.is_confidential for domain in self.domains)

    def provenance(self) -> Provenance:
        return Provenance(
            domains={card.name: card.provenance() for card in self.domains},
            gates=self.gates,
            accepted=[result.acceptance for result in self.accepted],
        )

    @property
    def run(self) -> str:
        """An id of the run, which is equal for two manifests that list the same results and history."""
        listed = json.dumps([domain.digests or domain.artifacts for domain in self.domains], sort_keys=True)
        listed += "".join(audit.model_dump_json(exclude_none=True) for audit in self.history)
        return hashlib.sha256(listed.encode()).hexdigest()[:16]


# Windows gives no file or folder these names, whatever suffix follows.
WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def slug(name: str) -> str:
    """Return a form of the name that is safe in a path and in a URL.

    It is lower case, with hyphens for other than word characters, and is cut to 60 characters. An empty one
    becomes "unnamed", and a Windows device's name gets a trailing underscore.
    """
    plain = _plain_slug(name)
    return f"{plain}_" if WINDOWS_DEVICES.fullmatch(plain) else plain


def _plain_slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.casefold()).strip("-")[:60] or "unnamed"


def artifact_path(domain: str, model: str | None, analysis: str, slug: Callable[[str], str] = slug) -> str:
    """Return the artifact's path within the artifacts folder. A `model` of None is the table."""
    return f"{slug(domain)}/{slug(model) if model else 'all.models'}/{analysis}.json"


class DamagedError(UserError):
    """A stored file cannot be read, and running the study again repairs it."""


def read_manifest(path: Path) -> Manifest:
    """Read a manifest, migrated to the current format.

    Raises DamagedError if it cannot be parsed, UserError for a later format, and OSError if it is missing.
    """
    return _read(path, Manifest, migrations.migrate_manifest)


def read_artifact(path: Path, domain: DomainCard) -> Artifact:
    """Read an artifact, migrated to the current format.

    Raises DamagedError if it cannot be parsed, UserError for a later format, and OSError if it is missing.
    """
    thresholds = {card.name: card.threshold for card in domain.models}
    return _read(
        path,
        Artifact,
        lambda stored: migrations.migrate_artifact(stored, thresholds.get(stored.get("model", ""))),
    )


class Labels(Stored):
    """The site's words for the features and groups that one domain's findings name, where they differ."""

    features: dict[str, str] = Field(default_factory=dict)
    # By feature, and then by group.
    groups: dict[str, dict[str, str]] = Field(default_factory=dict)


@dataclass(frozen=True)
class FindingsFile:
    """The content of a findings.json. What an earlier format lacks is None, False or empty."""

    # The `Manifest.run` of the artifacts that it was rendered from.
    run: str | None
    is_confidential: bool
    # Each domain's word for a positive decision.
    outcomes: dict[str, str]
    labels: dict[str, Labels]
    provenance: Provenance | None
    gates: list[GateResult]
    findings: list[FlatFinding]
    accepted: list[AcceptanceResult]


def read_findings(path: Path) -> FindingsFile:
    """Read a findings.json, migrated to the current format.

    Raises UserError if the file is missing, malformed or of a later format.
    """
    if not path.is_file():
        raise UserError(f"There is no file {path}. `auditfolio build` writes findings.json into the site.")
    try:
        content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig"))
        check_format(content["format"], path)
        for finding in content["findings"]:
            Finding.model_validate(
                {name: finding[name] for name in finding if name in Finding.model_fields}, strict=True
            )
        content = migrations.migrate_findings(content)
        outcomes = content.get("outcomes")
        labels = dict(content.get("labels", {}))
        provenance = content.get("provenance")
        return FindingsFile(
            run=content.get("run"),
            is_confidential=bool(content.get("confidential")),
            outcomes=outcomes if isinstance(outcomes, dict) else {},
            labels={domain: Labels.model_validate(own) for domain, own in labels.items()},
            provenance=Provenance.model_validate(provenance) if provenance else None,
            gates=[GateResult.model_validate(result) for result in content.get("gates", [])],
            findings=[FlatFinding(record) for record in content["findings"]],
            accepted=[AcceptanceResult.model_validate(result) for result in content.get("accepted", [])],
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UserError(f"{path} is not a findings.json. Name the one in a built site.") from None


S = TypeVar("S", bound=Stored)


def _read(path: Path, kind: type[S], migrate: Callable[[dict[str, Any]], dict[str, Any]]) -> S:
    """Parse a JSON file as `kind`, after `migrate` if its format is old.

    Raises DamagedError if it cannot be parsed, UserError for a later format, and OSError if it is missing.
    """
    content = path.read_bytes()
    try:
        stored = json.loads(content)
        check_format(stored["format"], path)
        if stored["format"] < FORMAT:
            content = json.dumps(migrate(stored) | {"format": FORMAT}).encode()
        return kind.model_validate_json(content)
    except (ValueError, KeyError, TypeError):
        raise DamagedError(f"{path} is damaged. `auditfolio run` writes it again.") from None


def check_format(number: int, path: Path) -> None:
    """Raise UserError if the file's format is newer than this release can read."""
    if number > FORMAT:
        raise UserError(
            f"{path} has format {number}, and this auditfolio reads up to format {FORMAT}. Upgrade "
            "auditfolio."
        )
