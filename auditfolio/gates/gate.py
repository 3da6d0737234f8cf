"""A gate as a study states it: which findings it selects, and which of those breach it."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from auditfolio.errors import suggest
from auditfolio.findings import OVERALL, FlatFinding
from auditfolio.schema import Section, Text
from auditfolio.specs.registry import REPORTERS
from auditfolio.specs.spec import FAILED, STATUS, Metric, Unit
from auditfolio.verdicts import VerdictName

# The fields by which a gate selects findings.
SELECTORS = ("domain", "model", "analysis", "metric", "output", "feature", "group", "at")


def _flag_or_groups(given: Any) -> Any:
    """Parse `allow_undecided`. Booleans, lists and tuples pass through unchanged.

    The words true and false, in any case, become booleans. Anything else, even yes or 1, is a list of one
    group.
    """
    if isinstance(given, bool | list | tuple):
        return given
    return {"true": True, "false": False}.get(str(given).lower(), [given])


FlagOrGroups = Annotated[
    bool | list[Text], BeforeValidator(_flag_or_groups, json_schema_input_type=bool | str | list[Text])
]


# A requirement on findings: none may have the `verdict`, or every value must lie within `min` and `max`.
# A selector that is None matches everything.
class Gate(Section):
    analysis: str
    domain: Text | None = None
    model: Text | None = None
    metric: str | None = None
    output: Text | None = None
    feature: Text | None = None
    group: Text | None = None
    at: Text | None = None
    verdict: VerdictName | None = None
    min: float | None = None
    max: float | None = None
    # True accepts any lack of evidence. A list accepts it for these groups, classes or periods.
    allow_undecided: FlagOrGroups = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError unless the gate has either a verdict, or a metric with `min` or `max`.

        A verdict together with a limit is refused too. It does not check that `min` is below `max`, or that
        the names exist.
        """
        has_limit = self.min is not None or self.max is not None
        if has_limit == bool(self.verdict):
            raise ValueError("give either a verdict, or min or max")
        if has_limit and not self.metric:
            raise ValueError("min and max need a metric, such as auc")
        return self

    def __str__(self) -> str:
        """Describe what the gate selects and demands, leaving out `allow_undecided`.

        An example is "performance auc (model svm): at least 0.7". A gate on a verdict demands that no finding
        may have it.
        """
        subject = " ".join(filter(None, (self.analysis, self.metric)))
        scope = [
            f"{name} {value}"
            for name in ("domain", "model", "output", "feature", "group", "at")
            if (value := getattr(self, name))
        ]
        limits = [
            f"{word} {limit:g}"
            for word, limit in (("at least", self.min), ("at most", self.max))
            if limit is not None
        ]
        demand = f"no finding may be “{self.verdict}”" if self.verdict else " and ".join(limits)
        if scope:
            subject += f" ({', '.join(scope)})"
        return f"{subject}: {demand}"

    @property
    def mistake(self) -> str | None:
        """A message that says why the gate is malformed, or None if it is well formed.

        The mistakes are an unknown analysis or metric, a verdict that its metrics lack or give only as a
        pass, a limit on `status`, and a limit on a fraction that exceeds 1 in size. Other selectors are not
        checked.
        """
        if self.analysis not in REPORTERS:
            return f"there is no analysis {self.analysis!r}. {suggest(self.analysis, REPORTERS)}"
        known = REPORTERS[self.analysis].by_name
        if self.metric and self.metric not in known:
            return f"{self.analysis} has no metric {self.metric!r}. {suggest(self.metric, known)}"
        named = [metric for metric in known.values() if self.metric in (None, metric.name)]
        return self._verdict_mistake(self.verdict, named) if self.verdict else self._limit_mistake(named[0])

    def _verdict_mistake(self, wanted: VerdictName, metrics: list[Metric[Any]]) -> str | None:
        """Return a message if none of the metrics has the verdict, other than as a pass; or else None."""
        alarms = [verdict.name for metric in metrics for verdict in metric.verdicts if verdict.tone != "pass"]
        if wanted in alarms:
            return None
        fix = suggest(wanted, alarms) if alarms else "Give it min or max."
        return f"{self.metric or self.analysis} has no verdict {wanted!r} to watch for. {fix}"

    def _limit_mistake(self, metric: Metric[Any]) -> str | None:
        """Return a message if the metric is `status`, or if a limit on a fraction exceeds 1 in size."""
        if metric is STATUS:
            return f"status has no value to limit. Give it the verdict {FAILED.name}."
        limits_over_one = [limit for limit in (self.min, self.max) if limit is not None and abs(limit) > 1]
        if limits_over_one and (metric.unit == Unit.SHARE or metric.is_fraction):
            percent = limits_over_one[0]
            return f"{metric.name} is at most 1, so write {percent:g}% as {percent / 100:g}."
        return None

    @property
    def metrics(self) -> list[Metric[Any]]:
        """The analysis's metrics, `status` included, that match the gate's `metric` and have its `verdict`.

        Either condition holds for all if it is not set. Raises KeyError for an unknown analysis.
        """
        return [
            metric
            for metric in REPORTERS[self.analysis].by_name.values()
            if self.metric in (None, metric.name) and (not self.verdict or metric.verdict(self.verdict))
        ]

    def selects(self, finding: FlatFinding, fields: tuple[str, ...] = SELECTORS) -> bool:
        """Whether the finding matches the gate's selectors, of which only `fields` are compared.

        A selector of None matches anything. For a gate on a verdict, a finding about the table matches any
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

    def is_breached_by(self, finding: FlatFinding) -> bool:
        """Whether the finding is selected, and has the forbidden verdict, breaks a limit or is a failure.

        A status finding need match only the domain, model and analysis. A finding with no value breaks `min`
        if its `direction` is "lower", and `max` if it is "higher". Intervals are not considered.
        """
        if finding.metric == STATUS.name:
            # An analysis that crashed cannot vouch for anything.
            is_selected = self.selects(finding, ("domain", "model", "analysis"))
            return is_selected and finding.verdict in (FAILED.name, self.verdict)
        if not self.selects(finding):
            return False
        if self.verdict:
            return finding.verdict == self.verdict
        if finding.value is not None:
            return not self.admits(finding.value)
        # A withheld figure that is known to differ may lie beyond the limit on its side.
        if finding.direction == "lower":
            return self.min is not None
        return finding.direction == "higher" and self.max is not None

    def admits(self, value: float) -> bool:
        """Whether the value is within the gate's limits, which are inclusive."""
        is_too_low = self.min is not None and value < self.min
        is_too_high = self.max is not None and value > self.max
        return not (is_too_low or is_too_high)


def at_as_text(at: object) -> str:
    """Return a finding's `at` as a gate spells it."""
    return f"{at:g}" if isinstance(at, float) else str(at)
