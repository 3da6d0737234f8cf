"""Write findings.json and findings.csv, with one flat record for each figure that the site states."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from auditfolio.findings import ADDRESS, Finding, FlatFinding
from auditfolio.gates import GateResult
from auditfolio.results.artifacts import FORMAT, DomainCard, Labels, Manifest
from auditfolio.site_builder.components.downloads import as_csv
from auditfolio.site_builder.results import Audit, Results
from auditfolio.site_builder.table_findings import table_findings
from auditfolio.site_builder.text.changes import attribute_of
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.view import ViewError, describe
from auditfolio.specs.registry import metric_of

COLUMNS = (*ADDRESS, "value", "low", "high", "n", "verdict", "text")
FINDINGS_FILES = JSON, CSV = "findings.json", "findings.csv"


def all_findings(audits: list[Audit]) -> list[FlatFinding]:
    """Return the findings of every analysis and output, with their sentences, and those of each table.

    All are flattened, and each missing result adds a status finding. Findings that would invalidate the rest
    come first. Raises ViewError if a view fails.
    """
    findings: list[Finding] = []
    for domain, analyses in audits:
        every = (results for first in analyses.values() for results in first.by_output.values())
        findings += [finding for results in every for finding in _of_analysis(results)]
        findings += table_findings(domain)
    findings.sort(key=lambda finding: not _comes_first(finding))
    return [finding.flat() for finding in findings]


def _comes_first(finding: Finding) -> bool:
    """Whether the finding's metric makes the other findings moot."""
    metric = metric_of(finding.analysis, finding.metric)
    return metric is not None and metric.comes_first


def write_findings(
    findings: list[FlatFinding], gates: list[GateResult], manifest: Manifest, folder: Path
) -> None:
    """Write findings.json, with one finding on each line, and findings.csv into the folder.

    The JSON also holds the run's id, its provenance, the study's labels, the gates and the acceptances. The
    CSV has only COLUMNS.
    """
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    heading = {
        "format": FORMAT,
        "run": manifest.run,
        "confidential": manifest.is_confidential,
        "outcomes": {card.name: card.outcome.positive for card in manifest.domains},
        "labels": {card.name: _labels(card, findings).model_dump() for card in manifest.domains},
        "provenance": manifest.provenance().model_dump(mode="json", exclude_defaults=True),
        "gates": [result.model_dump(mode="json", exclude_defaults=True) for result in gates],
        "accepted": [result.model_dump(mode="json", exclude_defaults=True) for result in manifest.accepted],
    }
    lines = ",\n".join(encode(finding.record) for finding in findings)
    content = f'{encode(heading).removesuffix("}")}, "findings": [\n{lines}\n]}}\n'
    (folder / JSON).write_text(content, encoding="utf-8")
    rows = ([getattr(finding, name) for name in COLUMNS] for finding in findings)
    (folder / CSV).write_bytes(as_csv([COLUMNS, *rows]))


def _labels(domain: DomainCard, findings: list[FlatFinding]) -> Labels:
    """Return the labels of only those features and groups that the domain's published findings name."""
    words = Words(domain)
    features = {}
    groups: dict[str, dict[str, str]] = {}
    for finding in (finding for finding in findings if finding.domain == domain.name):
        for name in (finding.feature, *(finding.changes or ())):
            if name and words.label(name) != name:
                features[name] = words.label(name)
        attribute = attribute_of(finding)
        for group in filter(None, (finding.group, finding.reference)):
            if attribute and words.group(attribute, group) != group:
                groups.setdefault(attribute, {})[group] = words.group(attribute, group)
    return Labels(features=features, groups=groups)


def _of_analysis(results: Results) -> Iterator[Finding]:
    """Yield one output's findings with their sentences, and a status finding for each missing result.

    A status that holds for all outputs is yielded only with the first. The findings of a page that failed
    come last, without a sentence if none can be made. For any other finding, that raises ViewError.
    """
    for model, artifact in results.artifacts.items():
        applies_to_all_outputs = results.stored[model].status != "ok"
        if artifact.status != "ok" and (not applies_to_all_outputs or results.page == results.analysis):
            yield artifact.status_finding(
                artifact.status, artifact.reason, None if applies_to_all_outputs else results.output
            )
        yield from (finding.updated(text=describe(results, finding)) for finding in artifact.findings)
    for finding in (finding for artifact in results.unshown.values() for finding in artifact.findings):
        # The failure has been reported, and a figure without its sentence is still a figure.
        with suppress(ViewError):
            finding = finding.updated(text=describe(results, finding))
        yield finding
