"""Multiclass performance: accuracy, log loss, metrics by class, and the confusion matrix."""

from collections.abc import Iterator, Mapping

from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.charts.figure import Chart, text
from auditfolio.site_builder.charts.heatmap import heatmap
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import SUMMARY
from auditfolio.site_builder.results import ANY, Results, size
from auditfolio.site_builder.text.numbers import COUNT, DECIMAL, PERCENT, WHY_WITHHELD, Style
from auditfolio.site_builder.text.summaries import audited
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance.alarms import flattered
from auditfolio.site_builder.views.performance.guessing import against_majority, majority
from auditfolio.site_builder.views.performance.tables import captioned
from auditfolio.specs.analyses.performance import Constant, Majority
from auditfolio.specs.plots.performance import ConfusionMatrixPlot
from auditfolio.specs.tasks import tasks_of

# Beyond this many classes, tables start with the worst class.
FEW_ROWS = 6
# Beyond this many, a cell of the confusion matrix is too small for its figure.
FEW_CLASSES = 12
# In pixels: a cell that holds only a colour, and the room for the labels.
SMALL_CELL = 13
MARGINS = 220
MISTAKES_LISTED = 8
RECALL = "true_positive_rate"
# The name by which users embed the table of sensitivities.
RECALL_TABLE = "its-cases-that-are-found-recall"


def describe(finding: Finding, words: Words) -> str:
    """Return two sentences that compare a published log loss or accuracy with a constant prediction's."""
    model = words.model(finding.model)
    if finding.metric == "log_loss":
        return (
            f"{model} has a log loss of {DECIMAL.full(finding)}. Giving everyone the same probabilities "
            f"would score {_constant_loss(finding)}, and lower is better."
        )
    return (
        f"{model} has an accuracy of {PERCENT.full(finding)}. Always picking the most common class would be "
        f"{majority(finding)} accurate."
    )


def _constant_loss(finding: Finding) -> str:
    """Format the log loss of constant probabilities, with the same decimals as the finding."""
    return DECIMAL.number(finding.detail.constant, DECIMAL.decimals(finding))


def _of_classes(results: Results) -> list[Results]:
    """Return the results for each class that has any, in the outcome's order of classes."""
    classes = results.words.domain.outcome.classes
    return [results.by_output[name] for name in classes if name in results.by_output]


def _lowest_recall(results: Results, model: object = ANY) -> Finding | None:
    """Return the lowest known recall of any class, or None if none is known."""
    recalls = (item for each in _of_classes(results) for item in each.find(RECALL, model=model, value=ANY))
    return min(recalls, key=size, default=None)


def _count_unknown_recalls(results: Results, model: object = ANY) -> int:
    """Count the classes without a recall. They are rare or seldom predicted, so they may be the worst.

    A class counts if it has no findings at all, or if its recall has no value for `model` (by default, for
    any model).
    """
    return sum(
        not each.has_findings or bool(each.find(RECALL, model=model, value=None))
        for each in _of_classes(results)
    )


def exhibits(results: Results) -> dict[str, Evidence | None]:
    """Return the evidence for the summary, by name."""
    return {"measure": captioned(overview(results))}


def summary(results: Results, shown: Mapping[str, Evidence | None]) -> Claim:
    """Return the claim on accuracy, with its range over the models.

    If no accuracy is published, the claim says that it is withheld. It never has a badge.
    """
    words = results.words
    # Their verdicts have a claim of their own.
    found = [item.updated(verdict=None) for item in sorted(results.find("accuracy", value=ANY), key=size)]
    if not found:
        return Claim("The accuracy is withheld.", f"It is {WHY_WITHHELD}.", (), shown, SUMMARY)
    share = PERCENT.span(found)
    title = audited(words, found).does(f"pick the right class for {share} of the {words.rows}")
    text = against_majority(found[0], words)
    if len(found) > 1:
        text = (
            f"The accuracy is {words.across(PERCENT, found)}. Always picking the most common class would be "
            f"{majority(found[0])} accurate."
        )
    return Claim(title, text, found, shown, SUMMARY)


def caveats(results: Results) -> Iterator[Claim]:
    """Yield a claim on the class with the lowest sensitivity, if any is known and it has misses.

    It quotes the one model with that sensitivity. If some classes have none, it warns that they may do worse.
    """
    words = results.words
    least = _lowest_recall(results)
    if least is None or least.figure == 1:
        return
    cases = f"the {words.of_output(least.output).positive} cases"
    title = audited(words, [least]).does(f"find {PERCENT.value(least)} of {cases}")
    text = "That is the sensitivity for this class. "
    if _count_unknown_recalls(results):
        text += "No class with a published figure does worse, but rarer classes may."
    else:
        text += "No class does worse."
    yield Claim(title, text, [least], {RECALL_TABLE: recall_table(results)}, SUMMARY - 0.05)


def overview(results: Results) -> Table:
    """Return a table of each model's accuracy and log loss, beside those of a constant prediction."""
    names = {"accuracy": "Accuracy", "log_loss": "Log loss (lower is better)"}

    def show(finding: Finding) -> Entry:
        if isinstance(finding.detail, Majority):
            return entry(finding, PERCENT, f"always the most common class: {majority(finding)}")
        if isinstance(finding.detail, Constant):
            return entry(finding, DECIMAL, f"constant probabilities: {_constant_loss(finding)}")
        return entry(finding, DECIMAL)

    return side_by_side(results, results.find(*names), lambda finding: names[finding.metric], show)


def recall_table(results: Results) -> Table:
    """Return a table of the sensitivity by class and model."""
    return by_class(results, RECALL, "Sensitivity: cases found", PERCENT)


def by_class(results: Results, metric: str, corner: str, style: Style) -> Table:
    """Return a table of the metric by class and model, in which each class links to its page.

    `corner` heads the first column. The table has no rows if no class has the metric. Classes are in the
    outcome's order, but more than FEW_ROWS are sorted by their lowest value in any model, lowest first.
    """
    classes = _of_classes(results)
    if not any(each.find(metric) for each in classes):
        return Table([corner], [])
    if len(classes) > FEW_ROWS:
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
    """Return the true classes, the predicted classes, and the counts with shape (true, predicted).

    The classes are display names, and pooled ones read "other classes". Raises KeyError if the model has no
    stored confusion matrix.
    """
    plot = results.plot_of(card.name, ConfusionMatrixPlot)

    def names(classes: list[str | None]) -> list[str]:
        return ["other classes" if name is None else results.words.class_name(name) for name in classes]

    return names(plot["actual"]), names(plot["picked"]), plot["counts"]


def mistakes(results: Results, card: ModelCard) -> Table:
    """Return a table of up to MISTAKES_LISTED confusions between two classes, the commonest first.

    Counts under MIN_PEOPLE are left out. So are pooled classes, since their cells mix right and wrong
    predictions.
    """
    plot = results.plot_of(card.name, ConfusionMatrixPlot)
    name = results.words.class_name
    cells = [
        (count, count / sum(line), f"“{name(actual)}” mistaken for “{name(picked)}”")
        for actual, line in zip(plot["actual"], plot["counts"], strict=True)
        for picked, count in zip(plot["picked"], line, strict=True)
        if count >= MIN_PEOPLE and actual != picked and actual is not None and picked is not None
    ]
    return Table(
        ["Most common mistakes", results.words.rows.capitalize(), "Share of the actual class"],
        [
            (label, [Entry(COUNT.number(count)), Entry(PERCENT.number(share, 0))])
            for count, share, label in sorted(cells, reverse=True)[:MISTAKES_LISTED]
        ],
        name="commonest-mistakes",
        unit="count",
        model=card.name,
    )


def confusion(results: Results, card: ModelCard) -> Chart:
    """Return a heat map of the confusion matrix, with each true class normalised to 100%.

    Its title names the first of `mistakes`, if any, and its table has the counts. With more than FEW_CLASSES
    classes, the cells show only colours.
    """
    actual, picked, counts = _matrix(results, card)
    title = f"Confusion matrix of {card.label}: each row is an actual class, and adds up to 100%"
    if commonest := mistakes(results, card).rows:
        label, (count, _) = commonest[0]
        title = f"The most common mistake is {label} ({count.text} {results.words.rows}). {title}"
    shares = [[count / (sum(line) or 1) for count in line] for line in counts]
    drawing = heatmap(title, "picked", "actual", picked, actual, shares).figure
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
    return Chart(
        title,
        drawing,
        Table(["Actual class", *(f"Picked {name}" for name in picked)], lines, model=card.name, unit="count"),
    )


def _accuracy_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's accuracy.

    Its note is the majority-class baseline, or a warning if the model may have seen these rows. A withheld
    accuracy has no baseline. Raises IndexError if the model has no accuracy finding.
    """
    accuracy = results.find("accuracy", model=model)[0]
    notes = () if accuracy.withheld else (f"always the most common class: {majority(accuracy)}",)
    return flattered(results, model, Entry(PERCENT.value(accuracy), notes, badge(accuracy), finding=accuracy))


def _sensitivity_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the model's lowest sensitivity for any class.

    A note counts the classes without a known sensitivity. If none is known, the cell is "not tested".
    """
    if not (least := _lowest_recall(results, model)):
        return NOT_TESTED
    notes = [f"of {results.words.of_output(least.output).positive} cases"]
    if unknown := _count_unknown_recalls(results, model):
        notes.append(f"not known for {unknown} more")
    return Entry(PERCENT.value(least), tuple(notes), finding=least)


SCORECARD = [
    Question("How often is the class right? (accuracy)", _accuracy_cell, tasks=tasks_of("multiclass")),
    Question(
        "How much of its hardest class does it find? (sensitivity)",
        _sensitivity_cell,
        tasks=tasks_of("multiclass"),
    ),
]
