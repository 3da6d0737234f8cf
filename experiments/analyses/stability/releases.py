"""The rows on which each period's sums of decisions and outcomes may be published."""

from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.privacy.accounts import Release

# A grouping, and the code of one of its groups.
Group = tuple[Grouping, int]


class Releases:
    """The releases by period for `totals`, `outcomes` and `groups`. None means that a figure is withheld.

    Who is set aside is settled on the table's own ledger, so that all models agree: two figures that differ
    by a few people would disclose them. The model's ledger then accepts those rows or none.
    """

    def __init__(self, context: Context[Any], periods: Periods, groups: list[Group]) -> None:
        """Settle the releases of all periods, and record them in `accounts`, a copy of the model's ledger."""
        table = context.disclosure_for(None)
        test = context.dataset.test
        self._periods = periods
        self._design = test.design
        self._all = [np.ones(len(test), bool)]
        self._shared = table.accounts()
        self.accounts = context.disclosure.accounts()
        for accounts in (self._shared, self.accounts):
            accounts.distinguish(periods.codes)
        is_complete = bool(test.labelled.all())
        self.totals = self._released(self._split(table.everyone.totals), is_complete)
        self.outcomes = self.totals
        if not is_complete:
            known = [release and release.with_outcome(test.labelled) for release in self.totals]
            self.outcomes = self._released(known, has_outcomes=True)
        self.groups = {
            (grouping.name, code): self._released(self._split(table.groups(grouping)[code].totals))
            for grouping, code in groups
        }

    def _split(self, whole: Release | None) -> list[Release | None]:
        """Return the part of a release in each period, or all None if there is no release."""
        return [whole and whole.among(self._periods.codes == period) for period in range(len(self._periods))]

    def _released(self, starts: list[Release | None], has_outcomes: bool = False) -> list[Release | None]:
        """Offer each period's rows to both ledgers, and return what they accept, in the order of the periods.

        A period gets None if it has no start or too few people, or if either ledger refuses it. The latest
        period is offered first, since the last to be offered may have to set people aside. A ledger records
        what it accepts, which limits later offers. The sums are of decisions, and of outcomes too if
        `has_outcomes`.
        """
        found: list[Release | None] = [None] * len(starts)
        sums = self._all if has_outcomes else (), self._all
        for period, start in reversed(list(enumerate(starts))):
            if start and self._design[start.rows].head_count >= start.privacy.min_people:
                release = self._shared.release(start, *sums)
                found[period] = release if release and self.accounts.offer(release, *sums) else None
        return found
