"""Split-conformal prediction intervals: their width, and their coverage overall and in each group."""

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
from auditfolio.specs.analyses.performance import LEVEL, MIN_COVERAGE
from auditfolio.specs.settings import Settings
from auditfolio.verdicts import VerdictName


def coverage(context: Context[Settings]) -> Iterator[Finding]:
    """Yield the prediction interval's width, then its coverage for everyone and for each named group.

    A supplied model is calibrated on half of the held-out people and tested on the rest. A trained one is
    calibrated on the validation rows. If the calibration set is too small, the only finding is `too_few`. A
    small group is `too_few` too, and a coverage that may not be published is withheld. Intersections are left
    out. The groups' intervals have a Bonferroni correction, and each coverage is judged against MIN_COVERAGE.
    """
    test = context.dataset.test
    model = context.model
    disclosure = context.disclosure
    absolute_errors = np.abs(model.scores - test.y)
    is_tested = test.labelled
    if model.card.supplied:
        # It may have been fitted on any other rows, so half of the held-out people are the calibration set.
        person = np.unique(test.people, return_inverse=True)[1]
        calibrating = is_tested & (context.rng().permutation(person.max() + 1) % 2 == 0)[person]
        calibration_errors = absolute_errors[calibrating]
        design = test.design[calibrating]
        is_tested = is_tested & ~calibrating
    else:
        rows = context.dataset.validation
        calibration_errors = np.abs(model.predict(rows.x) - rows.y)
        design = rows.design
    if (margin := half_width(calibration_errors, design, context.privacy)) is None:
        yield Finding(metric="coverage", verdict="too_few")
        return
    yield Finding(metric="interval_width", value=2 * margin, n=len(calibration_errors))
    covered = absolute_errors <= margin
    accounts = disclosure.accounts()
    accounts.distinguish(is_tested)
    groups = [
        (disclosure.groups(grouping)[code], {"feature": grouping.name, "group": label})
        for grouping in context.dataset.single_groupings
        for code, label in grouping.named.items()
    ]
    for group, address in [(disclosure.everyone, {}), *groups]:
        group_rows = group.members[is_tested[group.members]]
        if test.design[group_rows].head_count < context.privacy.min_people:
            yield Finding(metric="coverage", verdict="too_few", **address)
            continue
        release = group.by_score and accounts.release(group.by_score.among(is_tested), [np.ones(len(test))])
        group_rows = release.rows if release else group_rows
        # Bonferroni correction over the groups.
        alpha = intervals.ALPHA / (len(groups) if address else 1)
        rate = intervals.Rate.of(covered[group_rows], test.design[group_rows]).estimate(alpha)
        confidence = None if alpha == intervals.ALPHA else 1 - alpha
        finding = rate.finding("coverage", verdict=_verdict(rate), confidence=confidence, **address)
        yield finding.updated(**set_aside(release)) if release else withheld(finding)


def half_width(absolute_errors: np.ndarray, design: Design, privacy: Privacy = PUBLIC) -> float | None:
    """Return the conformal quantile of the absolute errors, or None if under MIN_PEOPLE people reach it.

    That is their weighted quantile at LEVEL times (1 + 1 / n), for n effective people. In a public audit it
    is rounded up by at most a thirtieth, so that it is nobody's own error.
    """
    if design.head_count < MIN_PEOPLE:
        return None
    quantile = float(design.quantile(absolute_errors, LEVEL * (1 + 1 / design.effective_people)))
    if design[absolute_errors >= quantile].head_count < MIN_PEOPLE:
        return None
    if quantile == 0 or privacy.is_exact:
        return quantile
    step = 10.0 ** math.floor(math.log10(quantile / 30))
    return float(f"{math.ceil(quantile / step) * step:.6g}")


def _verdict(rate: intervals.Estimate) -> VerdictName:
    """Return `falls_short` or `within_tolerance` if the interval is below or above MIN_COVERAGE.

    It is `inconclusive` if the interval straddles that limit, and always `too_few` under MIN_ROWS rows.
    """
    if rate.n < MIN_ROWS:
        return "too_few"
    if rate.high < MIN_COVERAGE:
        return "falls_short"
    return "within_tolerance" if rate.low >= MIN_COVERAGE else "inconclusive"
