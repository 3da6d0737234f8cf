"""The main performance metrics within each stratum, and a random-effects summary of the AUCs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.dataset import Grouping, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.privacy.counts import Released
from auditfolio.experiments.privacy.disclosure import MIN_OF_EACH
from auditfolio.experiments.privacy.score_sums import offer_score_sum
from auditfolio.experiments.privacy.withholding import few_on_a_side, set_aside, withheld
from auditfolio.experiments.stats import intervals, random_effects, recalibration
from auditfolio.experiments.stats.confusion import confusion_rates
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.measures import MAE, R2, RMSE
from auditfolio.findings import Finding, is_named_group
from auditfolio.specs.analyses.strata import (
    CALIBRATION,
    GROSS_AUC_SHORTFALL,
    MIN_AUC_SHORTFALL,
    MIN_STRATA,
    NEW_STRATUM_AUC,
    POOLED_AUC,
    RATES,
    AgainstOthers,
    Pooled,
)
from auditfolio.specs.settings import WithStrata
from auditfolio.specs.spec import MIN_ROWS

# The most by which withheld strata, or rows that are set aside, may move an end of a pooled interval.
MAX_DISTORTION = 0.02
# A 90% interval rules out a gross shortfall by a one-sided test at 5%.
PASS_ALPHA = 0.1


def run(context: Context[WithStrata]) -> Result:
    """Return the figures of each stratum that has held-out rows, and for each column the pooled AUC.

    Raises NotApplicable if the study names no strata.
    """
    if not context.dataset.strata:
        raise NotApplicable("The study names no column of sites or cohorts under strata.")
    accounts = context.disclosure.accounts()
    findings = [
        finding.updated(feature=grouping.name)
        for grouping in context.dataset.strata
        for finding in _of_column(context, grouping, accounts)
    ]
    return Result(findings)


def _of_column(context: Context[WithStrata], grouping: Grouping, accounts: Accounts) -> Iterator[Finding]:
    """Yield the findings of one column's strata. Their verdicts share a Bonferroni correction."""
    releases = zip(grouping.labels, context.disclosure.groups(grouping), strict=True)
    present = {label: released for label, released in releases if len(released.members)}
    alpha = intervals.ALPHA / (len(present) * context.outputs)
    test = context.dataset.test_within(grouping.codes)
    strata = {label: Stratum(context, each, test, accounts, alpha) for label, each in present.items()}
    for label, stratum in strata.items():
        yield from (finding.updated(group=label) for finding in stratum.findings())
    if context.dataset.has_binary_outcome and context.model.card.has_scores:
        aucs = {label: stratum.auc(strata).updated(group=label) for label, stratum in strata.items()}
        yield from aucs.values()
        named = [label for label in strata if is_named_group(label) and strata[label].tested_auc]
        shown = [aucs[label] for label in named if aucs[label].value is not None]
        yield from _summaries(shown, [strata[label].exact_auc() for label in named])


@dataclass
class Stratum:
    """One site or cohort. Its verdicts use all of its rows, and its figures those that may be published."""

    context: Context[WithStrata]
    released: Released
    # All the held-out rows, with any censoring weights estimated within the strata.
    test: Rows
    accounts: Accounts
    # The significance level of its verdicts.
    alpha: float

    @cached_property
    def design(self) -> Design:
        return self.test.outcome_design

    @cached_property
    def known(self) -> np.ndarray:
        """The indices of its rows that have an outcome."""
        members = self.released.members
        return np.asarray(members[self.test.labelled[members]])

    def findings(self) -> Iterator[Finding]:
        """Yield its number of rows, its selection rate, and the metrics of the task apart from the AUC."""
        context = self.context
        dataset = context.dataset
        yield Finding(metric="rows", value=len(self.released.members))
        if context.model.rule:
            yield self._selection_rate()
        if dataset.is_amount:
            yield from self._regression_errors()
        elif dataset.has_binary_outcome:
            yield from self._rates()
            if context.model.card.is_probability:
                yield from self._calibration()

    def _shown(self, metric: str, estimate: Estimate, release: Release) -> Finding:
        """Return the estimate as a finding, which is `too_few` on under MIN_ROWS rows."""
        return estimate.finding(
            metric, verdict="too_few" if estimate.n < MIN_ROWS else None, **set_aside(release)
        )

    def _blank(self, metric: str, rows: np.ndarray) -> Finding:
        """Return a finding with no figure: `too_few` if these rows are too few people, or else withheld."""
        if self.design[rows].head_count < self.context.privacy.min_people:
            return Finding(metric=metric, verdict="too_few")
        return withheld(Finding(metric=metric))

    def _selection_rate(self) -> Finding:
        """Return the share of its rows that is flagged, with or without an outcome."""
        if not (release := self.released.totals):
            return self._blank("selection_rate", self.released.members)
        design = self.context.dataset.test.design[release.rows]
        return self._shown(
            "selection_rate", intervals.rate(self.context.model.decisions[release.rows], design), release
        )

    def _rates(self) -> Iterator[Finding]:
        """Yield its base rate and, unless only one decision has outcomes, its confusion matrix's rates."""
        y = self.context.dataset.test.y
        if not len(self.known):
            yield from (Finding(metric=metric, verdict="too_few") for metric in ("base_rate", *RATES))
            return
        if release := self.released.outcomes:
            yield self._shown(
                "base_rate", intervals.rate(y[release.rows], self.design[release.rows]), release
            )
        else:
            yield self._blank("base_rate", self.known)
        if self.context.outcome_follows_decision:
            return
        if not (release := self.released.confusion):
            yield from (self._blank(metric, self.known) for metric in RATES)
            return
        design = self.design[release.rows]
        flagged = self.context.model.decisions[release.rows]
        for metric, rate in confusion_rates(y[release.rows], flagged).items():
            yield self._shown(metric, rate.estimate(design), release)
        yield self._shown("accuracy", intervals.rate(flagged == y[release.rows], design), release)

    def _calibration(self) -> Iterator[Finding]:
        """Yield its Brier score, and its calibration intercept and slope.

        They need MIN_OF_EACH rows of each outcome. They sum the positives' scores as the AUC sums their
        ranks, so they are published only with the AUC.
        """
        y = self.context.dataset.test.y
        scores = self.context.model.scores
        metrics = ("brier", *CALIBRATION)
        if not self._has_both_outcomes:
            yield from (Finding(metric=metric, verdict="too_few") for metric in metrics)
            return
        whole = self._recalibrated(self.known)
        release = self.released.auc
        if release and offer_score_sum(self.accounts, release, scores, y):
            rows = release.rows
            brier = intervals.mean((scores[rows] - y[rows]) ** 2, self.design[rows]).clipped(0, 1)
            figures = [brier.finding("brier"), *(self._recalibrated(rows) if release.set_aside else whole)]
            shown = [finding.updated(**set_aside(release)) for finding in figures]
        else:
            shown = [withheld(Finding(metric=metric)) for metric in metrics]
        yield shown[0]
        widening = special.ndtri(self.alpha / 2) / special.ndtri(intervals.ALPHA / 2)
        is_far_off = recalibration.is_far_off(y[self.known], scores[self.known], self.design[self.known])
        for tested, finding in zip(whole, shown[1:], strict=True):
            verdict = tested.verdict or recalibration.verdict(tested, is_far_off, widening)
            yield finding.updated(verdict=verdict or finding.verdict)

    def _recalibrated(self, rows: np.ndarray) -> list[Finding]:
        """Return the calibration intercept and slope of these rows. One that has no estimate is `too_few`."""
        log_odds = recalibration.log_odds_of(self.context.model.scores[rows])
        judged = self.context.dataset.test.y[rows], log_odds, self.design[rows]
        slope = recalibration.slope(*judged)
        return [
            recalibration.intercept(*judged),
            slope.updated(verdict="too_few") if slope.verdict else slope,
        ]

    def _regression_errors(self) -> Iterator[Finding]:
        """Yield its RMSE, R², mean absolute error and bias."""
        release = self.released.by_score
        if not release:
            yield from (self._blank(metric, self.known) for metric in ("rmse", "r2", "mae", "bias"))
            return
        test = self.context.dataset.test
        errors = self.context.model.scores - test.y
        rows = release.rows
        for measure in (RMSE, R2, MAE):
            estimate = measure.estimate(test.y[rows], self.context.model.scores[rows], self.design[rows])
            finding = self._shown(measure.name, estimate, release)
            yield (
                withheld(finding)
                if measure is MAE and few_on_a_side(errors, self.design, release)
                else finding
            )
        yield self._shown("bias", intervals.mean(errors[rows], self.design[rows]), release)

    @cached_property
    def _has_both_outcomes(self) -> bool:
        """Whether it has MIN_OF_EACH rows of each outcome, from enough people for a verdict."""
        has_people = self.design[self.known].head_count >= self.context.privacy.min_people
        return has_people and np.bincount(self.test.y[self.known], minlength=2).min() >= MIN_OF_EACH

    def _auc_of(self, rows: np.ndarray, alpha: float = intervals.ALPHA) -> Estimate:
        return intervals.auc(
            self.context.dataset.test.y[rows], self.context.model.scores[rows], self.design[rows], alpha
        )

    @cached_property
    def tested_auc(self) -> Estimate | None:
        """Its AUC on all its rows, with an interval at `alpha`, or None if it has too few of an outcome."""
        return self._auc_of(self.known, self.alpha) if self._has_both_outcomes else None

    @cached_property
    def passing_auc(self) -> Estimate:
        """Its AUC on all its rows, with an interval at PASS_ALPHA. It needs both outcomes."""
        return self._auc_of(self.known, PASS_ALPHA)

    def exact_auc(self) -> Finding:
        """Return its AUC on all its rows, which may not be published. It needs both outcomes."""
        return self._auc_of(self.known).finding("auc")

    def auc(self, strata: dict[str, "Stratum"]) -> Finding:
        """Return its AUC, which is `weak` if it is clearly below the mean of the other `strata`.

        Otherwise it is `inconclusive`, unless it is shown to be less than GROSS_AUC_SHORTFALL below.
        """
        if not (own := self.tested_auc):
            return Finding(metric="auc", verdict="too_few")
        release = self.released.auc
        finding = (
            self._shown("auc", self._auc_of(release.rows), release)
            if release
            else withheld(Finding(metric="auc"))
        )
        others = [each for each in strata.values() if each is not self and each.tested_auc]
        if not others:
            return finding
        sizes = np.array([len(each.known) for each in others])
        rest = intervals.weighted_mean([each.tested_auc for each in others if each.tested_auc], sizes)
        shortfall = intervals.difference(rest, own)
        if shortfall.low > 0 and shortfall.value >= MIN_AUC_SHORTFALL:
            detail = AgainstOthers(others=self.context.privacy.rounded(rest.value, 2))
            return finding.updated(verdict="weak", detail=detail)
        rest = intervals.weighted_mean([each.passing_auc for each in others], sizes)
        if intervals.difference(rest, self.passing_auc).high < GROSS_AUC_SHORTFALL:
            return finding
        return finding.updated(verdict=finding.verdict or "inconclusive")


def _summaries(shown: list[Finding], exact: list[Finding]) -> Iterator[Finding]:
    """Yield the pooled AUC and that at a new stratum, from the `shown` AUCs alone.

    `exact` has every stratum's AUC on all its rows. Both findings are withheld if the exact ones would give
    clearly different intervals. If fewer than two strata have an AUC, none can be shown not to be weak.
    """
    published = list(_pooled(shown))
    if len(exact) < MIN_STRATA:
        yield from (each.updated(rules_out_gross_fault=len(exact) > 1 or None) for each in published)
        return
    is_faithful = len(shown) >= MIN_STRATA and all(
        np.allclose(own.interval, true.interval, rtol=0, atol=MAX_DISTORTION)
        for own, true in zip(published, _pooled(exact), strict=True)
    )
    left_out = sum(auc.n or 0 for auc in exact) - sum(auc.n or 0 for auc in shown)
    for finding in published:
        if is_faithful:
            yield finding.updated(set_aside=left_out or None)
        else:
            yield withheld(finding, Pooled(strata=len(exact))).updated(verdict=None)


def _pooled(aucs: list[Finding]) -> Iterator[Finding]:
    """Yield the pooled AUC, and the AUC at a new stratum, from the strata's AUCs.

    They are pooled on the logit scale. With fewer than MIN_STRATA, both findings are `too_few`.
    """
    if len(aucs) < MIN_STRATA:
        for metric in (POOLED_AUC, NEW_STRATUM_AUC):
            yield Finding(metric=metric.name, verdict="too_few", detail=Pooled(strata=len(aucs)))
        return
    logits, variances = np.array(list(map(_on_logit_scale, aucs))).T
    pooled = random_effects.pool(logits, variances)
    detail = Pooled(strata=len(aucs), tau=pooled.tau)
    rows = sum(auc.n or 0 for auc in aucs)
    for metric, ends in ((POOLED_AUC, pooled.confidence), (NEW_STRATUM_AUC, pooled.prediction)):
        value, low, high = special.expit([pooled.mean, *ends]).tolist()
        yield Estimate(value, low, high, rows).finding(metric.name, detail=detail)


def _on_logit_scale(auc: Finding) -> tuple[float, float]:
    """Return the logit of an AUC and its variance, which follows from the width of its interval.

    An AUC of 0 or 1 has no logit, so it is moved halfway to the other end of its interval.
    """
    low, high = auc.interval
    value = auc.figure if 0 < auc.figure < 1 else (low + high) / 2
    inner_end = low if value > 0.5 else high
    error = (special.logit(value) - special.logit(inner_end)) / special.ndtri(1 - intervals.ALPHA / 2)
    return float(special.logit(value)), max(float(error) ** 2, 1e-12)
