"""Evaluate a study's gates against its findings. A gate passes only on evidence that could have breached
it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import model_validator

from auditfolio.errors import suggest
from auditfolio.findings import CROSS, OVERALL, FlatFinding, is_named_group
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.schema import Section, Text
from auditfolio.specs.registry import REPORTERS, metric_of, verdict_of
from auditfolio.specs.spec import DATA, FAILED, NOT_APPLICABLE, STATUS, Metric, Unit

SELECTORS = ("domain", "model", "analysis", "metric", "output", "feature", "group", "at")
# For each domain and analysis, what it is to run on: models, and None for the table.
Due = Mapping[str, Mapping[str, list[str | None]]]

NOT_RUN = "It was not run there: build the whole study."


class Gate(Section):
    analysis: str
    domain: Text | None = None
    model: Text | None = None
    metric: str | None = None
    output: Text | None = None
    feature: Text | None = None
    group: Text | None = None
    at: Text | None = None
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
        return self

    def __str__(self) -> str:
        subject = " ".join(filter(None, (self.analysis, self.metric)))
        scope = [
            f"{name} {value}"
            for name in ("domain", "model", "output", "feature", "group", "at")
            if (value := getattr(self, name))
        ]
        limits = [
            f"{word} {limit:g}"
            for word, limit in (("at least", self.min), ("at most", self.max))
            if limit is not None
        ]
        demand = f"no finding may be “{self.verdict}”" if self.verdict else " and ".join(limits)
        return f"{subject}{' (' + ', '.join(scope) + ')' if scope else ''}: {demand}"

    @property
    def mistake(self) -> str | None:
        """Why no finding could ever breach it, if none could."""
        if self.analysis not in REPORTERS:
            return f"there is no analysis {self.analysis!r}. {suggest(self.analysis, REPORTERS)}"
        known = REPORTERS[self.analysis].by_name
        if self.metric and self.metric not in known:
            return f"{self.analysis} has no metric {self.metric!r}. {suggest(self.metric, known)}"
        if self.metric == STATUS.name and not self.verdict:
            return f"status has no value to limit. Give it the verdict {FAILED.name}."
        limits = [limit for limit in (self.min, self.max) if limit is not None and abs(limit) > 1]
        if (
            limits
            and self.metric
            and (known[self.metric].unit == Unit.SHARE or known[self.metric].is_fraction)
        ):
            return f"{self.metric} is at most 1, so write {limits[0]:g}% as {limits[0] / 100:g}."
        named = [metric for metric in known.values() if self.metric in (None, metric.name)]
        alarms = [verdict.name for metric in named for verdict in metric.verdicts if verdict.tone != "pass"]
        if self.verdict and self.verdict not in alarms:
            cure = suggest(self.verdict, alarms) if alarms else "Give it min or max."
            return f"{self.metric or self.analysis} has no verdict {self.verdict!r} to watch for. {cure}"
        return None

    @property
    def metrics(self) -> list[Metric[Any]]:
        """Those whose findings could breach it."""
        return [
            metric
            for metric in REPORTERS[self.analysis].by_name.values()
            if self.metric in (None, metric.name) and (not self.verdict or metric.verdict(self.verdict))
        ]

    def selects(self, finding: FlatFinding, fields: tuple[str, ...] = SELECTORS) -> bool:
        # A verdict on the table, such as a leak, holds for every model.
        skipped = "model" if self.verdict and finding.get("model") is None else None
        finding = finding | {"output": finding.get("output") or OVERALL} if self.output else finding
        if self.at is not None and "at" in fields and self.at != _as_text(finding.get("at")):
            return False
        return all(
            getattr(self, name) in (None, finding.get(name)) for name in fields if name not in (skipped, "at")
        )

    def is_breached_by(self, finding: FlatFinding) -> bool:
        if finding["metric"] == STATUS.name:
            # An analysis that crashed cannot vouch for anything.
            return self.selects(finding, SELECTORS[:3]) and finding.get("verdict") in (
                FAILED.name,
                self.verdict,
            )
        if not self.selects(finding):
            return False
        if self.verdict:
            return bool(finding.get("verdict") == self.verdict)
        if (value := finding.get("value")) is None:
            # A withheld figure that is known to differ may lie beyond the limit on its side.
            return {"lower": self.min, "higher": self.max}.get(finding.get("direction", "")) is not None
        return (self.min is not None and value < self.min) or (self.max is not None and value > self.max)


def _as_text(at: object) -> str:
    return f"{at:g}" if isinstance(at, float) else str(at)


@dataclass(frozen=True)
class GateResult:
    gate: Gate
    status: Literal["passed", "breached", "unmatched"]
    summary: str
    breaches: list[FlatFinding]


def evaluate(gate: Gate, findings: list[FlatFinding], due: Due) -> GateResult:
    if gate.mistake:
        return GateResult(gate, "unmatched", gate.mistake, [])
    own = [finding for finding in findings if finding["analysis"] == gate.analysis]
    if breaches := [finding for finding in own if gate.is_breached_by(finding)]:
        breaches.sort(key=_plainest)
        return GateResult(gate, "breached", f"findings that breach it: {len(breaches):,}", breaches)
    evidence = list(_evidence(gate, own))
    judged = {(finding["domain"], finding.get("model")) for finding in evidence}
    # Where nothing more can be asked of a model, what was judged of the table holds for it.
    judged |= {
        (finding["domain"], finding.get("model"))
        for finding in own
        if finding["metric"] == STATUS.name and gate.verdict and (finding["domain"], None) in judged
    }
    covered = list(dict.fromkeys(_covered(gate, due)))
    if not covered:
        return GateResult(
            gate, "unmatched", f"it matches no computed finding. {_why_uncovered(gate, due)}", []
        )
    for domain, model in covered:
        if (domain, model) not in judged:
            theirs = [item for item in own if (item["domain"], item.get("model")) == (domain, model)]
            where = f"{model or 'the table'} in {domain}"
            summary = f"it matches no computed finding for {where}. {_why_unjudged(gate, theirs)}"
            return GateResult(gate, "unmatched", summary, [])
    selected = [finding for finding in own if gate.selects(finding)]
    searches = [finding for finding in evidence if not gate.selects(finding)]
    names = {STATUS.name, *(metric.name for metric in gate.metrics)}
    watched = [item for item in selected if item["metric"] in names] + searches
    unasked = sum(item.get("verdict") == NOT_APPLICABLE.name for item in watched)
    undecided = sum(map(_is_open, watched))
    decided = sum(not _is_open(item) for item in evidence)
    notes = {
        "findings checked": len(evidence),
        "inconclusive or not judged": undecided,
        "not applicable": unasked,
        "withheld, so not checked": 0 if gate.verdict else sum("withheld" in finding for finding in selected),
    }
    parts = [f"{name}: {count:,}" for name, count in notes.items() if count]
    if undecided > decided:
        parts[:2] = [
            f"but mostly undecided: {undecided:,} of {undecided + decided:,} findings are inconclusive or "
            "not judged"
        ]
    return GateResult(gate, "passed", "; ".join(parts), [])


def _is_open(finding: FlatFinding) -> bool:
    """Of a question that applies."""
    verdict = verdict_of(finding["analysis"], finding["metric"], finding.get("verdict"))
    return bool(verdict and verdict.tone == "open" and verdict.name != NOT_APPLICABLE.name)


def _plainest(finding: FlatFinding) -> tuple[float, ...]:
    """Sorts first the breaches that name who is harmed: named groups of one attribute, worst first."""
    metric = metric_of(finding["analysis"], finding["metric"])
    if not (metric and metric.is_shortfall and finding.get("value") is not None):
        return (1,)
    is_unnamed, is_crossed = not is_named_group(finding.get("group") or ""), CROSS in finding["feature"]
    return 0, is_unnamed, is_crossed, finding["value"]


def _covered(gate: Gate, due: Due) -> Iterator[tuple[str, str | None]]:
    """Each domain and model, or table, for which the gate needs evidence."""
    for domain, analyses in due.items():
        subjects = [None] if gate.analysis == DATA.name else analyses.get(gate.analysis, [])
        if gate.domain not in (None, domain) or gate.model not in (None, *subjects):
            continue
        # A variant for images or texts does not run on the table.
        metrics = [metric for metric in gate.metrics if not (metric.of_media and None in subjects)]
        for model in (model for model in subjects if model is None or gate.model in (None, model)):
            if any(metric is STATUS or metric.of_table == (model is None) for metric in metrics):
                yield domain, model


def _evidence(gate: Gate, findings: list[FlatFinding]) -> Iterator[FlatFinding]:
    """The findings that could have breached the gate and were judged, and the records of searches for
    such."""
    metrics = {metric.name: metric for metric in gate.metrics}
    witnesses = {name for metric in metrics.values() for name in metric.witnesses} if gate.verdict else set()
    for finding in findings:
        if not gate.selects(finding, tuple(name for name in SELECTORS if name != "metric")):
            continue
        verdict = verdict_of(gate.analysis, finding["metric"], finding.get("verdict"))
        has_figure = finding.get("value") is not None or bool(gate.verdict and "withheld" in finding)
        metric = metrics.get(finding["metric"])
        if STATUS.name in metrics:
            # Any result shows that the analysis neither failed nor was passed over.
            yield finding
        elif verdict and not verdict.is_judgement:
            continue
        elif metric and gate.verdict and (verdict or any(each.tone == "pass" for each in metric.verdicts)):
            yield from [finding] * bool(verdict)
        elif has_figure and (metric or finding["metric"] in witnesses):
            yield finding


def _why_uncovered(gate: Gate, due: Due) -> str:
    if gate.domain and gate.domain not in due:
        return f"There is no domain {gate.domain!r}. {suggest(gate.domain, due)}"
    models = [model for analyses in due.values() for model in analyses.get(gate.analysis, []) if model]
    if gate.model and models and gate.model not in models:
        return f"No finding has the model {gate.model!r}. {suggest(gate.model, models)}"
    if models and all(metric.of_media for metric in gate.metrics):
        return f"{gate.metric} is only for models of images or texts."
    return f"The study does not run {gate.analysis} there."


def _why_unjudged(gate: Gate, findings: list[FlatFinding]) -> str:
    """`findings` are the analysis's, for one model or table."""
    if not findings:
        return NOT_RUN
    if findings[0]["metric"] == STATUS.name:
        return str(findings[0].get("text"))
    for name in ("output", "feature", "group", "at"):
        wanted = getattr(gate, name)
        known = [_as_text(finding[name]) for finding in findings if finding.get(name) is not None]
        if wanted not in (None, OVERALL) and wanted not in known:
            return f"No finding has the {name} {wanted!r}. {suggest(wanted, known) if known else ''}".strip()
    names = [metric.name for metric in gate.metrics]
    if not (selected := [item for item in findings if item["metric"] in names and gate.selects(item)]):
        witnesses = {name for metric in gate.metrics for name in metric.witnesses}
        reason = next((item.get("text") for item in findings if item["metric"] in witnesses), None)
        return f"Nothing was judged for {' or '.join(names)}. {reason or 'The study may not ask for it.'}"
    if any("withheld" in finding for finding in selected):
        return (
            f"The figures that it selects are withheld, to protect a group of fewer than {MIN_PEOPLE} people."
        )
    return "The findings that it selects have too few rows, or no verdict."
