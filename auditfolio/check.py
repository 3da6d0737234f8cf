"""`auditfolio check`: the built site's findings against the study's gates."""

from pathlib import Path

from auditfolio.artifacts import read_findings, read_manifest
from auditfolio.errors import UserError
from auditfolio.experiments.engine.freshness import confirm_unchanged
from auditfolio.experiments.engine.store import is_unfinished
from auditfolio.gates import NOT_RUN, evaluate
from auditfolio.study import Study
from auditfolio.summary import Summary


def check(study: Study, out: Path, data: Path | None) -> tuple[Summary, bool]:
    """The report, and whether any gate is breached. Raises UserError if the build cannot answer the gates."""
    if not study.gates:
        raise UserError(
            "The study has no gates. Add some under gates; `auditfolio init` writes the usual ones."
        )
    if is_unfinished(out):
        raise UserError(f"The last build in {out} did not finish. Run `auditfolio build` first.")
    published = read_findings(out / "site" / "findings.json")
    unconfirmed = [f"There are no artifacts in {out}, so nothing shows that the site is of this study."]
    if (path := out / "artifacts" / "manifest.json").exists():
        manifest = read_manifest(path)
        if published.get("run") != manifest.run:
            raise UserError(f"The site in {out} is older than its artifacts. Run `auditfolio render` first.")
        unconfirmed = confirm_unchanged(study, manifest, out, data)
    due = {name: domain.due for name, domain in study.domains.items()}
    results = [evaluate(gate, published["findings"], due) for gate in study.gates]
    for number, result in enumerate(results, 1):
        if result.status == "unmatched":
            cure = " Correct the gate, narrow it with domain or model, or remove it."
            raise UserError(
                f"gates[{number}] ({result.gate}): {result.summary}{cure * (NOT_RUN not in result.summary)}"
            )
    breached = sum(result.status == "breached" for result in results)
    summary = Summary(f"Gates breached: {breached} of {len(results)}")
    for result in results:
        lines = [f"{finding['domain']}: {finding.get('text')}" for finding in result.breaches]
        summary.add(f"{result.status.upper()} {result.gate} ({result.summary})", lines)
    if unconfirmed:
        summary.add("Not confirmed to be current", unconfirmed)
    return summary, bool(breached)
