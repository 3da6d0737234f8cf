"""The view of LIME: a local linear surrogate of the model around one case."""

from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard, Person
from auditfolio.site_builder.charts import bars
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.tables import Entry, Table, side_by_side
from auditfolio.site_builder.results import Results, ranked, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shapley import fact, labelled, matters, moves, towards
from auditfolio.specs.analyses.lime import WEIGHT, Weighed

# How many of the largest features are compared with the Shapley values.
TOP = 3
# The most weights in a chart.
BARS = 8


def describe(finding: Finding, words: Words) -> str:
    model = words.model(finding.model)
    who = words.name(finding.row)
    if finding.metric == "fidelity":
        poor = ", which is a poor fit" if finding.verdict == "poor" else ""
        fitted = f"the {words.quantity} from {model}" if finding.output else model
        return (
            f"Around {who}, LIME's linear model fits {fitted} with an R² of {DECIMAL.value(finding)}{poor}."
        )
    if finding.metric == "stability":
        return (
            f"For {who} and {model}, two runs of LIME share {PERCENT.number(finding.value, 0)} of their top "
            "features on average."
        )
    if finding.detail.against == "average":
        own = f"{fact(words, finding)}, against the table's values,"
    else:
        state = words.state(finding.feature, finding.detail.state)
        own = f"{words.quoted(finding.feature)} being {state}, rather than anything else,"
    return f"Around {who} and for {model}, LIME finds that {own} {moves(words, finding)}."


def _fidelity_sentence(results: Results) -> str:
    """Return a sentence on the surrogates' fidelity (R²).

    It covers all classes, since the first class's page stands for them all.
    """
    classes = results.by_output.values()
    fits = [fit for each in classes for fit in each.find("fidelity")]
    if not (poor := sum(fit.verdict == "poor" for fit in fits)):
        least = PERCENT.number(min(fit.figure for fit in fits), 0)
        return f"A simple model accounts for {least} or more of how the predictions vary around each case."
    own = f"{len(results.find('fidelity', verdict='poor'))} of {len(results.find('fidelity'))}"
    where = f" over all classes ({own} for {results.words.positive})" if len(classes) > 1 else ""
    return f"A simple model fits poorly in {poor} of {len(fits)} explanations{where}, so read those as rough."


def answer(results: Results) -> str:
    text = _fidelity_sentence(results)
    pairs = [
        pair
        for each in results.by_output.values()
        for fit in each.find("fidelity")
        if (pair := _top_attributions(each, fit.model, fit.row)) and all(pair)
    ]
    if pairs:
        same = sum(lime[0].feature == shapley[0].feature for lime, shapley in pairs)
        text += f" Shapley values name the same top feature in {same} of {len(pairs)} explanations."
    return text


def how(results: Results) -> str:
    """Return sentences that say which sampling scheme gave the weights, and what a weight compares."""
    if results.find(WEIGHT, against="average"):
        return (
            "This is a variant of LIME, which changes only a few of a case's values at a time. A weight "
            "compares the case's own value with the table's values, on average."
        )
    return (
        "These weights come from LIME's stock sampling, which redraws every feature, and not from the "
        "variant described below. A weight compares the case's value or range with all others."
    )


def weights(results: Results, person: Person, card: ModelCard) -> Chart | None:
    """Return a bar chart of the largest LIME weights for one case, or None if it was not explained."""
    words = results.words
    found = ranked(results.find(WEIGHT, row=person.row, model=card.name))
    if not (fit := results.one("fidelity", row=person.row, model=card.name)):
        return None

    def label(weight: Finding[Weighed]) -> str:
        if weight.detail.against == "average":
            return labelled(words, person)(weight)
        return f"{words.label(weight.feature)}: {words.state(weight.feature, weight.detail.state)}"

    top = found[0]
    most = (
        f"{words.quoted(top.feature)} weighs most, towards {towards(words, top.figure > 0)}"
        if matters(words, top)
        else "no feature moves this prediction"
    )
    poor = ", a poor fit" if fit.verdict == "poor" else ""
    return bars.contribution_bars(
        words,
        f"LIME for {card.label}: {most} (R² {DECIMAL.number(fit.value)}{poor})",
        f"{words.change_unit} towards {towards(words)}",
        [(label(weight), weight.figure) for weight in found[:BARS]],
    )


def _top_attributions(
    results: Results, model: str | None, row: str | None
) -> tuple[list[Finding], list[Finding]] | None:
    """Return the largest LIME weights and Shapley values of one case, leaving out negligible ones.

    None means that the case has no Shapley values.
    """
    shapley = results.siblings.get("shapley")
    if not shapley or not shapley.find("contribution", model=model, row=row):
        return None

    def top(found: list[Finding]) -> list[Finding]:
        return [
            finding
            for finding in sorted(found, key=size, reverse=True)[:TOP]
            if matters(results.words, finding)
        ]

    lime_top = top(results.find(WEIGHT, model=model, row=row))
    shapley_top = top(shapley.find("contribution", model=model, row=row))
    return lime_top, shapley_top


def quality(results: Results, person: Person) -> Table:
    """Return a table of the fidelity and stability of each model's explanation of this person."""
    names = {"fidelity": "Fit (R²; 1 is perfect)", "stability": "Top three features shared between runs"}

    def show(finding: Finding) -> Entry:
        if finding.metric == "stability":
            return Entry(PERCENT.number(finding.value, 0))
        return Entry(DECIMAL.number(finding.value), (DECIMAL.interval(finding),), badge(finding))

    return side_by_side(
        results, results.find(*names, row=person.row), lambda finding: names[finding.metric], show
    )


def disagreements(results: Results, person: Person) -> list[str]:
    """Return sentences on where LIME and Shapley values differ in their top features or signs."""
    words = results.words
    models_by_comparison: dict[str, list[str]] = {}
    for card in results.models:
        if not (tops := _top_attributions(results, card.name, person.row)):
            continue
        lime, shapley = ({finding.feature: finding.figure > 0 for finding in top} for top in tops)
        parts = [
            f"only {name} has {listed(words.quoted(feature) for feature in own)} among its top three"
            for name, own in (
                ("LIME", [f for f in lime if f not in shapley]),
                ("Shapley", [f for f in shapley if f not in lime]),
            )
            if own
        ]
        parts += [
            f"they give {words.quoted(f)} opposite signs"
            for f in lime
            if f in shapley and lime[f] != shapley[f]
        ]
        comparison = "; ".join(parts) or "the two agree on the top features and their signs"
        models_by_comparison.setdefault(comparison, []).append(card.name)
    return [f"For {words.models(models)}, {text}." for text, models in models_by_comparison.items()]
