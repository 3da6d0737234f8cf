"""The view of Shapley values: each feature's contribution to a prediction."""

from dataclasses import replace

from auditfolio.findings import MISSING, Finding
from auditfolio.results.artifacts import ModelCard, Person
from auditfolio.site_builder.charts import bars
from auditfolio.site_builder.charts.figure import GREY, Chart, axis, figure, label_axis, rule, text
from auditfolio.site_builder.components.effects import output_title
from auditfolio.site_builder.components.leaders import leaders
from auditfolio.site_builder.components.tables import Label, Table, entry
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.text.deciding import deciding
from auditfolio.site_builder.text.numbers import (
    counted,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shapley import MEAN_CONTRIBUTION, PREDICTION
from auditfolio.specs.details import Prediction

# Less than this share of the output's scale is not worth a word.
NEGLIGIBLE = 0.0005
# The most principal reasons that an adverse action notice commonly lists.
REASONS = 4
# Features in a waterfall: the reasons, and the largest of the others.
STEPS = 7
LOW_TO_HIGH = [[0, "#56B4E9"], [1, "#D55E00"]]


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    if finding.metric == "mean_absolute":
        return (
            f"{words.quoted(finding.feature)} moves a prediction of {model} by {words.size.full(finding)} on "
            "average, up or down."
        )
    if finding.metric == "mean_contribution":
        state = words.state(finding.feature, finding.detail.state)
        return (
            f"Where {words.quoted(finding.feature)} is {state}, its mean contribution to {model} is "
            f"{words.change.full(finding)}."
        )
    who = words.name(finding.row)
    if finding.metric == "base":
        return (
            f"Before anything is known of {who}, {model} gives an average {words.quantity} of "
            f"{words.output.value(finding)}{words.output.unit}."
        )
    if finding.metric == "prediction":
        decision = f", and so {decision_phrase(words, finding)}" if has_decisions(words) else ""
        return (
            f"For {who}, {model} gives a {words.quantity} of {_format_outputs(words, [finding])}{decision}."
        )
    return f"For {who} and {model}, {fact(words, finding)} {moves(words, finding)}."


def has_decisions(words: Words) -> bool:
    """Whether predictions become decisions. In regression, that needs the outcome to have an aim."""
    return not words.is_amount or words.domain.outcome.aim is not None


def decision_phrase(words: Words, prediction: Finding[Prediction]) -> str:
    """Return a predicate to follow a model's name, with its decision or, if it makes none, its value."""
    if not has_decisions(words):
        return f"predicts {_format_outputs(words, [prediction])}"
    return f"{deciding(words).does} {words.decision(prediction)}"


def towards(words: Words, is_up: bool = True) -> str:
    """Return what a rise (or a fall) in the output favours: a class, or a higher or lower prediction."""
    if words.is_amount:
        return f"a {'higher' if is_up else 'lower'} prediction"
    return words.positive if is_up else words.negative


def matters(words: Words, finding: Finding) -> bool:
    """Whether a contribution is large enough to mention, and would not be rounded to zero."""
    return size(finding) >= max(NEGLIGIBLE * words.scale, 0.5 / 10**words.size.usual / words.size.scale)


def moves(words: Words, finding: Finding, decimals: int | None = None) -> str:
    """Return a predicate that says how far a contribution moves the output, with these `decimals`."""
    if not matters(words, finding):
        return f"hardly moves the {words.quantity}"
    verb = "raises" if finding.figure > 0 else "lowers"
    return f"{verb} the {words.quantity} by {words.size.between([size(finding)], decimals)}"


def fact(words: Words, finding: Finding) -> str:
    """Return the feature's quoted label, followed by the case's value in brackets."""
    value = words.value(finding.feature, words.person(finding.row).values[finding.feature or ""])
    return f"{words.quoted(finding.feature)} ({value})"


def answer(results: Results) -> str:
    claim = "{feature} moves the {quantity} most, on average by {size}"
    return leaders(
        results.find("mean_absolute"),
        results.words,
        results.words.size,
        claim,
        "no feature clearly moves the predictions",
    )


def labelled(words: Words, person: Person) -> Label:
    """Return a function that labels a finding as "feature: this person's value"."""
    return lambda finding: (
        f"{words.label(finding.feature)}: "
        f"{words.value(finding.feature, person.values[finding.feature or ''])}"
    )


def decisions(results: Results, person: Person) -> str:
    """Return sentences that give each model's output for this person, and its decision if it makes one."""
    words = results.words
    found = results.find(PREDICTION, row=person.row)
    figures = f"The {words.quantity} is {_format_outputs(words, found)}."
    if not has_decisions(words):
        return figures
    parts = [
        f"{decision} from {words.models(finding.model for finding in group)}"
        for decision, group in grouped(found, words.decision).items()
    ]
    return f"The decision is {', but '.join(parts)}. {figures}"


def _format_outputs(words: Words, predictions: list[Finding]) -> str:
    """Format the predictions of one or more models, with the most decimals that any of them needs."""
    decimals = max(words.decimals_near_threshold(item.model, item.figure) for item in predictions)
    return words.across(replace(words.output, usual=decimals), predictions)


def _split_contributions(
    results: Results, person: Person, model: str
) -> tuple[Finding[Prediction], list[Finding], list[Finding]]:
    """Return the prediction, its principal reasons and the other contributions, largest first.

    A principal reason points towards the decision, or either way if there is no decision.
    """
    prediction = results.find(PREDICTION, row=person.row, model=model)[0]
    contributions = ranked(results.find("contribution", row=person.row, model=model))
    flagged = prediction.detail.flagged
    principal = [
        part for part in contributions if matters(results.words, part) and flagged in (None, part.figure > 0)
    ][:REASONS]
    return prediction, principal, [part for part in contributions if part not in principal]


def reasons(results: Results, person: Person, model: str) -> tuple[str, list[str]]:
    """Return the model's decision phrase, to follow its name, and one sentence for each principal reason."""
    words = results.words
    prediction, principal, _ = _split_contributions(results, person, model)
    decimals = words.decimals_near_threshold(prediction.model, prediction.figure)
    return decision_phrase(words, prediction), [
        f"{fact(words, item)} {moves(words, item, decimals)}." for item in principal
    ]


def of_pick(results: Results, person: Person) -> Results:
    """Return the results for the class predicted for this case, or `results` if that has no findings."""
    picked = results.at(None if person.picked is None else str(person.picked))
    return picked if picked.has_findings else results


def balance(results: Results, person: Person, model: str) -> str:
    """Return a sentence on what the other features add to the principal reasons to give the prediction."""
    words = results.words
    prediction, _, others = _split_contributions(results, person, model)
    decimals = words.decimals_near_threshold(model, prediction.figure)
    rest = sum(part.figure for part in others)
    end = words.output.between([prediction.figure], decimals)
    if has_decisions(words):
        end += f" ({words.against_threshold(model, decimals)})"
    if not round(rest * words.size.scale, decimals):
        return f"All other features together leave it at {end}."
    return (
        f"All other features together {'raise' if rest > 0 else 'lower'} it by "
        f"{words.size.between([abs(rest)], decimals)}, which leaves {end}."
    )


def waterfall(results: Results, person: Person, card: ModelCard) -> Chart:
    """Return a waterfall chart of one case's Shapley values, from the base value to the prediction."""
    words = results.words
    prediction, principal, others = _split_contributions(results, person, card.name)
    base = results.find("base", row=person.row, model=card.name)[0].figure
    decimals = words.decimals_near_threshold(prediction.model, prediction.figure)
    shown = (principal + [part for part in others if matters(words, part)])[:STEPS]
    hidden = len(principal) + len(others) - len(shown)
    title = (
        f"Shapley values (SHAP): from an average of {words.output.number(base, decimals)} to "
        f"{words.output.between([prediction.figure], decimals)}"
    )
    if has_decisions(words):
        title += f". {card.label} {decision_phrase(words, prediction)}"
        if card.threshold is None and not words.is_multiclass:
            title += ", by a rule of its own"
    else:
        title += f", for {card.label}"
    return bars.waterfall(
        words,
        title,
        output_title(words),
        ("Average of the table", base),
        [(labelled(words, person)(part), part.figure) for part in shown],
        counted(hidden, "other feature") if hidden else "",
        ("This case", prediction.figure),
        card.threshold,
        decimals,
    )


def summary(results: Results, card: ModelCard, features: list[str]) -> Chart | None:
    """Return a dot plot of the mean Shapley value at each value of each feature, or None if there is none."""
    words = results.words
    traces = []
    rows = []
    for index, feature in enumerate(features):
        found = results.find(MEAN_CONTRIBUTION, feature=feature, model=card.name)
        names = [f"{words.label(feature)}: {words.state(feature, finding.detail.state)}" for finding in found]
        rows += [(name, [entry(finding, words.change)]) for name, finding in zip(names, found, strict=True)]
        ordered = [
            finding
            for finding in found
            if words.columns[feature].kind != "category" and finding.detail.state.value != MISSING
        ]
        for name, finding in zip(names, found, strict=True):
            colour = [ordered.index(finding) / max(1, len(ordered) - 1)] if finding in ordered else GREY
            marker = {
                "color": colour,
                "colorscale": LOW_TO_HIGH,
                "cmin": 0,
                "cmax": 1,
                "size": 11,
                "opacity": 0.85,
            }
            hover = text(f"{name}: {words.change.full(finding)}", 50)
            traces.append(
                {
                    "type": "scatter",
                    "x": [words.change.scale * finding.figure],
                    "y": [index],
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
        xaxis=axis(f"mean contribution, in {words.change_unit}"),
        yaxis=y_axis,
        shapes=[rule(0)],
        showlegend=False,
    )
    title = (
        f"{card.label}: dots to the right push towards {towards(words)}. Blue is a low value, orange a high "
        "one, grey a category or a gap"
    )
    return Chart(
        title, drawing, Table(["Feature and value", f"Mean contribution, in {words.change_unit}"], rows)
    )
