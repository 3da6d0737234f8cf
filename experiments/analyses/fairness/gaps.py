"""Tests of the difference in a rate or mean between a group and the reference group.

The verdict uses all rows, and the figures use the rows that may be published.
"""

from collections.abc import Mapping
from typing import Any

from auditfolio.experiments.analyses.fairness.evidence import with_evidence
from auditfolio.experiments.analyses.fairness.groups import Group
from auditfolio.experiments.analyses.fairness.means import Mean
from auditfolio.experiments.analyses.fairness.rule import Judgement, Pair, Rule, pair_of
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.findings import Finding
from auditfolio.specs.analyses.fairness import MEAN_OF, RATE_OF, Comparison, Gap, MeanGap, Tolerance

# However small the errors are, they may differ by this share of the usual tolerance, as rounding can.
NEGLIGIBLE = 0.01


def rate_test(test: str, group: Group, reference: Group, rule: Rule) -> Finding:
    """Test a difference in rates: demographic parity, predictive parity, or one half of equalized odds.

    If either group's rate is withheld, the finding has its verdict but no figures. It carries the marks of
    `with_evidence`, but the caller must set its `group`.
    """
    metric = RATE_OF[test]
    full = pair_of(group.rates[metric], reference.rates[metric])
    judgement = rule.judge_rates(full)
    shown = _shown_pair(group.shown_rates, reference.shown_rates, metric)
    if shown is None or (has_rows(full) and not has_rows(shown)):
        finding = verdict_only(test, judgement, reference)
    else:
        aside = _set_aside(group, reference, metric)
        finding = with_figures(test, judgement, reference, shown, rule).updated(**aside)
    return with_evidence(finding, judgement, group, [reference])


def mean_test(
    test: str, group: Group, reference: Group, rule: Rule, spread: float, capped_rows: int
) -> Finding:
    """Test a difference in mean prediction, bias or absolute error.

    `spread` is the target's robust standard deviation, and `capped_rows` the number of capped outliers to
    report. If either group's mean is withheld, the finding has its verdict but no figures. It carries the
    marks of `with_evidence`, but the caller must set its `group`.
    """
    metric = MEAN_OF[test]
    full = pair_of(group.means[metric], reference.means[metric])
    judgement = rule.judge_means(full, _tolerated(metric, full, rule.tolerance, spread))
    shown = _shown_pair(group.shown_means, reference.shown_means, metric)
    if shown is None:
        return with_evidence(verdict_only(test, judgement, reference), judgement, group, [reference])
    ours, theirs = shown(intervals.ALPHA)
    difference = intervals.difference(ours, theirs)
    limit = _tolerated(metric, shown, rule.tolerance, spread)
    details = stated(judgement, reference)
    if metric == "mae":
        details["tolerated"] = limit
    if judgement.verdict == "disparity" and (difference.low > limit or difference.high < -limit):
        details["wholly_beyond"] = True
    if judgement.verdict == "inconclusive":
        details |= rule.rows_needed([(difference, limit)], bool(judgement.direction))._asdict()
    if capped_rows:
        details["capped_rows"] = capped_rows
    detail = MeanGap(
        **details,
        reference_n=theirs.n,
        mean=ours.value,
        reference_mean=theirs.value,
        standard_deviations=difference.value / spread,
    )
    aside = _set_aside(group, reference, metric)
    finding = difference.finding(test, verdict=judgement.verdict, detail=detail, **aside)
    return with_evidence(finding, judgement, group, [reference])


def _tolerated(metric: str, pair: Pair, tolerance: Tolerance, spread: float) -> float:
    """Return the largest acceptable difference between two means, which is a multiple of `spread`.

    For mean absolute errors, the smaller must also be at least `tolerance.ratio` of the larger.
    """
    limit = tolerance.standard_deviations * spread
    if metric != "mae":
        return limit
    larger = max(side.value for side in pair(intervals.ALPHA))
    return min(limit, max(NEGLIGIBLE * limit, (1 - tolerance.ratio) * larger))


def _shown_pair(
    ours: Mapping[str, Rate | Mean], theirs: Mapping[str, Rate | Mean], metric: str
) -> Pair | None:
    """Return the Pair of two groups' publishable figures for `metric`, or None if either is withheld."""
    return pair_of(ours[metric], theirs[metric]) if metric in ours and metric in theirs else None


def _set_aside(group: Group, reference: Group, metric: str) -> dict[str, int]:
    """Return the fields of a finding that count the rows of each group that its figures leave out."""
    return set_aside(group.releases[metric]) | set_aside(reference.releases[metric], "reference_set_aside")


def has_rows(pair: Pair) -> bool:
    """Whether both groups have at least one row."""
    return all(side.n for side in pair(intervals.ALPHA))


def with_figures(
    test: str, judgement: Judgement, reference: Group, shown: Pair, rule: Rule, **details: Any
) -> Finding:
    """Return a finding with the verdict of `judgement`, and the difference and ratio of the `shown` rates.

    It has no value if either side has no rows. An inconclusive test also gets the rows needed to settle it,
    unless `details` has `bands_differ`. The `details` are added to the finding's detail.
    """
    ours, theirs = shown(intervals.ALPHA)
    details |= stated(judgement, reference) | {"reference_n": theirs.n}
    if not (ours.n and theirs.n):
        return Finding(metric=test, n=ours.n, verdict=judgement.verdict, detail=Comparison(**details))
    difference, ratio, of_complements, interval_verdict = rule.compare(shown)
    if judgement.verdict == interval_verdict == "disparity":
        details["wholly_beyond"] = True
    if judgement.verdict == "inconclusive" and not details.get("bands_differ"):
        details |= rule.rows_needed_for_rates(ratio, difference, bool(judgement.direction))._asdict()
    detail = Gap(
        **details,
        rate=ours.value,
        reference_rate=theirs.value,
        ratio=ratio.value,
        ratio_low=ratio.low,
        ratio_high=ratio.high,
        ratio_of_complements=of_complements,
    )
    return difference.finding(test, verdict=judgement.verdict, detail=detail)


def verdict_only(test: str, judgement: Judgement, reference: Group, **details: Any) -> Finding:
    """Return a finding that keeps its verdict but withholds its figures.

    A significant difference keeps its direction. Only a disparity has it in `direction`, which the limits of
    gates act on.
    """
    blank = withheld(
        Finding(metric=test, verdict=judgement.verdict), Comparison(**stated(judgement, reference), **details)
    )
    return blank.updated(direction=judgement.direction) if judgement.verdict == "disparity" else blank


def stated(judgement: Judgement, reference: Group) -> dict[str, Any]:
    """Return the details that reveal no figure, which are `reference` and perhaps `open_gap`.

    `reference` is that group's label. `open_gap` is the direction of an inconclusive test that has one.
    """
    details: dict[str, Any] = {"reference": reference.label}
    if judgement.verdict == "inconclusive" and judgement.direction:
        details["open_gap"] = judgement.direction
    return details
