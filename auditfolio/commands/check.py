"""`auditfolio check`: the verdict of each of the study's gates on the built site."""

from collections import Counter
from datetime import date
from pathlib import Path

from auditfolio.errors import UserError, log_is_public
from auditfolio.experiments.engine.cache.freshness import confirm_site_unchanged, confirm_unchanged
from auditfolio.experiments.engine.cache.store import is_unfinished
from auditfolio.findings import FlatFinding
from auditfolio.gates import AcceptanceResult, Gate, GateResult, evaluate, in_force, without_lapsed
from auditfolio.gates.acceptance import match
from auditfolio.gates.reporting import (
    Published,
    acceptance_lines,
    acceptance_status,
    advice,
    finding_lines,
    summary_of,
    with_failed_pages,
)
from auditfolio.results.artifacts import FindingsFile, Manifest, read_findings, read_manifest
from auditfolio.results.changes import is_problem
from auditfolio.results.exact import judge_gates, match_acceptances
from auditfolio.study import Study
from auditfolio.summary import Summary

# The exit statuses.
PASSED = 0
BREACHED = 1
NOT_DECIDED = 2
# How many problems outside the gates are quoted. The rest are only counted.
MAX_UNGATED = 3
MAX_ACCEPTED = 3
NOT_STORED = "the site was built without this gate, and has no artifacts. Run `auditfolio build` first."


def check(study: Study, out: Path, data: Path | None) -> tuple[Summary, int]:
    """Return the report on every gate, and the exit status.

    The status is BREACHED if any gate is breached, PASSED if all pass, and else NOT_DECIDED. Inputs that
    cannot be confirmed as current are listed, and do not affect it. Acceptances count if they are in force
    today. Raises UserError if the study has no gates, or if the build is missing, unfinished or
    out of date.
    """
    if not study.gates:
        raise UserError(
            "The study has no gates. Add some under gates; `auditfolio init` writes the usual ones."
        )
    if is_unfinished(out):
        raise UserError(f"The last build in {out} did not finish. Run `auditfolio build` first.")
    site = read_findings(out / "site" / "findings.json")
    manifest = None
    if (path := out / "artifacts" / "manifest.json").exists():
        manifest = read_manifest(path)
        if site.run != manifest.run:
            raise UserError(f"The site in {out} is older than its artifacts. Run `auditfolio render` first.")
        unconfirmed = confirm_unchanged(study, manifest, out, data)
    else:
        unconfirmed = confirm_site_unchanged(study, site.provenance, out, data)

    today = date.today()
    counting = in_force(study.accepted, today)
    results = [without_lapsed(_result(gate, study, site, manifest, out), counting) for gate in study.gates]
    results = [with_failed_pages(result, site.findings, study.due) for result in results]
    summary = _report(results, _acceptances(study, site, manifest, out), site, today)
    if unconfirmed:
        summary.add("Not confirmed to be current", unconfirmed)
    statuses = {result.status for result in results}
    if "breached" in statuses:
        return summary, BREACHED
    return summary, PASSED if statuses == {"passed"} else NOT_DECIDED


def _result(gate: Gate, study: Study, site: FindingsFile, manifest: Manifest | None, out: Path) -> GateResult:
    """Return the gate's stored result, or judge it now if it, the acceptances or the planned runs changed.

    Without a `manifest`, a gate that has no stored result is undecided, and new acceptances do not count. The
    exception is a site of format 1 or 2, whose published findings are judged.
    """
    built_with = site.provenance.accepted if site.provenance else []
    is_unchanged = manifest is None or (manifest.due == study.due and built_with == study.accepted)
    for stored in site.gates:
        if stored.gate == gate and is_unchanged:
            return stored
    if manifest:
        return judge_gates([gate], study.accepted, manifest.domains, study.due, out)[0]
    if site.provenance:
        return GateResult(gate=gate, status="undecided", summary=NOT_STORED)
    # Formats 1 and 2 kept neither verdicts nor exact figures.
    return evaluate(gate, site.findings, study.due, study.accepted)


def _acceptances(
    study: Study, site: FindingsFile, manifest: Manifest | None, out: Path
) -> list[AcceptanceResult]:
    """Return the stored results of the study's acceptances, or match them now if they or the gates changed.

    Without a `manifest`, only stored ones are returned, unless the site is of format 1 or 2.
    """
    if not site.provenance:
        return [match(acceptance, site.findings, study.gates) for acceptance in study.accepted]
    is_unchanged = site.provenance.accepted == study.accepted and site.provenance.gates == study.gates
    if manifest and not is_unchanged:
        return match_acceptances(study.accepted, study.gates, manifest.domains, out)
    return [result for result in site.accepted if result.acceptance in study.accepted]


def _report(
    results: list[GateResult], accepted: list[AcceptanceResult], site: FindingsFile, today: date
) -> Summary:
    """Return a summary with a section for each gate and acceptance, and one for problems that breach no gate.

    Its title counts the breached gates, and any undecided or unmatched ones. In CI, a confidential audit
    shows only the statuses.
    """
    counts = Counter(result.status for result in results)
    title = f"Gates breached: {counts['breached']} of {len(results)}"
    for status in ("undecided", "unmatched"):
        if counts[status]:
            title += f"; {status}: {counts[status]}"
    summary = Summary(title)
    published = Published(site.findings)
    hides_findings = site.is_confidential and log_is_public()
    for result in results:
        heading = f"{result.status.upper()} {result.gate}"
        if hides_findings:
            summary.add(f"{heading} (the audit is confidential, so its findings are not shown in CI)", [])
            continue
        lines = [f"{domain}: {sentence}" for domain, sentence in finding_lines(result, published)]
        summary.add(f"{heading} ({summary_of(result)})", lines + advice(result))
    for each in accepted:
        state = each.state(today)
        heading = f"{'ACCEPTED' if state == 'in force' else f'ACCEPTANCE {state.upper()}'} {each.acceptance}"
        decision = f"{each.acceptance.by}: “{each.acceptance.reason}” {acceptance_status(each, today)}"
        opening = [decision, *(_how_to_bound(each, published) if state == "in force" else [])]
        lines = [] if hides_findings else [*opening, *acceptance_lines(each, published)]
        summary.add(heading, lines, limit=len(opening) + MAX_ACCEPTED)
    if hides_findings:
        return summary
    if ungated := _ungated_problems([result.gate for result in results], site.findings):
        summary.add(f"Problems that no gate covers: {len(ungated):,}", ungated, limit=MAX_UNGATED)
    return summary


def _how_to_bound(result: AcceptanceResult, published: Published) -> list[str]:
    """Return sentences on the published figures that an acceptance covers, and on how to limit them.

    The list is empty if it has a limit already.
    """
    if result.acceptance.has_limit:
        return []
    values: dict[str, list[float]] = {}
    for finding in result.covered:
        of_metric = values.setdefault(finding.metric, [])
        if (shown := published.counterpart(finding)) and shown.value is not None:
            of_metric.append(shown.value)
    figures = "; ".join(f"{metric} {_range_of(of_metric)}" for metric, of_metric in values.items())
    fix = "add min or max" if result.acceptance.metric else "write an entry for each metric, with min or max"
    return [
        f"It has no limit, so it holds however much worse its findings become. To bound it, {fix}.",
        f"Now: {figures}.",
    ]


def _range_of(values: list[float]) -> str:
    """Return a phrase such as "is 0.6" or "is 0.6 to 0.72"."""
    if not values:
        return "has no published figure"
    ends = dict.fromkeys(f"{end:.4g}" for end in (min(values), max(values)))
    return f"is {' to '.join(ends)}"


def _ungated_problems(gates: list[Gate], findings: list[FlatFinding]) -> list[str]:
    """Return a sentence for each problem that breaches no gate. Problems of single rows are left out.

    Each is the finding's text after its domain and a colon, in the order of `findings`.
    """
    problems = filter(is_problem, findings)
    ungated = (finding for finding in problems if not any(gate.is_breached_by(finding) for gate in gates))
    return [f"{finding.domain}: {finding.text}" for finding in ungated]
