"""Disparate impact: each group's rate of favourable decisions, or scores, over the reference group's."""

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
from auditfolio.verdicts import VerdictName

# A smaller group is often the best treated by chance. New York City's rule for bias audits also takes 2%.
MIN_REFERENCE_SHARE = 0.02
MIN_REFERENCE_PEOPLE = 30
WORST_FIRST: tuple[VerdictName, ...] = ("disparity", "inconclusive", "too_few", "within_tolerance")


def impact_ratios(
    context: Context[Tolerances], metric: str, groups: list[Group], named_reference: str | None, rule: Rule
) -> Iterator[Finding]:
    """Yield each group's impact ratio, judged by the four-fifths rule or the study's own tolerance.

    The reference is `named_reference`, or the best-treated candidate if that is None, and has no verdict
    itself. A group's figure is against the reference, but its verdict is its worst against any candidate. It
    is `too_few` if the group is too small or there is no candidate. If the study does not say which outcome
    is favourable, the only finding is `not_applicable`.
    """
    try:
        positive_is_favourable = bool(context.favourable(np.array(True)))
    except NotApplicable as reason:
        yield Finding(metric=metric, verdict="not_applicable", text=str(reason), rules_out_gross_fault=False)
        return
    favourable_rates = {
        group.label: _favourable_rate(group.rates[RATIO_OF[metric]], positive_is_favourable)
        for group in groups
    }
    candidates = _reference_candidates(groups, named_reference)
    best = max(candidates, key=lambda group: favourable_rates[group.label].value, default=None)
    # Bonferroni correction over the candidates. It is halved because only one end of each interval is used.
    rule = rule.bonferroni(len(candidates) / 2)
    for group in groups:
        if best is None or group.people < context.privacy.min_people:
            yield Finding(metric=metric, group=group.label, n=group.size, verdict="too_few")
        elif group is best:
            yield _reference_finding(metric, best, positive_is_favourable).updated(group=group.label)
        else:
            # Any candidate may truly be the best treated, so a shortfall against any of them counts.
            others = [other for other in candidates if other is not group]
            judgements = [
                rule.judge_impact(pair_of(favourable_rates[group.label], favourable_rates[other.label]))
                for other in others
            ]
            worst = min(judgements, key=lambda each: (WORST_FIRST.index(each.verdict), not each.direction))
            in_doubt = [
                other
                for other, each in zip(others, judgements, strict=True)
                if not each.rules_out_gross_fault
            ]
            judgement = worst._replace(rules_out_gross_fault=not in_doubt)
            finding = _ratio_finding(metric, group, best, judgement, positive_is_favourable, rule).updated(
                group=group.label
            )
            yield with_evidence(finding, judgement, group, in_doubt)


def _reference_candidates(groups: list[Group], named_reference: str | None) -> list[Group]:
    """Return the groups that may be the reference: the study's choice, or else the large named groups.

    If none has a large enough share of the rows, the largest with enough people stands in, with any of equal
    size. Unknown and pooled groups are never picked automatically. The list is empty if the study's choice,
    or else every named group, has too few people.
    """
    if named_reference is not None:
        return [group for group in groups if group.label == named_reference and group.people >= MIN_PEOPLE]
    eligible = [
        group for group in groups if is_named_group(group.label) and group.people >= MIN_REFERENCE_PEOPLE
    ]
    min_size = MIN_REFERENCE_SHARE * sum(group.size for group in groups)
    largest = max((group.size for group in eligible), default=0)
    return [group for group in eligible if group.size >= min(min_size, largest)]


def _favourable_rate(flagged: Rate, positive_is_favourable: bool) -> Rate:
    """Convert the rate of positive decisions to the rate of favourable ones."""
    return flagged if positive_is_favourable else Rate(1 - flagged.value, flagged.n, flagged.effective_n)


def _reference_finding(metric: str, best: Group, positive_is_favourable: bool) -> Finding:
    """Return the reference group's own finding: a ratio of 1, or no value if its rate is 0 or withheld."""
    if not best.released.totals:
        return withheld(Finding(metric=metric), Comparison(reference=best.label))
    rate = _favourable_rate(best.shown_rates[RATIO_OF[metric]], positive_is_favourable)
    detail = Rates(reference=best.label, rate=rate.value, reference_rate=rate.value)
    aside = set_aside(best.released.totals)
    return Finding(metric=metric, value=1.0 if rate.value else None, n=rate.n, detail=detail, **aside)


def _ratio_finding(
    metric: str, group: Group, best: Group, judgement: Judgement, positive_is_favourable: bool, rule: Rule
) -> Finding:
    """Return the finding for `group` against `best`, with figures only if both may be published.

    Its value is the ratio of their favourable rates, and its verdict is that of `judgement`. An inconclusive
    one with figures also gets the rows needed to settle it. The caller must set its `group`.
    """
    ours = group.released.totals
    theirs = best.released.totals
    if not (ours and theirs):
        return verdict_only(metric, judgement, best)
    rate, best_rate = (
        _favourable_rate(side.shown_rates[RATIO_OF[metric]], positive_is_favourable).estimate()
        for side in (group, best)
    )
    ratio = intervals.ratio(rate, best_rate)
    details = stated(judgement, best)
    if judgement.verdict == "disparity" and ratio.high < rule.tolerance.ratio:
        details["wholly_beyond"] = True
    if judgement.verdict == "inconclusive":
        details |= rule.rows_needed_for_rates(ratio, None, bool(judgement.direction))._asdict()
    detail = Rates(**details, rate=rate.value, reference_rate=best_rate.value)
    aside = set_aside(ours) | set_aside(theirs, "reference_set_aside")
    return ratio.finding(metric, verdict=judgement.verdict, detail=detail, **aside)
