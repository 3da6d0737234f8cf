"""A measure that is followed over time, and its findings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.series import Series
from auditfolio.experiments.analyses.stability.steps import Found, steps
from auditfolio.findings import Finding
from auditfolio.specs.analyses.stability import InPeriod, Step


@dataclass(frozen=True)
class Track:
    metric: str
    # On all rows, so that no change is lost to privacy.
    series: Series
    # The least change that matters.
    least: float
    # A period's published fields: its value and so on. None withholds them.
    figure: Callable[[int], dict[str, Any] | None]
    # The fields that say whose measure it is, and the details that go with every period.
    address: dict[str, Any] = field(default_factory=dict)
    details: Callable[[int], dict[str, Any]] = lambda _: {}
    # What changed, as fields of a Step, where the figure itself does not tell.
    explain: Callable[[Found], dict[str, Any]] | None = None
    # Its own, where they may begin with the training rows. Those get no finding.
    periods: Periods | None = None

    def findings(self, periods: Periods, alpha: float) -> Iterator[Finding]:
        periods = self.periods or periods
        shown = self.series.periods[bool(periods.training_rows) :]
        figures = {period: self.figure(period) for period in shown.tolist()}
        begun = {int(found.later[0]): found for found in steps(self.series, alpha, self.least)}
        for period, figure in figures.items():
            fields, details = self.address | (figure or {"withheld": True}), self.details(period)
            if found := begun.get(period):
                fields["verdict"] = found.verdict
                details |= {"step": self._step(found, periods, figures)}
            yield Finding(metric=self.metric, at=periods.labels[period], detail=InPeriod(**details), **fields)

    def _step(self, found: Found, periods: Periods, figures: dict[int, dict[str, Any] | None]) -> Step:
        def level(stretch: np.ndarray) -> float | None:
            """From what is published already, so that it is no further sum."""
            known = [(figure["value"], figure["n"]) for period in stretch if (figure := figures[period])]
            return sum(value * n for value, n in known) / sum(n for _, n in known) if known else None

        spans = {"earlier": found.earlier, "later": found.later, "began": found.began}
        fields = {name: (periods.labels[span[0]], periods.labels[span[-1]]) for name, span in spans.items()}
        if self.explain:
            return Step.model_validate(fields | self.explain(found))
        levels = {"before": level(found.earlier), "after": level(found.later)}
        return Step.model_validate(fields | levels | {"way": "higher" if found.change > 0 else "lower"})
