"""A test of a rate or a mean: the verdict of all rows, with the figures that may be published."""

from typing import Any

from auditfolio.experiments.analyses.fairness.evidence import with_evidence
from auditfolio.experiments.analyses.fairness.groups import Group
from auditfolio.experiments.analyses.fairness.rule import Judgement, Pair, Rule, pair_of
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.findings import Finding
from auditfolio.specs.analyses.fairness import MEAN_OF, RATE_OF, Comparison, Gap, MeanGap


def rate_test(test: str, group: Group, reference: Group, rule: Rule) -> Finding:
    metric = RATE_OF[test]
    whole = pair_of(group.rates[metric], reference.rates[metric])
    judged = rule.gap(whole)
    return with_evidence(_rate_figures(test, judged, group, reference, rule), judged, group, [reference])


def _rate_figures(test: str, judged: Judgement, group: Group, reference: Group, rule: Rule) -> Finding:
    metric = RATE_OF[test]
    whole = pair_of(group.rates[metric], reference.rates[metric])
    ours = group.releases.get(metric)
    theirs = reference.releases.get(metric)
    if not (ours and theirs):
        return verdict_only(test, judged, reference)
    shown = pair_of(group.shown_rates[metric], reference.shown_rates[metric])
    if has_rows(whole) and not has_rows(shown):
        return verdict_only(test, judged, reference)
    aside = set_aside(ours) | set_aside(theirs, "reference_set_aside")
    return with_figures(test, judged, reference, shown, rule).updated(**aside)


def mean_test(
    test: str, group: Group, reference: Group, rule: Rule, spread: float, capped_rows: int
) -> Finding:
    """`spread` is the target's robust standard deviation."""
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
    metric = MEAN_OF[test]
    limit = rule.tolerance.standard_deviations * spread
    if not (metric in group.releases and metric in reference.releases):
        return verdict_only(test, judged, reference)
    ours, theirs = (side.shown_means[metric].estimate() for side in (group, reference))
    gap, details = intervals.difference(ours, theirs), stated(judged, reference)
    if judged.verdict == "disparity" and (gap.low > limit or gap.high < -limit):
        details["wholly_beyond"] = True
    if judged.verdict == "inconclusive":
        details |= rule.rows_needed([(gap, limit)], bool(judged.direction))._asdict()
    detail = MeanGap(
        **details,
        reference_n=theirs.n,
        mean=ours.value,
        reference_mean=theirs.value,
        standard_deviations=gap.value / spread,
    )
    aside = set_aside(group.releases[metric]) | set_aside(reference.releases[metric], "reference_set_aside")
    return gap.finding(test, verdict=judged.verdict, detail=detail, **aside)


def has_rows(pair: Pair) -> bool:
    return all(side.n for side in pair(intervals.ALPHA))


def with_figures(
    test: str, judged: Judgement, reference: Group, shown: Pair, rule: Rule, **details: Any
) -> Finding:
    ours, theirs = shown(intervals.ALPHA)
    details |= stated(judged, reference) | {"reference_n": theirs.n}
    if not (ours.n and theirs.n):
        return Finding(metric=test, n=ours.n, verdict=judged.verdict, detail=Comparison(**details))
    gap, ratio, of_complements, whole = rule.compare(shown)
    if judged.verdict == whole == "disparity":
        details["wholly_beyond"] = True
    if judged.verdict == "inconclusive" and not details.get("bands_differ"):
        details |= rule.rows_needed_for_rates(ratio, gap, bool(judged.direction))._asdict()
    detail = Gap(
        **details,
        rate=ours.value,
        reference_rate=theirs.value,
        ratio=ratio.value,
        ratio_low=ratio.low,
        ratio_high=ratio.high,
        ratio_of_complements=of_complements,
    )
    return gap.finding(test, verdict=judged.verdict, detail=detail)


def verdict_only(test: str, judged: Judgement, reference: Group, **details: Any) -> Finding:
    """A real gap keeps its direction. Only a disparity's is one that limits in gates act on."""
    blank = withheld(
        Finding(metric=test, verdict=judged.verdict), Comparison(**stated(judged, reference), **details)
    )
    return blank.updated(direction=judged.direction) if judged.verdict == "disparity" else blank


def stated(judged: Judgement, reference: Group) -> dict[str, Any]:
    """The details that hold no figure."""
    is_open = judged.verdict == "inconclusive" and judged.direction
    return {"reference": reference.label} | ({"open_gap": judged.direction} if is_open else {})
