"""`auditfolio diff`: what changed between two audits, and what is within the noise."""

import math
from collections.abc import Sequence
from typing import Any

from auditfolio.errors import UserError, log_is_public
from auditfolio.findings import ADDRESS, FlatFinding
from auditfolio.results.changes import (
    by_address,
    difference_over_margin,
    is_problem,
    leading,
    models_in,
    succeeded,
    tone_of,
    with_same_rows,
)
from auditfolio.results.provenance_changes import provenance_changes
from auditfolio.site_builder.text.changes import FEW, Names, told
from auditfolio.specs.registry import ANALYSES
from auditfolio.summary import Summary

LEADING = [name for name, spec in ANALYSES.items() if spec.leads]
# How many changes of each kind are listed, except for the kinds that are only counted.
EXAMPLES = 3
ONLY_COUNTED = ("within", "unjudged")
# The kinds of change, in the order in which they are listed.
HEADINGS = {
    "verdict": "Verdicts that changed",
    "beyond": "Changed by more than the noise",
    "same_rows": "Changed on what seem to be the same rows, where overlapping intervals do not mean noise",
    "within": "Within the noise",
    "unjudged": "Changed, with no interval to judge by",
    "added": "Only in the new audit",
    "removed": "Only in the old audit",
}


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
    """Return a summary of how the findings changed, with a section for each kind of change.

    `outcomes` holds each domain's word for a positive decision. The sentences in `causes` come first. With
    `lists_all`, every change is listed, and not only examples.
    """
    before = by_address(old)
    after = by_address(new)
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
    n_unchanged = 0
    same_rows = with_same_rows(old, new)
    for address in order:
        if address not in before:
            continue
        if kind := _classify(before[address], after[address], same_rows):
            changes[kind].append(
                f"{_name(after[address])}: {_state(before[address])} → {_state(after[address])}"
            )
        else:
            n_unchanged += 1
    changes["added"] = _listed([after[address] for address in order if address not in before])
    changes["removed"] = _listed([finding for address, finding in before.items() if address not in after])
    n_changed = sum(map(len, changes.values()))
    if not (n_changed or causes):
        return Summary("Nothing changed")
    summary = Summary(f"Findings that differ: {n_changed:,}; unchanged: {n_unchanged:,}")
    names = Names(outcomes if isinstance(outcomes, dict) else {}, new)
    summary.add("What matters most", [*causes, *_leading(old, new, names)])
    for kind, lines in changes.items():
        if lines and lists_all:
            summary.add(f"{HEADINGS[kind]}: {len(lines):,}", lines, limit=len(lines))
        elif lines:
            examples = [] if kind in ONLY_COUNTED else lines[:EXAMPLES]
            summary.add(f"{HEADINGS[kind]}: {len(lines):,}", examples)
    if n_changed and not lists_all:
        summary.add("To list every change, add --all.", [])
    return summary


def _leading(old: list[FlatFinding], new: list[FlatFinding], names: Names) -> list[str]:
    """Return a sentence for each of the few most important changes, or one that says there are none."""
    models = models_in(new)
    changes = leading(succeeded(old, models), new)
    has_several_domains = len(models | models_in(old)) > 1
    lines = []
    for change in changes[:FEW]:
        prefix = f"{change.finding.get('domain')}: " if has_several_domains else ""
        lines.append(prefix + told(change, names))
    if len(changes) > FEW:
        lines.append(f"and {len(changes) - FEW:,} more")
    return lines or ["No main figure has surely moved, and no problem has come or gone."]


def _classify(old: FlatFinding, new: FlatFinding, same_rows: set[str]) -> str | None:
    """Return the kind of change, as a key of HEADINGS, or None if the finding is unchanged.

    `same_rows` holds the domains whose two audits seem to use the same rows.
    """
    if old.get("verdict") != new.get("verdict"):
        return "verdict"
    if old.get("changes") != new.get("changes") or ("value" in old) != ("value" in new):
        return "unjudged"
    if "value" not in old or math.isclose(old["value"], new["value"], rel_tol=1e-9, abs_tol=1e-12):
        return None
    noise_ratio = difference_over_margin(old, new)
    if noise_ratio is None:
        return "unjudged"
    if noise_ratio > 1:
        return "beyond"
    return "same_rows" if new.get("domain") in same_rows else "within"


def _name(finding: FlatFinding) -> str:
    """Return the finding's address, joined by slashes."""
    return " / ".join(str(finding[name]) for name in ADDRESS if name in finding)


def _state(finding: FlatFinding) -> str:
    """Return the finding's value, interval, planned changes and verdict, as one short text."""
    parts = [f"{finding['value']:.4g}"] if "value" in finding else []
    if "low" in finding and "high" in finding:
        parts.append(f"({finding['low']:.3g} to {finding['high']:.3g})")
    parts += [f"{name} to {value}" for name, value in finding.get("changes", {}).items()]
    return " ".join([*parts, finding.get("verdict", "")]).strip() or "no value"


def _listed(findings: list[FlatFinding]) -> list[str]:
    """Return a line for each finding, with problems first, since a long list is cut short."""
    ordered = sorted(findings, key=lambda finding: {"problem": 0, "notice": 1}.get(tone_of(finding) or "", 2))
    return [f"{_name(finding)}: {_state(finding)}" for finding in ordered]
