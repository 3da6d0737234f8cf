"""`auditfolio diff`: what changed between two audits, and what is within the noise."""

import math
from collections import Counter

from auditfolio.artifacts import PLACE
from auditfolio.catalogue import ANALYSES
from auditfolio.gates import Record
from auditfolio.summary import Summary

KEY = (*PLACE, "attribute", "rank", "question")
ALARMS = tuple(
    {"failed", *(word for entry in ANALYSES.values() for word in entry.alarms)} - {"inconclusive", "too_few"}
)
# Their `at` moves with the scores, so they are matched by their order.
MOVING = ("conditional_frequencies", "calibration", "accuracy", "widest_gap")
FIRST = ("performance", "fairness")


def diff(old: list[Record], new: list[Record]) -> Summary:
    before, after = _by_place(old), _by_place(new)
    # Points on curves and single cases are many, so they are listed after the figures that sum them up.
    order = sorted(
        after,
        key=lambda place: (
            bool({"at", "row"} & set(after[place])),
            after[place].get("analysis") not in FIRST,
        ),
    )
    changes: dict[str, list[str]] = {kind: [] for kind in HEADINGS}
    same = 0
    for place in order:
        if place not in before:
            changes["added"] += [_alone(after[place])]
        elif kind := _classify(before[place], after[place]):
            changes[kind].append(f"{_name(after[place])}: {_state(before[place])} → {_state(after[place])}")
        else:
            same += 1
    changes["removed"] = [_alone(finding) for place, finding in before.items() if place not in after]
    for kind in ("added", "removed"):
        changes[kind].sort(key=lambda line: not line.endswith(ALARMS))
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


def _by_place(findings: list[Record]) -> dict[tuple[str, int], Record]:
    seen: Counter[str] = Counter()
    placed = {}
    for finding in findings:
        names = [name for name in KEY if name != "at" or finding["metric"] not in MOVING]
        place = repr([finding.get(name) for name in names])
        seen[place] += 1
        placed[place, seen[place]] = {name: value for name, value in finding.items() if value is not None}
    return placed


def _classify(old: Record, new: Record) -> str | None:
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


def _name(finding: Record) -> str:
    return " / ".join(str(finding[name]) for name in PLACE if name in finding)


def _state(finding: Record) -> str:
    parts = [f"{finding['value']:.4g}"] if "value" in finding else []
    parts += (
        [f"({finding['low']:.3g} to {finding['high']:.3g})"] if "low" in finding and "high" in finding else []
    )
    parts += [f"{name} to {value}" for name, value in finding.get("changes", {}).items()]
    return " ".join([*parts, finding.get("verdict", "")]).strip() or "no value"


def _alone(finding: Record) -> str:
    return f"{_name(finding)}: {_state(finding)}"
