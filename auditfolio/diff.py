"""`auditfolio diff`: what changed between two audits, and what is within the noise."""

import math

from auditfolio.changes import (
    by_address,
    leading,
    models_in,
    succeeded,
    times_the_noise,
    tone_of,
    with_same_rows,
)
from auditfolio.findings import ADDRESS, FlatFinding
from auditfolio.site_builder.text.changes import FEW, Names, told
from auditfolio.specs.registry import ANALYSES
from auditfolio.summary import Summary

LEADING = [name for name, spec in ANALYSES.items() if spec.leads]


def diff(old: list[FlatFinding], new: list[FlatFinding], outcomes: dict[str, str] | None = None) -> Summary:
    """`outcomes` holds each domain's word for a positive decision."""
    before, after = by_address(old), by_address(new)
    # Points on curves and single cases are many, so they are listed after the figures that sum them up.
    order = sorted(
        after,
        key=lambda address: (
            bool({"at", "row"} & set(after[address])),
            after[address].get("analysis") not in LEADING,
        ),
    )
    changes: dict[str, list[str]] = {kind: [] for kind in HEADINGS}
    same, same_rows = 0, with_same_rows(old, new)
    for address in order:
        if address not in before:
            continue
        if kind := _classify(before[address], after[address], same_rows):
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
    if changed:
        summary.add(*_leading(old, new, Names(outcomes if isinstance(outcomes, dict) else {}, new)))
    for kind, lines in changes.items():
        if lines:
            summary.add(f"{HEADINGS[kind]}: {len(lines):,}", lines)
    return summary


HEADINGS = {
    "verdict": "Verdicts that changed",
    "beyond": "Changed by more than the noise",
    "same_rows": "Changed on what seem to be the same rows, where overlapping intervals do not mean noise",
    "within": "Within the noise",
    "unjudged": "Changed, with no interval to judge by",
    "added": "Only in the new audit",
    "removed": "Only in the old audit",
}


def _leading(old: list[FlatFinding], new: list[FlatFinding], names: Names) -> tuple[str, list[str]]:
    models = models_in(new)
    changes = leading(succeeded(old, models), new)
    lines = [
        f"{change.finding.get('domain')}: " * (len(models | models_in(old)) > 1) + told(change, names)
        for change in changes[:FEW]
    ]
    lines += [f"and {len(changes) - FEW:,} more, among those below"] * (len(changes) > FEW)
    return "What matters most", lines or ["No main figure has surely moved, and no problem has come or gone."]


def _classify(old: FlatFinding, new: FlatFinding, same_rows: set[str]) -> str | None:
    if old.get("verdict") != new.get("verdict"):
        return "verdict"
    if old.get("changes") != new.get("changes") or ("value" in old) != ("value" in new):
        return "unjudged"
    if "value" not in old or math.isclose(old["value"], new["value"], rel_tol=1e-9, abs_tol=1e-12):
        return None
    noise, lesser = times_the_noise(old, new), "same_rows" if new.get("domain") in same_rows else "within"
    return "unjudged" if noise is None else "beyond" if noise > 1 else lesser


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
    ordered = sorted(findings, key=lambda finding: {"problem": 0, "notice": 1}.get(tone_of(finding) or "", 2))
    return [f"{_name(finding)}: {_state(finding)}" for finding in ordered]
