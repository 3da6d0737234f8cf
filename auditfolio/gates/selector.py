"""What gates and accepted findings share: the fields that select findings, and limits on their values."""

from typing import Any, Self

from pydantic import model_validator

from auditfolio.errors import suggest
from auditfolio.findings import OVERALL, FlatFinding
from auditfolio.schema import Section, Text
from auditfolio.specs.registry import REPORTERS
from auditfolio.specs.spec import FAILED, STATUS, Metric, Unit
from auditfolio.verdicts import VerdictName

# The fields by which findings are selected.
SELECTORS = ("domain", "model", "analysis", "metric", "output", "feature", "group", "at")


class Selector(Section):
    """The keys that select findings. A key that is not set matches every finding."""

    analysis: str
    """The analysis whose findings are selected, or `data` for the facts about the table."""

    domain: Text | None = None
    """Selects only the findings of this domain."""

    model: Text | None = None
    """Selects only the findings of this model."""

    metric: str | None = None
    """Selects only this metric. [Findings](findings.md#metrics-and-verdicts) lists each analysis's metrics
    and verdicts.
    """

    output: Text | None = None
    """For a multiclass task, selects only this class. `(overall)` selects the findings that are about no one
    class.
    """

    feature: Text | None = None
    """Selects only the findings about this column."""

    group: Text | None = None
    """Selects only the findings about this group."""

    at: Text | None = None
    """Selects only this point of a curve, or this threshold, band, step, rule or period."""

    verdict: VerdictName | None = None
    """Selects only the findings that have this verdict. A gate is breached if there is one."""

    min: float | None = None
    """The lowest value that is allowed. It needs a `metric`."""

    max: float | None = None
    """The highest value that is allowed. It needs a `metric`."""

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        """Raise ValueError if there is a limit but no metric. Names are checked by `mistake`."""
        if self.has_limit and not self.metric:
            raise ValueError("min and max need a metric, such as auc")
        return self

    @property
    def has_limit(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def subject(self) -> str:
        """A description of what is selected, such as "performance auc (model svm)"."""
        subject = " ".join(filter(None, (self.analysis, self.metric)))
        scope = [
            f"{name} {value}"
            for name in ("domain", "model", "output", "feature", "group", "at")
            if (value := getattr(self, name))
        ]
        return f"{subject} ({', '.join(scope)})" if scope else subject

    @property
    def limits(self) -> str:
        """A description of the limits, such as "at least 0.7", or "" if there are none."""
        named = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{word} {limit:g}" for word, limit in named if limit is not None)

    @property
    def mistake(self) -> str | None:
        """A message that says why it is malformed, or None if it is well formed.

        The mistakes are an unknown analysis or metric, a verdict that its metrics lack or give only as a
        pass, a limit on `status`, a `min` above `max`, and a limit on a fraction that exceeds 1 in size.
        Other selectors are not checked.
        """
        if self.analysis not in REPORTERS:
            return f"there is no analysis {self.analysis!r}. {suggest(self.analysis, REPORTERS)}"
        known = REPORTERS[self.analysis].by_name
        if self.metric and self.metric not in known:
            return f"{self.analysis} has no metric {self.metric!r}. {suggest(self.metric, known)}"
        named = [metric for metric in known.values() if self.metric in (None, metric.name)]
        if self.verdict and (mistake := self._verdict_mistake(self.verdict, named)):
            return mistake
        return self._limit_mistake(named[0]) if self.has_limit else None

    def _verdict_mistake(self, wanted: VerdictName, metrics: list[Metric[Any]]) -> str | None:
        """Return a message if none of the metrics has the verdict, other than as a pass; or else None."""
        alarms = [verdict.name for metric in metrics for verdict in metric.verdicts if verdict.tone != "pass"]
        if wanted in alarms:
            return None
        fix = suggest(wanted, alarms) if alarms else "Give it min or max."
        return f"{self.metric or self.analysis} has no verdict {wanted!r} to watch for. {fix}"

    def _limit_mistake(self, metric: Metric[Any]) -> str | None:
        """Return a message if the metric is `status`, or if no value of it could make sense of the limits."""
        if self.min is not None and self.max is not None and self.min > self.max:
            return f"min, {self.min:g}, is above max, {self.max:g}. Swap them."
        if metric is STATUS:
            return f"status has no value to limit. Give it the verdict {FAILED.name}."
        limits_over_one = [limit for limit in (self.min, self.max) if limit is not None and abs(limit) > 1]
        if limits_over_one and (metric.unit == Unit.SHARE or metric.is_fraction):
            percent = limits_over_one[0]
            return f"{metric.name} is at most 1, so write {percent:g}% as {percent / 100:g}."
        return None

    @property
    def metrics(self) -> list[Metric[Any]]:
        """The analysis's metrics, `status` included, that match its `metric` and have its `verdict`.

        Either condition holds for all if it is not set. Raises KeyError for an unknown analysis.
        """
        return [
            metric
            for metric in REPORTERS[self.analysis].by_name.values()
            if self.metric in (None, metric.name) and (not self.verdict or metric.verdict(self.verdict))
        ]

    def selects(self, finding: FlatFinding, fields: tuple[str, ...] = SELECTORS) -> bool:
        """Whether the finding matches the selectors, of which only `fields` are compared.

        A selector of None matches anything. With a `verdict`, a finding about the table matches any
        `model`. A finding with no output matches OVERALL, and `at` is compared as text.
        """
        for name in fields:
            wanted = getattr(self, name)
            if wanted is None:
                continue
            found = getattr(finding, name)
            # A verdict on the table, such as a leak, holds for every model.
            if name == "model" and found is None and self.verdict:
                continue
            if name == "output":
                found = found or OVERALL
            elif name == "at":
                found = at_as_text(found)
            if found != wanted:
                return False
        return True

    def admits(self, value: float) -> bool:
        """Whether the value is within the limits, which are inclusive."""
        is_too_low = self.min is not None and value < self.min
        is_too_high = self.max is not None and value > self.max
        return not (is_too_low or is_too_high)


def at_as_text(at: object) -> str:
    """Return a finding's `at` as a study spells it."""
    return f"{at:g}" if isinstance(at, float) else str(at)
