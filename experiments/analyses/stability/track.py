"""A measure that is followed over time, and its findings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.series import Series
from auditfolio.experiments.analyses.stability.steps import ChangePoint, steps
from auditfolio.findings import Finding
from auditfolio.specs.analyses.stability import InPeriod, Step


@dataclass(frozen=True)
class Track:
    """One measure over time: the series that is tested, and the figures that are published."""

    metric: str
    # Computed on all rows, so that withholding for privacy hides no change.
    series: Series
    # The smallest change that matters.
    min_change: float
    # A period's published fields: its value and so on. None withholds them.
    figure: Callable[[int], dict[str, Any] | None]
    # The fields that say whose measure it is, and the details that go with every period.
    address: dict[str, Any] = field(default_factory=dict)
    details: Callable[[int], dict[str, Any]] = lambda _: {}
    # What changed, as fields of a Step, where the figure itself does not tell.
    explain: Callable[[ChangePoint], dict[str, Any]] | None = None
    # The track's own periods, which may begin with the training rows. Those get no finding.
    periods: Periods | None = None

    def findings(self, periods: Periods, alpha: float) -> Iterator[Finding]:
        """Yield a finding for each measured period. One in which a change begins has a verdict and a Step.

        The track's own periods replace `periods` if it has any, and the training rows get no finding. A
        period with no figure is withheld, but keeps its verdict.
        """
        periods = self.periods or periods
        shown = self.series.periods[1:] if periods.training_rows else self.series.periods
        figures = {period: self.figure(period) for period in shown.tolist()}
        changes = {int(found.later[0]): found for found in steps(self.series, alpha, self.min_change)}
        for period, figure in figures.items():
            fields = self.address | (figure or {"withheld": True})
            details = self.details(period)
            if found := changes.get(period):
                fields["verdict"] = found.verdict
                details |= {"step": self._step(found, periods, figures)}
            yield Finding(metric=self.metric, at=periods.labels[period], detail=InPeriod(**details), **fields)

    def _step(self, found: ChangePoint, periods: Periods, figures: dict[int, dict[str, Any] | None]) -> Step:
        """Return the published description of a change: when it was, and what changed.

        What changed comes from `explain`, if the track has one. Otherwise it is the direction, and the mean
        of the published figures before and after, each of which is None if all were withheld. That mean is
        weighted by the periods' sizes.
        """

        def level(segment: np.ndarray) -> float | None:
            """Return the mean of the published figures, which discloses nothing new, or None if none."""
            known = [(figure["value"], figure["n"]) for period in segment if (figure := figures[period])]
            return sum(value * n for value, n in known) / sum(n for _, n in known) if known else None

        spans = {"earlier": found.earlier, "later": found.later, "began": found.began}
        fields = {name: (periods.labels[span[0]], periods.labels[span[-1]]) for name, span in spans.items()}
        if self.explain:
            return Step.model_validate(fields | self.explain(found))
        levels = {"before": level(found.earlier), "after": level(found.later)}
        return Step.model_validate(fields | levels | {"way": "higher" if found.change > 0 else "lower"})
