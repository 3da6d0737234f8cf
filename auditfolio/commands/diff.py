"""`auditfolio diff`: what changed between two audits, and what is within the noise."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from auditfolio.errors import UserError, log_is_public
from auditfolio.findings import FlatFinding
from auditfolio.results.artifacts import FindingsFile, Labels
from auditfolio.results.changes import (
    by_address,
    difference_over_margin,
    is_problem,
    leading_changes,
    models_in,
    tone_of,
    with_new_model_names,
    with_same_rows,
)
from auditfolio.results.provenance_changes import provenance_changes
from auditfolio.results.regions import with_new_region_numbers
from auditfolio.site_builder.components.badges import metric_in_words, metric_term
from auditfolio.site_builder.text.changes import MAX_DESCRIBED, Names, describe_change
from auditfolio.specs.registry import ANALYSES
from auditfolio.summary import Summary

Kind = Literal["new_verdict", "beyond", "same_rows", "within", "unjudged", "added", "removed"]

# The analyses whose figures are followed from audit to audit.
WITH_LEADS = [name for name, spec in ANALYSES.items() if spec.leads]
# How many changes of each kind are listed, except for the kinds that are only counted.
EXAMPLES = 3
ONLY_COUNTED: tuple[Kind, ...] = ("within", "unjudged")
# The kinds of change, in the order in which they are listed.
HEADINGS: dict[Kind, str] = {
    "new_verdict": "Verdicts that changed",
    "beyond": "Changed by more than the margin of error",
    "same_rows": "Changed on what seem to be the same rows, so overlapping intervals do not rule it out",
    "within": "Within the margin of error",
    "unjudged": "Changed, with no confidence interval to test it by",
    "added": "Only in the new audit",
    "removed": "Only in the old audit",
}


def diff_sites(old: FindingsFile, new: FindingsFile, lists_all: bool) -> Summary:
    """Return the changes between two findings.json files. Raises UserError in CI if one is confidential.

    The summary opens with any changes in provenance, which may explain the rest. It lists every changed
    finding if `lists_all`, and otherwise only counts and examples.
    """
    if (old.is_confidential or new.is_confidential) and log_is_public():
        raise UserError("One of the audits is confidential, so its figures are not shown in CI.")
    causes = provenance_changes(old.provenance, new.provenance)
    labels = _merged_labels(old.labels, new.labels)
    return diff(old.findings, new.findings, new.outcomes, causes, lists_all, labels)


def _merged_labels(old: dict[str, Labels], new: dict[str, Labels]) -> dict[str, Labels]:
    """Return each domain's new labels, with the old ones for anything that the new audit does not label."""
    merged = old | new
    for domain in old.keys() & new.keys():
        before = old[domain]
        after = new[domain]
        groups = {name: before.groups.get(name, {}) | own for name, own in after.groups.items()}
        merged[domain] = Labels(features=before.features | after.features, groups=before.groups | groups)
    return merged


def diff(
    old: list[FlatFinding],
    new: list[FlatFinding],
    outcomes: dict[str, str] | None = None,
    causes: Sequence[str] = (),
    lists_all: bool = False,
    labels: Mapping[str, Labels] | None = None,
) -> Summary:
    """Return a summary of how the findings changed, with a section for each kind of change.

    It opens with the sentences in `causes` and the most important changes. A section has up to EXAMPLES
    lines, or only a count for the kinds in ONLY_COUNTED, unless `lists_all`. With no change and no cause, the
    summary is only "Nothing changed". `outcomes` and `labels` are as in a FindingsFile.
    """
    names = Names(outcomes or {}, labels or {}, new)
    changes, n_unchanged = _lines_by_kind(old, new, names)
    n_changed = sum(map(len, changes.values()))
    if not (n_changed or causes):
        return Summary("Nothing changed")
    summary = Summary(f"Findings that differ: {n_changed:,}; unchanged: {n_unchanged:,}")
    summary.add("What matters most", [*causes, *_leading_lines(old, new, names)])
    for kind, lines in changes.items():
        if lines and lists_all:
            summary.add(f"{HEADINGS[kind]}: {len(lines):,}", lines, limit=len(lines))
        elif lines:
            examples = [] if kind in ONLY_COUNTED else lines[:EXAMPLES]
            summary.add(f"{HEADINGS[kind]}: {len(lines):,}", examples)
    if n_changed and not lists_all:
        summary.add("To list every change, add --all.", [])
    return summary


def _lines_by_kind(
    old: list[FlatFinding], new: list[FlatFinding], names: Names
) -> tuple[dict[Kind, list[str]], int]:
    """Return a line for each finding that changed, came or went, by kind, and the number that are the same.

    Every kind has a list, even an empty one, in the order of HEADINGS. Problems come first in each.
    """
    before = by_address(with_new_region_numbers(old, new))
    after = by_address(new)
    order = sorted(after, key=lambda key: _rank(before.get(key), after[key]))
    same_rows = with_same_rows(old, new)
    changes: dict[Kind, list[str]] = {kind: [] for kind in HEADINGS}
    n_unchanged = 0
    for key in order:
        if key not in before:
            continue
        if kind := _classify(before[key], after[key], same_rows):
            address = _address(after[key], names)
            changes[kind].append(f"{address}: {_state(before[key], names)} → {_state(after[key], names)}")
        else:
            n_unchanged += 1
    changes["added"] = _listed([after[key] for key in order if key not in before], names)
    changes["removed"] = _listed([finding for key, finding in before.items() if key not in after], names)
    return changes, n_unchanged


def _rank(old: FlatFinding | None, new: FlatFinding) -> tuple[bool, bool, bool]:
    """Return a sort key: problems in either audit come first, and curve points and single cases last.

    Among equals, the analyses in WITH_LEADS come first.
    """
    has_problem = is_problem(new) or (old is not None and is_problem(old))
    is_point_or_case = new.at is not None or new.row is not None
    return not has_problem, is_point_or_case, new.analysis not in WITH_LEADS


def _leading_lines(old: list[FlatFinding], new: list[FlatFinding], names: Names) -> list[str]:
    """Return a sentence for each of the most important changes, or one that says there are none.

    Changes beyond MAX_DESCRIBED are counted in a last line. With several domains, each sentence names its
    own. A domain's only model is compared with its predecessor, even under another name.
    """
    models = models_in(new)
    changes = leading_changes(with_new_model_names(old, models), new)
    has_several_domains = len(models | models_in(old)) > 1
    lines = []
    for change in changes[:MAX_DESCRIBED]:
        prefix = f"{change.finding.domain}: " if has_several_domains else ""
        lines.append(prefix + describe_change(change, names))
    if len(changes) > MAX_DESCRIBED:
        lines.append(f"and {len(changes) - MAX_DESCRIBED:,} more")
    return lines or ["No main figure has changed significantly, and no problem has appeared or gone."]


def _classify(old: FlatFinding, new: FlatFinding, same_rows: set[str]) -> Kind | None:
    """Return the kind of change, or None if the verdict, value and planned changes are the same.

    A new verdict takes precedence. A change is "unjudged" if the planned changes differ, or if a value or
    interval is missing. One within the margin of error is "same_rows" if its domain is in `same_rows`. One
    that exceeds it is "beyond", and any other is "within". Values that differ only by floating-point error
    are the same, as are two missing values.
    """
    if old.verdict != new.verdict:
        return "new_verdict"
    if old.changes != new.changes or (old.value is None) != (new.value is None):
        return "unjudged"
    if old.value is None or math.isclose(old.figure, new.figure, rel_tol=1e-9, abs_tol=1e-12):
        return None
    noise_ratio = difference_over_margin(old, new)
    if noise_ratio is None:
        return "unjudged"
    if noise_ratio > 1:
        return "beyond"
    return "same_rows" if new.domain in same_rows else "within"


def _address(finding: FlatFinding, names: Names) -> str:
    """Return the finding's address, with the field's term for its metric and the study's labels."""
    in_words = finding.updated(
        analysis=finding.analysis and metric_in_words(finding.analysis),
        metric=metric_term(finding.metric),
        feature=finding.feature and names.feature(finding),
        group=finding.group and names.group(finding, finding.group),
    )
    return in_words.address_text


def _state(finding: FlatFinding, names: Names) -> str:
    """Return the finding's value, interval, planned changes and verdict as one text, or "no value"."""
    parts = [] if finding.value is None else [f"{finding.value:.4g}"]
    if finding.low is not None and finding.high is not None:
        parts.append(f"({finding.low:.3g} to {finding.high:.3g})")
    for name, value in (finding.changes or {}).items():
        parts.append(f"{names.feature(finding.updated(feature=name))} to {value}")
    if finding.verdict:
        parts.append(finding.verdict.replace("_", " "))
    return " ".join(parts) or "no value"


def _listed(findings: list[FlatFinding], names: Names) -> list[str]:
    """Return a line with each finding's address and state: problems first, then notices, then the rest."""
    ordered = sorted(findings, key=lambda finding: {"problem": 0, "notice": 1}.get(tone_of(finding) or "", 2))
    return [f"{_address(finding, names)}: {_state(finding, names)}" for finding in ordered]
