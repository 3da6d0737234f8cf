"""`auditfolio diff`: what changed between two audits, and what is within the noise."""

import math
from collections import Counter

from auditfolio.findings import ADDRESS, FlatFinding
from auditfolio.specs.registry import ANALYSES, metric_of, verdict_of
from auditfolio.summary import Summary

LEADING = [name for name, spec in ANALYSES.items() if spec.leads]


def diff(old: list[FlatFinding], new: list[FlatFinding]) -> Summary:
    before, after = _by_address(old), _by_address(new)
    # Points on curves and single cases are many, so they are listed after the figures that sum them up.
    order = sorted(
        after,
        key=lambda address: (
            bool({"at", "row"} & set(after[address])),
            after[address].get("analysis") not in LEADING,
        ),
    )
    changes: dict[str, list[str]] = {kind: [] for kind in HEADINGS}
    same = 0
    for address in order:
        if address not in before:
            continue
        if kind := _classify(before[address], after[address]):
            changes[kind].append(
                f"{_name(after[address])}: {_state(before[address])} → {_state(after[address])}"
            )
        else:
            same += 1
    changes["added"] = _listed([after[address] for address in order if address not in before])
    changes["removed"] = _listed([finding for address, finding in before.items() if address not in after])
    changed = sum(map(len, changes.values()))
    summary = Summary(
        f"Findings that differ: {changed:,}; unchanged: {same:,}" if changed else "Nothing changed"
    )
    for kind, lines in changes.items():
        if lines:
            summary.add(f"{HEADINGS[kind]}: {len(lines):,}", lines)
    return summary


HEADINGS = {
    "verdict": "Verdicts that changed",
    "beyond": "Changed by more than the noise",
    "within": "Within the noise",
    "unjudged": "Changed, with no interval to judge by",
    "added": "Only in the new audit",
    "removed": "Only in the old audit",
}


def _by_address(findings: list[FlatFinding]) -> dict[tuple[str, int], FlatFinding]:
    seen: Counter[str] = Counter()
    found = {}
    for finding in findings:
        metric = metric_of(finding.get("analysis"), finding["metric"])
        names = [name for name in ADDRESS if name != "at" or not (metric and metric.at_moves)]
        names += metric.keys if metric else ()
        address = repr([finding.get(name) for name in names])
        seen[address] += 1
        found[address, seen[address]] = {name: value for name, value in finding.items() if value is not None}
    return found


def _classify(old: FlatFinding, new: FlatFinding) -> str | None:
    if old.get("verdict") != new.get("verdict"):
        return "verdict"
    if old.get("changes") != new.get("changes") or ("value" in old) != ("value" in new):
        return "unjudged"
    if "value" not in old or math.isclose(old["value"], new["value"], rel_tol=1e-9, abs_tol=1e-12):
        return None
    if not all(end in side for side in (old, new) for end in ("low", "high")):
        return "unjudged"
    lower, upper = sorted((old, new), key=lambda side: side["value"])
    noise = math.hypot(lower["high"] - lower["value"], upper["value"] - upper["low"])
    return "beyond" if upper["value"] - lower["value"] > noise else "within"


def _name(finding: FlatFinding) -> str:
    return " / ".join(str(finding[name]) for name in ADDRESS if name in finding)


def _state(finding: FlatFinding) -> str:
    parts = [f"{finding['value']:.4g}"] if "value" in finding else []
    parts += (
        [f"({finding['low']:.3g} to {finding['high']:.3g})"] if "low" in finding and "high" in finding else []
    )
    parts += [f"{name} to {value}" for name, value in finding.get("changes", {}).items()]
    return " ".join([*parts, finding.get("verdict", "")]).strip() or "no value"


def _listed(findings: list[FlatFinding]) -> list[str]:
    """Problems first, since a long list is cut short."""

    def urgency(finding: FlatFinding) -> int:
        verdict = verdict_of(finding.get("analysis"), finding["metric"], finding.get("verdict"))
        return {"problem": 0, "notice": 1}.get(verdict.tone, 2) if verdict else 2

    return [f"{_name(finding)}: {_state(finding)}" for finding in sorted(findings, key=urgency)]
