"""Describe one fairness finding in words."""

from auditfolio.findings import Finding
from auditfolio.site_builder.text.numbers import (
    PERCENT,
    WHY_WITHHELD,
    counted,
    listed,
    rows_behind,
    the_difference,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fairness.concerns import (
    favourable_shares,
    told_measure,
    told_sides,
)
from auditfolio.site_builder.views.fairness.phrases import (
    IMPACT,
    RATE,
    TESTS,
    USE,
    WHY_NOT,
    against,
    band,
    biases,
    compared,
    for_model,
    in_brief,
    measure,
    missed_by,
    result_style,
    style_of,
    times,
)
from auditfolio.specs.analyses.fairness import RATIO_OF, Comparison, Gap, MeanGap, NotSwitched, Switched
from auditfolio.verdicts import VerdictName

# Each verdict, as a predicate of its test.
RESULTS: dict[VerdictName | None, str] = {
    "disparity": "shows a disparity",
    "inconclusive": "is inconclusive",
    "too_few": "has too few rows for a verdict",
    "permitted": "shows a use that the study permits",
    "within_tolerance": "is within tolerance",
}


def describe(finding: Finding, words: Words) -> str:
    """Return one or more sentences on any finding of the fairness analysis.

    A test gives both groups' figures, the size of their difference or ratio, and its verdict. A group's own
    metric, or its outcome rate in a band, gives that one figure. A flip test or score shift gives the effect
    of changing only the attribute, or why it could not be changed. Any other finding without a value says why
    it has none.
    """
    if finding.metric in (USE, "decisions_switched", "score_shift"):
        return _switch(finding, words)
    if finding.value is None:
        return _without_figures(finding, words)
    if finding.metric == "outcome_rate":
        return _outcome_rate(finding, words)
    if figures := told_sides(finding, words):
        return _comparison(finding, words, figures)
    model = words.model(finding.model)
    group = words.members(finding.feature, finding.group)
    figure = style_of(finding.metric, words).full(finding)
    if finding.metric == "bias":
        bias = missed_by(finding.figure, words)
        return f"On average, {model} predicts {bias} for {group}: {figure}.{_verdict(finding)}"
    return f"For {model}, among {group}, {measure(finding, words)} is {figure}.{_verdict(finding)}"


def _comparison(test: Finding, words: Words, figures: tuple[float, float]) -> str:
    """Describe a test whose `figures`, the group's and its reference group's, are given.

    For the reference group's own impact ratio, it gives one figure and says that the ratio is 1. Any other
    test gives both figures, and then a sentence each on its size and its verdict. A test of bias words the
    figures as predicting too high or too low.
    """
    style = style_of(test.metric, words)
    group = words.members(test.feature, test.group)
    clause = f"{told_measure(test, words)} is {style.between(figures[:1])} among {group}"
    own = (
        for_model(words, test.model, clause)
        if words.is_recorded
        else f"For {words.model(test.model)}, {clause}"
    )
    if test.group == test.detail.reference:
        return f"{own}. They are the reference group, so their impact ratio is 1."
    if isinstance(test.detail, Gap):
        size = _size_of_rates(test, words, figures)
    else:
        size = f"{favourable_shares(test, words)}That is {_size(test, words)}."
    result = size + _group_size(test, words) + _verdict(test) + _privacy_note(test, words)
    if test.metric == "bias_gap":
        return f"On average, {biases(test, words)}. {result}"
    reference = in_brief(words, test.feature, test.detail.reference)
    return f"{own} and {style.between(figures[1:])} among {reference}. {result}"


def _size_of_rates(test: Finding[Gap], words: Words, rates: tuple[float, float]) -> str:
    """Return sentences on the difference between two rates, and on their ratio if it is known."""
    change = result_style(test.metric, words)
    opening = the_difference(test, change, rates, style_of(test.metric, words))
    interval = change.details(_without_counts(test))
    sentences = [f"{opening} is {change.span([test])}{interval}."]
    if test.detail.ratio is not None:
        ratio = IMPACT.number(test.detail.ratio)
        if test.detail.ratio_of_complements:
            sentences.append(f"The opposite rates (100% minus each) have a ratio of {ratio}.")
        else:
            sentences.append(f"The ratio of the two rates is {ratio}.")
    return " ".join(sentences)


def _without_counts(test: Finding) -> Finding:
    """Return a copy of the test without the counts of rows, which get sentences of their own."""
    return test.updated(n=None, set_aside=None, reference_set_aside=None)


def _group_size(test: Finding, words: Words) -> str:
    """Return a sentence, after a space, on the number of rows behind the group's figure; or ""."""
    if test.n is None:
        return ""
    group = in_brief(words, test.feature, test.group)
    return f" The figure for {group} is based on {counted(test.n, 'row')}."


def _privacy_note(test: Finding, words: Words) -> str:
    """Return a sentence, after a space, on any rows that are left out for privacy; or ""."""
    counts = (test.set_aside, test.group), (test.reference_set_aside, test.detail.reference)
    left_out = [f"{count:,} of the {words.members(test.feature, group)}" for count, group in counts if count]
    return f" For privacy, these figures leave out {listed(left_out)}." if left_out else ""


def _size(test: Finding, words: Words) -> str:
    """Return a noun phrase for a test's difference between means, or for its impact ratio.

    It includes the interval. A difference between means adds its size in standard deviations, and any capped
    rows.
    """
    detail = test.detail
    size = f"a difference of {result_style(test.metric, words).full(_without_counts(test))}"
    if isinstance(detail, MeanGap):
        size += f", or {abs(detail.standard_deviations):.2f} standard deviations"
        if detail.capped_rows:
            size += f", after capping {counted(detail.capped_rows, 'extreme row')} that dominated the mean"
        return size
    return f"an impact ratio of {IMPACT.full(_without_counts(test))}"


def _outcome_rate(finding: Finding, words: Words) -> str:
    """Describe a group's observed outcome rate in one score band or, without scores, for one decision.

    Without scores, the first band may hold both decisions. It is therefore only called "the first band of
    decisions", unless just one decision has outcomes.
    """
    model = words.model(finding.model)
    card = words.card(finding.model)
    if card.has_scores:
        where = f"In score band {finding.at} of {model}"
    elif finding.at == 2 or card.judged_decision is not None:
        where = f"For {model}, among those {band(finding, words)}"
    else:
        # For privacy, the first band may hold both decisions.
        where = f"For {model}, in the first band of decisions"
    group = words.members(finding.feature, finding.group)
    return f"{where}, {RATE.full(finding)} of {group} had the outcome {words.positive}."


def _verdict(finding: Finding) -> str:
    """Return a space and a sentence with the test's name and verdict, or "" if it has no verdict."""
    if finding.verdict not in RESULTS:
        return ""
    names = {metric: f"test of {name.lower()}" for metric, name in TESTS.items()}
    name = (names | {USE: "counterfactual flip test"}).get(finding.metric, "estimate")
    return f" The {name} {RESULTS[finding.verdict]}{_reason(finding)}."


def _reason(finding: Finding) -> str:
    """Return the reason for a verdict, to end its sentence, or "". There is no final full stop.

    The reason is the first that holds: nearly everyone gets one decision; an inconclusive flip test moves
    scores; the whole interval is beyond tolerance; or the groups may differ in one band. Failing those,
    further sentences give any significant difference and the multiple of the rows needed.
    """
    detail = finding.detail
    if isinstance(detail, Comparison | Switched) and detail.one_decision:
        return ", because nearly everyone gets the same decision"
    if isinstance(detail, Switched) and detail.moves_scores and finding.verdict == "inconclusive":
        return ", because the scores do change"
    if not isinstance(detail, Comparison):
        return ""
    if detail.wholly_beyond:
        is_ratio = finding.metric in RATIO_OF
        breach = "The ratio is too low to pass" if is_ratio else "The difference is too large to pass"
        return f". {breach}, even allowing for the margin of error"
    if detail.bands_differ:
        return ", because the groups may differ in one band of scores"
    text = ""
    if detail.open_gap:
        text = f". The group's figure is significantly {detail.open_gap}, and may be beyond the tolerance"
    if not detail.times_the_rows:
        return text
    if detail.would_confirm:
        return f"{text}. If the difference holds, {times(detail.times_the_rows)} the rows would confirm it"
    return f"{text}. To settle it would take {times(detail.times_the_rows)} the rows"


def _without_figures(finding: Finding, words: Words) -> str:
    """Describe a finding without a value, which is withheld, undefined or rests on too few rows.

    A withheld test still gives its verdict, and a withheld disparity also gives its direction. An impact
    ratio is undefined if the reference group's rate is 0%, and the sentence says so.
    """
    model = words.model(finding.model)
    group = words.members(finding.feature, finding.group)
    verdict = _verdict(finding)
    is_test = finding.metric in TESTS
    name = f"{TESTS[finding.metric].lower()} test" if is_test else finding.metric.replace("_", " ")
    if finding.direction:
        return (
            f"For {model}, {compared(finding, words)} is {finding.direction} among {group} than among "
            f"{in_brief(words, finding.feature, finding.detail.reference)}.{verdict} "
            f"The figures are {WHY_WITHHELD}."
        )
    if finding.withheld and is_test:
        return f"For {model}, the figures of the {name} for {group} are {WHY_WITHHELD}.{verdict}"
    if finding.withheld:
        return f"For {model}, the {name} of {group} is {WHY_WITHHELD}."
    if finding.metric in RATIO_OF and finding.verdict != "too_few":
        return (
            f"For {model}, {measure(finding, words)} is 0% in the reference group, so {group} have no ratio."
        )
    return f"For {model}, there are too few rows for the {name} of {group}{rows_behind(finding)}."


def _switch(finding: Finding, words: Words) -> str:
    """Describe a finding about changing only the sensitive attribute, or say why it could not be changed.

    The flip test gives its rate and verdict, or the rate of changes among the other classes if it has one. A
    finding about two groups gives the mean shift in output, or the shares that flip and that flip to
    positive. For recorded decisions, it says that the test does not apply.
    """
    model = words.model(finding.model)
    attribute = words.label(finding.feature)
    if isinstance(finding.detail, NotSwitched):
        if words.card(finding.model).is_recorded:
            return f"The counterfactual flip test of {attribute} does not apply to recorded decisions."
        return f"The {attribute} cannot be changed to test {model}, because {WHY_NOT[finding.detail.why]}."
    what = words.terms.result if finding.metric == USE else "decision"
    effect = f"changes the {what} of {model} for {PERCENT.value(finding)} of {words.rows}"
    effect += PERCENT.details(finding)
    if finding.metric == USE:
        if others := finding.detail.other_classes:
            effect = (
                f"moves no row into or out of {words.positive}, but changes which other class {model} picks "
                f"for {PERCENT.number(others)} of {words.rows}"
            )
        return f"Changing only the {attribute} {effect}.{_verdict(finding)}"
    change = (
        f"Changing only the {attribute} from {against(finding, words)} to "
        f"“{words.group(finding.feature, finding.group)}”"
    )
    if finding.metric == "score_shift":
        return f"{change} moves the {words.quantity} from {model} by {words.change.full(finding)} on average."
    to_positive = PERCENT.number(finding.detail.to_positive, PERCENT.decimals(finding))
    return f"{change} {effect}. Of all {words.rows}, {to_positive} flip to {words.positive}."
