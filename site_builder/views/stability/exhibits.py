"""The charts and tables of the page."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart, model_series, series
from auditfolio.site_builder.charts.timeline import Line, timeline
from auditfolio.site_builder.components.badges import badge, is_problem
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import ANY, Results, grouped, size
from auditfolio.site_builder.text.numbers import DECIMAL, counted, listed
from auditfolio.site_builder.text.searches import sentence
from auditfolio.site_builder.views.stability.sentences import (
    input_word,
    moved,
    span,
    step_of,
    style_of,
    subject,
)

# What matters most to a reader comes first.
MEASURES = (
    "selection_rate",
    "mean_prediction",
    "auc",
    "accuracy",
    "mae",
    "selection_gap",
    "prediction_gap",
    "bias",
    "score_psi",
    "psi",
)
MOST_CHARTS, MOST_LINES = 6, 4
CHANCE = "chance alone"


def layout(results: Results) -> dict[str, Any]:
    """The plot data that are the same for the table and every model."""
    return next(artifact.plot for artifact in results.artifacts.values() if artifact.plot)


def periods(results: Results) -> list[str]:
    return list(layout(results)["periods"])


def changes(results: Results, verdict: object = ANY) -> list[list[Finding]]:
    """Each with the models that show it. The largest of each comes first."""

    def height(finding: Finding) -> float:
        step = step_of(finding)
        return 0 if step.before is None or step.after is None else abs(step.after - step.before)

    found = sorted(
        results.find(*MEASURES, verdict=verdict),
        key=lambda item: (MEASURES.index(item.metric), -height(item)),
    )
    alike = grouped(found, lambda item: (*measure(item), item.at, item.verdict, step_of(item).way))
    return list(alike.values())


def measure(finding: Finding) -> tuple[str | None, ...]:
    return finding.metric, finding.output, finding.feature, finding.group


def what_moved(results: Results) -> Table:
    words, order, rows = results.words, periods(results), []
    for first, *others in sorted(changes(results), key=lambda group: order.index(str(group[0].at))):
        step = step_of(first)
        notes = [f"{span(step.later)} against {span(step.earlier)}"]
        notes += [f"it may have begun anywhere from {span(step.began)}"] * (step.began[0] != step.began[1])
        likewise = (f"also {listed(words.model(item.model) for item in others)}",) * bool(others)
        said = Entry(sentence(moved(first, words)), tuple(notes), badge(first))
        rows.append((str(first.at), [said, Entry(words.model(first.model), likewise)]))
    return Table(["From", "What moved", "Of"], rows)


def charts(results: Results, *metrics: str) -> Iterator[tuple[str, Chart]]:
    """One for each measure, with a line for each model. Of many, those that moved come first."""
    words, measures = results.words, _chartable(results, metrics)
    if len(measures) > MOST_CHARTS:
        measures.sort(key=lambda findings: (not any(map(is_problem, findings)), bool(findings[0].output)))
    for findings in measures[:MOST_CHARTS]:
        lines = [
            Line(words.model(model), model_series(words.domain, model), _by_period(own))
            for model, own in grouped(findings, lambda item: item.model).items()
        ]
        first = findings[0]
        if first.metric == "outcome_rate":
            # Every model has the same figures, where they are not withheld.
            lines = [Line("Real", series(0, "Real"), _by_period(sorted(findings, key=_has_figure)))]
        name = " ".join(filter(None, measure(first)))
        yield name, _chart(results, subject(first, words), findings, lines)


def _has_figure(finding: Finding) -> bool:
    return finding.value is not None


def _chartable(results: Results, metrics: tuple[str, ...]) -> list[list[Finding]]:
    found = sorted(results.find(*metrics), key=lambda item: metrics.index(item.metric))
    return [findings for findings in grouped(found, measure).values() if any(map(_has_figure, findings))]


def not_charted(results: Results, *metrics: str) -> str:
    shown = len(_chartable(results, metrics))
    rest, withheld = shown - MOST_CHARTS, len(grouped(results.find(*metrics), measure)) - shown
    notes = [f"The figures of {counted(rest, 'further measure')} are in findings.csv."] * (rest > 0)
    notes += [f"Withheld in every period, and so not charted: {counted(withheld, 'measure')}."] * bool(
        withheld
    )
    return " ".join(notes)


def input_chart(results: Results) -> Chart | None:
    inputs = _inputs(results)[:MOST_LINES]
    labels = [results.words.label(findings[0].feature) for findings in inputs]
    lines = [
        Line(label, series(place, label), _by_period(findings))
        for place, (label, findings) in enumerate(zip(labels, inputs, strict=True))
    ]
    shown = [finding for findings in inputs for finding in findings]
    return (
        _chart(results, f"the {input_word(results.words)}s that differ most", shown, lines) if lines else None
    )


def input_table(results: Results) -> Table:
    def show(finding: Finding) -> Entry:
        chance = finding.detail.by_chance
        note = f"{CHANCE} can give {DECIMAL.number(chance)}" if chance else ""
        return replace(entry(finding, DECIMAL, f"in {finding.at}", note), verdict=None)

    rows = []
    for findings in _inputs(results):
        drifts = list(filter(is_problem, findings))
        begun = (
            Entry(listed(str(item.at) for item in drifts), verdict=badge(drifts[0])) if drifts else Entry("–")
        )
        label = results.words.label(findings[0].feature)
        rows.append((label, [begun, show(max(findings, key=size)), show(findings[-1])]))
    against = f"PSI against {baseline_of(results, 'psi')}"
    return Table(
        [input_word(results.words).capitalize(), "Drift from", f"Highest {against}", f"Latest {against}"],
        rows,
    )


def baseline_of(results: Results, metric: str) -> str:
    """What a PSI is measured against. Models can differ in that."""
    models = grouped(results.find(metric), lambda item: str(item.detail.baseline))
    if len(models) == 1:
        return next(iter(models))
    return listed(
        f"{name} ({results.words.models(item.model for item in own)})" for name, own in models.items()
    )


def _inputs(results: Results) -> list[list[Finding]]:
    def rank(findings: list[Finding]) -> tuple[bool, float]:
        excess = max(item.figure / (item.detail.by_chance or 1) for item in findings)
        return any(map(is_problem, findings)), excess

    return sorted(grouped(results.find("psi"), measure).values(), key=rank, reverse=True)


def _by_period(findings: list[Finding]) -> dict[str, Finding]:
    return {str(finding.at): finding for finding in findings}


def _chart(results: Results, what: str, findings: list[Finding], lines: list[Line]) -> Chart:
    first, guide = findings[0], None
    if first.detail.baseline:
        what = f"PSI of {what}, against {baseline_of(results, first.metric)}"
        by_period = grouped((item for item in findings if item.detail.by_chance), lambda item: str(item.at))
        guide = CHANCE, {at: max(item.detail.by_chance for item in each) for at, each in by_period.items()}
    title = sentence(what).removesuffix(".")
    return timeline(title, "Period", periods(results), lines, style_of(first, results.words), guide)
