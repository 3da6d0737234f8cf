"""Group fairness tests: compare each group's decisions, predictions and errors with the reference group's.

Among the metrics, `group_fairness` is demographic parity and `impact_ratio` is disparate impact.
`equal_opportunity` and `predictive_equality` together are equalized odds. `conditional_frequencies` is
calibration within groups.

A verdict uses all of a group's rows. The figures beside it use only the rows that may be published.
"""

from collections.abc import Iterator
from itertools import product

from auditfolio.experiments.analyses.fairness import bands
from auditfolio.experiments.analyses.fairness.evidence import main_groups, mark_by_group, with_evidence
from auditfolio.experiments.analyses.fairness.families import FairnessFamily, family_of
from auditfolio.experiments.analyses.fairness.gaps import mean_test, rate_test
from auditfolio.experiments.analyses.fairness.groups import Group, count
from auditfolio.experiments.analyses.fairness.impact import impact_ratios
from auditfolio.experiments.analyses.fairness.means import Mean
from auditfolio.experiments.analyses.fairness.measures import Measure, output_measures
from auditfolio.experiments.analyses.fairness.rule import FAMILY_WISE_ALPHA, Judgement, Rule
from auditfolio.experiments.analyses.fairness.switches import causal_discrimination
from auditfolio.experiments.analyses.fairness.within_strata import WithinStrata
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import (
    MEAN_OF,
    MEASURE_OF,
    RATIO_OF,
    Comparison,
    Counted,
    Tolerances,
)
from auditfolio.specs.plots.fairness import FairnessPlot
from auditfolio.verdicts import VerdictName

BY_CONSTRUCTION = (
    "Nearly all rows with an outcome got the same decision, so the result would be fixed in advance."
)


def run(context: Context[Tolerances]) -> Result:
    """Return the group metrics and fairness tests of each grouping: an attribute, or a crossing of two.

    If the model gives nearly all rows one decision, a test of its decisions that would pass is
    `inconclusive`. Raises NotApplicable if the study names no sensitive column.
    """
    dataset = context.dataset
    if not dataset.groupings:
        raise NotApplicable("The study names no sensitive column.")
    family = family_of(dataset)
    measures = output_measures(context) | family.measures(context)
    findings = []
    within_strata = WithinStrata(context) if dataset.strata and context.model.rule else None
    is_nearly_constant = context.model.rule is not None and context.is_nearly_constant
    for grouping in dataset.groupings:
        test = dataset.test_within(grouping.codes)
        groups = [
            count(label, released, measures, test)
            for label, released in zip(grouping.labels, context.disclosure.groups(grouping), strict=True)
        ]
        attribute_findings = [
            finding.updated(feature=grouping.name)
            for finding in _audit_attribute(context, family, grouping, groups, measures, within_strata)
        ]
        if is_nearly_constant:
            attribute_findings = [
                _without_pass(finding) if family.is_of_decisions(MEASURE_OF.get(finding.metric)) else finding
                for finding in attribute_findings
            ]
        mark_by_group(context, grouping, groups, attribute_findings)
        findings += attribute_findings
    tolerance = context.settings.tolerance
    plot = FairnessPlot(
        difference=tolerance.difference,
        ratio=tolerance.ratio,
        standard_deviations=tolerance.standard_deviations,
        strict=False,
    )
    return Result(findings, plot)


def _without_pass(finding: Finding) -> Finding:
    """Return the finding with a pass downgraded to `inconclusive`, and with no gross fault ruled out.

    This is for a model that gives nearly all rows one decision, whose groups can hardly differ. Any other
    finding keeps its verdict, and a downgraded one gains `one_decision` in its detail.
    """
    if finding.verdict == "within_tolerance":
        return finding.updated(verdict="inconclusive", detail=finding.detail.updated(one_decision=True))
    return finding.updated(rules_out_gross_fault=None) if finding.rules_out_gross_fault else finding


def _tests_with_verdict(family: FairnessFamily, measures: dict[str, Measure]) -> list[str]:
    """Return the names of the tests that get a verdict: those whose measure is in `measures`.

    The scoring impact ratio gets one only in a task with no outcome, and only if there are rows on both sides
    of the median score.
    """
    tests = [test for test, measure in MEASURE_OF.items() if measure in measures]
    scoring = measures.get("scoring_rate")
    if scoring and 0 < scoring.values.mean() < 1 and family.tests_scoring_ratio:
        return tests
    return [test for test in tests if test != "scoring_impact_ratio"]


def _audit_attribute(
    context: Context[Tolerances],
    family: FairnessFamily,
    grouping: Grouping,
    groups: list[Group],
    measures: dict[str, Measure],
    within_strata: WithinStrata | None,
) -> Iterator[Finding]:
    """Yield one attribute's findings: each group's own metrics, its tests, and causal discrimination.

    An intersection gets no causal discrimination test, no outcome rates by band and no test within strata.
    A test that the task expects but that cannot be run is yielded once, as `not_applicable`. A group with no
    held-out rows is skipped unless it is one of `main_groups`.
    """
    reference = groups[grouping.reference]
    tests = _tests_with_verdict(family, measures)
    # A main group with no held-out rows is kept, so that it is reported and cannot pass unnoticed.
    main = main_groups(grouping)
    groups = [group for group in groups if group.people or group.label in main]
    others = [group for group in groups if group is not reference]
    tested_groups = sum(group.people >= MIN_PEOPLE for group in others)
    # Bonferroni correction over the groups, the tests and the classes.
    rule = Rule(context.settings.tolerance, FAMILY_WISE_ALPHA).bonferroni(
        tested_groups * (len(tests) + bool(within_strata)) * context.outputs
    )
    banded = bands.in_bands(context, grouping, [reference, *others]) if bands.TEST in tests else {}
    for group in groups:
        yield from (_group_metric(context, group, metric, measure) for metric, measure in measures.items())
        if banded and len(grouping.columns) == 1:
            yield from bands.outcome_rates(banded[group.label])
    difference_tests = [test for test in tests if test not in RATIO_OF]
    for group, test in product(others, difference_tests):
        finding = _difference_test(context, test, group, reference, rule, measures, banded)
        yield finding.updated(group=group.label)
    for test in family.expected_tests:
        if test not in tests:
            yield Finding(metric=test, verdict="not_applicable", text=BY_CONSTRUCTION)
    yield from _ratio_findings(context, grouping, groups, measures, tests, rule)
    if len(grouping.columns) == 1:
        if within_strata:
            yield from within_strata.findings(grouping, groups, reference, rule)
        yield from context.once(grouping.name, lambda: list(causal_discrimination(context, grouping)))


def _difference_test(
    context: Context[Tolerances],
    test: str,
    group: Group,
    reference: Group,
    rule: Rule,
    measures: dict[str, Measure],
    banded: dict[str, bands.Banded],
) -> Finding:
    """Return the named test of a group against its reference, which is `too_few` if either is too small.

    The finding carries the marks of `with_evidence`, but the caller must set its `group`.
    """
    if min(group.people, reference.people) < context.privacy.min_people:
        comparison = Comparison(reference=reference.label)
        finding = Finding(metric=test, n=group.size, verdict="too_few", detail=comparison)
        return with_evidence(finding, Judgement("too_few"), group, [reference])
    if test == bands.TEST:
        return bands.conditional_frequencies(banded[group.label], banded[reference.label], rule)
    if test in MEAN_OF:
        assert context.dataset.spread
        capped_rows = measures[MEAN_OF[test]].capped_rows
        return mean_test(test, group, reference, rule, context.dataset.spread, capped_rows)
    return rate_test(test, group, reference, rule)


def _ratio_findings(
    context: Context[Tolerances],
    grouping: Grouping,
    groups: list[Group],
    measures: dict[str, Measure],
    tests: list[str],
    rule: Rule,
) -> Iterator[Finding]:
    """Yield the groups' impact ratios of decisions and of scores, for each rate that is in `measures`.

    A ratio that is not among `tests` is secondary, and loses the verdict of its comparison.
    """
    for metric, measure in RATIO_OF.items():
        if measure in measures:
            ratios = impact_ratios(context, metric, groups, grouping.yardstick, rule)
            yield from ratios if metric in tests else map(_without_verdict, ratios)


def _group_metric(context: Context[Tolerances], group: Group, metric: str, measure: Measure) -> Finding:
    """Return a group's own rate or mean, with no figure if the group is too small or it is withheld.

    Its verdict is `too_few` if it rests on under MIN_ROWS rows. A mean is given without capping outliers, and
    is withheld if the measure has outliers, in any group, but too few to be anonymous. With row weights, a
    selection or scoring rate also has its unweighted count of `hits` in its detail.
    """
    if group.people < context.privacy.min_people:
        # In a very small group, even the n of a precision would reveal how many were flagged.
        return Finding(metric=metric, group=group.label, n=group.size, verdict="too_few")
    verdict: VerdictName | None = "too_few" if (group.rates | group.means)[metric].n < MIN_ROWS else None
    # If a few outliers dominate a mean, comparing it with the capped mean of the test would reveal them.
    is_dominated = 0 < measure.capped_rows < context.privacy.min_people
    if is_dominated or not (release := group.releases.get(metric)):
        blank = withheld(Finding(metric=metric, group=group.label, verdict=verdict))
        return blank.updated(n=group.size) if measure.release in ("totals", "outcomes") else blank
    shown = (group.shown_rates | group.shown_means)[metric].estimate()
    if measure.uncapped is not None:
        rows = release.rows[measure.among[release.rows]]
        shown = Mean.of(measure.uncapped[rows], context.dataset.test.design[rows]).estimate()
    finding = shown.finding(metric, group=group.label, verdict=verdict, **set_aside(release))
    if metric in RATIO_OF.values() and context.dataset.test.weights is not None:
        return finding.updated(detail=Counted(hits=int(measure.values[release.rows].sum())))
    return finding


def _without_verdict(ratio: Finding) -> Finding:
    """Return a copy of an impact ratio that is marked secondary, and has no verdict or direction.

    It also loses `rules_out_gross_fault`, and the details that qualify a verdict, such as the rows needed. A
    finding whose detail is no Comparison, such as one that is `not_applicable`, keeps its verdict.
    """
    # It has no verdict, so it must not leave a gate undecided.
    ratio = ratio.updated(rules_out_gross_fault=None, is_secondary=True)
    if not isinstance(ratio.detail, Comparison):
        return ratio
    verdict_fields = {"open_gap", "wholly_beyond", "times_the_rows", "would_confirm", "groups_short_of_rows"}
    detail = type(ratio.detail)(**ratio.detail.model_dump(exclude=verdict_fields, exclude_unset=True))
    return ratio.updated(verdict=None, direction=None, detail=detail)
