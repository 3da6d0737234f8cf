"""Hold findings against a study's gates."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import model_validator

from auditfolio.catalogue import ANALYSES, Analysis
from auditfolio.errors import suggest
from auditfolio.schema import Section, Text

Record = dict[str, Any]
SELECTORS = ("domain", "model", "analysis", "metric", "feature", "group")


class Gate(Section):
    analysis: str
    domain: Text | None = None
    model: Text | None = None
    metric: str | None = None
    feature: Text | None = None
    group: Text | None = None
    verdict: str | None = None
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        limited = self.min is not None or self.max is not None
        if limited == bool(self.verdict):
            raise ValueError("give either a verdict, or min or max")
        if limited and not self.metric:
            raise ValueError("min and max need a metric, such as auc")
        known = (*ANALYSES.get(self.analysis, Analysis()).alarms, "failed", "not_applicable")
        if self.verdict and self.verdict not in known:
            raise ValueError(
                f"{self.analysis} has no verdict {self.verdict!r}. {suggest(self.verdict, known)}"
            )
        if self.verdict and self.metric in ("one_decision", "dependence_gap", "no_plan"):
            raise ValueError(
                f"{self.metric} is there only when something is wrong. Remove metric: the verdict is enough"
            )
        return self

    def __str__(self) -> str:
        subject = " ".join(filter(None, (self.analysis, self.metric)))
        scope = [
            f"{name} {value}"
            for name in ("domain", "model", "feature", "group")
            if (value := getattr(self, name))
        ]
        limits = [
            f"{word} {limit:g}"
            for word, limit in (("at least", self.min), ("at most", self.max))
            if limit is not None
        ]
        demand = f"no finding may be “{self.verdict}”" if self.verdict else " and ".join(limits)
        return f"{subject}{' (' + ', '.join(scope) + ')' if scope else ''}: {demand}"

    def selects(self, finding: Record, fields: tuple[str, ...] = SELECTORS) -> bool:
        return all(getattr(self, name) in (None, finding.get(name)) for name in fields)

    def is_breached_by(self, finding: Record) -> bool:
        if self.verdict:
            return bool(finding.get("verdict") == self.verdict)
        if (value := finding.get("value")) is None:
            # A disparity whose figure is withheld may lie beyond the limit on its side, so it cannot pass.
            limits = {"lower": self.min, "higher": self.max}
            return limits.get(finding.get("direction", "")) is not None
        return (self.min is not None and value < self.min) or (self.max is not None and value > self.max)


@dataclass(frozen=True)
class Held:
    gate: Gate
    status: Literal["passed", "breached", "unmatched"]
    summary: str
    breaches: list[Record]


def hold(gate: Gate, findings: list[Record]) -> Held:
    selected = [finding for finding in findings if gate.selects(finding)]
    # A search that finds nothing leaves only the record that it ran.
    searches = [item for item in findings if gate.verdict and item["metric"] == f"{gate.metric}_checks"]
    searches = [
        item for item in searches if gate.selects(item, SELECTORS[:3]) and not (gate.feature or gate.group)
    ]
    statuses = [item for item in findings if item["metric"] == "status" and gate.selects(item, SELECTORS[:3])]
    # An analysis that crashed cannot vouch for anything.
    breaches = [item for item in statuses if item.get("verdict") in ("failed", gate.verdict)]
    breaches += [item for item in selected if item["metric"] != "status" and gate.is_breached_by(item)]
    if breaches:
        return Held(gate, "breached", f"findings that breach it: {len(breaches):,}", breaches)
    judged = [item for item in selected + searches if _is_judged(item, gate)]
    if gate.analysis == "fairness" and gate.verdict in ANALYSES["fairness"].alarms:
        judged = [item for item in judged if item.get("verdict")]
    if not judged:
        return Held(
            gate, "unmatched", f"it matches no computed finding. {_why_none(gate, findings, statuses)}", []
        )
    doubtful = sum(item.get("verdict") in ("inconclusive", "too_few") for item in selected)
    notes = [f"findings checked: {len(judged):,}"]
    notes += [f"inconclusive or too few rows: {doubtful:,}"] if doubtful else []
    if not gate.verdict and (withheld := sum("withheld" in item for item in selected)):
        notes.append(f"withheld, so not checked: {withheld:,}")
    notes += [f"not applicable to {item['model'] or 'the table'} in {item['domain']}" for item in statuses]
    return Held(gate, "passed", "; ".join(notes), [])


def _is_judged(finding: Record, gate: Gate) -> bool:
    """A finding whose figures are withheld keeps its verdict, which is all that a verdict gate needs."""
    if finding.get("verdict") == "too_few":
        return False
    return finding.get("value") is not None or bool(
        gate.verdict and "withheld" in finding and finding.get("verdict")
    )


def _why_none(gate: Gate, findings: list[Record], statuses: list[Record]) -> str:
    if statuses:
        return str(statuses[0].get("text"))
    for count, name in enumerate(SELECTORS):
        wanted = getattr(gate, name)
        known = [item[name] for item in findings if item.get(name) and gate.selects(item, SELECTORS[:count])]
        if wanted is not None and wanted not in known:
            return f"No finding has the {name} {wanted!r}. {suggest(wanted, known) if known else ''}".strip()
    if any("withheld" in item for item in findings if gate.selects(item)):
        return "The figures that it selects are withheld, to protect a group of fewer than 10 people."
    return "The findings that it selects have too few rows, or no verdict."
