"""Tests of the difference in a rate or mean between a group and the reference group.

The verdict uses all rows, and the figures use the rows that may be published.
"""

from typing import Any

from auditfolio.experiments.analyses.fairness.evidence import with_evidence
from auditfolio.experiments.analyses.fairness.groups import Group
from auditfolio.experiments.analyses.fairness.rule import Judgement, Pair, Rule, pair_of
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.fairness import MEAN_OF, RATE_OF, Comparison, Gap, MeanGap


def rate_test(test: str, group: Group, reference: Group, rule: Rule) -> Finding:
    """Test a difference in rates: demographic parity, predictive parity, or one half of equalized odds."""
    metric = RATE_OF[test]
    full = pair_of(group.rates[metric], reference.rates[metric])
    judged = rule.gap(full)
    return with_evidence(_rate_figures(test, judged, group, reference, rule), judged, group, [reference])


def _rate_figures(test: str, judged: Judgement, group: Group, reference: Group, rule: Rule) -> Finding:
    """Return the finding of a rate test, with figures only if both groups' rates may be published."""
    metric = RATE_OF[test]
    full = pair_of(group.rates[metric], reference.rates[metric])
    release = group.releases.get(metric)
    reference_release = reference.releases.get(metric)
    if not (release and reference_release):
        return verdict_only(test, judged, reference)
    shown = pair_of(group.shown_rates[metric], reference.shown_rates[metric])
    if has_rows(full) and not has_rows(shown):
        return verdict_only(test, judged, reference)
    aside = set_aside(release) | set_aside(reference_release, "reference_set_aside")
    return with_figures(test, judged, reference, shown, rule).updated(**aside)


def mean_test(
    test: str, group: Group, reference: Group, rule: Rule, spread: float, capped_rows: int
) -> Finding:
    """Test a difference in mean prediction, bias or absolute error.

    The tolerance is a multiple of `spread`, the target's robust standard deviation. `capped_rows` is the
    number of capped outliers to report.
    """
    metric = MEAN_OF[test]
    limit = rule.tolerance.standard_deviations * spread
    judged = rule.distance(pair_of(group.means[metric], reference.means[metric]), limit)
    finding = _mean_figures(test, judged, group, reference, rule, spread)
    if capped_rows and isinstance(finding.detail, MeanGap):
        finding.detail = finding.detail.updated(capped_rows=capped_rows)
    return with_evidence(finding, judged, group, [reference])


def _mean_figures(
    test: str, judged: Judgement, group: Group, reference: Group, rule: Rule, spread: float
) -> Finding:
    """Return the finding of a mean test, with figures only if both groups' means may be published."""
    metric = MEAN_OF[test]
    limit = rule.tolerance.standard_deviations * spread
    if not (metric in group.releases and metric in reference.releases):
        return verdict_only(test, judged, reference)
    ours, theirs = (side.shown_means[metric].estimate() for side in (group, reference))
    difference = intervals.difference(ours, theirs)
    details = stated(judged, reference)
    if judged.verdict == "disparity" and (difference.low > limit or difference.high < -limit):
        details["wholly_beyond"] = True
    if judged.verdict == "inconclusive":
        details |= rule.rows_needed([(difference, limit)], bool(judged.direction))._asdict()
    detail = MeanGap(
        **details,
        reference_n=theirs.n,
        mean=ours.value,
        reference_mean=theirs.value,
        standard_deviations=difference.value / spread,
    )
    aside = set_aside(group.releases[metric]) | set_aside(reference.releases[metric], "reference_set_aside")
    return difference.finding(test, verdict=judged.verdict, detail=detail, **aside)


def has_rows(pair: Pair) -> bool:
    """Whether both groups have at least one row."""
    return all(side.n for side in pair(intervals.ALPHA))


def with_figures(
    test: str, judged: Judgement, reference: Group, shown: Pair, rule: Rule, **details: Any
) -> Finding:
    """Return a finding with the verdict of `judged`, and the difference and ratio of the `shown` rates."""
    ours, theirs = shown(intervals.ALPHA)
    details |= stated(judged, reference) | {"reference_n": theirs.n}
    if not (ours.n and theirs.n):
        return Finding(metric=test, n=ours.n, verdict=judged.verdict, detail=Comparison(**details))
    difference, ratio, of_complements, interval_verdict = rule.compare(shown)
    if judged.verdict == interval_verdict == "disparity":
        details["wholly_beyond"] = True
    if judged.verdict == "inconclusive" and not details.get("bands_differ"):
        details |= rule.rows_needed_for_rates(ratio, difference, bool(judged.direction))._asdict()
    detail = Gap(
        **details,
        rate=ours.value,
        reference_rate=theirs.value,
        ratio=ratio.value,
        ratio_low=ratio.low,
        ratio_high=ratio.high,
        ratio_of_complements=of_complements,
    )
    return difference.finding(test, verdict=judged.verdict, detail=detail)


def verdict_only(test: str, judged: Judgement, reference: Group, **details: Any) -> Finding:
    """Return a finding that keeps its verdict but withholds its figures.

    A significant difference keeps its direction. Only a disparity has it in `direction`, which the limits of
    gates act on.
    """
    blank = withheld(
        Finding(metric=test, verdict=judged.verdict), Comparison(**stated(judged, reference), **details)
    )
    return blank.updated(direction=judged.direction) if judged.verdict == "disparity" else blank


def stated(judged: Judgement, reference: Group) -> dict[str, Any]:
    """Return the details that reveal no figure: the reference, and any inconclusive test's direction."""
    details: dict[str, Any] = {"reference": reference.label}
    if judged.verdict == "inconclusive" and judged.direction:
        details["open_gap"] = judged.direction
    return details
