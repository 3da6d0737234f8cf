"""The view of LIME: a local linear surrogate of the model around one case."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.results.artifacts import ModelCard, Person
from auditfolio.site_builder.charts import bars
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Entry, Table, side_by_side
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results, ranked, size
from auditfolio.site_builder.text.numbers import PERCENT, Style, counted, listed
from auditfolio.site_builder.text.quantifiers import spelt
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shapley.phrases import direction, fact, labelled, matters, moves
from auditfolio.specs.analyses.lime import WEIGHT, Weighed

# How many of the largest features are compared with the Shapley values.
TOP = 3
# The most weights in a chart.
BARS = 8
# Every R² has two decimals, so that a table of them lines up.
FIT = Style(fewest=2, usual=2, most=2)


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on one case's fidelity (R²), its stability between runs, or one feature's weight.

    A poor fit is called so. A weight is compared with the values in the data or, under standard sampling,
    with any other value. A negligible weight has no figure.
    """
    model = words.model(finding.model)
    who = words.name(finding.row)
    if finding.metric == "fidelity":
        poor = ", which is a poor fit" if finding.verdict == "poor" else ""
        fitted = f"the {words.quantity} from {model}" if finding.output else model
        return f"Around {who}, LIME's linear model fits {fitted} with an R² of {FIT.value(finding)}{poor}."
    if finding.metric == "stability":
        return (
            f"For {who} and {model}, two runs of LIME share {PERCENT.number(finding.value, 0)} of their top "
            "features on average."
        )
    if finding.detail.against == "average":
        own = f"{fact(words, finding)}, compared with the values in the data,"
    else:
        state = words.state(finding.feature, finding.detail.state)
        own = f"{words.quoted(finding.feature)} being {state}, compared with any other value,"
    return f"For {who}, LIME finds that {own} {moves(words, finding)}, according to {model}."


def claims(results: Results) -> Iterator[Claim]:
    """Yield how well LIME's linear models fit and, given Shapley values, how often the top features agree.

    The second claim counts only the explanations in which both methods have a feature that is not negligible.
    It is left out if there are none.
    """
    yield _fidelity_claim(results)
    fits = results.find("fidelity")
    if compared := [fit for fit in fits if all(_top_attributions(results, fit.model, fit.row))]:
        yield _agreement_claim(results, compared)


def _fidelity_claim(results: Results) -> Claim:
    """Return the claim that no, some or all explanations fit poorly, with the lowest R².

    Poor fits are counted over all classes. The lowest R², the findings and the table cover only the class of
    `results`. With no fits at all, the title says that LIME explains no case.
    """
    words = results.words
    classes = results.by_output.values()
    every = [fit for each in classes for fit in each.find("fidelity")]
    n_poor = sum(fit.verdict == "poor" for fit in every)
    fits = sorted(results.find("fidelity"), key=lambda fit: fit.figure)
    n_cases = len({fit.row for fit in every})
    cases = "the one example case" if n_cases == 1 else f"each of the {spelt(n_cases)} example cases"
    title = f"LIME's simple model fits {cases} adequately." if every else "LIME explains no case here."
    sentences = []
    if n_poor:
        title = f"{'All' if n_poor == len(every) else 'Some'} of LIME's explanations are unreliable."
        where = " over all classes" if len(classes) > 1 else ""
        sentences.append(
            f"The simple model fits poorly in {n_poor} of {counted(len(every), 'explanation')}{where}."
        )
    if fits:
        of_class = f" for {words.positive}" if len(classes) > 1 else ""
        of_model = f" ({words.model(fits[0].model)})" if len(words.domain.models) > 1 else ""
        sentences.append(
            f"The lowest R²{of_class} is {FIT.value(fits[0])}{of_model}, where 1 is a perfect fit."
        )
    table = side_by_side(
        results,
        results.find("fidelity"),
        lambda fit: words.tab(words.person(fit.row)),
        _fidelity_cell,
        "Fit of the simple model (R²), by case",
    )
    # Users' pages embed it by this name.
    table = replace(table, name="R² of the linear model, by case")
    return Claim(title, " ".join(sentences), fits, {"fit": table})


def _fidelity_cell(fit: Finding) -> Entry:
    return Entry(FIT.value(fit), verdict=badge(fit), finding=fit)


def how_often(count: int, total: int) -> str:
    """Return how often two methods agree, given that they do in `count` of `total` cases.

    It is "always agree" for all, "usually agree" for over half, "never agree" for none, and otherwise "often
    disagree".
    """
    if count == total:
        return "always agree"
    if count == 0:
        return "never agree"
    return "usually agree" if 2 * count > total else "often disagree"


def _agreement_claim(results: Results, fits: list[Finding]) -> Claim:
    """Return the claim on whether LIME and Shapley values rank the same feature first, for these fits.

    The title uses `how_often`, and a table gives the top features by case and model. The claim has no
    findings. For each fit, both methods must have a feature that is not negligible.
    """
    words = results.words

    def leaders(fit: Finding) -> list[str]:
        """Return the top feature's label: once if the methods agree, or else LIME's and then Shapley's."""
        tops = _top_attributions(results, fit.model, fit.row)
        return [words.label(feature) for feature in dict.fromkeys(top[0].feature for top in tops)]

    def cell(fit: Finding) -> Entry:
        first, *other = leaders(fit)
        return Entry(f"LIME: {first}", (f"Shapley: {other[0]}",)) if other else Entry(f"Both: {first}")

    n_same = sum(len(leaders(fit)) == 1 for fit in fits)
    table = side_by_side(
        results, fits, lambda fit: words.tab(words.person(fit.row)), cell, "Top feature, by case"
    )
    return Claim(
        f"LIME and Shapley values {how_often(n_same, len(fits))} on the top feature.",
        f"They rank the same feature first in {n_same} of {counted(len(fits), 'explanation')}.",
        exhibits={"agreement": table},
    )


def how(results: Results) -> str:
    """Return sentences that say which sampling scheme gave the weights, and what a weight compares.

    If any weight is measured against the average, it describes the variant that changes a few values at a
    time. Otherwise it describes standard sampling, which compares a value or range with all others.
    """
    if results.find(WEIGHT, against="average"):
        return (
            "This is a variant of LIME, which changes only a few of a case's values at a time. Each bar "
            "shows the effect of the case's own value, compared with the values in the data."
        )
    return (
        "These weights come from LIME's standard sampling, which redraws every feature, and not from the "
        "variant described below. Each bar compares the case's value or range with all others."
    )


def weights(results: Results, person: Person, card: ModelCard) -> Chart | None:
    """Return a bar chart of the largest LIME weights for one case, or None if it was not explained.

    It has at most BARS bars. The title names the top feature, unless that is negligible, and gives the R² and
    whether it is poor.
    """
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
        f"{words.quoted(top.feature)} has the largest weight, and {direction(top.figure)} the {words.noun}"
        if matters(words, top)
        else f"no feature changes the {words.noun}"
    )
    poor = ", a poor fit" if fit.verdict == "poor" else ""
    shown = found[:BARS]
    chart = bars.contribution_bars(
        words,
        f"LIME for {card.label}: {most} (R² {FIT.value(fit)}{poor})",
        f"change in the {words.quantity}, in {words.change_unit}",
        [(label(weight), weight.figure) for weight in shown],
    )
    rows = [
        (name, [replace(cells[0], finding=weight)])
        for (name, cells), weight in zip(chart.table.rows, shown, strict=True)
    ]
    return replace(chart, table=replace(chart.table, rows=rows))


@remembered
def _top_attributions(
    results: Results, model: str | None, row: str | None
) -> tuple[list[Finding], list[Finding]]:
    """Return one case's TOP largest LIME weights and its TOP largest Shapley values, the largest first.

    Negligible ones are left out, so either list may be shorter or empty.
    """

    def top(found: list[Finding]) -> list[Finding]:
        largest = sorted(found, key=size, reverse=True)[:TOP]
        return [finding for finding in largest if matters(results.words, finding)]

    return top(results.find(WEIGHT, model=model, row=row)), top(_shapley_values(results, model, row))


def _shapley_values(results: Results, model: str | None, row: str | None) -> list[Finding]:
    """Return the case's Shapley values, or none if that analysis has no result for it."""
    shapley = results.siblings.get("shapley")
    return shapley.find("contribution", model=model, row=row) if shapley else []


def quality(results: Results, person: Person) -> Table:
    """Return a table of the fidelity and stability of each model's explanation of this case."""
    names = {
        "fidelity": "Fit (R², where 1 is perfect)",
        "stability": "Top three features shared between runs",
    }

    def show(finding: Finding) -> Entry:
        if finding.metric == "stability":
            return Entry(PERCENT.number(finding.value, 0), finding=finding)
        return replace(_fidelity_cell(finding), notes=(FIT.interval(finding),))

    return side_by_side(
        results, results.find(*names, row=person.row), lambda finding: names[finding.metric], show
    )


def against_shapley(results: Results, person: Person, card: ModelCard) -> str:
    """Return sentences on where LIME's top three features and their signs differ from the Shapley values'.

    If nothing differs, it says that they agree. The order within the top three is ignored. It returns "" if
    the case has no Shapley values for this model.
    """
    words = results.words
    if not _shapley_values(results, card.name, person.row):
        return ""
    tops = _top_attributions(results, card.name, person.row)
    lime, shapley = ({finding.feature: finding.figure > 0 for finding in top} for top in tops)
    differences = {
        "Only LIME ranks {} in the top three.": [name for name in lime if name not in shapley],
        "Only the Shapley values rank {} in the top three.": [name for name in shapley if name not in lime],
        "LIME and the Shapley values disagree on the direction of {}.": [
            name for name in lime if name in shapley and lime[name] != shapley[name]
        ],
    }
    sentences = [
        sentence.format(listed(map(words.quoted, names))) for sentence, names in differences.items() if names
    ]
    return (
        " ".join(sentences) or "LIME and the Shapley values agree on the top features and their directions."
    )
