"""State a difference between groups: a title that says who fares worse, and a text with the figures."""

import math
from typing import NamedTuple

from auditfolio.findings import Finding
from auditfolio.site_builder.results import ANY, Results
from auditfolio.site_builder.text.numbers import WHY_WITHHELD, counted
from auditfolio.site_builder.text.quantifiers import true_of
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fairness.concerns import (
    Concern,
    capped_rows,
    favourable_shares,
    has_extreme_rows,
    is_favoured,
    is_higher,
    is_told_reversed,
    told_sides,
)
from auditfolio.site_builder.views.fairness.phrases import (
    IMPACT,
    TESTS,
    biases,
    compared,
    for_model,
    given,
    impact_rule,
    in_brief,
    is_forecast,
    is_plain,
    side_of_median,
    sides,
    style_of,
)
from auditfolio.specs.analyses.fairness import RATIO_OF

# For each test of predictions, the metric that measures the actual outcomes in the same way.
ACTUAL = {"group_fairness": "base_rate", "prediction_gap": "mean_outcome"}


class Statement(NamedTuple):
    """A sentence that states a finding, and the sentences that give its figures."""

    title: str
    text: str


def in_order(test: Finding, words: Words) -> tuple[str | None, str | None]:
    """Return the test's two groups, with the one that fares worse first, or else the tested one."""
    groups = test.group, test.detail.reference
    return groups[::-1] if is_favoured(test, words) else groups


def of_difference(results: Results, concern: Concern) -> Statement:
    """Return the statement of a significant difference, with the figures of its first model.

    The text adds the impact ratio or the actual outcomes, where they apply. If the test is inconclusive, it
    says that the difference may exceed the tolerance.
    """
    test = concern[0]
    sentences = [figures(results, test), _context(results, test)]
    if test.detail.open_gap:
        sentences.append("The difference is significant, and may exceed the tolerance.")
    title = true_of(results.words, concern, _finding(concern, results.words))
    return Statement(title, " ".join(filter(None, sentences)))


def of_lowest(results: Results, ratios: Concern, groups_differ: bool) -> Statement:
    """Return the statement of a lowest impact ratio that is no disparity by itself.

    `groups_differ` says that another test of the attribute's selection rates found one. The title says that
    the group gets the favourable decision least often, and mentions a tie. The text gives the first ratio's
    figures, and says that there are too few people to be sure.
    """
    words = results.words
    ratio = ratios[0]
    ratios_of_model = results.find(ratio.metric, model=ratio.model, feature=ratio.feature, value=ANY)
    is_tied = sum(math.isclose(other.figure, ratio.figure) for other in ratios_of_model) > 1
    least = "least often, in a tie" if is_tied else "least often"
    clause = f"{words.members(ratio.feature, ratio.group)} {_selected(ratio, words)} {least}"
    doubt = "There are too few people to be sure of this shortfall"
    if groups_differ:
        doubt += ", but others fail the test of demographic parity"
    text = f"{figures(results, ratio)} {_context(results, ratio)} {doubt}."
    return Statement(true_of(words, ratios, clause), text)


def _selected(test: Finding, words: Words, wrongly: bool = False) -> str:
    """Return a plural predicate for getting the decision that the test counts, as in "are “hired”".

    With `wrongly`, that word is added, except for a scoring impact ratio, which reads "score" and a side of
    the median. The verb is "are" for a prediction or a decision that ends in "ed", and otherwise "get".
    """
    if test.metric == "scoring_impact_ratio":
        return f"score {side_of_median(words, test.model, favourable=True)}"
    decision = given(words, test.model, _counts_positive(test, words))
    is_participle = decision.endswith("ed”")
    if is_participle or is_forecast(words, test.model):
        return f"are wrongly {decision}" if wrongly else f"are {decision}"
    return f"wrongly get {decision}" if wrongly else f"get {decision}"


def _counts_positive(test: Finding, words: Words) -> bool:
    """Whether the test counts the positive decision. An impact ratio may count the favourable one."""
    return test.metric not in RATIO_OF or words.favours_positive or is_told_reversed(test, words)


def _finding(concern: Concern, words: Words) -> str:
    """Return a clause, without figures, on how the first group of `in_order` fares against the second.

    The clause follows the concern's test: more missed cases, false positives or wrong decisions, a different
    outcome at the same score, higher, lower or less accurate predictions, or else getting the decision more
    or less often. If the models' impact ratios have different reference groups, none of them is named.
    """
    test = concern[0]
    first, second = in_order(test, words)
    is_group_above = is_higher(test) != is_told_reversed(test, words)
    is_above = is_group_above == (first == test.group)
    group = words.members(test.feature, first)
    often = "more often" if is_above else "less often"
    level = "higher" if is_above else "lower"
    decision = words.decided(test.model)
    decisions = f"predictions of {decision}" if is_forecast(words, test.model) else f"decisions of {decision}"
    same = "score" if words.card(test.model).has_scores else "decision"
    # Each clause, with the words that lead to the other group.
    clause, than = {
        "equal_opportunity": (
            f"actual {words.positive} cases are missed more often among {group}",
            "than among",
        ),
        "predictive_equality": (f"{group} {_selected(test, words, wrongly=True)} more often", "than"),
        "predictive_parity": (f"{decisions} are wrong more often for {group}", "than for"),
        "conditional_frequencies": (
            f"given the same {same}, {group} turn out {words.positive} {often}",
            "than",
        ),
        "adjusted_difference": (
            f"within {words.same_stratum(test.feature)}, {group} {_selected(test, words)} {often}",
            "than",
        ),
        "prediction_gap": (f"{group} get {level} predictions of {words.target}", "than"),
        "bias_gap": (f"relative to actual values, predictions run {level} for {group}", "than for"),
        "error_gap": (f"predictions are less accurate for {group}", "than for"),
    }.get(test.metric, (f"{group} {_selected(test, words)} {often}", "than"))
    if test.metric in RATIO_OF and len({item.detail.reference for item in concern}) > 1:
        return f"{clause} {than} the best-treated group"
    return f"{clause} {than} {words.other_members(test.feature, second)}"


def figures(results: Results, test: Finding) -> str:
    """Return a sentence with the two figures that a test compares, and the test's name.

    The group that fares worse is first. A second sentence says that a disparity fails the test. An impact
    ratio gets its name and verdict from `_context` instead. If the figures are not given, the sentence says
    that they are withheld. It notes any extreme rows that were capped. A test of bias puts the tested group
    first, whichever fares worse.
    """
    words = results.words
    name = TESTS[test.metric].lower()
    if not (values := told_sides(test, words)):
        return f"The figures of this test ({name}) are {WHY_WITHHELD}."
    capped = capped_rows(test)
    ending = f", after capping {counted(capped, 'extreme row')}" if capped else ""
    if test.metric not in RATIO_OF:
        ending += (
            f". That fails the test of {name}" if test.verdict == "disparity" else f" (a test of {name})"
        )
    if test.metric == "bias_gap":
        return f"On average, {biases(test, words)}{ending}."
    by_group = dict(zip((test.group, test.detail.reference), values, strict=True))
    groups = in_order(test, words)
    first, second = _both_groups(test, words)
    ours, theirs = (style_of(test.metric, words).between([by_group[group]]) for group in groups)
    if test.metric not in ("group_fairness", *RATIO_OF):
        clause = f"{compared(test, words)} is {ours} for {first} and {theirs} for {second}"
    elif test.metric != "scoring_impact_ratio" and is_forecast(words, test.model):
        model = words.opening(test.model) if len(words.domain.models) > 1 else "The model"
        decision = words.decided(test.model, _counts_positive(test, words))
        return f"{model} predicts {decision} for {ours} of {first} and {theirs} of {second}{ending}."
    else:
        clause = f"{ours} of {first} {_selected(test, words)}, against {theirs} of {second}"
    return f"{for_model(words, test.model, clause)}{ending}."


def _context(results: Results, test: Finding) -> str:
    """Return the sentences that help to weigh the figures, or "" if there are none.

    They give an impact ratio and whether it fails, or else the two groups' actual outcomes and the error-rate
    disparity that `_consequence` finds.
    """
    words = results.words
    if test.metric in RATIO_OF and test.value is not None:
        opening = f"{favourable_shares(test, words)}That is"
        ratio = f"{opening} an impact ratio of {IMPACT.value(test)} (95% CI {IMPACT.interval(test)})"
        verb = "fails" if test.verdict == "disparity" else "may fail"
        return f"{ratio}. It {verb} {impact_rule(results)} ({TESTS[test.metric].lower()})."
    outcomes = [actual(results, test, group) for group in in_order(test, words)]
    if not all(outcomes):
        return _consequence(results, test)
    if test.metric == "prediction_gap":
        return f"The actual means are {' and '.join(outcomes)}."
    return (
        f"In the data, the actual rates of {words.positive} in these groups are {' and '.join(outcomes)}. "
        f"{_consequence(results, test)}"
    ).strip()


def _both_groups(test: Finding, words: Words) -> tuple[str, str]:
    """Return short phrases for the two groups that a test compares, with the one that fares worse first."""
    worse, better = in_order(test, words)
    first = in_brief(words, test.feature, worse)
    return first, in_brief(words, test.feature, better, is_plain(words, test.feature, worse))


def actual(results: Results, test: Finding, group: str | None) -> str:
    """Return a group's formatted base rate or mean outcome, to set beside a test of its predictions.

    The result is empty unless the test is of demographic parity or mean predictions, and has figures. It is
    also empty if some outcomes are unknown, the group's is withheld, or extreme rows dominate.
    """
    words = results.words
    if (
        test.metric not in ACTUAL
        or not sides(test)
        or words.lacks_outcomes
        or has_extreme_rows(results, test)
    ):
        return ""
    outcome = results.one(ACTUAL[test.metric], feature=test.feature, group=group, value=ANY)
    return style_of(test.metric, words).value(outcome) if outcome else ""


def _consequence(results: Results, test: Finding) -> str:
    """Return a sentence on the error-rate disparity that goes with a demographic parity difference, or "".

    Fewer positive predictions can help a group or harm it, and the error rate says which. A group with more
    positive decisions needs a disparity of more false positives, and one with fewer needs one of more misses.
    Any test but demographic parity gives "".
    """
    if test.metric != "group_fairness":
        return ""
    metric = "predictive_equality" if is_higher(test) else "equal_opportunity"
    address = {"model": test.model, "feature": test.feature, "group": test.group}
    error = results.one(metric, verdict="disparity", value=ANY, **address)
    if error is None or is_higher(error) != is_higher(test):
        return ""
    words = results.words
    group = in_brief(words, test.feature, test.group)
    if is_higher(test):
        return f"The false positive rate is also higher for {group}, which fails the test of equalized odds."
    return (
        f"Among {group}, {words.positive} cases are missed more often. "
        "That fails the test of equal opportunity."
    )
