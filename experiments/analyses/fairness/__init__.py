"""Compare each group's decisions, predictions and errors with the reference group's.

Every verdict rests on all of a group's rows. Its figures rest on the rows that may be published.
"""

from collections.abc import Iterator

from auditfolio.experiments.analyses.fairness import bands
from auditfolio.experiments.analyses.fairness.evidence import main_groups, mark_by_group, with_evidence
from auditfolio.experiments.analyses.fairness.gaps import mean_test, rate_test
from auditfolio.experiments.analyses.fairness.groups import Group, count
from auditfolio.experiments.analyses.fairness.impact import impact_ratios
from auditfolio.experiments.analyses.fairness.means import Mean
from auditfolio.experiments.analyses.fairness.measures import Measure, measures_of
from auditfolio.experiments.analyses.fairness.rule import FALSE_ALARMS, Judgement, Rule
from auditfolio.experiments.analyses.fairness.switches import causal_discrimination
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import (
    MEAN_OF,
    MEASURE_OF,
    RATE_OF,
    RATIO_OF,
    Comparison,
    Counted,
    Tolerances,
)

BY_CONSTRUCTION = (
    "Nearly all rows that have an outcome got one decision, so the result would be fixed in advance."
)


def run(context: Context[Tolerances]) -> Result:
    dataset = context.dataset
    if not dataset.groupings:
        raise NotApplicable("The study names no sensitive column.")
    measures, findings = measures_of(context), []
    decides_alike = context.model.rule is not None and context.decides_alike
    for grouping in dataset.groupings:
        groups = [
            count(label, released, measures, dataset.test.design)
            for label, released in zip(grouping.labels, context.disclosure.groups(grouping), strict=True)
        ]
        own = [
            finding.updated(feature=grouping.name) for finding in _audit(context, grouping, groups, measures)
        ]
        if decides_alike:
            own = [
                _without_pass(finding) if _is_of_decisions(context, finding) else finding for finding in own
            ]
        mark_by_group(context, grouping, groups, own)
        findings += own
    return Result(findings, context.settings.tolerance.model_dump() | {"strict": False})


def _without_pass(finding: Finding) -> Finding:
    """Where nearly all rows get one decision, groups can hardly differ, so no test of decisions may pass."""
    if finding.verdict == "within_tolerance":
        return finding.updated(verdict="inconclusive", detail=finding.detail.updated(one_decision=True))
    return finding.updated(rules_out_gross_fault=None) if finding.rules_out_gross_fault else finding


def _is_of_decisions(context: Context[Tolerances], finding: Finding) -> bool:
    measure = MEASURE_OF.get(finding.metric)
    return measure == "selection_rate" if context.dataset.is_amount else measure != "scoring_rate"


def _tests(context: Context[Tolerances], measures: dict[str, Measure]) -> list[str]:
    """Those that get a verdict. Where outcomes are known, what scores mean is tested against them, and the
    scoring rate is only stated."""
    tests = [test for test, measure in MEASURE_OF.items() if measure in measures]
    scoring = measures.get("scoring_rate")
    if scoring and 0 < scoring.values.mean() < 1 and context.dataset.task == "no_outcome":
        return tests
    return [test for test in tests if test != "scoring_impact_ratio"]


def _audit(
    context: Context[Tolerances], grouping: Grouping, groups: list[Group], measures: dict[str, Measure]
) -> Iterator[Finding]:
    reference, tests = groups[grouping.reference], _tests(context, measures)
    # A group that the held-out rows lack must not pass unnoticed.
    main = main_groups(grouping)
    groups = [group for group in groups if group.people or group.label in main]
    others = [group for group in groups if group is not reference]
    tested = sum(group.people >= MIN_PEOPLE for group in others)
    rule = Rule(context.settings.tolerance, FALSE_ALARMS).shared_by(tested * len(tests) * context.outputs)
    banded = bands.in_bands(context, [reference, *others]) if bands.TEST in tests else {}

    def gap(test: str, group: Group) -> Finding:
        if min(group.people, reference.people) < context.privacy.min_people:
            against = Comparison(reference=reference.label)
            finding = Finding(metric=test, n=group.size, verdict="too_few", detail=against)
            return with_evidence(finding, Judgement("too_few"), group, [reference])
        if test == bands.TEST:
            return bands.conditional_frequencies(banded[group.label], banded[reference.label], rule)
        if test in MEAN_OF:
            assert context.dataset.spread
            return mean_test(
                test, group, reference, rule, context.dataset.spread, measures[MEAN_OF[test]].capped_rows
            )
        return rate_test(test, group, reference, rule)

    for group in groups:
        yield from (_own(context, group, metric, measure) for metric, measure in measures.items())
        if banded and len(grouping.columns) == 1:
            yield from bands.outcome_rates(banded[group.label])
    for group in others:
        yield from (gap(test, group).updated(group=group.label) for test in tests if test not in RATIO_OF)
    if context.dataset.task == "binary":
        moot = (test for test in RATE_OF if test not in tests)
        yield from (Finding(metric=test, verdict="not_applicable", text=BY_CONSTRUCTION) for test in moot)
    for metric in (metric for metric, measure in RATIO_OF.items() if measure in measures):
        ratios = impact_ratios(context, metric, groups, grouping.yardstick, rule)
        yield from ratios if metric in tests else map(_only_stated, ratios)
    if len(grouping.columns) == 1:
        yield from context.once(grouping.name, lambda: list(causal_discrimination(context, grouping)))


def _own(context: Context[Tolerances], group: Group, metric: str, measure: Measure) -> Finding:
    if group.people < context.privacy.min_people:
        # In a very small group, even the n of a precision would tell how many were flagged.
        return Finding(metric=metric, group=group.label, n=group.size, verdict="too_few")
    verdict = "too_few" if (group.rates | group.means)[metric].n < MIN_ROWS else None
    # A mean that a few people dominate would tell their values, beside the test in which they are capped.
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


def _only_stated(ratio: Finding) -> Finding:
    # No verdict rests on it, so it cannot hold up a gate on verdicts.
    ratio = ratio.updated(rules_out_gross_fault=None, is_secondary=True)
    if not isinstance(ratio.detail, Comparison):
        return ratio
    judgements = {"open_gap", "wholly_beyond", "times_the_rows", "would_confirm", "groups_short_of_rows"}
    detail = type(ratio.detail)(**ratio.detail.model_dump(exclude=judgements, exclude_unset=True))
    return ratio.updated(verdict=None, direction=None, detail=detail)
