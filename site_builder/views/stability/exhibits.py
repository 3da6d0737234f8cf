"""The charts and tables of the stability page."""

from collections.abc import Iterator
from dataclasses import replace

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
    level_of,
    moved,
    span,
    step_of,
    stepped,
    style_of,
    subject,
)
from auditfolio.specs.plots.stability import PeriodsPlot
from auditfolio.verdicts import VerdictName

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
MOST_CHARTS = 6
MOST_LINES = 4
BY_CHANCE = "random variation"


def layout(results: Results) -> PeriodsPlot:
    """Return the periods' plot data, which every artifact shares, from the first artifact that has any."""
    return next(filter(None, (results.plot_of(model, PeriodsPlot) for model in results.artifacts)))


def periods(results: Results) -> list[str]:
    """Return the periods' labels, in order of time."""
    return list(layout(results)["periods"])


def changes(results: Results, verdict: VerdictName | None = None) -> list[list[Finding]]:
    """Return one list for each change with this verdict, holding the findings of the models that show it.

    A `verdict` of None means any. The lists are in the order of `MEASURES`, and then from the largest step
    down. Models share a list if they have the same measure, period, verdict and direction.
    """

    def height(finding: Finding) -> float:
        step = step_of(finding)
        return 0 if step.before is None or step.after is None else abs(step.after - step.before)

    found = sorted(
        results.find(*MEASURES, verdict=verdict or ANY),
        key=lambda item: (MEASURES.index(item.metric), -height(item)),
    )
    alike = grouped(found, lambda item: (*measure(item), item.at, item.verdict, step_of(item).way))
    return list(alike.values())


def measure(finding: Finding) -> tuple[str | None, ...]:
    """Return the key that identifies what a finding measures, whatever its model and period."""
    return finding.metric, finding.output, finding.feature, finding.group


def what_moved(results: Results) -> Table:
    """Return a table of every change, in order of time.

    Slight changes and returns are listed as well as drifts. Models with the same change share a row, which
    has the first one's figures.
    """
    words = results.words
    order = periods(results)
    rows = []
    for first, *others in sorted(changes(results), key=lambda group: order.index(str(group[0].at))):
        step = step_of(first)
        notes = []
        if step.began[0] != step.began[1]:
            notes.append(f"It may have begun at any time from {span(step.began)}")
        likewise = (f"also {listed(words.model(item.model) for item in others)}",) if others else ()
        change = Entry(sentence(moved(first, words)), tuple(notes), badge(first))
        rows.append((str(first.at), [change, Entry(words.model(first.model), likewise)]))
    return Table(["From", "What changed", "Model"], rows)


def of_drift(results: Results, alike: list[Finding]) -> dict[str, Table | Chart | None]:
    """Return a table of the levels before and after a drift, and its timeline, keyed by name.

    `alike` has each model's finding, and one with no level before gets no row. An input's drift gets the
    chart of the top inputs. Any other timeline is None if `charts` leaves the measure out.
    """
    words = results.words
    first = alike[0]
    name = " ".join(filter(None, measure(first)))

    def level(value: float | None, ends: tuple[str, str], finding: Finding) -> Entry:
        return Entry("–" if value is None else level_of(value, finding, words), (span(ends),))

    rows = [
        (
            words.model(item.model),
            [level(step.before, step.earlier, item), level(step.after, step.later, item)],
        )
        for item in alike
        if (step := step_of(item)).before is not None
    ]
    what = sentence(stepped(first, words)[0]).removesuffix(".")
    levels = Table([what, "Mean before", "Mean after"], rows)
    if first.metric == "psi":
        return {f"{name} {first.at} levels": levels, "psi": input_chart(results)}
    timeline_of = dict(charts(results, first.metric))
    return {f"{name} {first.at} levels": levels, name: timeline_of.get(name)}


def charts(results: Results, *metrics: str) -> Iterator[tuple[str, Chart]]:
    """Yield a name and a timeline for each measure of these metrics, with a line for each model.

    Measures with no value are skipped. At most `MOST_CHARTS` are yielded, preferring those that drifted and
    then those of the whole model. The actual outcome rate has a single line.
    """
    words = results.words
    measures = _chartable(results, metrics)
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
            lines = [Line("Actual", series(0, "Actual"), _by_period(sorted(findings, key=_has_figure)))]
        name = " ".join(filter(None, measure(first)))
        yield name, _chart(results, subject(first, words), findings, lines)


def _has_figure(finding: Finding) -> bool:
    return finding.value is not None


def _chartable(results: Results, metrics: tuple[str, ...]) -> list[list[Finding]]:
    """Return the findings of each measure that has at least one value, in the order of `metrics`."""
    found = sorted(results.find(*metrics), key=lambda item: metrics.index(item.metric))
    return [findings for findings in grouped(found, measure).values() if any(map(_has_figure, findings))]


def not_charted(results: Results, *metrics: str) -> str:
    """Return sentences that count the measures that `charts` leaves out, or an empty string.

    One sentence counts those beyond MOST_CHARTS, and another those that every period withholds.
    """
    shown = len(_chartable(results, metrics))
    rest = shown - MOST_CHARTS
    withheld = len(grouped(results.find(*metrics), measure)) - shown
    notes = []
    if rest > 0:
        notes.append(f"The figures of {counted(rest, 'further measure')} are in findings.csv.")
    if withheld:
        notes.append(f"There is no chart for {counted(withheld, 'measure')} that every period withholds.")
    return " ".join(notes)


def input_chart(results: Results) -> Chart | None:
    """Return a timeline of the population stability index (PSI) of the top inputs, or None if none.

    It draws up to MOST_LINES inputs: those that drifted, and then those with the highest PSI relative to
    chance.
    """
    inputs = _inputs(results)[:MOST_LINES]
    labels = [results.words.label(findings[0].feature) for findings in inputs]
    lines = [
        Line(label, series(index, label), _by_period(findings))
        for index, (label, findings) in enumerate(zip(labels, inputs, strict=True))
    ]
    shown = [finding for findings in inputs for finding in findings]
    return (
        _chart(results, f"the {input_word(results.words)}s that changed most", shown, lines)
        if lines
        else None
    )


def input_table(results: Results) -> Table:
    """Return a table of each input's highest and latest PSI, and the periods in which drift began.

    Drifted inputs come first, and then those with the highest PSI relative to chance.
    """

    def show(finding: Finding) -> Entry:
        by_chance = finding.detail.by_chance
        note = f"{BY_CHANCE} can reach {DECIMAL.number(by_chance)}" if by_chance else ""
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
    """Return the name of the baseline for this PSI, or each model's baseline if they differ.

    It is "" if the metric has no findings.
    """
    models = grouped(results.find(metric), lambda item: str(item.detail.baseline))
    if len(models) == 1:
        return next(iter(models))
    return listed(
        f"{name} ({results.words.models(item.model for item in own)})" for name, own in models.items()
    )


def _inputs(results: Results) -> list[list[Finding]]:
    """Return each input's PSI findings, with drifted inputs first and then by PSI relative to chance."""

    def rank(findings: list[Finding]) -> tuple[bool, float]:
        excess = max(item.figure / (item.detail.by_chance or 1) for item in findings)
        return any(map(is_problem, findings)), excess

    return sorted(grouped(results.find("psi"), measure).values(), key=rank, reverse=True)


def _by_period(findings: list[Finding]) -> dict[str, Finding]:
    """Return the findings by their period's label. Of several in one period, the last is kept."""
    return {str(finding.at): finding for finding in findings}


def _chart(results: Results, what: str, findings: list[Finding], lines: list[Line]) -> Chart:
    """Return a timeline of `lines`. For a PSI, it adds a guide at the level that chance alone can give."""
    first = findings[0]
    guide = None
    if first.detail.baseline:
        what = f"PSI of {what}, against {baseline_of(results, first.metric)}"
        by_period = grouped((item for item in findings if item.detail.by_chance), lambda item: str(item.at))
        guide = (
            BY_CHANCE,
            {at: max(item.detail.by_chance for item in each) for at, each in by_period.items()},
        )
    title = sentence(what).removesuffix(".")
    if any(is_problem(point) for line in lines for point in line.points.values()):
        title += " (a red ring marks where a drift begins)"
    return timeline(title, "Period", periods(results), lines, style_of(first, results.words), guide)
