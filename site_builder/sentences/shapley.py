from auditfolio.artifacts import Person
from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import CHANGE, PERCENT, POINTS
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.sentences.leaders import leaders
from auditfolio.site_builder.tables import Entry, Label, Table, side_by_side
from auditfolio.site_builder.words import Words

NEGLIGIBLE = 0.0005


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    if finding.metric == "mean_absolute":
        return (
            f"{words.quoted(finding.feature)} moves a prediction of {model} by {POINTS.full(finding)} on "
            "average, up or down."
        )
    if finding.metric == "mean_contribution":
        state = words.state(finding.feature, finding.detail["state"])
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
            f"{words.chance(finding.model, finding.value)}, and so predicts "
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
    return lambda finding: words.state(finding.feature, finding.detail["state"])


def strongest(results: Results, person: Person, metric: str = "contribution") -> str:
    """A chart's title: each model's largest push."""
    words = results.words
    by_model = grouped(results.find(metric, row=person.row), lambda finding: finding.model)
    largest = [top for group in by_model.values() if size(top := max(group, key=size)) >= NEGLIGIBLE]
    pushes = grouped(largest, lambda finding: (finding.feature, (finding.value or 0) > 0))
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
        return Entry(words.chance(finding.model, finding.value), notes)

    found = results.find(*names, row=person.row)
    return side_by_side(
        results, found, lambda finding: names[finding.metric], show, f"Chance of {words.positive}"
    )
