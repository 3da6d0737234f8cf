"""`auditfolio check`: the built site's findings against the study's gates."""

from pathlib import Path

from auditfolio.artifacts import Manifest, read_record
from auditfolio.errors import UserError
from auditfolio.findings import read_findings
from auditfolio.gates import SELECTORS, Gate, Record, hold
from auditfolio.study import Study
from auditfolio.summary import Summary


def check(study: Study, out: Path) -> tuple[Summary, bool]:
    """The report, and whether any gate is breached."""
    if not study.gates:
        raise UserError("The study has no gates. Add some, such as {analysis: fairness, verdict: disparity}.")
    published = read_findings(out / "site" / "findings.json")
    manifest = out / "artifacts" / "manifest.json"
    built = read_record(manifest, Manifest) if manifest.exists() else None
    if built and published.get("run") != built.run:
        raise UserError(f"The site in {out} is older than its artifacts. Run `auditfolio render` first.")
    changed = [
        card.name
        for card in (built.domains if built else [])
        if card.name in study.domains and card.key != study.digest(card.name)
    ]
    if changed:
        raise UserError(
            f"The settings of {changed[0]} have changed since the site was built. Run `auditfolio build` "
            "first."
        )
    results = [hold(gate, published["findings"]) for gate in study.gates]
    for number, held in enumerate(results, 1):
        if held.status == "unmatched":
            raise UserError(f"gates[{number}] ({held.gate}): {held.summary} Correct the gate, or remove it.")
        if held.status == "passed" and (gap := _not_run(held.gate, study, published["findings"])):
            raise UserError(
                f"gates[{number}] ({held.gate}): it was not run for {gap}. Build the whole study."
            )
    breached = sum(held.status == "breached" for held in results)
    summary = Summary(f"Gates breached: {breached} of {len(results)}")
    for held in results:
        lines = [f"{finding['domain']}: {finding.get('text')}" for finding in held.breaches]
        summary.add(f"{held.status.upper()} {held.gate} ({held.summary})", lines)
    return summary, bool(breached)


def _not_run(gate: Gate, study: Study, findings: list[Record]) -> str | None:
    done = {
        (finding["domain"], finding.get("model"))
        for finding in findings
        if finding["analysis"] == gate.analysis
    }
    for name, domain in study.domains.items():
        for model in filter(None, domain.due.get(gate.analysis, [])):
            covered = gate.selects({"domain": name, "model": model}, SELECTORS[:2])
            if covered and not {(name, model), (name, None)} & done:
                return f"{model} in {name}"
    return None
