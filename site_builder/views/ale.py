"""The view of accumulated local effects (ALE), and of the monotonic trends that the study expects of them."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import gravest
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.effects import (
    effect_chart,
    effect_range,
    effect_rank,
    extremes,
    opening,
)
from auditfolio.site_builder.components.leaders import leader_of
from auditfolio.site_builder.components.scorecard import Question, can_be_called
from auditfolio.site_builder.components.sketches import Sketch, among, by_model, peers
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import CAVEAT, CONTEXT, strength
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import counted
from auditfolio.site_builder.text.quantifiers import largest_first, true_of
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.ale import EXPECTATION, Stretch
from auditfolio.verdicts import VerdictName

VERDICTS: dict[VerdictName | None, str] = {
    "contradicted": "contradicts",
    "consistent": "follows",
    "inconclusive": "neither clearly follows nor contradicts",
}
# A curve goes the wrong way overall if its whole change is over this share of its worst reversal.
MOSTLY = 0.5


def _stretch(finding: Finding[Stretch], words: Words) -> str:
    """Return the finding's range of feature values, as "from A to B"."""
    return (
        f"from {words.value(finding.feature, finding.detail.start, False)} to "
        f"{words.value(finding.feature, finding.detail.to)}"
    )


def expectation(finding: Finding[Stretch], words: Words) -> str:
    """Return a clause that states the expected trend of the output with the feature."""
    return f"the {words.quantity} {finding.detail.expected} with {words.quoted(finding.feature)}"


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence on one finding of the ALE analysis.

    It gives the effect at one value, a feature's importance, a disagreement with partial dependence, or the
    verdict on an expected trend, according to the metric.
    """
    model = words.model(finding.model)
    feature = words.quoted(finding.feature)
    at = words.value(finding.feature, finding.at)
    match finding.metric:
        case "effect":
            return (
                f"For {model}, the accumulated local effect of {feature} at {at}, relative to the "
                f"average, is {words.change.full(finding)}."
            )
        case "importance":
            return (
                f"For {model}, the accumulated local effect of {feature} has an average size of "
                f"{words.size.full(finding)}."
            )
        case "dependence_gap":
            return (
                f"For {model}, ALE and partial dependence disagree on {feature}: at {at}, ALE differs by "
                f"{words.change.full(finding)}."
            )
    return (
        f"{words.opening(finding.model)} {VERDICTS[finding.verdict]} the expectation that "
        f"{expectation(finding, words)}. As this feature goes {_stretch(finding, words)}, the change is "
        f"{words.change.full(finding)}."
    )


def contradictions(results: Results) -> list[list[Finding[Stretch]]]:
    """Return one list for each feature whose expected trend is contradicted.

    Mere dips come last, and otherwise the feature with the most models comes first. Each list starts with
    the largest reversal.
    """
    found = grouped(results.find(EXPECTATION, verdict="contradicted"), lambda finding: finding.feature)
    return sorted(map(largest_first, found.values()), key=lambda group: (is_a_dip(group), -len(group)))


def is_a_dip(group: list[Finding[Stretch]]) -> bool:
    """Whether the whole curve goes further the expected way than the stretch goes back, for every model."""
    return all(
        item.detail.overall * item.figure < 0 and abs(item.detail.overall) > abs(item.figure)
        for item in group
    )


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each contradicted trend, and then always one on the most important numeric feature.

    If no importance is clearly above zero, the last says that no numeric feature clearly has an effect.
    """
    for group in contradictions(results):
        yield _contradiction(results, group)
    yield _leading_effect(results)


def _contradiction(results: Results, group: list[Finding[Stretch]]) -> Claim:
    """Return the claim that the models of `group` reverse one feature's expected trend. It quotes the first.

    The title says "sometimes" unless the whole curves go the wrong way too. A mere dip has a lower weight.
    All such claims share one card, show the table of expectations, and advise checking the reversal.
    """
    words = results.words
    quoted = group[0]
    feature = words.quoted(quoted.feature)
    is_dip = is_a_dip(group)
    expected, actual = ("fall", "rises") if quoted.figure > 0 else ("rise", "falls")
    is_reversed_overall = all(item.detail.overall / item.figure > MOSTLY for item in group)
    moves = actual if is_reversed_overall else f"sometimes {actual}"
    clause = f"the {words.quantity} {moves} as {feature} goes up, though the study expects it to {expected}"
    title = true_of(words, group, clause)
    lead_in = f"Overall, it does {expected}. But for" if is_dip else "For"
    text = (
        f"{lead_in} {words.model(quoted.model)}, it {actual} by {words.size.span([quoted], size=True)} "
        f"as {feature} goes {_stretch(quoted, words)}."
    )
    table = expectations(results)
    return Claim(
        title,
        text,
        group,
        {table.name: table},
        (CONTEXT if is_dip else CAVEAT) + strength(group, results),
        story="expected trends",
        action=(
            f"Check whether the trend in {feature} makes sense. "
            "If it does not, retrain the model with the expected trend as a constraint."
        ),
    )


def _leading_effect(results: Results) -> Claim:
    """Return the claim on the numeric feature that is most important to the most models.

    If no importance is clearly above zero, the claim says so, and has no findings or exhibits. Otherwise its
    findings are the highest point of each leading model's curve.
    """
    words = results.words
    leader = leader_of(results.find("importance"), words.scale)
    if leader is None:
        text = "Every curve of accumulated local effects (ALE) is flat, within its margin of error."
        return Claim(f"No numeric feature clearly changes the {words.noun}.", text)
    feature = leader.feature or ""
    points = results.find("effect", feature=feature)
    curves = [[point for point in points if point.model == item.model] for item in leader.findings]
    first, last = sorted(extremes(curves[0]), key=curves[0].index)
    title = leader.title(words, f"respond most to {words.quoted(feature)} among the numeric features")
    text = (
        f"{opening(words, leader.findings[0])} {words.quantity} is {_from_average(first, words)} when this "
        f"feature is {words.value(feature, first.at)}. It is {_from_average(last, words)} when the "
        f"feature is {words.value(feature, last.at)} (accumulated local effect). "
        f"{leader.exceptions(words)}"
    )
    exhibits = {
        "range of the leading feature": effect_range(results, points, words.change),
        feature: curve(results, feature),
        "importance of the leading feature": effect_rank(results, feature),
    }
    return Claim(title, text.strip(), [extremes(own)[1] for own in curves], exhibits)


def _from_average(effect: Finding, words: Words) -> str:
    """Return an effect without its sign, as in "6.3 points below average"."""
    return f"{words.size.span([effect], size=True)} {'below' if effect.figure < 0 else 'above'} average"


def curve(results: Results, feature: str) -> Chart | None:
    """Return a chart of the feature's ALE curve for each model. At least one model must have one."""
    words = results.words
    found = results.find("effect", feature=feature)
    return effect_chart(
        results, found, "ALE", f"{words.change_unit} from the average {words.noun}", words.change
    )


@remembered
def expectations(results: Results) -> Table:
    """Return a table of how each model's curve compares with each expected trend, contradictions first.

    A row is a trend and a column a model. A cell has the change in the output, and the range of feature
    values that it covers.
    """
    words = results.words

    def show(finding: Finding) -> Entry:
        cell = entry(finding, words.change)
        interval = [f"95% CI {note}" for note in cell.notes[:1] if finding.low is not None]
        notes = [_stretch(finding, words), *interval, *cell.notes[len(interval) :]]
        if finding.verdict == "contradicted":
            notes.append(f"over the whole range: {words.change.between([finding.detail.overall])}")
        return replace(cell, text=cell.text + words.change.unit, notes=tuple(notes))

    def label(finding: Finding) -> str:
        return f"{finding.detail.expected.capitalize()} with {words.label(finding.feature)}"

    contradicted = [finding for group in contradictions(results) for finding in group]
    rest = [finding for finding in results.find(EXPECTATION) if finding.verdict != "contradicted"]
    heading = f"Expected trend in the {words.quantity}"
    table = side_by_side(results, contradicted + rest, label, show, heading)
    # Users' pages embed it by this name.
    return replace(table, name=f"The {words.quantity}".replace("The probability", "The chance"))


def tested(results: Results) -> Results | None:
    """Return the results that hold the expectations, or None.

    In multiclass, they are the positive classes'.
    """
    return next((each for each in results.by_output.values() if each.find(EXPECTATION)), None)


def _expectations_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell with the model's gravest verdict on the expectations, and how many have it.

    Without any, it is NOT_TESTED, or blank if another of a classifier's outputs has expectations.
    """
    found = results.find(EXPECTATION, model=model)
    if not (verdict := gravest(found)):
        # Only one of a classifier's outputs has expectations, and its cell is to stand for them all.
        other = tested(results)
        return Entry("") if other and other is not results else NOT_TESTED
    count = sum(item.verdict == verdict for item in found)
    return Entry("", (f"{count} of {counted(len(found), 'trend')}",), verdict, finding=verdict.finding)


SCORECARD = [
    Question("Do predictions follow the expected trends?", _expectations_cell, applies_to=can_be_called)
]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars of the change over the stretch, for the models with this finding's verdict.

    The other models' values describe the whole curve, so they are not comparable.
    """
    alike = [peer for peer in peers(finding, results) if peer.verdict == finding.verdict]
    caption = f"Change in the {results.words.quantity} where the trend reverses{among(finding, results)}"
    return by_model(caption, results.words.change, alike, results)
