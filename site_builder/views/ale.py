"""The view of accumulated local effects (ALE), and of the monotonic trends that the study expects of them."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import gravest
from auditfolio.site_builder.components.effects import direction, effect_chart
from auditfolio.site_builder.components.leaders import is_clear, leaders, some_models
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Sketch, among, by_model, peers
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import (
    CAVEAT,
    CONTEXT,
    Headline,
    strength,
)
from auditfolio.site_builder.results import Results, grouped, ranked
from auditfolio.site_builder.text.numbers import (
    listed,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.ale import EXPECTATION, Stretch
from auditfolio.verdicts import VerdictName

VERDICTS: dict[VerdictName | None, str] = {
    "contradicted": "contradicts",
    "consistent": "agrees with",
    "inconclusive": "neither clearly follows nor contradicts",
}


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
    model = words.model(finding.model)
    feature = words.quoted(finding.feature)
    at = words.value(finding.feature, finding.at)
    match finding.metric:
        case "effect":
            return (
                f"For {model}, the accumulated local effect of {feature} at {at}, against the average, is "
                f"{words.change.full(finding)}."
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
        f"{model} {VERDICTS[finding.verdict]} the expectation that {expectation(finding, words)}: "
        f"{_stretch(finding, words)}, it changes by {words.change.full(finding)}."
    )


def contradictions(results: Results) -> list[list[Finding[Stretch]]]:
    """Return one list for each feature whose expected trend is contradicted.

    Mere dips come last, and otherwise the feature with the most models comes first.
    """
    found = grouped(results.find(EXPECTATION, verdict="contradicted"), lambda finding: finding.feature)
    return sorted(found.values(), key=lambda group: (is_a_dip(group), -len(group)))


def is_a_dip(group: list[Finding[Stretch]]) -> bool:
    """Whether the whole curve goes further the expected way than the stretch goes back, for every model."""
    return all(
        item.detail.overall * item.figure < 0 and abs(item.detail.overall) > abs(item.figure)
        for item in group
    )


def contradiction(results: Results, group: list[Finding[Stretch]]) -> str:
    """Return sentences that state one feature's expected trend, and where the models reverse it."""
    words = results.words
    stretches = {_stretch(finding, words) for finding in group}
    where = stretches.pop() if len(stretches) == 1 else "over a stretch of its values"
    opening = "That holds from end to end, but for" if is_a_dip(group) else "But for"
    return (
        f"The study expects that {expectation(group[0], words)}. {opening} "
        f"{words.models(finding.model for finding in group)} it moves the other way by "
        f"{words.across(words.size, group, size=True)} {where}."
    )


def _features(words: Words, findings: list[Finding]) -> str:
    """Return the findings' features by name, or as a count if there are three or more."""
    names = list(dict.fromkeys(words.quoted(finding.feature) for finding in findings))
    return listed(names) if len(names) < 3 else f"{len(names)} features"


def answer(results: Results) -> str:
    words = results.words
    sizes = ranked(results.find("importance"))
    claim = "{feature} is the number that most moves the {quantity}"
    none = "no number has a clear local effect"
    lead = leaders(sizes, words, words.size, claim, none)
    if against := results.find(EXPECTATION, verdict="contradicted"):
        models = some_models(words, (finding.model for finding in against))
        return f"{lead} The study's expectation of {_features(words, against)} is contradicted by {models}."
    if differing := results.find("dependence_gap"):
        return (
            f"{lead} Partial dependence disagrees on {_features(words, differing)}, for at least one model."
        )
    if not any(is_clear(item, words.scale) for item in sizes):
        return lead
    return f"{lead} {direction(words, results.find('effect', feature=sizes[0].feature), brief=True)}."


def curve(results: Results, feature: str) -> Chart | None:
    """Return a chart of the feature's ALE curve for each model."""
    words = results.words
    found = results.find("effect", feature=feature)
    return effect_chart(
        results, found, "ALE", f"{words.change_unit} from the average {words.noun}", words.change
    )


def expectations(results: Results) -> Table:
    """Return a table of how each model's curve compares with each expected trend."""

    def show(finding: Finding) -> Entry:
        shown = entry(finding, results.words.change)
        return Entry(
            shown.text, (_stretch(finding, results.words), *shown.notes), shown.verdict, finding=finding
        )

    def label(finding: Finding) -> str:
        return f"{finding.detail.expected.capitalize()} with {results.words.label(finding.feature)}"

    return side_by_side(results, results.find(EXPECTATION), label, show, f"The {results.words.quantity}")


def judged(results: Results) -> Results | None:
    """Return the results that hold the expectations, or None.

    In multiclass, they are the positive classes'.
    """
    return next((each for each in results.by_output.values() if each.find(EXPECTATION)), None)


def headlines(results: Results) -> Iterator[Headline]:
    """Yield a headline for the first contradicted expectation, if there is one."""
    if contradicted := contradictions(results):
        group = contradicted[0]
        tier = CONTEXT if is_a_dip(group) else CAVEAT
        yield Headline(tier + strength(group, results), gravest(group), contradiction(results, group))


def _expectations_cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell with the model's gravest verdict on the expectations."""
    found = results.find(EXPECTATION, model=model)
    if not (verdict := gravest(found)):
        # Only one of a classifier's outputs has expectations, and its cell is to stand for them all.
        other = judged(results)
        return Entry("") if other and other is not results else NOT_TESTED
    return Entry("", (f"{sum(item.verdict == verdict for item in found)} of {len(found)}",), verdict)


SCORECARD = [Question("Does it move as the study expects?", _expectations_cell)]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for the models with this finding's verdict.

    The other models' values describe the whole curve, so they are not comparable.
    """
    alike = [peer for peer in peers(finding, results) if peer.verdict == finding.verdict]
    caption = f"Change in the {results.words.quantity} over that stretch{among(finding, results)}"
    return by_model(caption, results.words.change, alike, results)
