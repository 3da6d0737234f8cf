"""Differences in the selection rate within strata, which can vanish or reverse (Simpson's paradox)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from auditfolio.experiments.analyses.fairness.evidence import with_evidence
from auditfolio.experiments.analyses.fairness.gaps import verdict_only, with_figures
from auditfolio.experiments.analyses.fairness.groups import Group
from auditfolio.experiments.analyses.fairness.rule import Rule, pair_of
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.privacy.withholding import released_rate, set_aside
from auditfolio.experiments.stats.standardisation import Standardised, standardise
from auditfolio.findings import Finding
from auditfolio.specs.analyses.fairness import (
    ADJUSTED_DIFFERENCE,
    STRATUM_SELECTION_RATE,
    Adjusted,
    Comparison,
    Tolerances,
)

# Each group's rate in each stratum is reported only if they fit in a table of this many cells.
MAX_CELLS = 120


class WithinStrata:
    """The tests of one model's decisions within the study's strata, with the sums that they publish."""

    def __init__(self, context: Context[Tolerances]) -> None:
        self._context = context
        self._test = context.dataset.test
        self._accounts: Accounts = context.disclosure.accounts()

    def findings(
        self, grouping: Grouping, groups: list[Group], reference: Group, rule: Rule
    ) -> Iterator[Finding]:
        """Yield the groups' rates in each stratum, and each group's adjusted difference from the reference.

        Several columns of strata are crossed. An attribute is not adjusted for itself, so nothing is yielded
        if it is the only one. `rule` must allow for the number of these tests.
        """
        strata = [each for each in self._context.dataset.strata if each.name != grouping.name]
        if not strata:
            return
        if len(strata) == 1 and len(strata[0].labels) * len(groups) <= MAX_CELLS:
            yield from self._rates(strata[0], groups)
        codes = strata[0].codes
        for further in strata[1:]:
            codes = pd.factorize(codes * len(further.labels) + further.codes)[0]
        for group in groups:
            if group is not reference:
                yield self._difference(codes, group, reference, rule).updated(group=group.label)

    def _rates(self, strata: Grouping, groups: list[Group]) -> Iterator[Finding]:
        """Yield each group's selection rate in each stratum that holds some of its rows."""
        everyone = [np.ones(len(self._test), bool)]
        for group in groups:
            for code, label in enumerate(strata.labels):
                inside = strata.codes == code
                members = group.released.members[inside[group.released.members]]
                if not len(members):
                    continue
                totals = group.released.totals
                release = totals and self._accounts.release(totals.among(inside), decisions=everyone)
                decisions = self._context.model.decisions
                fields = {"group": group.label, "at": label}
                yield released_rate(
                    STRATUM_SELECTION_RATE.name, decisions, self._test.design, members, release, **fields
                )

    def _difference(self, strata: np.ndarray, group: Group, reference: Group, rule: Rule) -> Finding:
        """Return the Mantel-Haenszel test of a group against the reference, with figures if they are safe.

        The verdict uses all rows. The test is `too_few` if the groups share too few rows' strata, and is then
        secondary, since the unadjusted test speaks for them.
        """
        metric = ADJUSTED_DIFFERENCE.name
        members = group.released.members, reference.released.members
        whole = self._standardised(strata, *members)
        sides = np.split(whole.factors > 0, [group.size])
        people = [self._test.design[rows[used]].head_count for rows, used in zip(members, sides, strict=True)]
        if min(people) < self._context.privacy.min_people:
            blank = Finding(metric=metric, group=group.label, verdict="too_few", n=group.size)
            return blank.updated(detail=Comparison(reference=reference.label), is_secondary=True)
        judgement = rule.judge_rates(pair_of(whole.own, whole.reference))
        finding = verdict_only(metric, judgement, reference)
        own, other = group.released.totals, reference.released.totals
        if own and other and (shown := self._released(strata, own, other)):
            finding = with_figures(metric, judgement, reference, pair_of(shown.own, shown.reference), rule)
            detail = Adjusted(
                **finding.detail.stored(), strata=shown.strata, overlap=shown.own.n / len(own.rows)
            )
            finding = finding.updated(
                detail=detail, **set_aside(own), **set_aside(other, "reference_set_aside")
            )
        finding = with_evidence(finding, judgement, group, [reference])
        return finding.updated(is_secondary=True) if judgement.verdict == "too_few" else finding

    def _standardised(self, strata: np.ndarray, own: np.ndarray, other: np.ndarray) -> Standardised:
        """Return the standardised selection rates of the rows at the indices `own` and `other`."""
        rows = np.concatenate([own, other])
        is_own = np.arange(len(rows)) < len(own)
        return standardise(self._context.model.decisions[rows], is_own, strata[rows], self._test.design[rows])

    def _released(self, strata: np.ndarray, own: Release, other: Release) -> Standardised | None:
        """Return the standardised rates of two releases, or None if the accounts refuse their sums."""
        shown = self._standardised(strata, own.rows, other.rows)
        if not shown.own.n:
            return None
        factors = np.zeros(len(self._test))
        factors[np.concatenate([own.rows, other.rows])] = shown.factors
        is_safe = all(self._accounts.offer(release, decisions=[factors]) for release in (own, other))
        return shown if is_safe else None
