"""`auditfolio diff`: what changed between two audits, and what is within the noise."""

import math
from collections.abc import Sequence
from typing import Any

from auditfolio.errors import UserError, log_is_public
from auditfolio.findings import ADDRESS, FlatFinding
from auditfolio.results.changes import (
    by_address,
    is_problem,
    leading,
    models_in,
    succeeded,
    times_the_noise,
    tone_of,
    with_same_rows,
)
from auditfolio.results.provenance_changes import provenance_changes
from auditfolio.site_builder.text.changes import FEW, Names, told
from auditfolio.specs.registry import ANALYSES
from auditfolio.summary import Summary

LEADING = [name for name, spec in ANALYSES.items() if spec.leads]
# So many changes of each kind are listed, except for the kinds that are only counted.
EXAMPLES = 3
ONLY_COUNTED = ("within", "unjudged")


def diff_sites(old: dict[str, Any], new: dict[str, Any], lists_all: bool) -> Summary:
    """The changes between the contents of two findings.json files."""
    if (old.get("confidential") or new.get("confidential")) and log_is_public():
        raise UserError("One of the audits is confidential, so its figures are not shown in CI.")
    causes = provenance_changes(old["provenance"], new["provenance"])
    return diff(old["findings"], new["findings"], new.get("outcomes"), causes, lists_all)


def diff(
    old: list[FlatFinding],
    new: list[FlatFinding],
    outcomes: dict[str, str] | None = None,
    causes: Sequence[str] = (),
    lists_all: bool = False,
) -> Summary:
    """`outcomes` holds each domain's word for a positive decision. The sentences in `causes` come first."""
    before, after = by_address(old), by_address(new)
    # Problems come first. Points on curves and single cases are many, so they come last.
    order = sorted(
        after,
        key=lambda address: (
            not (is_problem(after[address]) or (address in before and is_problem(before[address]))),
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
    if not (changed or causes):
        return Summary("Nothing changed")
    summary = Summary(f"Findings that differ: {changed:,}; unchanged: {same:,}")
    names = Names(outcomes if isinstance(outcomes, dict) else {}, new)
    summary.add("What matters most", [*causes, *_leading(old, new, names)])
    for kind, lines in changes.items():
        if lines and lists_all:
            summary.add(f"{HEADINGS[kind]}: {len(lines):,}", lines, limit=len(lines))
        elif lines:
            examples = [] if kind in ONLY_COUNTED else lines[:EXAMPLES]
            summary.add(f"{HEADINGS[kind]}: {len(lines):,}", examples)
    if changed and not lists_all:
        summary.add("To list every change, add --all.", [])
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


def _leading(old: list[FlatFinding], new: list[FlatFinding], names: Names) -> list[str]:
    models = models_in(new)
    changes = leading(succeeded(old, models), new)
    lines = [
        f"{change.finding.get('domain')}: " * (len(models | models_in(old)) > 1) + told(change, names)
        for change in changes[:FEW]
    ]
    if len(changes) > FEW:
        lines.append(f"and {len(changes) - FEW:,} more")
    return lines or ["No main figure has surely moved, and no problem has come or gone."]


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
