"""The rows on which each period's sums of decisions and outcomes may be published."""

from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.privacy.accounts import Release

# A grouping, and the place of one of its groups.
Group = tuple[Grouping, int]


class Releases:
    """Each list has an entry for each period, and None withholds a figure.

    Who is set aside is settled on the table's own ledger, so that all models agree on it: two figures that
    differ by a few people would tell of them. The model's ledger then takes those rows or none.
    """

    def __init__(self, context: Context[Any], periods: Periods, groups: list[Group]) -> None:
        table, test = context.disclosure_for(None), context.dataset.test
        self._periods, self._design, self._all = periods, test.design, [np.ones(len(test), bool)]
        self._shared, self.accounts = table.accounts(), context.disclosure.accounts()
        for accounts in (self._shared, self.accounts):
            accounts.distinguish(periods.codes)
        is_complete = bool(test.labelled.all())
        self.totals = self.outcomes = self._released(self._split(table.everyone.totals), is_complete)
        if not is_complete:
            known = [release and release.with_outcome(test.labelled) for release in self.totals]
            self.outcomes = self._released(known, has_outcomes=True)
        self.groups = {
            (grouping.name, code): self._released(self._split(table.groups(grouping)[code].totals))
            for grouping, code in groups
        }

    def _split(self, whole: Release | None) -> list[Release | None]:
        return [whole and whole.among(self._periods.codes == period) for period in range(len(self._periods))]

    def _released(self, starts: list[Release | None], has_outcomes: bool = False) -> list[Release | None]:
        """The latest is offered first, since the last to be offered may have to spare people."""
        found: list[Release | None] = [None] * len(starts)
        sums = self._all if has_outcomes else (), self._all
        for period, start in reversed(list(enumerate(starts))):
            if start and self._design[start.rows].head_count >= start.privacy.min_people:
                release = self._shared.release(start, *sums)
                found[period] = release if release and self.accounts.offer(release, *sums) else None
        return found
