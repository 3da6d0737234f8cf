"""A linear model of the predictions around one case."""

from auditfolio.artifacts import Person
from auditfolio.findings import Finding
from auditfolio.site_builder.badges import badge
from auditfolio.site_builder.headlines import Headline
from auditfolio.site_builder.results import Results, size
from auditfolio.site_builder.tables import Entry, Label, Table, side_by_side
from auditfolio.site_builder.text.numbers import CHANGE, DECIMAL, PERCENT, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shapley import NEGLIGIBLE, strongest
from auditfolio.specs.analyses.lime import WEIGHT

TOP = 3


def title(results: Results, person: Person) -> str:
    return strongest(results, person, "weight")


def describe(finding: Finding, words: Words) -> str:
    model, who = words.model(finding.model), words.name(finding.row)
    if finding.metric == "fidelity":
        poor = ", which is a poor fit" if finding.verdict == "poor" else ""
        return f"Around {who}, LIME's linear model fits {model} with an R² of {DECIMAL.value(finding)}{poor}."
    if finding.metric == "stability":
        return (
            f"For {who} and {model}, two runs of LIME share {PERCENT.number(finding.value, 0)} of their top "
            "features on average."
        )
    state = words.state(finding.feature, finding.detail.state)
    return (
        f"Around {who}, LIME finds that {words.quoted(finding.feature)} being {state}, rather than anything "
        f"else, moves the chance of {words.positive} from {model} by {CHANGE.value(finding)} points."
    )


def answer(results: Results) -> str:
    fits, poor = results.find("fidelity"), results.find("fidelity", verdict="poor")
    quality = f"That is a poor fit in {len(poor)} of {len(fits)} explanations" if poor else "No fit is poor"
    text = (
        f"LIME's linear stand-ins account for {PERCENT.between((fit.figure for fit in fits), 0)} of how "
        "the predictions vary around the explained cases. "
        f"{quality}{', so read those as rough' if poor else ''}."
    )
    pairs = [pair for fit in fits if (pair := _tops(results, fit.model, fit.row)) and all(pair)]
    if pairs:
        same = sum(lime[0].feature == shapley[0].feature for lime, shapley in pairs)
        text += f" LIME and Shapley values name the same strongest feature in {same} of {len(pairs)}."
    return text


def _tops(results: Results, model: str | None, row: str | None) -> tuple[list[Finding], list[Finding]] | None:
    shapley = results.siblings.get("shapley")
    if not shapley or not shapley.find("contribution", model=model, row=row):
        return None

    def top(found: list[Finding]) -> list[Finding]:
        return [
            finding for finding in sorted(found, key=size, reverse=True)[:TOP] if size(finding) >= NEGLIGIBLE
        ]

    return top(results.find(WEIGHT, model=model, row=row)), top(
        shapley.find("contribution", model=model, row=row)
    )


def labelled(words: Words) -> Label:
    return lambda finding: (
        f"{words.label(finding.feature)}: {words.state(finding.feature, finding.detail.state)}"
    )


def quality(results: Results, person: Person) -> Table:
    names = {"fidelity": "Fit (R²; 1 is perfect)", "stability": "Top three features shared between runs"}

    def show(finding: Finding) -> Entry:
        if finding.metric == "stability":
            return Entry(PERCENT.number(finding.value, 0))
        return Entry(DECIMAL.number(finding.value), (DECIMAL.interval(finding),), badge(finding))

    return side_by_side(
        results, results.find(*names, row=person.row), lambda finding: names[finding.metric], show
    )


def disagreements(results: Results, person: Person) -> list[str]:
    words = results.words
    verdicts: dict[str, list[str]] = {}
    for card in results.models:
        if not (tops := _tops(results, card.name, person.row)):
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
        verdicts.setdefault(
            "; ".join(parts) or "the two agree on the top features and their signs", []
        ).append(card.name)
    return [f"For {words.models(models)}, {verdict}." for verdict, models in verdicts.items()]


def headlines(results: Results) -> list[Headline]:
    """None: a poor fit is a fault of the explanation, and not of the model."""
    return []
