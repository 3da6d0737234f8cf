"""Split-conformal prediction intervals: how wide they must be, and for whom they hold."""

import math
from collections.abc import Iterator

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.withholding import set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE, PUBLIC, Privacy
from auditfolio.specs.analyses.performance import LEAST_COVERAGE, LEVEL
from auditfolio.specs.settings import Settings


def coverage(context: Context[Settings]) -> Iterator[Finding]:
    test, model, disclosure = context.dataset.test, context.model, context.disclosure
    misses, judged = np.abs(model.scores - test.y), test.labelled
    if model.card.supplied:
        # It may have been fitted on any rows but the held-out ones.
        person = np.unique(test.people, return_inverse=True)[1]
        spare = judged & (context.rng().permutation(person.max() + 1) % 2 == 0)[person]
        sample, design, judged = misses[spare], test.design[spare], judged & ~spare
    else:
        rows = context.dataset.validation
        sample, design = np.abs(model.predict(rows.x) - rows.y), rows.design
    if (margin := half_width(sample, design, context.privacy)) is None:
        yield Finding(metric="coverage", verdict="too_few")
        return
    yield Finding(metric="interval_width", value=2 * margin, n=len(sample))
    hits, accounts = misses <= margin, disclosure.accounts()
    accounts.distinguish(judged)
    groups = [
        (disclosure.groups(grouping)[code], {"feature": grouping.name, "group": label})
        for grouping in context.dataset.single_groupings
        for code, label in grouping.named.items()
    ]
    for group, address in [(disclosure.everyone, {}), *groups]:
        rows_of = group.members[judged[group.members]]
        if test.design[rows_of].head_count < context.privacy.min_people:
            yield Finding(metric="coverage", verdict="too_few", **address)
            continue
        release = group.by_score and accounts.release(group.by_score.among(judged), [np.ones(len(test))])
        rows_of = release.rows if release else rows_of
        # The groups share one chance of a false alarm.
        alpha = intervals.ALPHA / (len(groups) if address else 1)
        rate = intervals.Rate.of(hits[rows_of], test.design[rows_of]).estimate(alpha)
        confidence = None if alpha == intervals.ALPHA else 1 - alpha
        finding = rate.finding("coverage", verdict=_verdict(rate), confidence=confidence, **address)
        yield finding.updated(**set_aside(release)) if release else withheld(finding)


def half_width(misses: np.ndarray, design: Design, privacy: Privacy = PUBLIC) -> float | None:
    """The conformal quantile of the absolute errors, or None where it would be among the few largest.

    A public one is rounded up by at most a thirtieth, so that it is nobody's own error.
    """
    if design.head_count < MIN_PEOPLE:
        return None
    quantile = float(design.quantile(misses, LEVEL * (1 + 1 / design.effective_people)))
    if design[misses >= quantile].head_count < MIN_PEOPLE:
        return None
    if quantile == 0 or privacy.is_exact:
        return quantile
    step = 10.0 ** math.floor(math.log10(quantile / 30))
    return float(f"{math.ceil(quantile / step) * step:.6g}")


def _verdict(rate: intervals.Estimate) -> str:
    if rate.n < MIN_ROWS:
        return "too_few"
    if rate.high < LEAST_COVERAGE:
        return "falls_short"
    return "within_tolerance" if rate.low >= LEAST_COVERAGE else "inconclusive"
