"""Select the fairness tests that have a verdict, and rank the concerns among them."""

from auditfolio.findings import Finding, is_named_group
from auditfolio.site_builder.memory import remembered
from auditfolio.site_builder.results import ANY, Results, grouped
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fairness.phrases import (
    RATE,
    TESTS,
    USE,
    VERDICTS,
    compared,
    given,
    in_brief,
    sides,
    who_got,
)
from auditfolio.specs.analyses.fairness import (
    IMPACT_RATIO,
    MEAN_OF,
    RATIO_OF,
    SCORING_IMPACT_RATIO,
    Gap,
    MeanGap,
)
from auditfolio.specs.plots.fairness import FairnessPlot

# The tests of demographic parity. They are the easiest to read, so they are listed before the others.
PARITY_TESTS = ("prediction_gap", "group_fairness", IMPACT_RATIO.name)
# The number of concerns that a page lists for each attribute, beside those in its claims.
LISTED = 2
# The number of leading concerns that a model card states.
ON_A_CARD = 5

# The same notable test result, as one finding for each model that shows it, the largest difference first.
Concern = list[Finding]


def totals(results: Results, **fields: object) -> list[Finding]:
    """Return each group's selection rate or mean prediction, which covers even rows without an outcome."""
    return results.find("mean_prediction" if results.words.is_amount else "selection_rate", **fields)


def rows_of(total: Finding) -> int:
    """Return the group's size, including rows that its figures set aside. Raises ValueError without n."""
    if total.n is None:
        raise ValueError(f"a {total.metric} has no count of rows")
    return total.n + (total.set_aside or 0)


@remembered
def attributes(results: Results) -> list[str]:
    """Return the names of the sensitive attributes and their intersections."""
    return list(dict.fromkeys(finding.feature or "" for finding in totals(results)))


def find_tests(results: Results, **fields: object) -> list[Finding]:
    """Return the tests that match `fields` and have one of VERDICTS.

    Flip tests are included, after all the others. A scoring impact ratio counts only without an outcome, and
    not where the median also makes the decisions.
    """

    def counts(test: Finding) -> bool:
        is_apart = not results.words.has_outcome and not results.words.card(test.model).is_strict
        return test.verdict in VERDICTS and (is_apart or test.metric != SCORING_IMPACT_RATIO.name)

    return list(filter(counts, results.find(*TESTS, USE, **fields)))


def moot(results: Results, **fields: object) -> list[Finding]:
    """Return the error-rate tests that were skipped, as which rows have outcomes would fix the result."""
    return results.find(
        "equal_opportunity", "predictive_equality", "predictive_parity", verdict="not_applicable", **fields
    )


@remembered
def concerns(results: Results, **fields: object) -> list[Concern]:
    """Group the notable tests across models, and return the groups with the most serious first.

    A test is notable if it is a disparity, a significant but inconclusive difference, or a flip test that
    changes a decision or a score. Disparities lead, then significant but inconclusive differences, then other
    uses of an attribute. Ties go to named groups, single attributes, the test of `_leading_metric`, tests of
    decisions, the most models, groups that also suffer more errors, and the largest difference. A test that
    only repeats another is left out.
    """
    found = [
        test
        for test in find_tests(results, **fields)
        if test.verdict == "disparity"
        or getattr(test.detail, "open_gap", None)
        or (test.metric == USE and (test.value or test.detail.moves_scores))
    ]
    found = _without_duplicates(results, found)
    leading_metric = _leading_metric(results.words)
    errors = [test for test in found if test.metric in ("equal_opportunity", "predictive_equality")]
    with_more_errors = {
        (test.feature, test.group)
        for test in errors
        if test.verdict == "disparity" and not is_favoured(test, results.words)
    }

    def identity(item: Finding) -> tuple[object, ...]:
        if item.metric == USE:
            return item.feature, item.verdict, bool(item.value), bool(item.detail.other_classes)
        return (
            item.feature,
            item.verdict,
            item.group,
            item.metric,
            item.at,
            is_higher(item),
            item.value is None,
        )

    def weight(concern: Concern) -> tuple[float, ...]:
        first = concern[0]
        return (
            first.verdict == "disparity",
            first.verdict == "inconclusive",
            is_named(first),
            first.feature in results.words.columns,
            first.metric == leading_metric,
            first.metric in PARITY_TESTS,
            len(concern),
            first.metric == "group_fairness" and (first.feature, first.group) in with_more_errors,
            abs(gap(first)),
        )

    found.sort(key=lambda test: -abs(gap(test)))
    return sorted(grouped(found, identity).values(), key=weight, reverse=True)


def is_higher(test: Finding) -> bool:
    """Whether the group's rate or mean is above its reference group's, even if the figures are withheld."""
    return gap(test) > 0 if sides(test) else (test.direction or test.detail.open_gap) == "higher"


def is_favoured(test: Finding, words: Words) -> bool:
    """Whether the tested group fares better than its reference group. False if neither side is better.

    It is always False for an impact ratio, calibration within groups and parity of mean errors. More positive
    decisions or higher predictions are better if the study calls the outcome good, and worse if it calls it
    bad. In the tests of errors, fewer or smaller errors are better.
    """
    if test.metric in ("group_fairness", "adjusted_difference", "prediction_gap"):
        return words.domain.outcome.positive_is == ("good" if is_higher(test) else "bad")
    if test.metric in ("equal_opportunity", "predictive_parity"):
        return is_higher(test)
    return test.metric in ("predictive_equality", "error_gap") and not is_higher(test)


def is_bias_audit(words: Words) -> bool:
    """Whether the domain is judged first by its impact ratios, as decisions with no model or outcome are."""
    return words.is_recorded or not words.has_outcome


def is_told_reversed(test: Finding, words: Words) -> bool:
    """Whether the test is an impact ratio of negative decisions that is told by the positive ones.

    An impact ratio counts the favourable decision, and the other tests count the positive one. Where those
    differ, claims on one page would point in opposite directions. A bias audit leads with its impact ratios,
    so it keeps their direction.
    """
    return test.metric == IMPACT_RATIO.name and not words.favours_positive and not is_bias_audit(words)


def told_measure(test: Finding, words: Words) -> str:
    """Return the phrase of `compared`, but for the positive decision if the test `is_told_reversed`."""
    return (
        f"the share {who_got(words, test.model)}" if is_told_reversed(test, words) else compared(test, words)
    )


def told_sides(test: Finding, words: Words) -> tuple[float, float] | None:
    """Return the figures of `sides`, or 1 minus each if the test `is_told_reversed`."""
    figures = sides(test)
    return (1 - figures[0], 1 - figures[1]) if figures and is_told_reversed(test, words) else figures


def favourable_shares(test: Finding, words: Words) -> str:
    """Return a sentence, and a space, that leads from a test's told figures to those of its impact ratio.

    It is "" unless the test `is_told_reversed`.
    """
    figures = sides(test)
    if not (figures and is_told_reversed(test, words)):
        return ""
    own, other = map(RATE.number, figures)
    group = in_brief(words, test.feature, test.group)
    reference = in_brief(words, test.feature, test.detail.reference, is_second=True)
    return f"So {own} of {group} are {given(words, test.model, False)}, against {other} of {reference}. "


@remembered
def unproven_lowest(results: Results, feature: str) -> Concern:
    """Return the impact ratios of the worst-treated named group, if they are low but are no disparity.

    A ratio is low if it is under the tolerance. Each is the lowest of its model, and the lowest is first.
    Models whose lowest ratio is of another group or metric than the first are left out.
    """
    min_ratio = results.shared_plot(FairnessPlot)["ratio"]
    ratios = [test for test in find_tests(results, feature=feature, value=ANY) if test.metric in RATIO_OF]
    ratios = sorted(filter(is_named, ratios), key=lambda ratio: ratio.figure)
    lowest = [same[0] for same in grouped(ratios, lambda ratio: ratio.model).values()]
    unproven = [ratio for ratio in lowest if ratio.figure < min_ratio and ratio.verdict != "disparity"]
    return next(iter(grouped(unproven, lambda ratio: (ratio.metric, ratio.group)).values()), [])


def _leading_metric(words: Words) -> str | None:
    """Return the test whose concerns are listed first, or None if no test is preferred.

    It is the impact ratio in a bias audit, and otherwise `prediction_gap` in regression.
    """
    if is_bias_audit(words):
        return IMPACT_RATIO.name
    return "prediction_gap" if words.is_amount else None


def _without_duplicates(results: Results, tests: list[Finding]) -> list[Finding]:
    """Drop the tests that only repeat what another test says about the same two groups.

    Without an outcome, demographic parity gives way to the impact ratio. Calibration gives way to predictive
    parity if a model has no scores and only its positive decisions have outcomes.
    """
    if not results.words.has_outcome:
        ratios = {_pair(test) for test in tests if test.metric == IMPACT_RATIO.name}
        tests = [test for test in tests if test.metric != "group_fairness" or _pair(test) not in ratios]
    # Where only the positive decisions have outcomes, and there are no scores, two tests are the same one.
    repeated = {
        _pair(test)
        for test in tests
        if test.metric == "predictive_parity"
        and (card := results.words.card(test.model)).judged_decision
        and not card.has_scores
    }
    return [test for test in tests if test.metric != "conditional_frequencies" or _pair(test) not in repeated]


def _pair(test: Finding) -> tuple[object, ...]:
    """Return a key that is equal for tests with the same model, attribute, verdict and two groups."""
    return test.model, test.feature, test.verdict, frozenset((test.group, test.detail.reference))


def of_model(results: Results, model: str) -> list[Concern]:
    """Return one model's leading concerns: the first few, and each attribute's lowest failed impact ratio.

    The first ON_A_CARD are always kept. For the lowest ratio, a named group is preferred to any other.
    """
    failed = results.find(IMPACT_RATIO, model=model, verdict="disparity", value=ANY)
    lowest = [
        min(same, key=lambda ratio: (not is_named(ratio), ratio.figure))
        for same in grouped(failed, lambda ratio: ratio.feature).values()
    ]
    found = concerns(results, model=model)
    return found[:ON_A_CARD] + [concern for concern in found[ON_A_CARD:] if concern[0] in lowest]


def gap(finding: Finding) -> float:
    """Return the group's rate or mean less its reference's; failing those, its value or flip rate, or 0."""
    if figures := sides(finding):
        return figures[0] - figures[1]
    return finding.value or getattr(finding.detail, "other_classes", None) or 0


def shifts(results: Results, uses: Concern) -> list[Finding]:
    """Return each model's mean shift in prediction for the group with the largest shift, largest first.

    Only the models and the attribute of `uses` count. The list is empty if they have no shifts.
    """
    models = {use.model for use in uses}
    found = [item for item in results.find("score_shift", feature=uses[0].feature) if item.model in models]
    found.sort(key=lambda shift: -abs(shift.figure))
    return [item for item in found if item.group == found[0].group]


def clearest(results: Results, tests: list[Finding]) -> Finding | None:
    """Return the named group's test whose unadjusted interval is furthest from zero, if any excludes it.

    Only differences in rates or means count, not impact ratios. Means are compared relative to the output's
    scale.
    """

    def distance(test: Finding) -> float:
        low, high = test.interval
        return max(low, -high) / (results.words.scale if test.metric in MEAN_OF else 1)

    gaps = [test for test in tests if isinstance(test.detail, Gap | MeanGap) and is_named(test)]
    return max((test for test in gaps if distance(test) > 0), key=distance, default=None)


def is_named(finding: Finding) -> bool:
    """Whether the finding's group is a named one, as opposed to pooled small groups or missing values."""
    return is_named_group(finding.group or "")


def capped_rows(finding: Finding) -> int:
    """How many extreme rows were capped before the means were compared."""
    return (finding.detail.capped_rows or 0) if isinstance(finding.detail, MeanGap) else 0


def has_extreme_rows(results: Results, test: Finding) -> bool:
    """Whether extreme rows were capped in any test of means for this test's model, attribute and group.

    The mean outcomes would then mislead. It is always False outside regression.
    """
    return results.words.is_amount and any(
        capped_rows(one)
        for metric in MEAN_OF
        for one in results.find(metric, model=test.model, feature=test.feature, group=test.group)
    )
