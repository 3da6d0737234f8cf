"""Forest plots and tables of the results by stratum."""

from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.dot_plot import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import is_problem
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.numbers import DECIMAL, capitalised
from auditfolio.site_builder.views.strata.phrases import NAMES, SUMMARIES, name_of, style_of
from auditfolio.specs.analyses.strata import CALIBRATION, NEW_STRATUM_AUC, POOLED_AUC

# A forest plot draws at most this many points. Its table has every stratum.
MOST_POINTS = 64
# The metrics of the table, which leaves the operating point to its own.
COLUMNS = ("rows", "base_rate", "selection_rate", "auc", "brier", *CALIBRATION, "rmse", "mae", "bias", "r2")
IDEALS = {"calibration_intercept": 0, "calibration_slope": 1}


def forest(results: Results, feature: str, metric: str) -> Chart | None:
    """Return a forest plot of a metric, with the lowest stratum first, or None if nothing can be drawn.

    A plot of the AUC begins with the pooled AUC and the prediction interval for a new stratum. If there are
    too many strata to draw, those with a problem are kept first.
    """
    words = results.words
    label = words.label(feature)
    summaries = results.find(*SUMMARIES, feature=feature, value=ANY) if metric == "auc" else []
    strata = results.find(metric, feature=feature)
    strata.sort(key=lambda item: (item.value is None, not is_problem(item), item.value or 0))
    names = {POOLED_AUC.name: "All, pooled", NEW_STRATUM_AUC.name: f"A new {label}"}
    style = style_of(metric, words)

    def name(finding: Finding) -> str:
        return names.get(finding.metric) or f"{label}: {words.group(feature, finding.group)}"

    def cell(finding: Finding) -> Entry:
        others = getattr(finding.detail, "others", None)
        if finding.metric == NEW_STRATUM_AUC.name:
            return entry(finding, style, "95% prediction interval")
        return entry(finding, style, "" if others is None else f"other strata: {DECIMAL.number(others)}")

    most = MOST_POINTS // len(results.models)
    measure = name_of(metric, words, results.models[0].name) if len(results.models) == 1 else NAMES[metric]
    title = f"{capitalised(measure)} by {label} (forest plot)"
    if summaries:
        title += f". The bar for a new {label} is a 95% prediction interval"
    if len({item.group for item in strata}) + 2 > most:
        title += ". The table has every stratum"
    x_title = f"{measure}{f' in{style.unit}' if style.unit else ''}, with 95% CI"
    findings = summaries + strata
    chart = dots(
        results, findings, name, style, title, x_title, most, zero=False, mark=IDEALS.get(metric), show=cell
    )
    if chart and summaries:
        labels = chart.figure["layout"]["yaxis"]["ticktext"]
        labels[:2] = (f"<b>{each}</b>" for each in labels[:2])
    return chart


def table(results: Results, feature: str, model: str) -> Table:
    """Return one model's table, with a row for each stratum and a column for each metric that it has."""
    words = results.words
    metrics = [metric for metric in COLUMNS if results.find(metric, feature=feature, model=model)]

    def cell(finding: Finding | None) -> Entry:
        if finding is None:
            return Entry("–")
        shown = entry(finding, style_of(finding.metric, words))
        return replace(shown, notes=tuple(note for note in shown.notes if not note.startswith("n = ")))

    rows = []
    for group, found in grouped(
        results.find(*metrics, feature=feature, model=model), lambda item: item.group
    ).items():
        by_metric = {finding.metric: finding for finding in found}
        rows.append((words.group(feature, group), [cell(by_metric.get(metric)) for metric in metrics]))
    headings = ["Rows" if metric == "rows" else capitalised(NAMES[metric]) for metric in metrics]
    return Table([words.label(feature), *headings], rows, name=f"by {feature}")
