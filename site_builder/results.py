"""The artifacts of one analysis in one domain, across its models."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from auditfolio.artifacts import Artifact, DomainCard, ModelCard, artifact_path, read_record
from auditfolio.errors import UserError
from auditfolio.findings import Finding
from auditfolio.site_builder.words import Words

Key = TypeVar("Key", bound=Hashable)
ANY = object()
FIELDS = frozenset(Finding.model_fields)


@dataclass
class Results:
    analysis: str
    words: Words
    artifacts: dict[str | None, Artifact]
    # The domain's other analyses, by name.
    siblings: dict[str, "Results"]

    @cached_property
    def models(self) -> list[ModelCard]:
        """Those that have results."""
        done = {name for name, artifact in self.artifacts.items() if artifact.status == "ok"}
        return [card for card in self.words.domain.models if card.name in done]

    @property
    def has_findings(self) -> bool:
        return any(artifact.status == "ok" for artifact in self.artifacts.values())

    @property
    def left_out(self) -> str:
        """A sentence to end an answer with, where it speaks for only some of the models."""
        missing = [model for models in self.gaps.values() for model in models if model]
        return (
            f" There is no result here for {self.words.models(missing)}." if missing and self.models else ""
        )

    def has_detail(self, *names: str) -> bool:
        """Whether any finding has one of these details."""
        findings = (finding for group in self._by_metric.values() for finding in group)
        return any(name in finding.detail for finding in findings for name in names)

    @property
    def has_page(self) -> bool:
        """An analysis that applies to no model gets a line on the overview, not an empty page."""
        return any(artifact.status != "not_applicable" for artifact in self.artifacts.values())

    @cached_property
    def _by_metric(self) -> dict[str, list[Finding]]:
        findings = (finding for artifact in self.artifacts.values() for finding in artifact.findings)
        return grouped(findings, lambda finding: finding.metric)

    @cached_property
    def _by_feature(self) -> dict[tuple[str, str | None], list[Finding]]:
        findings = (finding for group in self._by_metric.values() for finding in group)
        return grouped(findings, lambda finding: (finding.metric, finding.feature))

    def find(self, *metrics: str, **fields: Any) -> list[Finding]:
        """The findings whose fields, or details, have the given values. ANY matches all but None."""

        def matches(finding: Finding, name: str, wanted: Any) -> bool:
            value = getattr(finding, name) if name in FIELDS else finding.detail.get(name)
            return bool(value is not None if wanted is ANY else value == wanted)

        if isinstance(feature := fields.get("feature"), str):
            found = (item for metric in metrics for item in self._by_feature.get((metric, feature), []))
        else:
            found = (item for metric in metrics for item in self._by_metric.get(metric, []))
        return [finding for finding in found if all(matches(finding, *field) for field in fields.items())]

    def one(self, metric: str, **fields: Any) -> Finding | None:
        return next(iter(self.find(metric, **fields)), None)

    @property
    def plot(self) -> dict[str, Any]:
        """The first model's plot data, for what is the same in all."""
        return self.artifacts[self.models[0].name].plot

    @property
    def gaps(self) -> dict[tuple[str, str], list[str | None]]:
        """The models without results, by status and reason."""
        missing: dict[tuple[str, str], list[str | None]] = {}
        for model in self.words.domain.analyses[self.analysis]:
            artifact = self.artifacts.get(model)
            if artifact is None:
                missing.setdefault(("not_run", "The last run left it out."), []).append(model)
            elif artifact.status != "ok":
                missing.setdefault((artifact.status, artifact.reason or ""), []).append(model)
        return missing


def load_results(folder: Path, domain: DomainCard) -> dict[str, Results]:
    words = Words(domain)
    results: dict[str, Results] = {}
    for analysis, models in domain.analyses.items():
        artifacts = {}
        for model in models:
            name = artifact_path(domain.name, model, analysis)
            if name in domain.artifacts:
                artifact = read_record(folder / name, Artifact) if (folder / name).exists() else None
                if artifact is None or artifact.key != domain.artifacts[name]:
                    raise UserError(
                        f"{folder / name} is missing, or from an unfinished run. Run `auditfolio run`."
                    )
                artifacts[model] = artifact
        if artifacts:
            results[analysis] = Results(analysis, words, artifacts, results)
    return results


def grouped(findings: Iterable[Finding], key: Callable[[Finding], Key]) -> dict[Key, list[Finding]]:
    groups: dict[Key, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return groups


def size(finding: Finding) -> float:
    return abs(finding.value or 0)


def ranked(findings: Iterable[Finding], signed: bool = False) -> list[Finding]:
    """Feature by feature, from the largest across the models down."""
    groups = grouped(findings, lambda finding: finding.feature).values()
    order = sorted(
        groups, key=lambda group: -sum((item.value or 0) if signed else size(item) for item in group)
    )
    return [finding for group in order for finding in group]
