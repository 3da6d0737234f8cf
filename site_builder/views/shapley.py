"""Each feature's share of a prediction."""

from auditfolio.artifacts import ModelCard, Person
from auditfolio.findings import MISSING, Finding
from auditfolio.site_builder.charts.figure import GREY, Chart, axis, figure, label_axis, rule, text
from auditfolio.site_builder.leaders import leaders
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.tables import Entry, Label, Table, entry, side_by_side
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    PERCENT,
    POINTS,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.lime import WEIGHT
from auditfolio.specs.analyses.shapley import MEAN_CONTRIBUTION, PREDICTION

# Less than this is written as 0.0 points.
NEGLIGIBLE = 0.0005
# The most that a notice of an adverse decision commonly lists.
REASONS = 4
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
            f"{words.chance(finding.model, finding.figure)}, and so predicts "
            f"{words.decision(finding)}."
        )
    return (
        f"For {who}, {fact(words, finding)} moves the chance of {words.positive} from {model} by "
        f"{CHANGE.value(finding)} points."
    )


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


def by_value(words: Words) -> Label:
    return lambda finding: words.state(finding.feature, finding.detail.state)


def strongest(results: Results, person: Person, metric: str = "contribution") -> str:
    """A chart's title: each model's largest push."""
    words = results.words
    by_model = grouped(results.find(metric, row=person.row), lambda finding: finding.model)
    largest = [top for group in by_model.values() if size(top := max(group, key=size)) >= NEGLIGIBLE]
    pushes = grouped(largest, lambda finding: (finding.feature, finding.figure > 0))
    parts = [
        f"{fact(words, group[0])}, towards {words.positive if up else words.negative}, for "
        f"{words.models(finding.model for finding in group)}"
        for (_, up), group in pushes.items()
    ]
    return (
        f"The largest push is from {'; from '.join(parts)}" if parts else "No feature moves this prediction"
    )


def predictions(results: Results, person: Person) -> Table:
    words = results.words
    names = {"base": "Average over the table", "prediction": "This case"}

    def show(finding: Finding) -> Entry:
        if finding.metric == "base":
            return Entry(PERCENT.value(finding))
        notes = f"predicts {words.decision(finding)}", words.against_threshold(finding.model)
        return Entry(words.chance(finding.model, finding.figure), notes)

    found = results.find(*names, row=person.row)
    return side_by_side(
        results, found, lambda finding: names[finding.metric], show, f"Chance of {words.positive}"
    )


def decisions(results: Results, person: Person) -> str:
    words = results.words
    groups = grouped(
        results.find(PREDICTION, row=person.row),
        words.decision,
    )
    parts = [
        f"{decision} from {words.models(finding.model for finding in group)} (chance of {words.positive}: "
        f"{PERCENT.between((finding.figure for finding in group), 1)})"
        for decision, group in groups.items()
    ]
    return f"The decision is {', but '.join(parts)}."


def reasons(results: Results, person: Person, model: str) -> tuple[str, list[str]]:
    """The decision, and the features that push hardest towards it."""
    words = results.words
    decision = words.decision(results.find(PREDICTION, row=person.row, model=model)[0])
    sign = 1 if decision == words.positive else -1
    pushes = [
        item
        for item in results.find("contribution", row=person.row, model=model)
        if sign * item.figure >= NEGLIGIBLE
    ]
    return decision, [
        f"{fact(words, item)} {'raises' if sign > 0 else 'lowers'} the chance of {words.positive} "
        f"by {100 * size(item):.1f} points."
        for item in sorted(pushes, key=size, reverse=True)[:REASONS]
    ]


def both_methods(results: Results, person: Person, model: str) -> Table:
    words, lime = results.words, results.siblings.get("lime")
    weights = lime.find(WEIGHT, row=person.row, model=model) if lime else []
    contributions = results.find("contribution", row=person.row, model=model)
    by_lime = {
        item.feature: Entry(CHANGE.number(item.value), (words.state(item.feature, item.detail.state),))
        for item in weights
    }
    by_shapley = {item.feature: item for item in contributions}
    order = list(dict.fromkeys(item.feature for item in ranked([*contributions, *weights])))[:8]
    rows = [
        (
            labelled(words, person)(by_shapley[name]),
            [Entry(CHANGE.number(by_shapley[name].value)), by_lime.get(name, Entry("–"))],
        )
        for name in order
    ]
    return Table([f"Points towards {words.positive}", "Shapley value", "LIME weight"], rows)


def values(words: Words, person: Person) -> Table:
    return Table(
        ["Feature", "Value"],
        [(words.label(name), [Entry(words.value(name, cell))]) for name, cell in person.values.items()],
    )


def for_model(table: Table, label: str) -> Table:
    """One model's column of a table that has all."""
    if label not in table.header[1:]:
        return Table(table.header, [])
    place = table.header.index(label, 1) - 1
    return Table(
        [table.header[0], label], [(name, [entries[place]]) for name, entries in table.rows], table.links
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
