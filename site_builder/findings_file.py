"""findings.json: one flat record for each figure that the site states."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from auditfolio.artifacts import FORMAT, DomainCard
from auditfolio.findings import ADDRESS, Finding
from auditfolio.site_builder import sentences
from auditfolio.site_builder.numbers import PERCENT
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.words import Words

COLUMNS = (*ADDRESS, "value", "low", "high", "n", "verdict", "text")


def all_findings(audits: list[tuple[DomainCard, dict[str, Results]]]) -> list[dict[str, Any]]:
    findings = [finding for domain, analyses in audits for finding in _findings(domain, analyses)]
    # A model that gives everyone one decision makes the rest moot, so that comes first.
    findings.sort(key=lambda finding: finding.metric != "one_decision")
    return [_flat(finding) for finding in findings]


def write_findings(findings: list[dict[str, Any]], run: str, folder: Path) -> None:
    lines = ",\n".join(json.dumps(finding, ensure_ascii=False, allow_nan=False) for finding in findings)
    content = f'{{"format": {FORMAT}, "run": "{run}", "findings": [\n{lines}\n]}}\n'
    (folder / "findings.json").write_text(content, encoding="utf-8")
    # The byte order mark tells Excel that the file is UTF-8.
    with (folder / "findings.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [[_inert(finding.get(name)) for name in COLUMNS] for finding in findings]
        csv.writer(file).writerows([COLUMNS, *rows])


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, and may start a cell at a semicolon."""
    return re.sub(r"(^|[;\t\r\n])(?=\s*[=+\-@])", r"\1'", cell) if isinstance(cell, str) else cell


def _findings(domain: DomainCard, analyses: dict[str, Results]) -> Iterator[Finding]:
    words, counts = Words(domain), domain.counts
    for analysis, results in analyses.items():
        wording = sentences.module(analysis)
        for model, artifact in results.artifacts.items():
            if artifact.status != "ok":
                place = {"domain": domain.name, "model": model, "analysis": analysis}
                yield Finding.model_validate(
                    place | {"metric": "status", "verdict": artifact.status, "text": artifact.reason}
                )
            for finding in artifact.findings:
                yield finding.model_copy(update={"text": sentences.describe(finding, words, wording)})
    used = counts.train + counts.validation + counts.test
    share = counts.positive / used
    for metric, value, text in (
        ("rows", used, f"The study uses {used:,} of the {counts.read:,} {words.rows} that were read."),
        ("held_out_rows", counts.test, f"The models are judged on {counts.test:,} {words.rows}."),
        (
            "base_rate",
            share,
            f"The outcome was {words.positive} for {PERCENT.number(share)} of the {words.rows} used.",
        ),
    ):
        yield Finding(domain=domain.name, analysis="data", metric=metric, value=value, n=used, text=text)


def _flat(finding: Finding) -> dict[str, Any]:
    place = {"domain": finding.domain, "model": finding.model, "analysis": finding.analysis}
    return place | finding.model_dump(exclude_none=True, exclude={"detail"}) | finding.detail
