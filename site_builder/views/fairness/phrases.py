"""The names of the fairness tests, and the phrases and number formats that their sentences share."""

from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import CHANGE, PERCENT, RATIO, Style, plain
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.fairness import MEAN_OF, RATE_OF, RATIO_OF, Comparison, MeanGap, Rates
from auditfolio.specs.plots.fairness import FairnessPlot
from auditfolio.verdicts import VerdictName

TESTS = {
    "prediction_gap": "Parity of mean predictions",
    "bias_gap": "Parity of mean errors",
    "error_gap": "Parity of absolute errors",
    "group_fairness": "Demographic parity",
    "adjusted_difference": "Conditional demographic parity",
    "impact_ratio": "Disparate impact",
    "scoring_impact_ratio": "Disparate impact of scores",
    "equal_opportunity": "Equal opportunity",
    "predictive_equality": "Equalized odds for false positives",
    "predictive_parity": "Predictive parity",
    "conditional_frequencies": "Calibration within groups",
}
# The counterfactual flip test, which changes only the sensitive attribute to see whether the model uses it.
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
    "scores_only": "only its outputs were supplied",
    "no_input": (
        "that column is not an input. That is no evidence of fairness, since other features can be proxies "
        "for it"
    ),
    "media": "that column is not an input. That is no evidence of fairness, as an image or text can show it",
    "one_group": "the held-out rows have only one named group",
}
# The largest multiple of the sample size that is printed. A larger one is out of any study's reach.
MOST_TIMES = 100
FOUR_FIFTHS = 0.8


def fixed(style: Style) -> Style:
    """Return the style with its usual decimals always, so that a figure reads alike in every test."""
    return replace(style, fewest=style.usual, most=style.usual)


RATE = fixed(PERCENT)
# Three decimals keep a ratio just under four fifths from being printed as 0.80.
IMPACT = fixed(replace(RATIO, usual=3))


def style_of(metric: str, words: Words) -> Style:
    """Return the number format of a group's own figure, or of the two that a test compares.

    Means and absolute errors use the output's format, and a bias is signed. Anything else is a percentage.
    The number of decimals is fixed.
    """
    metric = MEAN_OF.get(metric, metric)
    if metric in ("mean_prediction", "mean_outcome", "mae"):
        return fixed(words.output)
    return fixed(words.change) if metric == "bias" else RATE


def result_style(metric: str, words: Words) -> Style:
    """Return the number format of a test's own value: a difference or an impact ratio."""
    if metric in RATIO_OF:
        return IMPACT
    return fixed(words.change if metric in MEAN_OF else CHANGE)


def given(words: Words, model: str | None, positive: bool = True) -> str:
    """Return a decision as a phrase to follow "are". A recorded one is never called predicted."""
    return words.decided(model, positive) if words.card(model).is_recorded else words.given(model, positive)


def who_got(words: Words, model: str | None, positive: bool = True) -> str:
    """Return a decision as a phrase to follow "the share": "predicted “default”" or "that got “called”"."""
    decision = given(words, model, positive)
    return decision if is_forecast(words, model) else f"that got {decision}"


def is_forecast(words: Words, model: str | None) -> bool:
    """Whether the model's decisions are predictions of an outcome."""
    return given(words, model) != words.decided(model)


def for_model(words: Words, model: str | None, clause: str) -> str:
    """Return the clause as the start of a sentence, which names the model if the domain has several.

    It reads "For SVM, " and the clause, or else the clause with a capital letter. No full stop is added.
    """
    if len(words.domain.models) > 1:
        return f"For {words.model(model)}, {clause}"
    return clause[:1].upper() + clause[1:]


def in_brief(words: Words, feature: str | None, group: str | None, is_second: bool = False) -> str:
    """Return a group whose attribute is known, as in "female applicants" or "the “F” group".

    If it `is_second` in a comparison, a plain name reads "male ones" or "those aged under 25".
    """
    phrase = (words.other_members if is_second else words.members)(feature, group)
    return phrase if is_plain(words, feature, group) else f"the “{words.group(feature, group)}” group"


def is_plain(words: Words, feature: str | None, group: str | None) -> bool:
    """Whether `Words.members` names the group without quotation marks."""
    return "“" not in words.members(feature, group)


def side_of_median(words: Words, model: str | None, favourable: bool = False) -> str:
    """Return the positive (or `favourable`) side of the median score, as in "at or below the median".

    Above and below refer to the scores as they were supplied, before any reversal. Ties count with the lower
    scores if `words.ties_count_as_low`, and otherwise with the negative side.
    """
    is_reversed = words.card(model).is_reversed
    is_positive_side = not (favourable and words.domain.outcome.positive_is == "bad")
    is_above = is_positive_side != is_reversed
    has_ties = not is_above if words.ties_count_as_low else not is_positive_side
    side = "above the median" if is_above else "below the median"
    return f"at or {side}" if has_ties else side


def measure(finding: Finding, words: Words) -> str:
    """Return a noun phrase for the rate or mean that the finding measures or compares.

    It is in plain words, as in "the share of actual “default” cases that are missed". An impact ratio gives
    the share with the favourable decision. Raises KeyError for a metric that has no such phrase, such as a
    flip test.
    """
    positive = words.positive
    model = finding.model
    metric = (RATE_OF | MEAN_OF).get(finding.metric, finding.metric)
    if of_decisions := _of_decisions(finding, words).get(metric):
        return of_decisions
    return {
        "selection_rate": f"the share {who_got(words, model)}",
        "adjusted_difference": (
            f"the share {who_got(words, model)} within {words.same_stratum(finding.feature)}"
        ),
        "stratum_selection_rate": f"the share {who_got(words, model)}{_in_stratum(finding, words)}",
        "scoring_rate": f"the share scored {side_of_median(words, finding.model)}",
        "precision": f"the share of {positive} predictions that are right",
        "true_positive_rate": f"the share of actual {positive} cases that are found",
        "false_positive_rate": f"the share of actual {words.negative} cases wrongly predicted {positive}",
        "false_negative_rate": f"the share of actual {positive} cases that are missed",
        "specificity": f"the share of actual {words.negative} cases that are not flagged (specificity)",
        "npv": f"the share of cases not flagged whose outcome was {words.negative} (NPV)",
        "base_rate": f"the share whose outcome was {positive}",
        "conditional_frequencies": f"the actual rate of {positive} at equal scores",
        "impact_ratio": f"the share {who_got(words, model, words.favours_positive)}",
        "scoring_impact_ratio": f"the share scored {side_of_median(words, finding.model, favourable=True)}",
        "mean_prediction": f"the mean prediction of {words.target}",
        "mean_outcome": f"the actual mean of {words.target}",
        "bias": "the mean error (+ is too high)",
        "mae": "the mean absolute error",
    }[metric]


def stratum_column(words: Words, feature: str | None) -> str | None:
    """Return the first column of strata that is not this attribute, or None if there is none."""
    return next((name for name in words.domain.strata if name != feature), None)


def _in_stratum(finding: Finding, words: Words) -> str:
    """Return the stratum that the finding's `at` names, as in " in site “A”"."""
    column = stratum_column(words, finding.feature)
    return f" in {words.label(column)} “{words.group(column, str(finding.at))}”"


def _of_decisions(finding: Finding, words: Words) -> dict[str, str]:
    """Return the phrases, by metric, that replace those of `measure` for this finding's model.

    A model with its own words for its decisions has them for precision and the true positive, false positive
    and false negative rates. One without scores has one for calibration. Any other model has none.
    """
    card = words.card(finding.model)
    measures = {}

    def outcome_of(side: bool) -> str:
        return f"the share of those {given(words, card.name, side)} whose outcome was {words.positive}"

    if card.decisions:
        yes = words.decided(card.name)
        no = words.decided(card.name, False)
        measures = {
            "precision": outcome_of(True),
            "true_positive_rate": f"the share of actual {words.positive} cases that were {yes}",
            "false_positive_rate": f"the share of actual {words.negative} cases that were {yes}",
            "false_negative_rate": f"the share of actual {words.positive} cases that were {no}",
        }
    if not card.has_scores:
        side = _band_decision(finding, words)
        measures["conditional_frequencies"] = (
            f"the actual rate of {words.positive} for the same decision" if side is None else outcome_of(side)
        )
    return measures


def _band_decision(finding: Finding, words: Words) -> bool | None:
    """Return the decision that a band stands for in a model without scores (True is positive), or None.

    If only one decision has outcomes, it is that one, whatever the band. Otherwise band 2 is positive, and a
    finding about all bands gives None.
    """
    only = words.card(finding.model).judged_decision
    return finding.at == 2 if finding.at and only is None else only


def band(finding: Finding, words: Words) -> str:
    """Return the name of the finding's score band or decision, or "" if it is about none.

    A model with scores gives "band 3". One without gives the phrase of `given` for the band's decision.
    """
    if not finding.at:
        return ""
    if words.card(finding.model).has_scores:
        return f"band {finding.at}"
    return given(words, finding.model, bool(_band_decision(finding, words)))


def missed_by(bias: float, words: Words) -> str:
    """Return a signed mean error as a phrase to follow "predicts", such as "3 days too high".

    An error that rounds to zero is "about right".
    """
    if not round(bias, words.size.usual):
        return "about right"
    return f"{fixed(words.size).between([abs(bias)])} too {'high' if bias > 0 else 'low'}"


def biases(test: Finding[MeanGap], words: Words) -> str:
    """Return a clause with the mean errors of the group and of its reference group."""
    ours = missed_by(test.detail.mean, words)
    theirs = missed_by(test.detail.reference_mean, words)
    return (
        f"{words.model(test.model)} predicts {ours} for {words.members(test.feature, test.group)} and "
        f"{theirs} for {in_brief(words, test.feature, test.detail.reference)}"
    )


def sides(test: Finding) -> tuple[float, float] | None:
    """Return the rates or means of (the group, its reference group), or None if they are not given."""
    detail = test.detail
    if isinstance(detail, MeanGap):
        return detail.mean, detail.reference_mean
    return (detail.rate, detail.reference_rate) if isinstance(detail, Rates) else None


def limit(results: Results) -> float:
    """Return the tolerance for a difference between means, in the target's units."""
    deviations = results.shared_plot(FairnessPlot)["standard_deviations"]
    return float(deviations * (results.words.domain.counts.spread or 0))


def tolerances(results: Results) -> str:
    """Return text, without the final full stop, that says when a difference is beyond tolerance.

    It covers rates or, in regression, means. Regression with selection rates gets both.
    """
    plot = results.shared_plot(FairnessPlot)
    of_rates = (
        f"A difference between rates is beyond tolerance if it is over {plain(plot['difference'] * 100)} "
        f"points, or if one rate is under {plain(plot['ratio'])} of the other"
    )
    if not results.words.is_amount:
        return of_rates
    of_means = (
        "A difference between means is beyond tolerance if it is over "
        f"{results.words.size.between([limit(results)])}, which is "
        f"{plain(plot['standard_deviations'])} of the target's robust standard deviation"
    )
    if any(getattr(test.detail, "tolerated", None) for test in results.find("error_gap")):
        of_means += f", or if one mean absolute error is under {plain(plot['ratio'])} of the other"
    return f"{of_means}. {of_rates}" if results.find("selection_rate") else of_means


def impact_rule(results: Results) -> str:
    """Return the name of the rule by which impact ratios were tested."""
    is_standard = results.shared_plot(FairnessPlot)["ratio"] == FOUR_FIFTHS
    return "the four-fifths rule" if is_standard else "the study's limit"


def times(count: int) -> str:
    """Return a multiple of the sample size in words, as in "about 4 times"."""
    return f"over {MOST_TIMES} times" if count > MOST_TIMES else f"about {count} times"


def against(finding: Finding, words: Words) -> str:
    """Return the name of the finding's reference group, in quotes."""
    return f"“{words.group(finding.feature, finding.detail.reference)}”"


def compared(finding: Finding[Comparison], words: Words) -> str:
    """Return the phrase of `measure`, with the score band if the test is about one.

    The band is added only for a model with scores, as in " (in score band 2 of 5)".
    """
    is_banded = finding.at and words.card(finding.model).has_scores
    where = f" (in score band {finding.at} of {finding.detail.bands})" if is_banded else ""
    return measure(finding, words) + where
