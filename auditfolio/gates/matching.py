"""Which models a gate covers, whether anything was judged for each, and why not."""

from collections.abc import Iterator, Mapping
from typing import Any

from auditfolio.errors import suggest
from auditfolio.findings import OVERALL, FlatFinding
from auditfolio.gates.gate import Gate
from auditfolio.gates.selector import SELECTORS, at_as_text
from auditfolio.specs.registry import verdict_of
from auditfolio.specs.spec import DATA, STATUS, Metric

# For each domain and analysis, what it is to run on: models, and None for the table.
PlannedRuns = Mapping[str, Mapping[str, list[str | None]]]

NOT_RUN = "It was not run there: build the whole study."


def covered(gate: Gate, due: PlannedRuns) -> Iterator[tuple[str, str | None]]:
    """Yield each (domain, model) for which the gate needs evidence. A model of None is the table.

    A table is covered only if one of the gate's metrics is about tables, and a model only if one is about
    models; `status` covers both. A domain that does not run the gate's `model` is skipped entirely. So is any
    other domain than the gate's own, if it names one. The analysis `data` always counts as run on the table.
    Metrics of images or texts are ignored where the analysis runs on the table.
    """
    for domain, analyses in due.items():
        subjects = [None] if gate.analysis == DATA.name else analyses.get(gate.analysis, [])
        if gate.domain not in (None, domain) or gate.model not in (None, *subjects):
            continue
        # A variant for images or texts does not run on the table.
        metrics = [metric for metric in gate.metrics if not (metric.of_media and None in subjects)]
        for model in subjects:
            if model is not None and gate.model not in (None, model):
                continue
            if any(metric is STATUS or metric.of_table == (model is None) for metric in metrics):
                yield domain, model


def evidence(gate: Gate, findings: list[FlatFinding]) -> Iterator[FlatFinding]:
    """Yield the findings that could have breached the gate and were judged, and their witnesses.

    A witness records that a search was run, for a metric that is reported only when something is found.
    Witnesses count only for a gate on a verdict. For a gate on `status`, every selected finding counts.
    """
    metrics = {metric.name: metric for metric in gate.metrics}
    witnesses = {name for metric in metrics.values() for name in metric.witnesses} if gate.verdict else set()
    selectors = tuple(name for name in SELECTORS if name != "metric")
    for finding in findings:
        if not gate.selects(finding, selectors):
            continue
        # For a gate on `status`, any result shows that the analysis neither failed nor was passed over.
        if STATUS.name in metrics or _is_evidence(gate, finding, metrics.get(finding.metric), witnesses):
            yield finding


def _is_evidence(gate: Gate, finding: FlatFinding, metric: Metric[Any] | None, witnesses: set[str]) -> bool:
    """Whether a selected finding shows that the gate's question was tested.

    `metric` is the finding's metric if that could breach the gate, and else None. A verdict that is no
    judgement, such as too_few, never counts. A gate on a verdict accepts any other verdict of `metric`, and
    requires one if `metric` can pass. Otherwise a finding of `metric` or of a witness needs a value or, for a
    gate on a verdict, a withheld one.
    """
    verdict = verdict_of(gate.analysis, finding.metric, finding.verdict)
    if verdict and not verdict.is_judgement:
        return False
    if metric and gate.verdict:
        if verdict:
            return True
        # A metric that can pass was not tested unless its finding has a verdict.
        if any(each.tone == "pass" for each in metric.verdicts):
            return False
    has_figure = finding.value is not None or bool(gate.verdict and finding.withheld)
    return has_figure and (metric is not None or finding.metric in witnesses)


def why_uncovered(gate: Gate, due: PlannedRuns) -> str:
    """Return a sentence that says why the gate covers no model or table of the study.

    It gives the first reason that applies: an unknown domain, an unknown model (each with a suggestion), a
    metric that is only for images or texts, or else that the study does not run the analysis there.
    """
    if gate.domain and gate.domain not in due:
        return f"There is no domain {gate.domain!r}. {suggest(gate.domain, due)}"
    models = [model for analyses in due.values() for model in analyses.get(gate.analysis, []) if model]
    if gate.model and models and gate.model not in models:
        return f"No finding has the model {gate.model!r}. {suggest(gate.model, models)}"
    if models and all(metric.of_media for metric in gate.metrics):
        return f"{gate.metric} is only for models of images or texts."
    return f"The study does not run {gate.analysis} there."


def why_no_evidence(gate: Gate, findings: list[FlatFinding]) -> str:
    """Return why the gate has no evidence in `findings`, which are its analysis's for one model or table.

    It is NOT_RUN if there are none, and the first finding's own text if that is a status. Otherwise it names
    a selector that no finding has, or says that nothing was tested for the gate's metrics, quoting any
    witness. Failing those, it says that the selected findings have too few rows or no verdict.
    """
    if not findings:
        return NOT_RUN
    if findings[0].metric == STATUS.name:
        return str(findings[0].text)
    if unknown_selector := _unknown_selector(gate, findings):
        return unknown_selector
    names = [metric.name for metric in gate.metrics]
    if not any(finding.metric in names and gate.selects(finding) for finding in findings):
        witnesses = {name for metric in gate.metrics for name in metric.witnesses}
        reason = next((finding.text for finding in findings if finding.metric in witnesses), None)
        return f"Nothing was tested for {' or '.join(names)}. {reason or 'The study may not ask for it.'}"
    return "The findings that it selects have too few rows, or no verdict."


def _unknown_selector(gate: Gate, findings: list[FlatFinding]) -> str | None:
    """Return a message if the gate names an output, feature, group or `at` that no finding has.

    Only the first is reported, and OVERALL always counts as known.
    """
    for name in ("output", "feature", "group", "at"):
        wanted = getattr(gate, name)
        known = [at_as_text(value) for finding in findings if (value := getattr(finding, name)) is not None]
        if wanted not in (None, OVERALL) and wanted not in known:
            return f"No finding has the {name} {wanted!r}. {suggest(wanted, known) if known else ''}".strip()
    return None
