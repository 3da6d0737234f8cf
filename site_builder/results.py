"""The artifacts of one analysis in one domain, across its models."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, overload

from auditfolio.errors import UserError
from auditfolio.findings import Finding
from auditfolio.results.artifacts import Artifact, DomainCard, ModelCard, read_artifact
from auditfolio.site_builder.components.badges import Badge, is_problem, status_badge
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.registry import ANALYSES
from auditfolio.specs.spec import FAILED, Analysis, Metric

Key = TypeVar("Key", bound=Hashable)
D = TypeVar("D")
Plot = TypeVar("Plot")
# In a query, it matches every value but None.
ANY = object()
FIELDS = frozenset(Finding.model_fields)


def _field(finding: Finding, name: str) -> object:
    """Return the named field of the finding or else of its detail, or None if neither has it."""
    return getattr(finding if name in FIELDS else finding.detail, name, None)


def _detail_has(detail: Any, name: str) -> bool:
    """Whether a metric's declared detail, a class or a union of them, has this field or property."""
    if members := get_args(detail):
        return any(_detail_has(member, name) for member in members)
    return name in getattr(detail, "model_fields", ()) or hasattr(detail, name)


def _check_query(spec: Analysis, metrics: list[str], fields: dict[str, Any]) -> None:
    """Raise KeyError if a query names a metric, field or verdict that the spec does not declare."""
    for metric in metrics:
        if metric not in spec.by_name:
            raise KeyError(f"{spec.name} has no metric {metric!r}")
    for name in fields:
        if name not in FIELDS and not any(_detail_has(spec.by_name[each].detail, name) for each in metrics):
            raise KeyError(f"{spec.name} has no field {name!r} in {' or '.join(metrics)}")
    verdict = fields.get("verdict")
    if verdict not in (None, ANY) and not any(each.verdict(verdict) for each in spec.by_name.values()):
        raise KeyError(f"{spec.name} has no verdict {verdict!r}")


def stem_of(analysis: str, domain: DomainCard) -> str:
    """Return the name of the analysis's view, templates and method page for the domain's medium."""
    return ANALYSES[analysis].for_medium(domain.medium).stem if analysis in ANALYSES else analysis


@dataclass
class Results:
    """The findings of one analysis about one output, for all of a domain's models.

    `artifacts` is keyed by model name, with None for an analysis of the data alone.
    """

    analysis: str
    words: Words
    artifacts: dict[str | None, Artifact]
    # The domain's analyses, by name.
    audit: dict[str, "Results"]
    # The class (or set of positive classes) that these results are about. None means the whole model.
    output: str | None = None
    # The results for each output, including these. The first represent the analysis on shared pages.
    by_output: dict[str | None, "Results"] = field(default_factory=dict)
    # Sound artifacts that the view could not show. Their findings still go into findings.json.
    unshown: dict[str | None, Artifact] = field(default_factory=dict)
    # The artifacts with all their outputs.
    stored: dict[str | None, Artifact] = field(default_factory=dict)
    # The cache of `remembered` functions.
    memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls, analysis: str, words: Words, stored: dict[str | None, Artifact], audit: dict[str, "Results"]
    ) -> "Results":
        """Build the results for every output, and return the first.

        The first are the whole model's, if it has findings or there are no outputs. Otherwise they are one
        class's, and preferably a positive one's. The others are in its `by_output`. Classes for which the
        analysis ran are preferred to any other. `audit` is shared, and the new results are not added to it.
        """
        outputs: list[str | None] = [
            *dict.fromkeys(name for item in stored.values() for name in item.outputs)
        ]
        if not outputs or any(item.of_output(None).findings for item in stored.values()):
            first = None
        else:
            ran = [name for item in stored.values() for name, run in item.outputs.items() if not run.reason]
            first = next(
                (name for name in words.domain.outcome.positive_classes if name in ran), (ran or outputs)[0]
            )
        by_output: dict[str | None, Results] = {}
        for output in dict.fromkeys([first, *outputs]):
            artifacts = {model: artifact.of_output(output) for model, artifact in stored.items()}
            by_output[output] = cls(
                analysis, words.of_output(output), artifacts, audit, output, by_output, {}, stored
            )
        return by_output[first]

    def failed(self, reason: str) -> "Results":
        """Return new results, for all outputs, in which each successful artifact has failed for `reason`.

        The site shows these once the view has raised. Their `unshown` keeps the original artifacts. These
        results and `audit` are left unchanged.
        """
        sound = {model: artifact for model, artifact in self.stored.items() if artifact.status == "ok"}
        failure = {"status": FAILED.name, "reason": reason, "findings": [], "plot": {}, "outputs": {}}
        failures = {model: artifact.model_copy(update=failure) for model, artifact in sound.items()}
        results = Results.of(self.analysis, self.words.whole, self.stored | failures, self.audit)
        results.unshown = sound
        return results

    def at(self, output: str | None) -> "Results":
        """Return this analysis's results about that output, or its first results if it has none about it."""
        return self.by_output.get(output) or next(iter(self.by_output.values()))

    @property
    def siblings(self) -> dict[str, "Results"]:
        """The domain's analyses, about the same output where they can be."""
        return {name: results.at(self.output) for name, results in self.audit.items()}

    @property
    def stem(self) -> str:
        """The name of their view, templates and method page."""
        return stem_of(self.analysis, self.words.domain)

    @property
    def page(self) -> str:
        """The name of their page, in the domain's folder."""
        is_first = self is next(iter(self.by_output.values()))
        return self.analysis if is_first else f"{self.analysis}-{self.words.whole.number_of(self.output)}"

    @cached_property
    def findings(self) -> list[Finding]:
        return [finding for artifact in self.artifacts.values() for finding in artifact.findings]

    @cached_property
    def problems(self) -> list[Finding]:
        return list(filter(is_problem, self.findings))

    @cached_property
    def models(self) -> list[ModelCard]:
        """The cards of the models for which the analysis succeeded."""
        done = {name for name, artifact in self.artifacts.items() if artifact.status == "ok"}
        return [card for card in self.words.domain.models if card.name in done]

    @property
    def has_findings(self) -> bool:
        """Whether any artifact succeeded, even if it holds no findings."""
        return any(artifact.status == "ok" for artifact in self.artifacts.values())

    @property
    def left_out(self) -> str:
        """A sentence, after a space, naming the models without results. Empty if all or none have them."""
        missing = [model for models in self.gaps.values() for model in models if model]
        if not (missing and self.models):
            return ""
        return f" There is no result here for {self.words.models(missing)}."

    def has_detail(self, *names: str) -> bool:
        """Whether any finding has one of these fields of `Finding` set. It does not look in `detail`."""
        return any(getattr(finding, name) is not None for finding in self.findings for name in names)

    @property
    def has_page(self) -> bool:
        """Whether the analysis gets a page.

        If it applies to no model, it gets only a line on the overview.
        """
        return any(artifact.status != "not_applicable" for artifact in self.artifacts.values())

    @cached_property
    def _by_metric(self) -> dict[str, list[Finding]]:
        return grouped(self.findings, lambda finding: finding.metric)

    @remembered
    def _index(self, metric: str, fields: tuple[str, ...]) -> dict[tuple[str | None, ...], list[Finding]]:
        """Index a metric's findings by their values in these fields.

        A value that is no string becomes None.
        """

        def texts(finding: Finding) -> tuple[str | None, ...]:
            return tuple(
                [text if isinstance(text := _field(finding, name), str) else None for name in fields]
            )

        return grouped(self._by_metric.get(metric, []), texts)

    @overload
    def find(self, *metrics: Metric[D], **fields: Any) -> list[Finding[D]]: ...
    @overload
    def find(self, *metrics: str, **fields: Any) -> list[Finding[Any]]: ...
    def find(self, *metrics: Metric[Any] | str, **fields: Any) -> list[Finding[Any]]:
        """Return the metrics' findings whose fields, or details, have these values. ANY matches all but None.

        They come metric by metric, and within each in the stored order. So that a typo cannot read as nothing
        found, this raises KeyError for a metric or verdict that the analysis does not declare, and for a
        field that neither `Finding` nor any of these metrics' details has. The query is not checked if the
        analysis is no longer installed.
        """
        names = [metric if isinstance(metric, str) else metric.name for metric in metrics]
        if self.analysis in ANALYSES:
            _check_query(ANALYSES[self.analysis], names, fields)
        texts = {name: wanted for name, wanted in fields.items() if isinstance(wanted, str)}
        indexed_fields = tuple(texts)
        key = tuple(texts.values())
        found = [finding for name in names for finding in self._index(name, indexed_fields).get(key, ())]
        for name, wanted in fields.items():
            if wanted is ANY:
                found = [finding for finding in found if _field(finding, name) is not None]
            elif name not in texts:
                found = [finding for finding in found if _field(finding, name) == wanted]
        return found

    def one(self, metric: Metric[Any] | str, **fields: Any) -> Finding[Any] | None:
        """Return the first finding that `find` gives, or None if it gives none. Raises as `find` does."""
        return next(iter(self.find(metric if isinstance(metric, str) else metric.name, **fields)), None)

    @property
    def plot(self) -> dict[str, Any]:
        """The first model's plot data, for what is the same in all. Views use the typed `shared_plot`."""
        return self.artifacts[self.models[0].name].plot

    def shared_plot(self, kind: type[Plot]) -> Plot:
        """Return the first model's plot data as `plot_of` does, for what is the same in all."""
        return self.plot_of(self.models[0].name, kind)

    def plot_of(self, model: str | None, kind: type[Plot]) -> Plot:
        """Return a model's plot data, or with None the table's. It is empty if the analysis stored none.

        `kind` is its TypedDict from `specs.plots`, by which mypy checks the keys. Nothing is validated here.
        """
        return cast(Plot, self.artifacts[model].plot)

    @property
    def gaps(self) -> dict[tuple[Badge, str], list[str | None]]:
        """The names of the models without results, by (status badge, reason).

        A model without an artifact has the status `not_run`. None stands for an analysis of the data alone.
        """
        missing: dict[tuple[Badge, str], list[str | None]] = {}
        for model in self.words.domain.analyses[self.analysis]:
            artifact = self.artifacts.get(model)
            if artifact and artifact.status == "ok":
                continue
            status = artifact.status if artifact else "not_run"
            reason = (artifact.reason or "") if artifact else "The last run left it out."
            shown = status_badge(status, self.words.domain.name, self.analysis)
            missing.setdefault((shown, reason), []).append(model)
        return missing


# A domain, and the first results of each of its analyses by name.
Audit = tuple[DomainCard, dict[str, Results]]


def load_results(folder: Path, domain: DomainCard) -> dict[str, Results]:
    """Read a domain's artifacts, and return each analysis's first results by its name.

    Raises UserError if a file that the manifest lists is missing or from another run. An analysis without any
    artifact in the manifest is left out.
    """
    words = Words(domain)
    results: dict[str, Results] = {}
    for analysis, models in domain.analyses.items():
        artifacts = {}
        for model in models:
            name = domain.stored_path(model, analysis)
            if name in domain.artifacts:
                artifact = read_artifact(folder / name, domain) if (folder / name).exists() else None
                if artifact is None or artifact.key != domain.artifacts[name]:
                    raise UserError(
                        f"{folder / name} is missing, or from an unfinished run. Run `auditfolio run`."
                    )
                artifacts[model] = artifact
        if artifacts:
            results[analysis] = Results.of(analysis, words, artifacts, results)
    return results


def grouped(findings: Iterable[Finding[D]], key: Callable[[Finding[D]], Key]) -> dict[Key, list[Finding[D]]]:
    """Group the findings by a key, in order of first appearance."""
    groups: dict[Key, list[Finding[D]]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return groups


def position(finding: Finding) -> float:
    """Return the finding's `at` as a float. Raises ValueError if it has none."""
    if finding.at is None:
        raise ValueError(f"{finding.analysis} {finding.metric} has no `at`")
    return float(finding.at)


def size(finding: Finding) -> float:
    """Return the absolute value as a sort key, or minus infinity if the finding has no value."""
    return -math.inf if finding.value is None else abs(finding.value)


def ranked(findings: Iterable[Finding[D]], signed: bool = False) -> list[Finding[D]]:
    """Sort the findings by feature, from the largest sum of absolute (or `signed`) values down.

    A feature's findings stay together, in their order. One without a value is kept, and counts as zero.
    """

    def total(group: list[Finding[D]]) -> float:
        return sum(item.value if signed else abs(item.value) for item in group if item.value is not None)

    groups = grouped(findings, lambda finding: finding.feature).values()
    return [finding for group in sorted(groups, key=total, reverse=True) for finding in group]
