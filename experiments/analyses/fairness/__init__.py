"""Compare each group's decisions and errors with the reference group's.

Every verdict rests on all of a group's rows. Its figures rest on the rows that may be published.
"""

from collections.abc import Iterator

from auditfolio.experiments.analyses.fairness.bands import conditional_frequencies
from auditfolio.experiments.analyses.fairness.gaps import rate_test
from auditfolio.experiments.analyses.fairness.groups import TOTALS, Group, count
from auditfolio.experiments.analyses.fairness.impact import impact_ratios
from auditfolio.experiments.analyses.fairness.rule import FALSE_ALARMS, Rule
from auditfolio.experiments.analyses.fairness.switches import causal_discrimination
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.privacy.disclosure import FAIRNESS_BANDS
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats.calibration import expected_outcomes, score_bands
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import RATE_OF, TESTS, Comparison, Tolerances

# Those of TESTS, and the impact ratio.
TESTS_A_GROUP = len(TESTS) + 1


def run(context: Context[Tolerances]) -> Result:
    if not context.dataset.groupings:
        raise NotApplicable("The study names no sensitive column.")
    bands = score_bands(context.model.scores, FAIRNESS_BANDS)
    expected = expected_outcomes(
        context.model.scores, context.model.card.is_probability, context.dataset.test
    )
    findings = []
    for grouping in context.dataset.groupings:
        groups = [
            count(context, label, released, bands, expected)
            for label, released in zip(grouping.labels, context.disclosure.groups(grouping), strict=True)
        ]
        for finding in _audit(context, grouping, groups):
            finding.feature = grouping.name
            if finding.verdict == "within_tolerance" and context.decides_alike:
                finding.verdict, finding.detail = "inconclusive", finding.detail.updated(one_decision=True)
            findings.append(finding)
    tolerance = context.settings.tolerance
    return Result(findings, {"difference": tolerance.difference, "ratio": tolerance.ratio, "strict": False})


def _audit(context: Context[Tolerances], grouping: Grouping, groups: list[Group]) -> Iterator[Finding]:
    reference = groups[grouping.reference]
    groups = [group for group in groups if group.people]
    others = [group for group in groups if group is not reference]
    tested = sum(group.people >= MIN_PEOPLE for group in others)
    rule = Rule(context.settings.tolerance, FALSE_ALARMS).shared_by(tested * TESTS_A_GROUP)
    for group in groups:
        yield from (_own_rate(group, metric) for metric in group.rates)
        for band, rate in enumerate(group.shown_bands.observed):
            if rate.n >= MIN_ROWS and len(grouping.columns) == 1:
                aside = set_aside(group.released.bands[band])
                yield rate.estimate().finding("outcome_rate", group=group.label, at=band + 1, **aside)
    for group in others:
        if min(group.people, reference.people) < MIN_PEOPLE:
            against = Comparison(reference=reference.label)
            tests = [
                Finding(metric=test.name, n=group.size, verdict="too_few", detail=against) for test in TESTS
            ]
        else:
            tests = [rate_test(test, group, reference, rule) for test in RATE_OF]
            tests.append(conditional_frequencies(group, reference, rule))
        yield from (test.updated(group=group.label) for test in tests)
    yield from impact_ratios(context, groups, grouping.yardstick, rule)
    if len(grouping.columns) == 1:
        yield from causal_discrimination(context, grouping)


def _own_rate(group: Group, metric: str) -> Finding:
    if group.people < MIN_PEOPLE:
        # In a very small group, even the n of a precision would tell how many were flagged.
        return Finding(metric=metric, group=group.label, n=group.size, verdict="too_few")
    verdict = "too_few" if group.rates[metric].n < MIN_ROWS else None
    if release := group.release(metric):
        rate = group.shown_rates[metric].estimate()
        return rate.finding(metric, group=group.label, verdict=verdict, **set_aside(release))
    blank = withheld(Finding(metric=metric, group=group.label, verdict=verdict))
    return blank.updated(n=group.size) if metric in TOTALS else blank
