"""findings.json: one flat record for each figure that the site states."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from auditfolio.artifacts import FORMAT, DomainCard
from auditfolio.findings import ADDRESS, Finding, FlatFinding
from auditfolio.site_builder.downloads import as_csv
from auditfolio.site_builder.results import Audit, Results
from auditfolio.site_builder.text.numbers import PERCENT
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.view import ViewError, describe
from auditfolio.specs.registry import metric_of
from auditfolio.specs.spec import DATA, STATUS

COLUMNS = (*ADDRESS, "value", "low", "high", "n", "verdict", "text")


def all_findings(audits: list[Audit]) -> list[FlatFinding]:
    """Each with its sentence. Those that make the rest moot come first. A view that raises is a ViewError."""
    findings: list[Finding] = []
    for domain, analyses in audits:
        findings += [finding for results in analyses.values() for finding in _of_analysis(results)]
        findings += _of_table(domain)
    findings.sort(key=lambda finding: not _comes_first(finding))
    return [finding.flat() for finding in findings]


def _comes_first(finding: Finding) -> bool:
    metric = metric_of(finding.analysis, finding.metric)
    return metric is not None and metric.comes_first


def write_findings(findings: list[FlatFinding], run: str, folder: Path) -> None:
    lines = ",\n".join(json.dumps(finding, ensure_ascii=False, allow_nan=False) for finding in findings)
    content = f'{{"format": {FORMAT}, "run": "{run}", "findings": [\n{lines}\n]}}\n'
    (folder / "findings.json").write_text(content, encoding="utf-8")
    rows = ([finding.get(name) for name in COLUMNS] for finding in findings)
    (folder / "findings.csv").write_bytes(as_csv([COLUMNS, *rows]))


def _of_analysis(results: Results) -> Iterator[Finding]:
    for artifact in results.artifacts.values():
        if artifact.status != "ok":
            yield Finding(
                domain=artifact.domain,
                model=artifact.model,
                analysis=artifact.analysis,
                metric=STATUS.name,
                verdict=artifact.status,
                text=artifact.reason,
            )
        yield from (finding.updated(text=describe(results, finding)) for finding in artifact.findings)
    for finding in (finding for artifact in results.unshown.values() for finding in artifact.findings):
        # The failure has been reported, and a figure without its sentence is still a figure.
        with suppress(ViewError):
            finding = finding.updated(text=describe(results, finding))
        yield finding


def _of_table(domain: DomainCard) -> Iterator[Finding]:
    words, counts = Words(domain), domain.counts
    used = counts.train + counts.validation + counts.test
    share = (counts.positive or 0) / used
    for metric, value, text in (
        ("rows", used, f"The study uses {used:,} of the {counts.read:,} {words.rows} that were read."),
        ("held_out_rows", counts.test, f"The models are judged on {counts.test:,} {words.rows}."),
        (
            "base_rate",
            share,
            f"The outcome was {words.positive} for {PERCENT.number(share)} of the {words.rows} used.",
        ),
    ):
        yield Finding(domain=domain.name, analysis=DATA.name, metric=metric, value=value, n=used, text=text)
