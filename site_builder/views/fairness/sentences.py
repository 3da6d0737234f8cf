"""Describe one fairness finding in words."""

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    PERCENT,
    RATIO,
    WHY_WITHHELD,
    Style,
    counted,
    plain,
    rows_behind,
)
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.fairness import (
    MEAN_OF,
    RATE_OF,
    RATIO_OF,
    Comparison,
    Gap,
    MeanGap,
    NotSwitched,
    Rates,
    Switched,
)
from auditfolio.specs.plots.fairness import FairnessPlot
from auditfolio.verdicts import VerdictName

TESTS = {
    "prediction_gap": "Prediction gap",
    "bias_gap": "Bias gap",
    "error_gap": "Error gap",
    "group_fairness": "Group fairness",
    "impact_ratio": "Impact ratio",
    "scoring_impact_ratio": "Scoring impact ratio",
    "equal_opportunity": "Equal opportunity",
    "predictive_equality": "Predictive equality",
    "predictive_parity": "Predictive parity",
    "conditional_frequencies": "Conditional frequencies",
}
# The test that changes only the sensitive attribute, to see whether the model uses it.
USE = "causal_discrimination"
VERDICTS: dict[VerdictName, str] = {
    "disparity": "a disparity",
    "inconclusive": "inconclusive",
    "too_few": "too few rows for a verdict",
    "permitted": "a use that the study permits",
    "within_tolerance": "within tolerance",
}
OPEN: tuple[VerdictName, ...] = ("inconclusive", "too_few")
WHY_NOT = {
    "scores_only": "only its results were supplied",
    "no_input": (
        "that column is not an input; that is no evidence of fairness, since other features can be proxies "
        "for it"
    ),
    "media": "that column is not an input; that is no evidence of fairness, as an image or text can show it",
    "one_group": "the held-out rows have only one named group",
}
# The largest multiple of the sample size that is printed. A larger one is out of any study's reach.
MOST_TIMES = 100
# Smaller rates get a decimal, since their ratio could not be checked from whole percentages.
SMALL_RATE = 0.2


def side_of_median(words: Words, model: str | None, favourable: bool = False) -> str:
    """Return the positive (or `favourable`) side of the median score, as in "at or below the median".

    Above and below refer to the scores as they were supplied, before any reversal.
    """
    is_reversed = words.card(model).is_reversed
    is_positive_side = not (favourable and words.domain.outcome.positive_is == "bad")
    is_above = is_positive_side != is_reversed
    has_ties = not is_above if words.ties_count_as_low else not is_positive_side
    side = "above the median" if is_above else "below the median"
    return f"at or {side}" if has_ties else side


def measure(finding: Finding, words: Words) -> str:
    """Return a noun phrase for the rate or mean that the finding measures or compares."""
    positive = words.positive
    model = finding.model
    metric = (RATE_OF | MEAN_OF).get(finding.metric, finding.metric)
    if of_decisions := _of_decisions(finding, words).get(metric):
        return of_decisions
    return {
        "selection_rate": f"the share {words.given(model)}",
        "scoring_rate": f"the share scored {side_of_median(words, finding.model)}",
        "precision": f"the share of {positive} predictions that are right",
        "true_positive_rate": f"the share of real {positive} cases that are found",
        "false_positive_rate": f"the share of real {words.negative} cases wrongly predicted {positive}",
        "false_negative_rate": f"the share of real {positive} cases that are missed",
        "base_rate": f"the share whose outcome was {positive}",
        "conditional_frequencies": f"the real rate of {positive} at equal scores",
        "impact_ratio": f"the share {words.given(model, words.favours_positive)}",
        "scoring_impact_ratio": f"the share scored {side_of_median(words, finding.model, favourable=True)}",
        "mean_prediction": f"the mean prediction of {words.target}",
        "mean_outcome": f"the real mean of {words.target}",
        "bias": "how far predictions are too high (+) or too low (−)",
        "mae": "the mean size of an error",
    }[metric]


def _of_decisions(finding: Finding, words: Words) -> dict[str, str]:
    """Return the phrases of `measure`, by metric, that differ for recorded decisions or without scores."""
    card = words.card(finding.model)
    measures = {}

    def outcome_of(side: bool) -> str:
        return f"the share of those {words.given(card.name, side)} whose outcome was {words.positive}"

    if card.decisions:
        yes = words.decided(card.name)
        no = words.decided(card.name, False)
        measures = {
            "precision": outcome_of(True),
            "true_positive_rate": f"the share of real {words.positive} cases that were {yes}",
            "false_positive_rate": f"the share of real {words.negative} cases that were {yes}",
            "false_negative_rate": f"the share of real {words.positive} cases that were {no}",
        }
    if not card.has_scores:
        side = _band_decision(finding, words)
        measures["conditional_frequencies"] = (
            f"the real rate of {words.positive} for the same decision" if side is None else outcome_of(side)
        )
    return measures


def _band_decision(finding: Finding, words: Words) -> bool | None:
    """Return the decision that a band stands for in a model without scores (True is positive), or None."""
    only = words.card(finding.model).judged_decision
    return finding.at == 2 if finding.at and only is None else only


def band(finding: Finding, words: Words) -> str:
    """Return the name of the finding's score band or decision, or "" if it is about none."""
    if not finding.at:
        return ""
    if words.card(finding.model).has_scores:
        return f"band {finding.at}"
    return words.given(finding.model, bool(_band_decision(finding, words)))


def missed_by(bias: float, words: Words, decimals: int) -> str:
    """Return a signed mean error as a phrase to follow "predicts", such as "3 days too high"."""
    if not round(bias, decimals):
        return "about right"
    return f"{words.size.between([abs(bias)], decimals)} too {'high' if bias > 0 else 'low'}"


def biases(test: Finding[MeanGap], words: Words) -> str:
    """Return a phrase with the mean errors of the group and its reference, to follow the model's name."""
    ours, theirs = (
        missed_by(bias, words, decimals_of(test, words))
        for bias in (test.detail.mean, test.detail.reference_mean)
    )
    members = words.members(test.feature, test.group)
    return f"predicts {ours} for {members} and {theirs} for {against(test, words)}"


def style_of(metric: str, words: Words) -> Style:
    """Return the number format of a group's own figure, or of the two that a test compares."""
    metric = MEAN_OF.get(metric, metric)
    if metric in ("mean_prediction", "mean_outcome", "mae"):
        return words.output
    return words.change if metric == "bias" else PERCENT


def sides(test: Finding) -> tuple[float, float] | None:
    """Return the rates or means of (the group, its reference group), or None if they are not given."""
    detail = test.detail
    if isinstance(detail, MeanGap):
        return detail.mean, detail.reference_mean
    return (detail.rate, detail.reference_rate) if isinstance(detail, Rates) else None


def decimals_of(test: Finding, words: Words) -> int:
    """Return the number of decimals for the two rates or means that the test compares."""
    if test.metric in MEAN_OF:
        return words.change.decimals(test)
    min_decimals = int(max(test.detail.rate, test.detail.reference_rate) < SMALL_RATE)
    return min_decimals if test.metric in RATIO_OF else max(min_decimals, CHANGE.decimals(test))


def both(test: Finding, words: Words, figures: tuple[float, float]) -> list[str]:
    """Format two figures in the test's style. Only the first bears the unit."""
    style = style_of(test.metric, words)
    decimals = decimals_of(test, words)
    return [style.number(figures[0], decimals) + style.unit, style.number(figures[1], decimals)]


def limit(results: Results) -> float:
    """Return the tolerance for a difference between means, in the target's units."""
    deviations = results.shared_plot(FairnessPlot)["standard_deviations"]
    return float(deviations * (results.words.domain.counts.spread or 0))


def tolerances(results: Results) -> str:
    """Return text, without the final full stop, that says when a difference is beyond tolerance."""
    plot = results.shared_plot(FairnessPlot)
    points = plain(plot["difference"] * 100)
    ratio = plain(plot["ratio"])
    of_rates = (
        f"is beyond tolerance if it is over {points} points, or if one rate is under {ratio} of the other"
    )
    if not results.words.is_amount:
        return f"A gap {of_rates}"
    return (
        "A gap between means is beyond tolerance if it is over "
        f"{results.words.size.between([limit(results)])}, which is "
        f"{plain(plot['standard_deviations'])} of the target's robust standard deviation"
    ) + (f". One between rates {of_rates}" if results.find("selection_rate") else "")


def times(count: int) -> str:
    """Return a multiple of the sample size in words, as in "about 4 times"."""
    return f"over {MOST_TIMES} times" if count > MOST_TIMES else f"about {count} times"


def against(finding: Finding, words: Words) -> str:
    """Return the name of the finding's reference group, in quotes."""
    return f"“{words.group(finding.feature, finding.detail.reference)}”"


def compared(finding: Finding[Comparison], words: Words) -> str:
    """Return the phrase of `measure`, with the score band if the test is about one."""
    is_banded = finding.at and words.card(finding.model).has_scores
    where = f" (in score band {finding.at} of {finding.detail.bands})" if is_banded else ""
    return measure(finding, words) + where


def direction(finding: Finding[Comparison], words: Words) -> str:
    """Return a clause on which way a difference runs, which is all that is said if figures are withheld."""
    what = "the prediction less the outcome" if finding.metric == "bias_gap" else compared(finding, words)
    return (
        f"{what} is {finding.direction or finding.detail.open_gap} among "
        f"{words.members(finding.feature, finding.group)} than among {against(finding, words)}"
    )


def describe(finding: Finding, words: Words) -> str:
    """Return the sentence for any finding of the fairness analysis."""
    if finding.metric in (USE, "decisions_switched", "score_shift"):
        return _switch(finding, words)
    if finding.value is None:
        return _without_figures(finding, words)
    model = words.model(finding.model)
    members = words.members(finding.feature, finding.group)
    verdict = _verdict(finding)
    if finding.metric == "bias":
        missed = missed_by(finding.figure, words, words.change.decimals(finding))
        return f"On average, {model} predicts {missed} for {members}: {words.change.full(finding)}{verdict}."
    if finding.metric == "outcome_rate":
        return _outcome_rate(finding, words)
    if not (figures := sides(finding)):
        return (
            f"For {model}, among {members}, {measure(finding, words)} is "
            f"{style_of(finding.metric, words).full(finding)}{verdict}."
        )
    return _comparison(finding, words, figures)


def _comparison(test: Finding, words: Words, figures: tuple[float, float]) -> str:
    """Describe a test whose `figures`, the group's and its reference group's, are given."""
    model = words.model(test.model)
    ours, theirs = both(test, words, figures)
    own = f"For {model}, {compared(test, words)} is {ours} among {words.members(test.feature, test.group)}"
    if test.group == test.detail.reference:
        return f"{own}. They are the yardstick, so their impact ratio is 1."
    ending = f"{_size(test, words)}{_verdict(test)}."
    if test.metric == "bias_gap":
        return f"On average, {model} {biases(test, words)}, {ending}"
    return f"{own} and {theirs} among {against(test, words)}, {ending}"


def _size(test: Finding, words: Words) -> str:
    """Return a noun phrase for a test's difference between means or rates, or for its impact ratio."""
    detail = test.detail
    if isinstance(detail, MeanGap):
        deviations = abs(detail.standard_deviations)
        size = f"a gap of {words.change.full(test)}, or {deviations:.2f} standard deviations"
        if detail.capped_rows:
            size += f", after capping {counted(detail.capped_rows, 'extreme row')} that dominated the mean"
        return size
    if isinstance(detail, Gap):
        ratio = "" if detail.ratio is None else f" and a ratio of {detail.ratio:.2f}"
        if ratio and detail.ratio_of_complements:
            ratio += " between the remainders"
        return f"a gap of {CHANGE.full(test)}{ratio}"
    return f"an impact ratio of {RATIO.full(test)}"


def _outcome_rate(finding: Finding, words: Words) -> str:
    """Describe a group's observed outcome rate in one score band or, without scores, for one decision."""
    model = words.model(finding.model)
    card = words.card(finding.model)
    if card.has_scores:
        where = f"In score band {finding.at} of {model}"
    elif finding.at == 2 or card.judged_decision is not None:
        where = f"For {model}, among those {band(finding, words)}"
    else:
        # For privacy, the first band may hold both decisions.
        where = f"For {model}, in the first band of decisions"
    members = words.members(finding.feature, finding.group)
    return f"{where}, {PERCENT.full(finding)} of {members} had the outcome {words.positive}."


def _verdict(finding: Finding) -> str:
    """Return ": VERDICT" with any reason, to end a sentence. It is empty for a verdict not in VERDICTS."""
    if finding.verdict not in VERDICTS:
        return ""
    text = f": {VERDICTS[finding.verdict]}"
    detail = finding.detail
    if isinstance(detail, Comparison | Switched) and detail.one_decision:
        return f"{text}, because nearly all get one decision"
    if isinstance(detail, Switched) and detail.moves_scores and finding.verdict == "inconclusive":
        return f"{text}, because it does change their scores"
    if not isinstance(detail, Comparison):
        return text
    if detail.wholly_beyond:
        return f"{text}, with the whole interval beyond the tolerance"
    if detail.bands_differ:
        return f"{text}, because a band of scores tells against a pass"
    if detail.open_gap:
        text += f". It is really {detail.open_gap}, perhaps beyond the tolerance"
    if not detail.times_the_rows:
        return text
    if detail.would_confirm:
        return f"{text}. If the gap is real, {times(detail.times_the_rows)} the rows would confirm it"
    return f"{text}. To settle it would take {times(detail.times_the_rows)} the rows"


def _without_figures(finding: Finding, words: Words) -> str:
    """Describe a finding without a value, which is withheld, undefined or rests on too few rows."""
    model = words.model(finding.model)
    members = words.members(finding.feature, finding.group)
    name = finding.metric.replace("_", " ")
    verdict = _verdict(finding)
    if finding.direction:
        return f"For {model}, {direction(finding, words)}{verdict}. The figures are {WHY_WITHHELD}."
    if finding.withheld and finding.metric in TESTS:
        result = f" The result{verdict}." if verdict else ""
        return f"For {model}, the figures of the {name} test for {members} are {WHY_WITHHELD}.{result}"
    if finding.withheld:
        return f"For {model}, the {name} of {members} is {WHY_WITHHELD}."
    if finding.metric in RATIO_OF and finding.verdict != "too_few":
        return f"For {model}, {measure(finding, words)} is 0% in the yardstick, so {members} have no ratio."
    return f"For {model}, there are too few rows to give the {name} of {members}{rows_behind(finding)}."


def _switch(finding: Finding, words: Words) -> str:
    """Describe a finding about changing only the sensitive attribute."""
    model = words.model(finding.model)
    attribute = words.label(finding.feature)
    if isinstance(finding.detail, NotSwitched):
        return f"The {attribute} cannot be changed to test {model}, because {WHY_NOT[finding.detail.why]}."
    what = words.terms.result if finding.metric == USE else "decision"
    effect = f"changes the {what} of {model} for {PERCENT.full(finding)} of {words.rows}"
    if finding.metric == USE:
        if others := finding.detail.other_classes:
            effect = (
                f"moves no row into or out of {words.positive}, but changes which other class {model} picks "
                f"for {PERCENT.number(others)} of {words.rows}"
            )
        return f"Changing only the {attribute}, to at least one other group, {effect}{_verdict(finding)}."
    change = (
        f"Changing only the {attribute} from {against(finding, words)} to "
        f"“{words.group(finding.feature, finding.group)}”"
    )
    if finding.metric == "score_shift":
        return f"{change} moves the {words.quantity} from {model} by {words.change.full(finding)} on average."
    return f"{change} {effect}; {PERCENT.number(finding.detail.to_positive)} of all turn to {words.positive}."
