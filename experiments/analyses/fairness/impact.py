"""Impact ratios: each group's share of favourable decisions, or scores, over the yardstick's."""

from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.analyses.fairness.evidence import with_evidence
from auditfolio.experiments.analyses.fairness.gaps import stated, verdict_only
from auditfolio.experiments.analyses.fairness.groups import Group
from auditfolio.experiments.analyses.fairness.rule import Judgement, Rule, pair_of
from auditfolio.experiments.context import Context, NotApplicable
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.findings import Finding, is_named_group
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.fairness import RATIO_OF, Comparison, Rates, Tolerances

# A smaller group is often the best treated by chance. New York City's rule for bias audits also takes 2%.
YARDSTICK_SHARE, YARDSTICK_PEOPLE = 0.02, 30
GRAVEST_FIRST = ("disparity", "inconclusive", "too_few", "within_tolerance")


def impact_ratios(
    context: Context[Tolerances], metric: str, groups: list[Group], named: str | None, rule: Rule
) -> Iterator[Finding]:
    """`named` is the yardstick, if the study names one."""
    try:
        is_good = bool(context.favourable(np.array(True)))
    except NotApplicable as reason:
        yield Finding(metric=metric, verdict="not_applicable", text=str(reason), rules_out_gross_fault=False)
        return
    shares = {group.label: _favoured(group.rates[RATIO_OF[metric]], is_good) for group in groups}
    candidates = _candidates(groups, named)
    best = max(candidates, key=lambda group: shares[group.label].value, default=None)
    # A group's part is shared among the candidates. Both ends of an interval have a half, and one end is
    # used.
    rule = rule.shared_by(len(candidates) / 2)
    for group in groups:
        if best is None or group.people < context.privacy.min_people:
            yield Finding(metric=metric, group=group.label, n=group.size, verdict="too_few")
        elif group is best:
            yield _yardstick(metric, best, is_good).updated(group=group.label)
        else:
            # Any candidate may truly be the best treated, so to fall short of one is to fall short of the
            # best.
            others = [other for other in candidates if other is not group]
            against = [rule.shortfall(pair_of(shares[group.label], shares[other.label])) for other in others]
            gravest = min(against, key=lambda each: (GRAVEST_FIRST.index(each.verdict), not each.direction))
            in_doubt = [
                other for other, each in zip(others, against, strict=True) if not each.rules_out_gross_fault
            ]
            judged = gravest._replace(rules_out_gross_fault=not in_doubt)
            finding = _ratio(metric, group, best, judged, is_good, rule).updated(group=group.label)
            yield with_evidence(finding, judged, group, in_doubt)


def _candidates(groups: list[Group], named: str | None) -> list[Group]:
    """Groups of unknown or pooled membership are only held against the yardstick."""
    if named is not None:
        return [group for group in groups if group.label == named and group.people >= MIN_PEOPLE]
    real = [group for group in groups if is_named_group(group.label) and group.people >= YARDSTICK_PEOPLE]
    least = YARDSTICK_SHARE * sum(group.size for group in groups)
    return [group for group in real if group.size >= least] or sorted(real, key=lambda group: group.size)[-1:]


def _favoured(flagged: Rate, is_good: bool) -> Rate:
    return flagged if is_good else Rate(1 - flagged.value, flagged.n, flagged.effective_n)


def _yardstick(metric: str, best: Group, is_good: bool) -> Finding:
    if not best.released.totals:
        return withheld(Finding(metric=metric), Comparison(reference=best.label))
    rate = _favoured(best.shown_rates[RATIO_OF[metric]], is_good)
    detail = Rates(reference=best.label, rate=rate.value, reference_rate=rate.value)
    aside = set_aside(best.released.totals)
    return Finding(metric=metric, value=1.0 if rate.value else None, n=rate.n, detail=detail, **aside)


def _ratio(metric: str, group: Group, best: Group, judged: Judgement, is_good: bool, rule: Rule) -> Finding:
    if not ((ours := group.released.totals) and (theirs := best.released.totals)):
        return verdict_only(metric, judged, best)
    rate, best_rate = (
        _favoured(side.shown_rates[RATIO_OF[metric]], is_good).estimate() for side in (group, best)
    )
    ratio, details = intervals.ratio(rate, best_rate), stated(judged, best)
    if judged.verdict == "disparity" and ratio.high < rule.tolerance.ratio:
        details["wholly_beyond"] = True
    if judged.verdict == "inconclusive":
        details |= rule.rows_needed_for_rates(ratio, None, bool(judged.direction))._asdict()
    detail = Rates(**details, rate=rate.value, reference_rate=best_rate.value)
    aside = set_aside(ours) | set_aside(theirs, "reference_set_aside")
    return ratio.finding(metric, verdict=judged.verdict, detail=detail, **aside)
