"""Each feature's share of a prediction."""

from auditfolio.artifacts import ModelCard, Person
from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.charts import bars
from auditfolio.site_builder.charts.figure import GREY, Chart, axis, figure, label_axis, rule, text
from auditfolio.site_builder.leaders import leaders
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.tables import Label, Table, entry
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    PERCENT,
    POINTS,
    counted,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shapley import MEAN_CONTRIBUTION, PREDICTION
from auditfolio.specs.details import Prediction

# Less than this is written as 0.0 points.
NEGLIGIBLE = 0.0005
# The most that a notice of an adverse decision commonly lists.
REASONS = 4
# Features in a waterfall: the reasons, and the largest of the others.
STEPS = 7
LOW_TO_HIGH = [[0, "#56B4E9"], [1, "#D55E00"]]


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    if finding.metric == "mean_absolute":
        return (
            f"{words.quoted(finding.feature)} moves a prediction of {model} by {POINTS.full(finding)} on "
            "average, up or down."
        )
    if finding.metric == "mean_contribution":
        state = words.state(finding.feature, finding.detail.state)
        return (
            f"Where {words.quoted(finding.feature)} is {state}, its mean contribution to {model} is "
            f"{CHANGE.full(finding)}."
        )
    who = words.name(finding.row)
    if finding.metric == "base":
        return (
            f"Before anything is known of {who}, {model} gives an average chance of {words.positive} of "
            f"{PERCENT.value(finding)}."
        )
    if finding.metric == "prediction":
        return (
            f"For {who}, {model} gives a chance of {words.positive} of "
            f"{_chances(words, [finding])}, and so predicts "
            f"{words.decision(finding)}."
        )
    return f"For {who} and {model}, {fact(words, finding)} {moves(words, finding)}."


def moves(words: Words, finding: Finding, places: int = 1) -> str:
    if size(finding) < NEGLIGIBLE:
        return f"does not move the chance of {words.positive}"
    verb = "raises" if finding.figure > 0 else "lowers"
    return f"{verb} the chance of {words.positive} by {POINTS.between([size(finding)], places)}"


def fact(words: Words, finding: Finding) -> str:
    value = words.value(finding.feature, words.person(finding.row).values[finding.feature or ""])
    return f"{words.quoted(finding.feature)} ({value})"


def answer(results: Results) -> str:
    claim = "{feature} moves a prediction most, by {size} on average, up or down"
    return leaders(
        results.find("mean_absolute"),
        results.words,
        POINTS,
        claim,
        "no feature clearly moves the predictions",
    )


def labelled(words: Words, person: Person) -> Label:
    return lambda finding: (
        f"{words.label(finding.feature)}: "
        f"{words.value(finding.feature, person.values[finding.feature or ''])}"
    )


def decisions(results: Results, person: Person) -> str:
    words = results.words
    groups = grouped(
        results.find(PREDICTION, row=person.row),
        words.decision,
    )
    parts = [
        f"{decision} from {words.models(finding.model for finding in group)} (chance of {words.positive}: "
        f"{_chances(words, group)})"
        for decision, group in groups.items()
    ]
    return f"The decision is {', but '.join(parts)}."


def _chances(words: Words, predictions: list[Finding]) -> str:
    places = max(words.places(item.model, item.figure) for item in predictions)
    return PERCENT.between((item.figure for item in predictions), places)


def _explained(
    results: Results, person: Person, model: str
) -> tuple[Finding[Prediction], list[Finding], list[Finding]]:
    """The prediction, the principal reasons for its decision, and the other contributions, largest first."""
    prediction = results.find(PREDICTION, row=person.row, model=model)[0]
    parts = ranked(results.find("contribution", row=person.row, model=model))
    sign = 1 if prediction.detail.flagged else -1
    principal = [part for part in parts if sign * part.figure >= NEGLIGIBLE][:REASONS]
    return prediction, principal, [part for part in parts if part not in principal]


def reasons(results: Results, person: Person, model: str) -> tuple[str, list[str]]:
    """The decision, and the features that push hardest towards it."""
    words = results.words
    prediction, principal, _ = _explained(results, person, model)
    places = words.places(prediction.model, prediction.figure)
    return words.decision(prediction), [
        f"{fact(words, item)} {moves(words, item, places)}." for item in principal
    ]


def balance(results: Results, person: Person, model: str) -> str:
    """What the rest add to the principal reasons, so that the list comes to the prediction."""
    words = results.words
    prediction, _, others = _explained(results, person, model)
    places, rest = words.places(model, prediction.figure), sum(part.figure for part in others)
    return (
        f"All other features together {'raise' if rest > 0 else 'lower'} it by "
        f"{POINTS.between([abs(rest)], places)}, which leaves {PERCENT.number(prediction.figure, places)} "
        f"({words.against_threshold(model, places)})."
    )


def waterfall(results: Results, person: Person, card: ModelCard) -> Chart:
    words = results.words
    prediction, principal, others = _explained(results, person, card.name)
    base, places = (
        results.find("base", row=person.row, model=card.name)[0].figure,
        words.places(prediction.model, prediction.figure),
    )
    shown = (principal + [part for part in others if size(part) >= NEGLIGIBLE])[:STEPS]
    hidden = len(principal) + len(others) - len(shown)
    title = (
        f"Shapley values (SHAP): from an average of {PERCENT.number(base, places)} to "
        f"{PERCENT.number(prediction.figure, places)}. {card.label} predicts {words.decision(prediction)}"
        + (", by a rule of its own" if card.threshold is None else "")
    )
    return bars.waterfall(
        title,
        f"chance of {words.positive}",
        ("Average of the table", base),
        [(labelled(words, person)(part), part.figure) for part in shown],
        counted(hidden, "other feature") if hidden else "",
        ("This case", prediction.figure),
        card.threshold,
        places,
    )


def summary(results: Results, card: ModelCard, features: list[str]) -> Chart | None:
    words, traces, rows = results.words, [], []
    for line, feature in enumerate(features):
        found = results.find(MEAN_CONTRIBUTION, feature=feature, model=card.name)
        names = [f"{words.label(feature)}: {words.state(feature, finding.detail.state)}" for finding in found]
        rows += [(name, [entry(finding, CHANGE)]) for name, finding in zip(names, found, strict=True)]
        ordered = [
            finding
            for finding in found
            if words.columns[feature].kind != "category" and finding.detail.state.value != MISSING
        ]
        for name, finding in zip(names, found, strict=True):
            height = [ordered.index(finding) / max(1, len(ordered) - 1)] if finding in ordered else GREY
            marker = {
                "color": height,
                "colorscale": LOW_TO_HIGH,
                "cmin": 0,
                "cmax": 1,
                "size": 11,
                "opacity": 0.85,
            }
            hover = text(f"{name}: {CHANGE.full(finding)}", 50)
            traces.append(
                {
                    "type": "scatter",
                    "x": [100 * finding.figure],
                    "y": [line],
                    "mode": "markers",
                    "marker": marker,
                    "hovertext": hover,
                    "hoverinfo": "text",
                }
            )
    if not traces:
        return None
    y_axis = label_axis([text(words.label(name), 24) for name in features])
    drawing = figure(
        traces,
        110 + 36 * len(features),
        xaxis=axis("mean contribution, in points"),
        yaxis=y_axis,
        shapes=[rule(0)],
        showlegend=False,
    )
    title = (
        f"{card.label}: dots to the right push towards {words.positive}. Blue is a low value, orange a high "
        "one, grey a category or a gap"
    )
    return Chart(title, drawing, Table(["Feature and value", "Mean contribution, in points"], rows))
