"""Compare a model with the study's first on the same rows: paired differences, and who is reclassified."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.score_sums import offer_auc, offer_score_sum
from auditfolio.experiments.privacy.withholding import few_on_a_side, released_rate, set_aside, withheld
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.measures import AUC, BRIER, MAE, RMSE, Measure
from auditfolio.findings import Finding
from auditfolio.specs.analyses.comparison import Among, Sides
from auditfolio.specs.settings import Settings
from auditfolio.specs.spec import MIN_ROWS
from auditfolio.verdicts import VerdictName

# The gross losses that an inconclusive test must rule out: of AUC, of a rate, and as a share of an error.
GROSS_AUC = 0.05
GROSS_RATE = 0.1
GROSS_RELATIVE_ERROR = 0.1
# With fewer people of the rarer outcome, or in a rate's denominator, no difference is tested.
MIN_TESTED = 10

# From the indices of some labelled rows to the model's figure minus the first model's, and both figures.
Difference = Callable[[np.ndarray], tuple[Estimate, Sides]]


def run(context: Context[Settings]) -> Result:
    """Return the model's paired differences from the first model, and the shares that it reclassifies.

    Raises NotApplicable if the two have neither decisions nor scores with outcomes in common.
    """
    (first,) = context.baselines.values()
    pair = Pair(context, first)
    findings = list(pair.score_differences())
    if context.model.rule and first.rule:
        findings += pair.decision_findings()
    if not findings:
        raise NotApplicable("The two models have no measure in common.")
    return Result(findings)


class Pair:
    """The audited model and the first model, with a copy of the audited model's privacy accounts."""

    def __init__(self, context: Context[Settings], first: Model) -> None:
        self._context = context
        self._model = context.model
        self._first = first
        self._test = context.dataset.test
        self._design = self._test.outcome_design
        self._known = np.flatnonzero(self._test.labelled)
        self._accounts = context.disclosure.accounts()

    def score_differences(self) -> Iterator[Finding]:
        """Yield the differences in AUC and Brier score or, in regression, in RMSE and mean absolute error."""
        dataset = self._context.dataset
        cards = self._model.card, self._first.card
        measures: list[Measure] = [RMSE, MAE] if dataset.is_amount else []
        if dataset.has_binary_outcome and all(card.has_scores for card in cards):
            measures = [AUC, BRIER] if all(card.is_probability for card in cards) else [AUC]
        y = self._test.y[self._known]
        size = len(y) if dataset.is_amount else min(y.sum(), (~y).sum())
        for measure in measures:
            difference = partial(self._measure_difference, measure)
            yield self._finding(measure.name, difference, size, self._score_release(measure))

    def _measure_difference(self, measure: Measure, rows: np.ndarray) -> tuple[Estimate, Sides]:
        """Return the `Difference` in a measure of the scores. Its interval uses the influence function."""
        y = self._test.y[rows]
        design = self._design[rows]
        own, own_influence = measure.influence(y, self._model.scores[rows], design)
        first, first_influence = measure.influence(y, self._first.scores[rows], design)
        estimate = intervals.from_influence(own - first, own_influence - first_influence, design)
        return estimate, Sides(own=own, first=first)

    def _score_release(self, measure: Measure) -> Release | None:
        """Return the rows on which both models' figures of this measure may be published, or None."""
        disclosure = self._context.disclosure
        everyone = disclosure.everyone
        y = self._test.y
        first_scores = self._first.scores
        if measure is AUC:
            release = everyone.auc
            return release if release and offer_auc(self._accounts, release, first_scores, y) else None
        if measure is BRIER:
            release = everyone.outcomes if disclosure.has_brier else None
            return release if release and offer_score_sum(self._accounts, release, first_scores, y) else None
        release = everyone.by_score
        errors = (model.scores - y for model in (self._model, self._first))
        if release and measure is MAE and any(few_on_a_side(each, self._design, release) for each in errors):
            return None
        return release

    def decision_findings(self) -> Iterator[Finding]:
        """Yield the differences in sensitivity and specificity, and the shares of reclassified rows.

        Those shares are of all rows, of the positives and the negatives, and of each named sensitive group.
        """
        context = self._context
        before = self._first.decisions
        self._accounts.distinguish(before)
        everyone = context.disclosure.everyone
        overall = everyone.totals and self._accounts.release(everyone.totals, decisions=[before, ~before])
        yield from self._reclassified(everyone.members, overall, "all")
        is_unseen = context.outcome_follows_decision or self._test.unseen(before) is not None
        if context.dataset.has_binary_outcome and not is_unseen:
            yield from self._by_outcome()
        for grouping in context.dataset.single_groupings:
            released = context.disclosure.groups(grouping)
            for code, label in grouping.named.items():
                group = released[code]
                if len(group.members):
                    release = group.totals and self._accounts.release(
                        group.totals, decisions=[before, ~before]
                    )
                    for finding in self._reclassified(group.members, release, "all"):
                        yield finding.updated(feature=grouping.name, group=label)

    def _by_outcome(self) -> Iterator[Finding]:
        """Yield the difference in the rate of right decisions, and the reclassified shares, by outcome.

        A difference's interval gives away how many rows the models disagree on, so it is published only if
        their outcomes may be.
        """
        y = self._test.y
        before = self._first.decisions
        after = self._model.decisions
        start = self._context.disclosure.everyone.confusion
        cells = [outcome & decision for outcome in (y, ~y) for decision in (before, ~before)]
        release = start and self._accounts.release(start, [after & ~before, before & ~after], cells)
        sides: tuple[tuple[str, Among, np.ndarray], ...] = (
            ("true_positive_rate", "positives", y),
            ("specificity", "negatives", ~y),
        )
        for metric, among, mask in sides:
            members = self._known[mask[self._known]]
            people = self._design[members].head_count
            yield self._finding(metric, partial(self._rate_difference, mask), people, release)
            yield from self._reclassified(members, release and release.among(mask), among)

    def _rate_difference(self, among: np.ndarray, rows: np.ndarray) -> tuple[Estimate, Sides]:
        """Return the `Difference` in the share of right decisions among the rows in the mask `among`."""
        rows = rows[among[rows]]
        design = self._design[rows]
        own, first = (model.decisions[rows] == self._test.y[rows] for model in (self._model, self._first))
        sides = Sides(own=design.mean(own), first=design.mean(first))
        return intervals.paired_difference(own, first, design), sides

    def _reclassified(self, members: np.ndarray, release: Release | None, among: Among) -> Iterator[Finding]:
        """Yield the shares of `members` that only the audited model flags, and that only the first does."""
        before = self._first.decisions
        after = self._model.decisions
        design = self._test.design if among == "all" else self._design
        for metric, hits in (("newly_flagged", after & ~before), ("no_longer_flagged", before & ~after)):
            finding = released_rate(metric, hits, design, members, release, at=among)
            # The number of rows with one outcome is itself a sum of outcomes.
            yield finding if release or among == "all" else finding.updated(n=None)

    def _finding(self, metric: str, difference: Difference, size: int, release: Release | None) -> Finding:
        """Return a difference with its verdict from all rows, and its figures from those of the release.

        `size` is the number of rows or people that limit its precision.
        """
        blank = Finding(metric=f"{metric}_difference", group=self._first.card.name)
        is_of_few_people = self._design[self._known].head_count < self._context.privacy.min_people
        if size < MIN_TESTED or len(self._known) < MIN_ROWS or is_of_few_people:
            return blank.updated(verdict="too_few")
        estimate, sides = difference(self._known)
        verdict, rules_out_gross_loss = _judge(metric, estimate, sides)
        blank = blank.updated(verdict=verdict, rules_out_gross_fault=rules_out_gross_loss or None)
        if release is None:
            return withheld(blank)
        if release.set_aside:
            estimate, sides = difference(release.rows)
        return blank.updated(**vars(estimate), detail=sides, **set_aside(release))


def _judge(metric: str, difference: Estimate, sides: Sides) -> tuple[VerdictName, bool]:
    """Return the verdict on a difference, and whether its interval rules out a gross loss."""
    if metric in (BRIER.name, RMSE.name, MAE.name):
        least_gain, most_gain = -difference.high, -difference.low
        gross_loss = GROSS_RELATIVE_ERROR * (sides.first or 0)
    else:
        least_gain, most_gain = difference.low, difference.high
        gross_loss = GROSS_AUC if metric == AUC.name else GROSS_RATE
    if least_gain > 0:
        return "better", True
    return "worse" if most_gain < 0 else "inconclusive", least_gain >= -gross_loss
