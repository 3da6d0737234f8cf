"""Multiclass performance: accuracy, log loss, metrics by class, and the confusion matrix."""

from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.charts.figure import Chart, text
from auditfolio.site_builder.charts.heatmap import heatmap
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import ANY, Results, size
from auditfolio.site_builder.text.numbers import COUNT, DECIMAL, PERCENT, WHY_WITHHELD, Style
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance.alarms import flattered
from auditfolio.specs.analyses.performance import Constant, Majority
from auditfolio.specs.plots.performance import ConfusionMatrixPlot
from auditfolio.specs.tasks import tasks_of
from auditfolio.verdicts import VerdictName

# Beyond this many classes, a cell is too small for its figure, and tables start with the worst class.
FEW_CLASSES = 12
# In pixels: a cell that holds only a colour, and the room for the labels.
SMALL_CELL = 13
MARGINS = 220
MISTAKES_LISTED = 8
RECALL = "true_positive_rate"
AGAINST_MAJORITY: dict[VerdictName, str] = {"suspect": "far worse", "inconclusive": "not shown to be better"}


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    if finding.metric == "log_loss":
        return (
            f"{model} has a log loss of {DECIMAL.full(finding)}, where the same chances for all give "
            f"{DECIMAL.number(finding.detail.constant)}; lower is better."
        )
    return (
        f"{model} picks the right class for {PERCENT.full(finding)} of {words.rows}, where always picking "
        f"the commonest gives {PERCENT.number(finding.detail.majority)}."
    )


def _of_classes(results: Results) -> list[Results]:
    """Return the results for each class that has any, in the outcome's order of classes."""
    classes = results.words.domain.outcome.classes
    return [results.by_output[name] for name in classes if name in results.by_output]


def _lowest_recall(results: Results, model: object = ANY) -> Finding | None:
    """Return the lowest known recall of any class, or None if none is known."""
    recalls = (item for each in _of_classes(results) for item in each.find(RECALL, model=model, value=ANY))
    return min(recalls, key=size, default=None)


def _count_unknown_recalls(results: Results, model: object = ANY) -> int:
    """Count the classes without a recall. They are rare or seldom predicted, so they may be the worst."""
    return sum(
        not each.has_findings or bool(each.find(RECALL, model=model, value=None))
        for each in _of_classes(results)
    )


def sentences(results: Results) -> list[str]:
    """Return a sentence on accuracy and, if possible, one on weak models or the lowest recall."""
    words = results.words
    accuracies = results.find("accuracy", value=ANY)
    if not accuracies:
        return [f"The accuracy is {WHY_WITHHELD}."]
    opening = (
        f"The right class is picked for {words.across(PERCENT, accuracies)} of {words.rows}, against "
        f"{PERCENT.number(accuracies[0].detail.majority, 0)} for always picking the commonest."
    )
    for verdict, how in AGAINST_MAJORITY.items():
        if weak := results.find("accuracy", verdict=verdict):
            return [opening, f"That is {how} for {words.models(item.model for item in weak)}."]
    if not (least := _lowest_recall(results)):
        return [opening]
    unknown = "; rarer classes may fare worse" if _count_unknown_recalls(results) else ""
    return [
        opening,
        f"{words.model(least.model)} misses {PERCENT.number(1 - least.figure, 0)} of "
        f"{words.of_output(least.output).positive} cases{unknown}.",
    ]


def overview(results: Results) -> Table:
    """Return a table of each model's accuracy and log loss, beside those of a constant prediction."""
    names = {"accuracy": "The right class is picked (accuracy)", "log_loss": "Log loss (lower is better)"}

    def show(finding: Finding) -> Entry:
        if isinstance(finding.detail, Majority):
            return entry(finding, PERCENT, f"always the commonest: {PERCENT.number(finding.detail.majority)}")
        if isinstance(finding.detail, Constant):
            return entry(
                finding, DECIMAL, f"the same chances for all: {DECIMAL.number(finding.detail.constant)}"
            )
        return entry(finding, DECIMAL)

    return side_by_side(results, results.find(*names), lambda finding: names[finding.metric], show)


def by_class(results: Results, metric: str, corner: str, style: Style) -> Table:
    """Return a table of the metric by class and model, in which each class links to its page.

    `corner` heads the first column. The table has no rows if no class has the metric.
    """
    classes = _of_classes(results)
    if not any(each.find(metric) for each in classes):
        return Table([corner], [])
    if len(classes) > FEW_CLASSES:
        classes.sort(key=lambda each: min(map(size, each.find(metric, value=ANY)), default=1))
    named = {results.words.class_name(str(each.output)): each for each in classes}

    def cell(each: Results, card: ModelCard) -> Entry:
        finding = each.one(metric, model=card.name)
        return entry(finding, style) if finding else Entry("–")

    return Table(
        [corner, *(card.label for card in results.models)],
        [(name, [cell(each, card) for card in results.models]) for name, each in named.items()],
        {name: each.page for name, each in named.items()},
    )


def _matrix(results: Results, card: ModelCard) -> tuple[list[str], list[str], list[list[float]]]:
    """Return the true classes, the predicted classes, and the counts with shape (true, predicted)."""
    plot = results.plot_of(card.name, ConfusionMatrixPlot)

    def names(classes: list[str | None]) -> list[str]:
        return ["other classes" if name is None else results.words.class_name(name) for name in classes]

    return names(plot["actual"]), names(plot["picked"]), plot["counts"]


def mistakes(results: Results, card: ModelCard) -> Table:
    """Return a table of the commonest confusions between two classes.

    Pooled classes are left out, since their cells mix right and wrong predictions.
    """
    plot = results.plot_of(card.name, ConfusionMatrixPlot)
    name = results.words.class_name
    cells = [
        (count, count / sum(line), f"“{name(actual)}” taken for “{name(picked)}”")
        for actual, line in zip(plot["actual"], plot["counts"], strict=True)
        for picked, count in zip(plot["picked"], line, strict=True)
        if count >= MIN_PEOPLE and actual != picked and actual is not None and picked is not None
    ]
    return Table(
        ["Commonest mistakes", results.words.rows.capitalize(), "Share of the real class"],
        [
            (label, [Entry(COUNT.number(count)), Entry(PERCENT.number(share, 0))])
            for count, share, label in sorted(cells, reverse=True)[:MISTAKES_LISTED]
        ],
    )


def confusion(results: Results, card: ModelCard) -> Chart:
    """Return a heat map of the confusion matrix, with each true class normalised to 100%."""
    actual, picked, counts = _matrix(results, card)
    title = f"Confusion matrix of {card.label}: each line is a real class, and adds up to 100%"
    if commonest := mistakes(results, card).rows:
        label, (count, _) = commonest[0]
        title = f"The commonest mistake is {label} ({count.text} {results.words.rows}). {title}"
    shares = [[count / (sum(line) or 1) for count in line] for line in counts]
    drawing = heatmap(title, "picked", "real", picked, actual, shares).figure
    (trace,) = drawing["data"]
    layout = drawing["layout"]
    trace |= {"zmin": 0, "zmax": 1}
    layout["yaxis"]["autorange"] = "reversed"
    if len(actual) > FEW_CLASSES:
        trace |= {
            "texttemplate": "",
            "xgap": 1,
            "ygap": 1,
            "showscale": True,
            "colorbar": {"tickformat": ".0%", "len": 0.3},
        }
        trace["text"] = [
            [
                text(f"{real} → {name}: {shown}") if share else ""
                for name, shown, share in zip(picked, *line, strict=True)
            ]
            for real, *line in zip(actual, trace["text"], shares, strict=True)
        ]
        for side, names in (("xaxis", picked), ("yaxis", actual)):
            layout[side] |= {"ticktext": [text(name, 20, 1) for name in names], "tickfont": {"size": 10}}
        layout["xaxis"]["tickangle"] = -90
        layout |= {
            "height": MARGINS + SMALL_CELL * len(actual),
            "meta": {"minWidth": MARGINS + SMALL_CELL * len(picked)},
        }
    lines = [
        (name, [Entry(COUNT.number(count)) for count in line])
        for name, line in zip(actual, counts, strict=True)
    ]
    return Chart(title, drawing, Table(["Real class", *(f"Picked {name}" for name in picked)], lines))


def _accuracy_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's accuracy."""
    accuracy = results.find("accuracy", model=model)[0]
    notes = (
        () if accuracy.withheld else (f"always the commonest: {PERCENT.number(accuracy.detail.majority, 0)}",)
    )
    return flattered(results, model, Entry(PERCENT.value(accuracy), notes, badge(accuracy), finding=accuracy))


def _miss_rate_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the miss rate of the class with the lowest recall."""
    if not (least := _lowest_recall(results, model)):
        return NOT_TESTED
    notes = [f"of {results.words.of_output(least.output).positive} cases"]
    if unknown := _count_unknown_recalls(results, model):
        notes.append(f"not known for {unknown} more")
    return Entry(PERCENT.number(1 - least.figure, 0), tuple(notes))


SCORECARD = [
    Question("How often does it pick the right class?", _accuracy_cell, tasks=tasks_of("multiclass")),
    Question("How much of its hardest class does it miss?", _miss_rate_cell, tasks=tasks_of("multiclass")),
]
